package machine

import (
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/seen"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// MostStates is how many states of a power loss are ranked.
const MostStates = 32

// Ranked returns a power loss's harmful states, harshest first, with those that a
// real ext4 has been seen to leave ahead of the rest.
func Ranked(crash *faults.Crash) []*faults.State {
	var observed, modelled []*faults.State
	for _, state := range crash.Harshest(faults.Limit{States: MostStates}) {
		if len(Unseen(state)) == 0 {
			observed = append(observed, state)
		} else {
			modelled = append(modelled, state)
		}
	}
	return append(observed, modelled...)
}

// Unseen lists the kinds of loss in a state that a real ext4 has not been seen to cause.
func Unseen(state *faults.State) []faults.Kind { return slices.DeleteFunc(state.Kinds(), seen.OnExt4) }

// cutPower leaves the frozen disk in the state that the plan asks for.
func (m *Machine) cutPower(crash *verdict.Crash) {
	ranked := Ranked(m.disk.Crash())
	// A program does not leave the same changes pending in every run, so a rank that
	// is past the end counts on from the start.
	if rank := m.choices.Pick(stateLabel, MostStates+1); rank > 0 && len(ranked) > 0 {
		m.savedChoices.set(ranked[(rank-1)%len(ranked)].Choices())
	}
	crash.State = m.disk.PowerLoss()
	m.savedChoices.set(nil)
	crash.Unobserved, crash.Smaller = Unseen(crash.State), smallerRanks(crash.State, ranked)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ranks = max(m.ranks, len(ranked))
}

// An outcome answers the disk's questions with the choices of one state.
type savedChoices struct {
	mu      sync.Mutex
	answers faults.Source
}

func (o *savedChoices) set(choices []faults.Choice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.answers = faults.Saved(choices, nil)
}

func (o *savedChoices) Choose(label string, nth, of int) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.answers == nil {
		return 0
	}
	return o.answers.Choose(label, nth, of)
}

// smallerRanks are those of the states that lose some of what one did, and no more.
func smallerRanks(left *faults.State, ranked []*faults.State) []int {
	if len(left.Lost()) == 0 {
		return nil
	}
	ranks := []int{0}
	for at, state := range ranked {
		if LosesLess(state, left) {
			ranks = append(ranks, at+1)
		}
	}
	return ranks
}

// LosesLess reports whether a state loses some of what another does, and no more.
func LosesLess(state, other *faults.State) bool {
	lost := map[int]bool{}
	for _, loss := range other.Lost() {
		lost[loss.Call] = true
	}
	losses := state.Lost()
	return len(losses) < len(lost) && !slices.ContainsFunc(losses, func(l faults.Loss) bool { return !lost[l.Call] })
}
