package verdict

import (
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Control is a run with no faults, which shows whether a program is set up rightly. The
// zero value follows a plain file.
type Control struct {
	// Mounted runs it on the simulated disk.
	Mounted bool
	// Restart stops and starts it, and asks only that it come back. What it loses or repeats
	// on the way is for the scenarios to judge.
	Restart bool
	// Features are those that it is set up for, with their settings.
	Features []string
}

// Name stands where a scenario's would.
func (c Control) Name() string {
	words := []string{"control"}
	if c.Mounted {
		words = append(words, "mount")
	}
	if c.Restart {
		words = append(words, "restart")
	}
	return strings.Join(append(words, c.Features...), "-")
}

// A ControlFailure is never a verdict on the program, since the fault is probably in its manifest.
type ControlFailure struct {
	Reason *Reason
	// Run is nil if the program could not be run.
	Run *Judged
	// AfterRestart says that a shipper worked until it was stopped, and then exited or fell silent.
	// If nothing ran beside it, the same command has stumbled on its own state, which is a bug.
	AfterRestart bool
}

// Judge returns nil if the run shows that the set-up works, even if it also shows a bug: that is
// for the scenarios to find and to prove. It never speaks of loss.
func (c Control) Judge(p Policy, run *Run) *ControlFailure {
	if run.Invalid.is(CannotRun) {
		return &ControlFailure{Reason: run.Invalid}
	}
	j := Judge(p, run)
	cause := c.trouble(j)
	if cause == nil || cause.is(Violated) && p.failsOnlyReopened(j) {
		return nil
	}
	return &ControlFailure{
		Reason: &Reason{Code: ControlFailed, Control: c, Cause: cause}, Run: j,
		AfterRestart: c.Restart && (cause.is(NothingAfterRestart) || run.Process.diedOf(Exited)) && workedUntilStopped(run),
	}
}

// OfOwnLines is the meaning of this failure if the run had lines that were made up, and the
// program has passed with those of a corpus.
func (f *ControlFailure) OfOwnLines() *ControlFailure {
	if f == nil || f.Reason.Cause == nil || !slices.Contains([]Code{JoinsLines, NotBareLines, NothingArrived, SomeArrived}, f.Reason.Cause.Code) {
		return f
	}
	return &ControlFailure{Reason: &Reason{Code: NeedsOwnLines, Cause: f.Reason.Cause}}
}

func (c Control) trouble(j *Judged) *Reason {
	events, process := j.Run.History, &j.Run.Process
	overdue := events.Index(history.Overdue)
	mangled := slices.IndexFunc(j.Violations, func(v Violation) bool { return v.Clause == spec.Intact })
	claimed := slices.IndexFunc(j.Violations, Violation.Claimed)
	lines := tallyLines(events)
	// No setting picks out a line from between two that arrive as they should.
	works := claimed >= 0 && j.Invalid == nil && lines.oddOneInTheMiddle()
	switch {
	case process.Death != nil:
		return &Reason{Code: Died, Death: *process.Death}
	case j.Run.Invalid != nil:
		return j.Run.Invalid
	case c.Restart && process.KilledAfter > 0:
		return &Reason{Code: IgnoredStop, For: process.KilledAfter}
	case c.Restart && overdue >= 0 && sinceLastStart(events).Index(history.Delivered) < 0:
		return &Reason{Code: NothingAfterRestart}
	case c.Restart:
		return nil
	case process.FitterSink != "":
		return &Reason{Code: OtherService, Text: process.FitterSink}
	case !works && j.sinkComplained() != nil:
		return j.sinkComplained()
	case mangled >= 0 && len(c.Features) == 0 && (lines.joined() || process.Joined):
		return &Reason{Code: JoinsLines}
	case works && process.KilledAfter > 0:
		return &Reason{Code: IgnoredStop, For: process.KilledAfter}
	case works:
		return nil
	case mangled >= 0 && process.Sink != "":
		return &Reason{Code: NotBareLines, Text: j.Violations[mangled].Detail}
	case overdue >= 0 && events.Index(history.Delivered) < 0:
		return &Reason{Code: NothingArrived, Text: events[overdue].Text}
	case overdue >= 0:
		return &Reason{Code: SomeArrived, Text: events[overdue].Text}
	case claimed >= 0 && (len(c.Features) > 0 || !lines.someArrivedOnce()):
		// Two inputs that overlap repeat every line.
		return &Reason{Code: Violated, Text: j.Violations[claimed].Detail}
	case j.Checked.Repeated > 0 && events.Index(history.AckLost) >= 0:
		// Every repeat of such a program would be excused, in every scenario.
		return &Reason{Code: RepeatsUnanswered}
	case process.KilledAfter > 0:
		return &Reason{Code: IgnoredStop, For: process.KilledAfter}
	default:
		return j.Inconclusive
	}
}

func sinceLastStart(events history.History) history.History {
	starts := append([]int{0}, events.Indexes(history.Started)...)
	return events[starts[len(starts)-1]:]
}

// workedUntilStopped reports whether a shipper's first life had deliveries, and no trouble.
func workedUntilStopped(run *Run) bool {
	first := run.History[:max(0, run.History.Index(history.Stopped))]
	return first.Index(history.Delivered) >= 0 && first.Index(history.Died) < 0 && first.Index(history.Overdue) < 0 && len(run.Process.Complaints) == 0
}

// failsOnlyReopened reports whether a store answered every request rightly until it was first
// closed, and kept its files on the mount. Its driver works, then, and what it makes of its own
// files is the store's doing.
func (p Policy) failsOnlyReopened(j *Judged) bool {
	run := j.Run
	closed := run.History.Index(history.Stopped)
	return p.NeedsState && !run.Process.StoredNothing && closed >= 0 && len(p.Checker.Certain(run.History[:closed], run.Claims, j.Checked.Violations)) == 0
}
