package script

import (
	"errors"
	"fmt"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Inputs are what a run needs besides its world.
type Inputs struct {
	Recorder *Recorder
	Choices  *faults.Choices
	// Corpus, if not empty, gives the bodies of plain records, in turn.
	Corpus [][]byte
	// Goroutines runs concurrent clients for real, in an order that no choice records.
	Goroutines bool
	// Canary lets a [Realtime] world find out from a canary when its subject is ready.
	Canary bool
}

type run struct {
	script *Script
	world  World
	// Each of these is the world, if it is of that sort.
	machine Machine
	mounted Mounted
	sim     Simulation
	host    StoreHost
	real    Realtime
	Inputs
	outcome history.Run
	setup   spec.Setup

	up, paused, sinkDown bool
	crashes              int
	everUp               bool
	// lenient is set once steps may fail to apply through no mistake of the author.
	lenient bool
	careful bool
	framed  bool
	// rules are the active faults, and errors those of them that fail a call.
	rules, errors []*faults.Fault
	promises      []promise

	outage
	// backlog is the path whose lines the next step is to interrupt.
	backlog string

	tree
	content
	flooding *Step
	// flooded counts the lines of floods, and bytes all that went into files.
	flooded, bytes int
	storeState
}

// A promise is something that a step said would happen later.
type promise struct {
	step     *Step
	happened func() bool
}

// A misfit is a step that cannot apply to the world as it is.
type misfit string

func (m misfit) Error() string { return string(m) }

func misfitf(format, path string) error { return misfit(fmt.Sprintf(format, path)) }

// Play acts the script out, and ends with the subject stopped. A step that cannot
// apply gives an *Error, unless the script drops such steps or a power loss has
// changed the files.
func Play(s *Script, w World, in Inputs) (history.Run, error) {
	r := &run{script: s, world: w, Inputs: in, setup: s.Setup, lenient: s.DropsSteps, careful: s.careful(), framed: s.framed()}
	r.machine, _ = w.(Machine)
	r.mounted, _ = w.(Mounted)
	r.sim, _ = w.(Simulation)
	r.host, _ = w.(StoreHost)
	r.real, _ = w.(Realtime)
	r.outcome.Steps = make([]history.Step, 0, len(s.Steps))
	r.names, r.producers = map[string]*file{}, map[producerKey]*producer{}
	if r.machine == nil && s.ReusesInodes() {
		r.kept = map[uint64]afero.File{}
		defer func() {
			for inode := range r.kept {
				r.letGo(inode)
			}
		}()
	}
	defer r.dropWriters()
	for len(r.outcome.Steps) < len(s.Steps) {
		err := r.between()
		if err == nil {
			err = r.next()
		}
		if err != nil {
			return r.outcome, err
		}
	}
	if err := r.conclude(); err != nil {
		return r.outcome, fmt.Errorf("%s: concluding: %w", s.File, err)
	}
	r.checkPromises()
	r.outcome.History = r.Recorder.History()
	return r.outcome, nil
}

func (r *run) checkPromises() {
	for _, p := range r.promises {
		switch {
		case p.happened():
		case p.step.waitsForACall():
			r.unmet(p.step, history.NoSuchCall)
		default:
			r.unmet(p.step, history.NeverHappened)
		}
	}
}

// next does the first step that has not begun.
func (r *run) next() error {
	step := &r.script.Steps[len(r.outcome.Steps)]
	r.outcome.Steps = append(r.outcome.Steps, history.Step{Line: step.Line, Source: step.Source, Began: len(r.Recorder.History()), Stages: r.script.staging(step)})
	r.announceStep(step.Source)
	err := step.verb.do(r, step)
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	if _, ok := errors.AsType[misfit](err); !ok {
		return fmt.Errorf("%s:%d: %s: %w", r.script.File, step.Line, step.name, err)
	}
	if r.lenient {
		return nil
	}
	return &Error{File: r.script.File, Line: step.Line, Err: fmt.Errorf("cannot %s: %w", step.name, err)}
}

// race does the steps that follow it in the middle of the subject's work.
func (r *run) race(s *Step) error {
	if !r.up || r.paused {
		return notRunning
	}
	var failure error
	raced := false
	r.sim.Race(s.calls, func() {
		raced = true
		for i := 0; i < s.count && failure == nil; i++ {
			failure = r.next()
		}
	})
	err := r.until(r.world.Pace().Patience, func() bool { return raced })
	if r.sim.Race(0, nil); !raced {
		r.unmet(s, history.TooFewCalls)
	}
	return errors.Join(failure, err)
}

func (r *run) unmet(s *Step, kind history.MissKind) {
	r.outcome.Missed = append(r.outcome.Missed, history.Miss{Line: s.Line, Source: s.Source, Kind: kind})
}

func (r *run) record(kind history.Kind) { r.Recorder.Record(history.Event{Kind: kind}) }

func (r *run) between() error {
	if r.machine == nil {
		return nil
	}
	r.machine.Between()
	_, err := r.recoverFromCrashes()
	return err
}

// conclude settles, tests liveness with a fresh record, and stops the subject.
func (r *run) conclude() error {
	if steps := r.script.Steps; !steps[len(steps)-1].is("settle") {
		if err := r.between(); err != nil {
			return err
		}
		if err := r.settle(nil); err != nil {
			return err
		}
	}
	if !r.script.IsStore() {
		if err := r.concludeShipper(); err != nil {
			return err
		}
	}
	r.world.Finish()
	if r.real != nil {
		// A program saves its position just as the last wait ends. A crash that fell there
		// has tested nothing until the program has come back from it.
		crashed, err := r.recoverFromCrashes()
		if crashed && err == nil {
			err = r.concludeShipper()
			r.world.Finish()
		}
		if err != nil {
			return err
		}
	}
	r.record(history.Stopped)
	return nil
}

func (r *run) concludeShipper() error {
	r.announceStep("a fresh line shows whether it is alive")
	// Repeats and fragments have no deadline to wait for, so they get one more scan.
	if err := r.pass(r.world.Pace().Scan); err != nil {
		return err
	}
	if err := r.testLiveness(); err != nil {
		return err
	}
	if err := r.until(r.world.Pace().Release, func() bool { return len(r.world.Held())+len(r.unretired()) == 0 }); err != nil {
		return err
	}
	for _, path := range r.world.Held() {
		r.Recorder.Record(history.Event{Kind: history.Held, Name: path})
	}
	for _, f := range r.unretired() {
		r.Recorder.Record(history.Event{Kind: history.Leftover, File: f.id, Name: f.names[0]})
	}
	for _, f := range r.undisturbed() {
		r.Recorder.Record(history.Event{Kind: history.Undisturbed, File: f.id, Name: f.spooledAs})
	}
	return nil
}

// testLiveness waits for a fresh record. One that a crash has taken is lost like any
// other and proves no stall, so another follows it.
func (r *run) testLiveness() error {
	for {
		crashes := r.crashes
		if err := r.probe(); err != nil {
			return err
		}
		if err := r.waitFor(history.Event{Kind: history.Settling}); err != nil || r.crashes == crashes {
			return err
		}
		if events := r.Recorder.History(); events[len(events)-1].Kind != history.Overdue {
			return nil
		}
	}
}
