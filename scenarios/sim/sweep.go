package sim

import (
	"crypto/sha256"
	"math/rand/v2"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// CrashFree returns a seeded source under which nothing crashes and nothing is lost.
func CrashFree(seed uint64) faults.Source { return crashFree{faults.Seeded(seed)} }

type crashFree struct{ seeded faults.Source }

func (c crashFree) Choose(label string, nth, of int) int {
	if label == CrashLabel || faults.IsPowerLossLabel(label) {
		return 0
	}
	return c.seeded.Choose(label, nth, of)
}

// A branch is a run that is yet to be played: the choices that lead to a crash
// state, and what that state is.
type branch struct {
	choices []faults.Choice
	state   stateKey
	// nth indexes the crash among those of the run.
	nth int
}

// Two crash states are one only if the disk and the whole history agree, and the
// history holds the acknowledgements and the sink.
type stateKey struct {
	history [sha256.Size]byte
	crashState
}

// A sweep proposes a run for each distinct state of each crash point of a case as it is
// written. What is left of the budget goes to second crashes, most of them during recovery.
type sweep struct {
	seed uint64
	rng  *rand.Rand
	seen map[stateKey]bool
	// killsOnly loses power only where the scenario says. More could never fail a subject
	// that does not claim to survive it.
	killsOnly bool
	fewSecond bool
	coverage  *verdict.Coverage
}

// branches has follow play each branch, until that returns nil. A budget counts runs of a
// small scenario; a large one gets proportionally fewer.
func (s *sweep) branches(base *Run, budget int, follow func(b branch, observe bool) *Run) (finished bool) {
	budget = scale(budget, base) - s.coverage.First
	first := s.firstCrashes(base, budget)
	spare := budget - len(first)
	if s.fewSecond {
		const firstPerSecond = 16
		spare = min(spare, max(len(first)/firstPerSecond, firstPerSecond))
	}
	var second []branch
	for i, b := range first {
		// Each run gets its even share of the second crashes that are still to be had.
		left := len(first) - i
		share := (spare - len(second) + s.rng.IntN(left)) / left
		s.coverage.First++
		run := follow(b, share > 0)
		if run == nil {
			return false
		}
		second = append(second, s.secondCrashes(run, b, share)...)
	}
	for _, b := range second {
		if s.coverage.Second++; follow(b, false) == nil {
			return false
		}
	}
	return true
}

// scale shrinks a budget for a scenario that is costly to play. The measure is one
// of work and not of time, so that a seed always gives the same sweep.
func scale(budget int, base *Run) int {
	const usual, bytesPerUnit, fewest = 400, 100, 4
	work, longest := base.calls+len(base.History), 0
	for i := range base.History {
		e := &base.History[i]
		work += len(e.Data)/bytesPerUnit + len(e.Records)/4
		if e.Kind == history.Wrote {
			longest = max(longest, int(e.Offset))
		}
	}
	work += longest / bytesPerUnit
	return max(budget*usual/max(work, usual), min(budget, fewest))
}

func (b *branch) reachedBy(run *Run) bool {
	return b.nth < len(run.reached) && run.reached[b.nth] == b.state.crashState
}

// firstCrashes lists the states of every crash point. It lowers the cap on each
// point's states until they fit the budget, and samples points only as a last resort.
func (s *sweep) firstCrashes(base *Run, budget int) []branch {
	digests := prefixDigests(base.History)
	points := base.points
	for _, p := range points {
		if p.nth == written {
			// The base run has come to the state of each crash that the scenario itself orders.
			s.seen[stateKey{digests[p.events], base.reached[p.crashes]}] = true
		}
	}
	if len(points) > budget {
		points = sample(s.rng, points, budget)
	}
	var branches []branch
	for _, limit := range []int{1024, 256, 64, 24, 8, 3} {
		if limit > max(4*budget, 3) {
			continue
		}
		seen := map[stateKey]bool{}
		branches, s.coverage.Exhausted = branches[:0], 0
		for _, p := range points {
			found, exhaustive := s.branchesAt(p, nil, digests, limit)
			for _, b := range found {
				if !seen[b.state] && !s.seen[b.state] {
					seen[b.state], branches = true, append(branches, b)
				}
			}
			if exhaustive {
				s.coverage.Exhausted++
			}
			if len(branches) > budget && limit > 3 {
				break
			}
		}
		if len(branches) <= budget {
			break
		}
	}
	if len(branches) > budget {
		branches, s.coverage.Exhausted = sample(s.rng, branches, budget), 0
	}
	for _, b := range branches {
		s.seen[b.state] = true
	}
	return branches
}

// secondCrashes picks up to share new states after a run's swept crash. Power
// losses that the scenario orders come first, and then the points of recovery.
func (s *sweep) secondCrashes(run *Run, parent branch, share int) []branch {
	if share <= 0 {
		return nil
	}
	var ordered, recovery, later []point
	for _, p := range run.points {
		switch {
		case p.crashes <= parent.nth:
		case p.nth == written:
			ordered = append(ordered, p)
		case p.recovering:
			recovery = append(recovery, p)
		default:
			later = append(later, p)
		}
	}
	for _, points := range [][]point{recovery, later} {
		s.rng.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	}
	const statesEach, takenEach = 8, 3
	digests := prefixDigests(run.History)
	var branches []branch
	for _, p := range slices.Concat(ordered, recovery, later) {
		found, _ := s.branchesAt(p, parent.choices, digests, statesEach)
		found = slices.DeleteFunc(found, func(b branch) bool { return s.seen[b.state] })
		for _, b := range sample(s.rng, found, min(takenEach, share-len(branches))) {
			s.seen[b.state], branches = true, append(branches, b)
		}
		if len(branches) == share {
			break
		}
	}
	return branches
}

func (s *sweep) branchesAt(p point, before []faults.Choice, digests [][sha256.Size]byte, limit int) (branches []branch, exhaustive bool) {
	add := func(crash play.Crash, disk uint64, losses []faults.Choice) {
		var trigger []faults.Choice
		if p.nth != written {
			trigger = []faults.Choice{{Label: CrashLabel, Nth: p.nth, Value: int(crash)}}
		}
		branches = append(branches, branch{
			choices: slices.Concat(before, trigger, losses),
			state:   stateKey{digests[p.events], crashState{crash, disk, p.events}}, nth: p.crashes,
		})
	}
	if p.alive && p.nth != written {
		add(play.Kill, p.disk, nil)
	}
	if s.killsOnly && p.nth != written {
		return branches, true
	}
	states, coverage := p.crash.States(faults.Limit{States: limit, Seed: s.seed + uint64(p.events)})
	for _, state := range states {
		add(play.PowerLoss, state.Digest(), state.Choices())
	}
	return branches, coverage.Exhaustive
}

// prefixDigests identifies each prefix of a history, the empty one first.
func prefixDigests(events history.History) [][sha256.Size]byte {
	digests := make([][sha256.Size]byte, len(events)+1)
	for i := range events {
		event := events[i : i+1].SHA256()
		digests[i+1] = sha256.Sum256(append(digests[i][:], event[:]...))
	}
	return digests
}

// sample keeps n of the items, in their order.
func sample[T any](rng *rand.Rand, items []T, n int) []T {
	var kept []T
	for i, item := range items {
		if rng.IntN(len(items)-i) < n-len(kept) {
			kept = append(kept, item)
		}
	}
	return kept
}
