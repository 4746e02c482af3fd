package sim

import (
	"cmp"
	"context"
	"crypto/sha256"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A Search says which runs of a case to play.
type Search struct {
	Seed uint64
	// States is the budget. Below zero, no crashes are added.
	States int
	// FewSecondCrashes leaves most of the budget unspent that the single crashes do not need.
	FewSecondCrashes bool
	// Choices, if set, makes every decision of a single run.
	Choices faults.Source
}

// A Backend plays one case of a Go subject, one run at a time.
type Backend struct {
	c        Case
	search   Search
	coverage verdict.Coverage
	// last is the newest run, and buffer a history that the next may overwrite.
	last   *Run
	buffer history.History
	// crashed are the distinct histories that random crashes gave.
	crashed map[[sha256.Size]byte]bool
	panic   *Panic
}

// A Plan is one run that is yet to be played.
type Plan struct {
	source faults.Source
	watch  crashes
	// varied says that the backend, and not the scenario, decided on its crashes.
	varied bool
	// optional says that it may be impossible to play, and that the case goes on without it.
	optional bool
	// branch, if set, is the crash state that it must come to.
	branch *branch
}

// NewBackend runs clients as goroutines only if the case asks for that and has some.
func NewBackend(c Case, search Search) *Backend {
	c.Goroutines = c.Goroutines && search.Choices == nil && c.Script.Concurrent()
	b := &Backend{c: c, search: search}
	switch {
	case c.Goroutines:
		b.coverage.Search, b.crashed = spec.Random, map[[sha256.Size]byte]bool{}
	case search.Choices != nil || search.States < 0 || c.Script.Unswept:
		b.coverage.Search = spec.NoSearch
	case c.Subject.Claims.PowerLoss:
		b.coverage.Search = spec.Sweep
	default:
		b.coverage.Search = spec.SweepKills
	}
	b.coverage.Cut = b.sweeps()
	return b
}

func (b *Backend) sweeps() bool {
	return b.coverage.Search == spec.Sweep || b.coverage.Search == spec.SweepKills
}

// Policy is that of a simulation, in which one failing run is proof.
func (b *Backend) Policy() verdict.Policy {
	return verdict.Policy{Checker: kinds.Of(b.c.Script).Checker, UnsafeSectors: b.c.Profile.UnsafeSectors, RunsAfterStall: 300}
}

// Control has nothing to do, since a Go subject has no manifest that could be wrong.
func (*Backend) Control(context.Context, bool) (*verdict.ControlFailure, error) { return nil, nil }

// Coverage tells what was proposed so far.
func (b *Backend) Coverage() verdict.Coverage { return b.coverage }

// Panic is the first of any run so far, whether or not that run decides the verdict.
func (b *Backend) Panic() *Panic { return b.panic }

// Play runs one plan.
func (b *Backend) Play(ctx context.Context, p Plan) (*verdict.Run, error) {
	run, err := b.play(ctx, p)
	if err != nil && p.optional {
		return &verdict.Run{Invalid: &verdict.Reason{Code: verdict.NotRepeatable}}, nil
	}
	return run, err
}

func (b *Backend) play(ctx context.Context, p Plan) (*verdict.Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	run, err := b.c.playIn(ctx, p.source, p.watch, b.buffer)
	if b.last, b.buffer = run, nil; err != nil {
		return nil, err
	}
	b.panic = cmp.Or(b.panic, run.Panic)
	isCrash := func(c faults.Choice) bool { return c.Label == CrashLabel }
	run.AddedCrash = p.varied || slices.ContainsFunc(run.Choices, isCrash)
	switch {
	case p.branch != nil && !p.branch.reachedBy(run):
		// The subject depends on something outside its world, such as the order of a map.
		run.Invalid = &verdict.Reason{Code: verdict.NotRepeatable}
	case b.c.Goroutines && len(run.Crashes) > 0:
		b.crashed[run.History.SHA256()] = true
		b.coverage.First = len(b.crashed)
	case !p.varied:
		b.coverage.Points, b.coverage.First = run.observed, min(len(run.Crashes), 1)
		run.MissedSavedCrash = b.search.Choices != nil && slices.ContainsFunc(b.c.Script.Choices, func(saved faults.Choice) bool {
			return isCrash(saved) && !slices.Contains(run.Choices, saved)
		})
	}
	return &run.Run, nil
}

// Attempts has only one, since a second would go the same way.
func (b *Backend) Attempts(context.Context) iter.Seq[Plan] {
	first := Plan{source: b.search.Choices, watch: crashes{observing: b.sweeps()}}
	if first.source == nil {
		first.source = CrashFree(b.search.Seed)
	}
	return slices.Values([]Plan{first})
}

// Variations are a sweep or, for goroutines, whose runs cannot be repeated, crashes at random.
func (b *Backend) Variations(worst func() *verdict.Judged) iter.Seq[[]Plan] {
	return func(yield func([]Plan) bool) {
		if b.c.Goroutines {
			const statesPerRun = 10
			for i := range uint64(max(b.search.States/statesPerRun-1, 0)) {
				if !yield([]Plan{{source: randomCrashes{faults.Seeded(b.search.Seed<<20 + i)}, varied: true}}) {
					return
				}
			}
		}
		if !b.sweeps() {
			return
		}
		s := sweep{
			seed: b.search.Seed, rng: rand.New(rand.NewPCG(b.search.Seed, 0)), seen: map[stateKey]bool{},
			killsOnly: b.coverage.Search == spec.SweepKills, fewSecond: b.search.FewSecondCrashes, coverage: &b.coverage,
		}
		b.coverage.Cut = !s.branches(b.last, b.search.States, func(next branch, observe bool) *Run {
			watch := crashes{observing: observe, observeAfter: next.nth + 1}
			if !yield([]Plan{{source: faults.Saved(next.choices, CrashFree(s.seed)), watch: watch, varied: true, branch: &next}}) {
				return nil
			}
			if worst().Run != &b.last.Run {
				b.buffer = b.last.History
			}
			return b.last
		})
		if saved := b.c.Script.Choices; len(saved) > 0 && !b.coverage.Cut {
			// A saved failure may lie where no sweep goes: behind a third crash, or in
			// another order of clients.
			yield([]Plan{replay(saved)})
		}
	}
}

func replay(choices []faults.Choice) Plan {
	return Plan{source: faults.Saved(choices, nil), varied: true}
}

// Same plays a run again.
func (*Backend) Same(run *verdict.Run) Plan { return replay(run.Choices) }

// Smaller makes one choice after another benign, from the last to the first, and begins
// again for as long as that helps.
func (b *Backend) Smaller(worst func() *verdict.Judged) iter.Seq[[]Plan] {
	return func(yield func([]Plan) bool) {
		left := 300
		for before := (*verdict.Judged)(nil); b.sweeps() && worst() != before; {
			before = worst()
			for i := len(before.Run.Choices) - 1; i >= 0 && left > 0; i = min(i, len(worst().Run.Choices)) - 1 {
				// Without that choice a step may no longer apply, and time may run out. What has
				// been found stands.
				smaller := replay(slices.Delete(slices.Clone(worst().Run.Choices), i, i+1))
				if left, smaller.optional = left-1, true; !yield([]Plan{smaller}) {
					return
				}
			}
		}
	}
}

// randomCrashes is a seeded source that crashes now and then, and loses what it likes.
type randomCrashes struct{ seeded faults.Source }

func (s randomCrashes) Choose(label string, nth, of int) int {
	// Late crashes are left out, or a long scenario might never end.
	const oneIn, mostPoints = 120, 2000
	if label != CrashLabel {
		return s.seeded.Choose(label, nth, of)
	}
	if n := s.seeded.Choose(label, nth, oneIn); n <= int(play.PowerLoss) && nth < mostPoints {
		return n
	}
	return 0
}
