package faults

import (
	"cmp"
	"slices"
)

// shrinkStates is how many of a crash's states Shrink ranks before it works on
// the failing state's own choices.
const shrinkStates = 256

// Shrink returns a state of the same crash that still fails and has lost as few
// changes as it can find; s is assumed to fail. It tries up to 256 of the
// crash's states, least lost first, and then undoes the best one's choices one at
// a time for as long as that loses less and still fails.
func (s *State) Shrink(fails func(*State) bool) *State {
	best := rank(s)
	passed := map[uint64]bool{}
	improve := func(states []*State) bool {
		candidates := make([]ranked, len(states))
		for i, state := range states {
			candidates[i] = rank(state)
		}
		slices.SortStableFunc(candidates, ranked.compare)
		for _, c := range candidates {
			if c.compare(best) >= 0 {
				break
			}
			if c.Digest() == best.Digest() || !passed[c.Digest()] && fails(c.State) {
				best = c
				return true
			}
			passed[c.Digest()] = true
		}
		return false
	}
	states, _ := s.crash.States(Limit{States: shrinkStates})
	improve(states)
	for improving := true; improving; {
		improving = improve(best.shrinkCandidates())
	}
	return best.State
}

// A ranked state carries the counts by which states are put in order, mildest first.
type ranked struct {
	*State
	losses, harshness int
}

func rank(s *State) ranked {
	w := ranked{State: s, losses: len(s.explain().losses)}
	for _, c := range s.choices {
		w.harshness += c.Value
	}
	return w
}

func (w ranked) compare(other ranked) int {
	return cmp.Or(w.losses-other.losses, len(w.choices)-len(other.choices), w.harshness-other.harshness)
}

// shrinkCandidates returns the states that drop half of s's choices, or lower one.
func (s *State) shrinkCandidates() []*State {
	d := s.crash.newDecider()
	half := len(s.choices) / 2
	states := []*State{d.state(replay(s.choices[:half])), d.state(replay(s.choices[half:]))}
	for i, c := range s.choices {
		for _, value := range slices.Compact([]int{0, c.Value / 2, c.Value - 1}) {
			lowered := slices.Clone(s.choices)
			lowered[i].Value = value
			states = append(states, d.state(replay(lowered)))
		}
	}
	return states
}
