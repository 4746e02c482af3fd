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
}

// Judge returns nil if the run passes as this control. It never speaks of loss.
func (c Control) Judge(p Policy, run *Run) *ControlFailure {
	if run.Invalid.is(CannotRun) {
		return &ControlFailure{Reason: run.Invalid}
	}
	j := Judge(p, run)
	if cause := c.trouble(j); cause != nil {
		return &ControlFailure{Reason: &Reason{Code: ControlFailed, Control: c, Cause: cause}, Run: j}
	}
	return nil
}

func (c Control) trouble(j *Judged) *Reason {
	events, process := j.Run.History, &j.Run.Process
	overdue := events.Index(history.Overdue)
	mangled := slices.IndexFunc(j.Violations, func(v Violation) bool { return v.Clause == spec.Intact })
	claimed := slices.IndexFunc(j.Violations, Violation.Claimed)
	switch {
	case process.Death != nil:
		return &Reason{Code: Died, Death: *process.Death}
	case j.Run.Invalid != nil:
		return j.Run.Invalid
	case c.Restart && process.KilledAfter > 0:
		return &Reason{Code: IgnoredStop, For: process.KilledAfter}
	case c.Restart && overdue >= 0:
		return &Reason{Code: NothingAfterRestart}
	case c.Restart:
		return nil
	case mangled >= 0 && process.Sink != "":
		return &Reason{Code: NotBareLines, Text: j.Violations[mangled].Detail}
	case overdue >= 0 && events.Index(history.Delivered) < 0:
		return &Reason{Code: NothingArrived, Text: events[overdue].Text}
	case overdue >= 0:
		return &Reason{Code: SomeArrived, Text: events[overdue].Text}
	case claimed >= 0:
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
