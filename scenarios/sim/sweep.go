package sim

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// ErrNotRepeatable means that a subject depends on something outside its world,
// such as the real clock, a goroutine or the order of a map.
var ErrNotRepeatable = errors.New("the subject is not deterministic")

// Coverage says how much of a case's crash states a sweep reached.
type Coverage struct {
	// Points counts the crash points of the scenario as it is written, and
	// Exhausted those at which every legal state was tried.
	Points, Exhausted int
	// First counts the distinct states of one crash that were checked, and Second
	// those of a crash that followed another. The latter are always a sample.
	First, Second int
	// Cut is true if the sweep was ended early.
	Cut bool
	// KillsOnly is true if power was lost only where the scenario says. More could
	// never fail a subject that does not claim to survive it.
	KillsOnly bool
}

func (c Coverage) String() string {
	if c.Cut {
		return fmt.Sprintf("stopped after %d states of %d crash points", c.First+c.Second, c.Points)
	}
	how := "exhaustive"
	if c.Exhausted < c.Points {
		how = fmt.Sprintf("exhaustive at %d, sampled at %d", c.Exhausted, c.Points-c.Exhausted)
	}
	text := fmt.Sprintf("%d states of %d crash points, %s", c.First, c.Points, how)
	if c.Second > 0 {
		text += fmt.Sprintf("; %d of a second crash, sampled", c.Second)
	}
	if c.KillsOnly {
		text = "kills only: " + text
	}
	return text
}

// Calm returns a seeded source under which nothing crashes and nothing is lost.
func Calm(seed uint64) faults.Source { return calm{faults.Seeded(seed)} }

type calm struct{ seeded faults.Source }

func (c calm) Choose(label string, nth, of int) int {
	if label == CrashLabel || strings.HasPrefix(label, "power-loss-") {
		return 0
	}
	return c.seeded.Choose(label, nth, of)
}

// A branch is a run that is yet to be played: the choices that lead to a crash
// state, and what that state is.
type branch struct {
	choices []faults.Choice
	state   stateKey
	// incident indexes the crash among those of the run.
	incident, events int
}

// Two crash states are one only if the disk and the whole history agree, and the
// history holds the acknowledgements and the sink.
type stateKey struct {
	history [sha256.Size]byte
	crash   script.Crash
	disk    uint64
}

type sweep struct {
	Case
	seed     uint64
	rng      *rand.Rand
	seen     map[stateKey]bool
	coverage Coverage
	visit    func(*Run) bool
	// room is the history of the last run, which the next one overwrites.
	room history.History
}

// Sweep plays the case as it is written, and then once for each distinct state of
// each crash point, until visit returns false. What is left of the budget goes to
// second crashes, most of them during recovery. A budget counts runs of a small
// scenario; a large one gets proportionally fewer.
//
// But for the first, a run's history is overwritten by the next: see [Run.Keep].
func (c Case) Sweep(ctx context.Context, seed uint64, budget int, visit func(*Run) bool) (Coverage, error) {
	s := &sweep{Case: c, seed: seed, rng: rand.New(rand.NewPCG(seed, 0)), seen: map[stateKey]bool{}, visit: visit}
	s.coverage.KillsOnly = !c.Subject.Claims.PowerLoss
	base, err := c.play(ctx, Calm(seed), crashes{observing: true}, nil)
	if err != nil {
		return s.coverage, err
	}
	s.coverage.Points = base.observed
	s.enter(base)
	if s.coverage.Cut = !visit(base); s.coverage.Cut {
		return s.coverage, nil
	}
	budget = scale(budget, base) - s.coverage.First
	first := s.firstCrashes(base, budget)
	spare := budget - len(first)
	var second []branch
	for i, b := range first {
		// Each run gets its even share of the second crashes that are still to be had.
		left := len(first) - i
		share := (spare - len(second) + s.rng.IntN(left)) / left
		run, err := s.follow(ctx, b, share > 0, &s.coverage.First)
		if run == nil {
			return s.coverage, err
		}
		second = append(second, s.secondCrashes(run, b, share)...)
	}
	for _, b := range second {
		if run, err := s.follow(ctx, b, false, &s.coverage.Second); run == nil {
			return s.coverage, err
		}
	}
	return s.coverage, nil
}

// scale shrinks a budget for a scenario that is dear to play. The measure is one
// of work and not of time, so that a seed always gives the same sweep.
func scale(budget int, base *Run) int {
	const usual, bytesPerUnit, fewest = 400, 100, 4
	work, longest := base.Calls+len(base.History), 0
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

// enter counts the states of the crashes that the scenario itself orders.
func (s *sweep) enter(base *Run) {
	digests := prefixDigests(base.History)
	for _, p := range base.points {
		if p.nth == written {
			s.seen[stateKey{digests[p.events], script.PowerLoss, base.Crashes[p.crashes].State.Digest()}] = true
		}
	}
	if len(base.Crashes) > 0 {
		s.coverage.First++
	}
}

// follow plays a branch. It returns no run if the sweep is to end.
func (s *sweep) follow(ctx context.Context, b branch, observe bool, count *int) (*Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	run, err := s.play(ctx, faults.Saved(b.choices, Calm(s.seed)), crashes{observing: observe, observeAfter: b.incident + 1}, s.room)
	if err != nil {
		return nil, err
	}
	if s.room = run.History; !b.reachedBy(run) {
		return nil, fmt.Errorf("%w: a second run with the same choices did not come to the same crash", ErrNotRepeatable)
	}
	*count++
	if s.coverage.Cut = !s.visit(run); s.coverage.Cut {
		return nil, nil
	}
	return run, nil
}

func (b branch) reachedBy(run *Run) bool {
	if b.incident >= len(run.Crashes) {
		return false
	}
	got := run.Crashes[b.incident]
	return got.Crash == b.state.crash && got.disk == b.state.disk && got.events == b.events
}

// firstCrashes lists the states of every crash point. It lowers the cap on each
// point's states until they fit the budget, and samples points only as a last resort.
func (s *sweep) firstCrashes(base *Run, budget int) []branch {
	digests := prefixDigests(base.History)
	points := base.points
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
		case p.crashes <= parent.incident:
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
	add := func(crash script.Crash, disk uint64, losses []faults.Choice) {
		var trigger []faults.Choice
		if p.nth != written {
			trigger = []faults.Choice{{Label: CrashLabel, Nth: p.nth, Value: int(crash)}}
		}
		branches = append(branches, branch{
			choices: slices.Concat(before, trigger, losses),
			state:   stateKey{digests[p.events], crash, disk}, incident: p.crashes, events: p.events,
		})
	}
	if p.alive && p.nth != written {
		add(script.Kill, p.disk, nil)
	}
	if s.coverage.KillsOnly && p.nth != written {
		return branches, true
	}
	states, coverage := p.crash.States(faults.Limit{States: limit, Seed: s.seed + uint64(p.events)})
	for _, state := range states {
		add(script.PowerLoss, state.Digest(), state.Choices())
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
