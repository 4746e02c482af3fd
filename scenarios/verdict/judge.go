package verdict

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Judged run has had its history checked, and its violations weighed.
type Judged struct {
	Run        *Run
	Checked    check.Result
	Violations []Violation
	// Invalid says why not even a violation proves anything, and Inconclusive why the
	// absence of a claimed one does not. An invalid run is inconclusive too.
	Invalid, Inconclusive *Reason

	// notApplicable is set if what the scenario is about cannot happen to this subject.
	notApplicable *Reason
	// waitedOut says that the program had all the time that it can get to make the calls that it missed.
	waitedOut bool
	// round counts a case's repeats from 1. The runs of one round share any stall.
	round int
}

// Judge checks a run's history and weighs what it finds.
func Judge(p Policy, run *Run) *Judged {
	// What a subject says once it has broken the protocol is no finding.
	if run.Invalid.cutsShort() {
		return &Judged{Run: run, Invalid: run.Invalid, Inconclusive: run.Invalid}
	}
	return p.judge(run, p.Checker.Check(run.History, run.Claims))
}

func (p Policy) judge(run *Run, checked check.Result) *Judged {
	j := &Judged{Run: run, Checked: checked, Violations: p.weigh(run, checked.Violations)}
	j.Invalid = cmp.Or(j.sinkMayBeAtFault(), run.Invalid, j.stallMayHaveFlushed())
	j.Inconclusive = cmp.Or(j.Invalid, j.untested(), p.outOfReach(j))
	if j.Invalid == nil && !j.counts() {
		j.notApplicable = p.notApplicable(j)
		j.waitedOut = p.Timed && j.notApplicable != nil && j.notApplicable.Misses[0].Kind == history.NoSuchCall
	}
	return j
}

func (j *Judged) violates(clauses ...spec.Clause) bool {
	return slices.ContainsFunc(j.Violations, func(v Violation) bool { return slices.Contains(clauses, v.Clause) })
}

// Accuses reports whether the run shows a broken promise.
func (j *Judged) Accuses() bool { return j.Invalid == nil && j.Suspects() }

// Suspects reports whether the run would accuse its subject if it were valid.
func (j *Judged) Suspects() bool { return slices.ContainsFunc(j.Violations, Violation.Claimed) }

// counts reports whether the run tested what the scenario is about, or failed all the same.
func (j *Judged) counts() bool { return j.Inconclusive == nil || j.Accuses() }

// certain reports whether no trouble of the machine can explain what went wrong.
func (j *Judged) certain() bool {
	return j.Run.Calm() && !j.Run.Process.diedOf(KilledFromOutside) || j.Run.failsToRestart()
}

// WantsRetry reports whether playing the same again might give a run that counts.
func (j *Judged) WantsRetry() bool { return !j.counts() && !j.Invalid.cutsShort() && !j.waitedOut }

// sinkMayBeAtFault is no excuse for a malformed message, since the sink has understood the same
// program in its control runs.
func (j *Judged) sinkMayBeAtFault() *Reason {
	if j.Run.Process.Malformed {
		return nil
	}
	return j.sinkComplained()
}

func (j *Judged) sinkComplained() *Reason {
	if p := &j.Run.Process; len(p.Complaints) > 0 && p.Death == nil && j.violates(spec.NoLoss, spec.Live) {
		return &Reason{Code: SinkComplained, Text: p.Complaints[0]}
	}
	return nil
}

// stallMayHaveFlushed is for a piece of a record that a busy machine may have drawn out
// of the program. Unlike other stalls, that can happen in every round alike.
func (j *Judged) stallMayHaveFlushed() *Reason {
	if p := &j.Run.Process; p.HalfWrittenFor > 0 && p.Death == nil && j.violates(spec.Intact) && slices.ContainsFunc(j.Violations, Violation.Claimed) {
		return &Reason{Code: HalfWritten, For: p.HalfWrittenFor}
	}
	return nil
}

// untested is for a run that did not test what it was meant to.
func (j *Judged) untested() *Reason {
	switch timeout := j.Checked.Undecided; {
	case j.Run.MissedSavedCrash:
		return &Reason{Code: MissedSavedCrash}
	case timeout != nil:
		return &Reason{Code: Undecided, Count: timeout.Calls, For: timeout.After}
	case j.Run.AddedCrash:
		// It may rightly undo what a step set out to do. Such a run counts in a search, though
		// it is no pass by itself if it owed nothing.
		return nil
	case len(j.Run.Missed) > 0:
		return &Reason{Code: StepsMissed, Misses: j.Run.Missed}
	default:
		return j.nothingOwed()
	}
}

func (j *Judged) nothingOwed() *Reason {
	if j.Checked.Owed == 0 && len(j.Violations) == 0 {
		return &Reason{Code: NothingOwed}
	}
	return nil
}

// outOfReach is for a clean run whose crashes could not have harmed the subject's files.
func (p Policy) outOfReach(j *Judged) *Reason {
	switch process := &j.Run.Process; {
	case len(j.Violations) > 0:
		return nil
	case p.MostPowerLosses > 0 && j.Run.History.Count(history.PowerLost) > p.MostPowerLosses:
		return &Reason{Code: TooManyPowerLosses, Count: p.MostPowerLosses}
	case process.StoredNothing && p.NeedsState:
		return &Reason{Code: StateOutsideMount}
	case process.StoredNothing && len(process.OutsideMount) > 0 && slices.ContainsFunc(j.Run.Crashes, Crash.lostPower):
		return &Reason{Code: StateOutsideMount, Text: process.OutsideMount[0]}
	default:
		return nil
	}
}

func (c Crash) lostPower() bool { return c.State != nil }

// notApplicable tells the misses that come of a subject's design from those that come of
// bad luck. One that never syncs has no sync to fail, and one that keeps a single file has
// no second to damage.
func (p Policy) notApplicable(j *Judged) *Reason {
	missed := j.Run.Missed
	byDesign := slices.IndexFunc(missed, func(m history.Miss) bool {
		return isOwnChoice(m) || m.Kind == history.NoFileToChange || m.Kind == history.NoTrimmedFile
	})
	onlyCalls := len(missed) > 0 && !slices.ContainsFunc(missed, func(m history.Miss) bool { return m.Kind != history.NoSuchCall })
	// The author of a scenario is told of any other miss, which may be a slip in it.
	onlyOwnChoice := len(missed) == 1 && isOwnChoice(missed[0])
	switch {
	case p.ThirdParty && byDesign >= 0:
		return &Reason{Code: NotApplicable, Misses: missed[byDesign : byDesign+1]}
	case (p.ThirdParty || p.BuiltIn) && onlyCalls || onlyOwnChoice:
		return &Reason{Code: NotApplicable, Misses: missed[:1]}
	default:
		return nil
	}
}

// isOwnChoice is for a subject that keeps an old file open, sends so little in one request that it
// cannot meet a limit, tries a refused record until the sink takes it, or rotates only once a day.
func isOwnChoice(m history.Miss) bool {
	return m.Kind == history.InodeHeldOpen || m.Kind == history.NoLargeRequest || m.Kind == history.NoDeadLetter || m.Kind == history.NotRotatedAgain
}
