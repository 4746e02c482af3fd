package program

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// runsAtOnce bounds the variations of one case that are played side by side.
const runsAtOnce = 4

// A run or a recovery of a shipper takes a second or more, so it counts for this many states of a budget.
const statesPerRun = 240

// A Search says which runs of a case to play.
type Search struct {
	// States is the budget. Below zero, no crashes are added.
	States int
	// ByDefault says that the user did not set it.
	ByDefault bool
	// Time is how long a shipper's recoveries may go on.
	Time time.Duration
	// Seed picks the samples of a recording's states.
	Seed uint64
	// Profile is the crash model that the user chose, or zero. It holds only where a recording
	// can be searched.
	Profile faults.Profile
	// Choices, if set, makes the decisions of a single run.
	Choices faults.Source
	// Waiting, if set, is as in [Case].
	Waiting func(Wait) (ended func())
}

// A Plan is one run: the scenario with some crashes, or only the recovery of an earlier run.
type Plan struct {
	crashes machine.Plan
	// mounted is set to play on the mount what needs none.
	mounted bool
	// start is set for a recovery, and saved for one that has yet to be loaded.
	start *verdict.Run
	saved []byte
}

func plansOf(crashes []machine.Plan) []Plan {
	plans := make([]Plan, len(crashes))
	for i := range plans {
		plans[i].crashes = crashes[i]
	}
	return plans
}

// A Backend plays one case of a program.
type Backend struct {
	controls *Controls
	runner   runner
	written  *script.Script
	search   Search
	// c is the case as its attempts have fitted it to the program, and last their newest run.
	c    Case
	last *Run
	// onMount is the case as a shipper's sweep has recorded it.
	onMount Case
	// attempting lasts while runs are played one at a time.
	attempting bool
	method     spec.Search
	// otherStates counts the variations.
	otherStates int

	// These are of the search of a recording.
	coverage    *search.Coverage
	causes      []*verdict.Cause
	unswept     *verdict.Unswept
	unresumable bool
	// oneDir keeps recoveries, which all need the same directory, from running side by side.
	oneDir sync.Mutex
}

// NewBackend makes a case of the program whose controls these are.
func (controls *Controls) NewBackend(s *script.Script, corpus [][]byte, wanted Search) *Backend {
	r := runnerOf(controls.subject.Program)
	mounted, _ := r.needsMount(s.Capabilities())
	// A saved run names a profile if it was on the mount.
	mounted = mounted || wanted.Choices != nil && s.Profile != "" && (s.Image != nil || machine.Available() == nil)
	b := &Backend{
		controls: controls, runner: r, written: s, search: wanted, method: spec.NoSearch,
		c: Case{Script: s, Subject: controls.subject, Corpus: corpus, Mounted: mounted, Waiting: wanted.Waiting},
	}
	if wanted.Choices == nil && wanted.States >= 0 && !s.Unswept && !s.Rotates() {
		b.method = spec.Sample
	}
	if controls.subject.Program.Log {
		b.c.Profile = wanted.Profile
	}
	return b
}

// Policy is that of a program, which races and may be held up by the machine.
func (b *Backend) Policy() verdict.Policy { return b.c.policy() }

func (c Case) policy() verdict.Policy {
	p := runnerOf(c.Subject.Program).policy(c.Script)
	p.Checker, p.ThirdParty, p.Racy, p.MostPowerLosses = kinds.Of(c.Script).Checker, true, true, machine.MostPowerLosses
	p.ChosenProfile, p.UnsafeSectors = c.Profile != faults.Profile{}, c.Profile.UnsafeSectors
	return p
}

// Script is the scenario as it was played.
func (b *Backend) Script() *script.Script { return b.c.Script }

// Profile names the crash model of a run's disk, if it had a simulated one.
func (b *Backend) Profile(worst *verdict.Judged) string {
	if worst == nil || !worst.Run.Process.Mounted {
		return ""
	}
	return search.RecordingProfile(b.c.Profile).Name
}

// Coverage tells how the case was searched.
func (b *Backend) Coverage() verdict.Coverage {
	return verdict.Coverage{
		Search: b.method, LongerBacklog: b.c.Script != b.written, ScanMeasured: b.controls.plain.scanMeasured,
		Keeps: b.c.Subject.Pipeline().Keeps(), ReleasesUnchecked: b.runner.releasesUnchecked(b.c.Subject), Recorded: b.coverage, Causes: b.causes,
		Unswept: b.unswept, Unresumable: b.unresumable, OtherStates: b.otherStates,
	}
}

// Control also takes from the control runs how long the program needs to start and to scan.
func (b *Backend) Control(ctx context.Context, features bool) (*verdict.ControlFailure, error) {
	if features {
		fit := b.runner.featureControls(ctx, b.controls, b.written)
		return fit.failure, fit.err
	}
	fit := b.controls.withNoFaults(ctx)
	if fit.passed() && fit.subject.Pipeline() != nil {
		if reason := kinds.Of(b.written).Unsupported(b.written, fit.subject); reason != nil {
			return &verdict.ControlFailure{Reason: reason}, nil
		}
		if slices.Contains(b.written.Capabilities(), spec.SinkFaults) {
			b.c.retry = b.controls.slowRetry(ctx)
		}
	}
	if fit.passed() && b.c.Mounted {
		fit = b.runner.mountControls(ctx, b.controls)
	}
	if fit.passed() {
		b.c.Subject, b.c.Canary = fit.subject, fit.canary
	}
	return fit.failure, fit.err
}

// Play runs one plan.
func (b *Backend) Play(ctx context.Context, plan Plan) (*verdict.Run, error) {
	var run *Run
	var err error
	if c := b.c; plan.start == nil && plan.saved == nil {
		if plan.mounted && !c.Mounted {
			c = b.onMount
		}
		c.Plan, c.records = plan.crashes, b.attempting && b.method != spec.NoSearch
		run, err = playCase(ctx, c)
	} else {
		run, err = b.recoverAgain(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	if b.attempting {
		b.last = run
	}
	return &run.Run, nil
}

func playCase(ctx context.Context, c Case) (*Run, error) {
	run, err := c.Play(ctx)
	if err == nil && run.CanaryLost {
		// Whatever became of it must not count against the program.
		run.Invalid = &verdict.Reason{Code: verdict.CanaryLost}
	}
	return run, err
}

// Attempts fit the case to the program, by what the last one missed.
func (b *Backend) Attempts(ctx context.Context) iter.Seq[Plan] {
	return func(yield func(Plan) bool) {
		b.attempting = true
		defer func() { b.attempting = false }()
		// A real shipper takes thousands of lines in one batch.
		backlogs := []int{3_000, 40_000, 150_000}
		// onRealFiles is the case before it was moved to the mount, which is tried once.
		var onRealFiles *Case
		for plan, tries := b.firstPlan(), 3; tries > 0 && yield(plan); {
			switch missed := b.last.Missed; {
			case b.last.CanaryLost:
				b.c.Canary = false
			case len(backlogs) > 0 && slices.ContainsFunc(missed, func(m history.Miss) bool { return m.Kind == history.BacklogGone }):
				b.c.Script, backlogs = shipper.WithBacklog(b.written, backlogs[0]), backlogs[1:]
			case onRealFiles == nil && !b.c.Mounted && shipper.ReusesInodes(b.c.Script) && len(missed) > 0 && machine.Available() == nil && b.runner.mountControls(ctx, b.controls).passed():
				// The real filesystem chooses its own inode numbers.
				onRealFiles = new(b.c)
				b.c.Mounted, b.c.Subject = true, b.runner.mountControls(ctx, b.controls).subject
			case onRealFiles != nil && b.c.Mounted && slices.ContainsFunc(missed, func(m history.Miss) bool { return m.Kind == history.InodeNotReused }):
				// A shipper may keep a file longer on FUSE, where it cannot ask the kernel for writers.
				b.c = *onRealFiles
			default:
				tries--
			}
		}
	}
}

// firstPlan has the harshest state at each power loss that the scenario orders.
func (b *Backend) firstPlan() Plan {
	switch {
	case !b.c.Mounted:
		return Plan{}
	case b.search.Choices == nil:
		return Plan{crashes: machine.Harsh(1)}
	case b.written.Image != nil:
		return Plan{saved: b.written.Image}
	case len(b.written.Choices) > 0:
		return Plan{crashes: b.written.Choices}
	default:
		return Plan{crashes: machine.PlanFrom(b.search.Choices)}
	}
}

// Variations play the whole scenario again: with the crashes that it has saved, if any, and with
// other states of the power losses that it orders for a shipper.
func (b *Backend) Variations(worst func() *verdict.Judged) iter.Seq[[]Plan] {
	return func(yield func([]Plan) bool) {
		if b.method == spec.NoSearch {
			return
		}
		var plans []machine.Plan
		if b.Policy().Timed {
			plans = b.last.summary.Variations(b.search.States / statesPerRun)
		}
		if saved := b.written.Choices; len(saved) > 0 {
			plans = slices.Insert(plans, 0, saved)
		}
		for some := range slices.Chunk(plansOf(plans), runsAtOnce) {
			// One loss says all there is to say of a shipper that does not claim to survive these.
			if b.Policy().Timed && !b.c.Subject.Claims.PowerLoss && worst().Harmful() {
				return
			}
			if b.otherStates += len(some); !yield(some) {
				return
			}
		}
	}
}

// SearchRecording gives the facts a run for each crash state that the program recovers. They alone
// decide the verdict.
func (b *Backend) SearchRecording(ctx context.Context, p verdict.Policy, facts *verdict.Facts) error {
	if b.method == spec.NoSearch {
		return nil
	}
	err := b.runner.search(ctx, b, p, facts)
	if invalid := unplayable(err); invalid != nil {
		facts.Vary(p, invalid)
		return nil
	}
	return err
}

// recoverAgain plays the recovery of an earlier run, with new processes.
func (b *Backend) recoverAgain(ctx context.Context, plan Plan) (_ *Run, err error) {
	c, run := b.c, plan.start
	if run == nil {
		if run, err = loadRecovery(plan.saved, c.Subject.Program, search.RecordingProfile(c.Profile)); err != nil {
			return nil, fmt.Errorf("%s: %w", b.written.File, err)
		}
		// It keeps any time that was granted for a stall of the recorded run.
		granted := run.Claims.ScanInterval
		run.Claims = c.Script.Claims(c.Subject.Claims)
		run.Claims.ScanInterval = max(run.Claims.ScanInterval, granted)
	}
	b.oneDir.Lock()
	defer b.oneDir.Unlock()
	c.recoversIn = run.Recovery.Dir
	run, err = b.runner.recoverAgain(ctx, c, run)
	if invalid := unplayable(err); invalid != nil {
		run, err = invalid, nil
	}
	if err != nil {
		return nil, err
	}
	return &Run{Run: *run}, nil
}

// Same plays a run again.
func (*Backend) Same(run *verdict.Run) Plan {
	if run.Recovery != nil {
		return Plan{start: startOf(run)}
	}
	return Plan{crashes: run.Choices, mounted: run.Process.Mounted}
}

// Smaller spends few runs on a violation that does no harm, and begins again whenever a
// smaller run turns out worse. The search of a recording has done its own shrinking.
func (b *Backend) Smaller(worst func() *verdict.Judged) iter.Seq[[]Plan] {
	return func(yield func([]Plan) bool) {
		for round := 1; b.method != spec.NoSearch && b.Policy().Timed && worst().Run.Recovery == nil; round++ {
			before, rounds, tries := worst(), 2, 2*runsAtOnce
			if !before.Harmful() {
				rounds, tries = 1, runsAtOnce/2
			}
			switch {
			case !yield(plansOf(machine.Smaller(before.Run, tries))):
				return
			case worst().Outranks(before):
				round = 0
			case round >= rounds || worst() == before || len(before.Run.Crashes) == 1:
				// One round has tried all that there is to drop from a single crash.
				return
			}
		}
	}
}
