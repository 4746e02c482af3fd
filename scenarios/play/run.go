// Package play is the interpreter of scenarios. [Play] acts a script out in a [World], and
// records a history.
//
// It does what is the same for every subject: the loop over the steps, starting, stopping and
// crashing, restarts after a crash, disk faults and the passing of time. All else is done by the
// [Workload] of the script's [Kind]. A scenario says what happens to a subject, never what is
// inside it, so one interpreter serves the simulated world and the real one.
//
// It judges nothing. It trusts that the world has what the script's capabilities ask for.
//
// Its names may change from one release to the next.
package play

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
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
	// WriterSyncs makes each step's change to the files durable, so that a power loss can harm
	// only the subject's own.
	WriterSyncs bool
}

// An Interpreter plays one script once, and is what a workload acts through. It belongs to one
// goroutine at a time.
type Interpreter struct {
	Script *script.Script
	World  World
	Inputs
	// Setup is what the subject gets at its next start. It begins as the script's.
	Setup spec.Setup

	workload Workload
	do       func(*script.Step) error
	result   history.Run

	up      bool
	crashes int
	// lenient is set once steps may fail to apply through no mistake of the author.
	lenient bool
	// rules are the active faults, and errors those of them that fail a call.
	rules, errors []*faults.Fault
	// expected are the checks of what steps have set to happen later.
	expected []func()
	armed    []armedCrash
}

// Inapplicable is the error of a step that cannot apply to the world as it is.
type Inapplicable string

func (e Inapplicable) Error() string { return string(e) }

// Inapplicablef puts a name into the text of an [Inapplicable].
func Inapplicablef(format, name string) error { return Inapplicable(fmt.Sprintf(format, name)) }

// Play acts out a script of the kind, and ends with the subject stopped. A step that cannot
// apply gives a *[script.Error], unless the script drops such steps or a power loss has
// changed the files.
func Play(kind *Kind, s *script.Script, w World, in Inputs) (history.Run, error) {
	r := &Interpreter{Script: s, World: w, Inputs: in, Setup: s.Setup, lenient: s.DropsSteps}
	r.result.Steps = make([]history.Step, 0, len(s.Steps))
	kind.begin(r)
	defer r.workload.Close()
	if resumable, ok := r.workload.(Resumable); ok && w.Watch != nil {
		w.Watch(resumable.Account)
	}
	for len(r.result.Steps) < len(s.Steps) {
		err := r.between()
		if err == nil {
			err = r.Next()
		}
		if err != nil {
			return r.result, err
		}
	}
	if err := r.finish(); err != nil {
		return r.result, fmt.Errorf("%s: concluding: %w", s.File, err)
	}
	for _, check := range r.expected {
		check()
	}
	r.result.History = r.Recorder.History()
	return r.result, nil
}

// Next does the first step that has not begun. A step may call it to do later ones within itself.
func (r *Interpreter) Next() error {
	step := &r.Script.Steps[len(r.result.Steps)]
	r.result.Steps = append(r.result.Steps, history.Step{Line: step.Line, Source: step.Source, Began: len(r.Recorder.History())})
	r.Announce(step.Source)
	err := r.letFinish()
	if err == nil {
		err = r.do(step)
	}
	if _, placed := errors.AsType[*script.Error](err); err == nil || placed {
		return err
	}
	if _, ok := errors.AsType[Inapplicable](err); !ok {
		return fmt.Errorf("%s:%d: %s: %w", r.Script.File, step.Line, step.Name, err)
	}
	if r.lenient {
		return nil
	}
	return &script.Error{File: r.Script.File, Line: step.Line, Err: fmt.Errorf("cannot %s: %w", step.Name, err)}
}

// Current indexes the step that began last.
func (r *Interpreter) Current() int { return len(r.result.Steps) - 1 }

// Stage notes that the current step puts files in a state that a real disk may never leave.
func (r *Interpreter) Stage(staging history.Staging) { r.result.Steps[r.Current()].Stages = staging }

// Announce tells a real-time world what begins.
func (r *Interpreter) Announce(step string) {
	if r.World.Realtime != nil {
		r.World.Realtime.Announce(step)
	}
}

// Note records an event that has nothing but its kind.
func (r *Interpreter) Note(kind history.Kind) { r.Recorder.Record(history.Event{Kind: kind}) }

// Miss notes that a step did not do what it is for.
func (r *Interpreter) Miss(s *script.Step, kind history.MissKind) {
	r.result.Missed = append(r.result.Missed, history.Miss{Line: s.Line, Source: s.Source, Kind: kind})
}

// Missed reports whether any step has missed in this way.
func (r *Interpreter) Missed(kind history.MissKind) bool {
	return slices.ContainsFunc(r.result.Missed, func(m history.Miss) bool { return m.Kind == kind })
}

// Expect makes it a miss of the step if something has not happened by the end of the run.
func (r *Interpreter) Expect(s *script.Step, happened func() bool) {
	r.expected = append(r.expected, func() {
		switch {
		case happened():
		case s.WaitsForACall():
			r.Miss(s, history.NoSuchCall)
		default:
			r.Miss(s, history.NeverHappened)
		}
	})
}

func (r *Interpreter) between() error {
	if r.World.Machine == nil {
		return nil
	}
	r.World.Machine.Between()
	_, err := r.Recover()
	return err
}

// finish settles, tests liveness with a fresh record, and stops the subject.
func (r *Interpreter) finish() error {
	if !r.Script.Steps[r.Current()].Is("settle") {
		if err := r.between(); err != nil {
			return err
		}
		if err := r.workload.Settle(); err != nil {
			return err
		}
	}
	if err := r.finishCrashes(); err != nil {
		return err
	}
	if err := r.workload.Finish(); err != nil {
		return err
	}
	r.Note(history.Stopped)
	return nil
}
