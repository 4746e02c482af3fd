package play

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A Kind is a kind of subject, with all that sets it apart from the others. [NewKind] makes one.
type Kind struct {
	// Dialect is its part of the language. NewKind fills in the verbs.
	script.Dialect
	// Concerns reports whether a subject is of this kind.
	Concerns func(*subject.Subject) bool
	// Checker reads its histories.
	Checker check.Checker

	// The rest is optional.

	// Features lists what a script needs of a subject.
	Features func(*script.Script) []spec.Feature
	// Hazard names what a script does that no documented limit excuses, or is empty.
	Hazard func(*script.Script) spec.Hazard
	// Episodes lists the triggers of a run's own steps and settings. [Kind.EpisodesOf] adds those that every kind has.
	Episodes func(*script.Script, history.History, []Played) []verdict.Episode
	// Fit adapts a script to what a subject declares.
	Fit func(*script.Script, *subject.Subject) *script.Script
	// Unsupported says why a subject cannot play a script though it has its features, or is nil.
	Unsupported func(*script.Script, *subject.Subject) *verdict.Reason

	// begin gives a run its workload.
	begin func(*Interpreter)
}

// A Workload is what one kind does in one run, with the state of that run.
type Workload interface {
	// Launch starts the subject, for a step or after a crash, and reads back what it has kept.
	Launch() error
	// AfterPowerLoss learns what is left of the workload's own files, before the next Launch.
	AfterPowerLoss() error
	// Wait is the step wait, which is to last for d.
	Wait(s *script.Step, d time.Duration) error
	// Settle heals every fault, starts the subject and gets from it all that is owed.
	Settle() error
	// Finish follows the last Settle. It shows that the subject is alive, if Settle has not, and
	// ends with the world's Finish.
	Finish() error
	// Close frees what the workload holds, however the run has ended.
	Close()
}

// A Verb is how a step is written, and what a workload of the type W does for it.
type Verb[W any] struct {
	script.Verb
	Do func(W, *script.Step) error
}

// Verbs are found by their names. One that has the name of a common step takes its place.
type Verbs[W any] map[string]Verb[W]

// NewKind completes a kind with its workload and its verbs.
func NewKind[W Workload](k Kind, newWorkload func(*Interpreter) W, tables ...Verbs[W]) *Kind {
	k.Verbs = map[string]script.Verb{}
	actions := map[string]func(W, *script.Step) error{}
	for _, verbs := range tables {
		for name, verb := range verbs {
			k.Verbs[name], actions[name] = verb.Verb, verb.Do
		}
	}
	k.begin = func(r *Interpreter) {
		w := newWorkload(r)
		r.workload, r.do = w, func(s *script.Step) error {
			if do := actions[s.Name]; do != nil {
				return do(w, s)
			}
			return commonActions[s.Name](r, s)
		}
	}
	if k.Features == nil {
		k.Features = func(s *script.Script) []spec.Feature { return s.Features }
	}
	if k.Hazard == nil {
		k.Hazard = diskHazard
	}
	if k.Fit == nil {
		k.Fit = func(s *script.Script, _ *subject.Subject) *script.Script { return s }
	}
	if k.Unsupported == nil {
		k.Unsupported = func(*script.Script, *subject.Subject) *verdict.Reason { return nil }
	}
	return &k
}

func diskHazard(s *script.Script) spec.Hazard {
	for i := range s.Steps {
		if hazard := s.Steps[i].DiskHazard(); hazard != "" {
			return hazard
		}
	}
	return ""
}

var commonActions = map[string]func(*Interpreter, *script.Step) error{
	"start":     func(r *Interpreter, _ *script.Step) error { return r.Start() },
	"stop":      func(r *Interpreter, _ *script.Step) error { return r.Stop() },
	"settle":    func(r *Interpreter, _ *script.Step) error { return r.workload.Settle() },
	"kill":      (*Interpreter).Kill,
	"powerloss": (*Interpreter).PowerLoss,
	"wait":      (*Interpreter).wait,
	"fault":     (*Interpreter).Fault,
	"heal":      (*Interpreter).heal,
	"disk":      (*Interpreter).changeDisk,
}
