package verdict

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// CrashFacts are what came of crash-testing one command.
type CrashFacts struct {
	// Report is nil if nothing was searched.
	Report *search.Report
	// Stopped says what kept the search from its start or from its end, if anything did.
	Stopped CrashCode
	// CannotFail says that the check passed every wrong state that it was shown.
	CannotFail bool
	// Faults says that the user asked for errors of the disk too.
	Faults bool
}

// A CrashCode says why a crash test is inconclusive. It is stored in results, as a [Code] is.
type CrashCode string

// The reasons. The first four are stored under the codes of their like in a scenario.
const (
	NoFUSE           = CrashCode(NeedsFUSE)
	NotRun           = CrashCode(CannotRun)
	NothingToGuard   = CrashCode(NothingOwed)
	CheckFailsAnyway = CrashCode(ControlFailed)

	Interrupted     CrashCode = "interrupted"
	SetupFailed     CrashCode = "setup-failed"
	CommandFailed   CrashCode = "command-failed"
	NotFinished     CrashCode = "not-finished"
	TooLong         CrashCode = "too-long"
	ChangedNothing  CrashCode = "changed-nothing"
	NothingChecked  CrashCode = "nothing-checked"
	CheckCannotFail CrashCode = "check-cannot-fail"
	NoFaultFired    CrashCode = "no-fault-fired"
	Unproved        CrashCode = "unproved"
)

// DecideCrash gives a crash test its verdict, and the reason if that is inconclusive.
func DecideCrash(f CrashFacts) (spec.Verdict, CrashCode) {
	r := f.Report
	if r == nil {
		return spec.Inconclusive, cmp.Or(f.Stopped, NothingChecked)
	}
	has := func(verdict spec.Verdict) bool {
		return slices.ContainsFunc(r.Causes, func(c *search.Cause) bool { return OfCause(c) == verdict })
	}
	switch {
	case r.Control != nil:
		return spec.Inconclusive, CheckFailsAnyway
	case has(spec.Fail):
		// A fail stands whatever else is in doubt, since the state that shows it is real.
		return spec.Fail, ""
	case f.Stopped != "":
		return spec.Inconclusive, f.Stopped
	case has(spec.Inconclusive):
		return spec.Inconclusive, Unproved
	case r.Inconclusive():
		return spec.Inconclusive, NothingChecked
	case f.CannotFail:
		return spec.Inconclusive, CheckCannotFail
	case f.Faults && r.Coverage.FaultRuns == 0:
		return spec.Inconclusive, NoFaultFired
	case has(spec.Limit):
		return spec.Limit, ""
	}
	return spec.Pass, ""
}

// OfCause is the verdict that one cause would give alone.
func OfCause(c *search.Cause) spec.Verdict {
	switch c.Standing {
	case search.Counts:
		return spec.Fail
	case search.Excused:
		return spec.Limit
	default:
		return spec.Inconclusive
	}
}

// EffectOf is the clause that a cause is entered under. A check says only good or bad, so the
// kind of mistake has to stand for the kind of harm.
func EffectOf(c *search.Cause) spec.Clause {
	switch c.Kind {
	case search.NotAtomic, search.TornWrite:
		return spec.Atomic
	case search.Hang:
		return spec.Live
	default:
		return spec.NoLoss
	}
}

// OfReplay is the verdict of a saved check on its saved state. As in the search, a check that does
// not end fails only by a limit that the user set.
func OfReplay(failed, timedOut, usersLimit bool) spec.Verdict {
	switch {
	case timedOut && !usersLimit:
		return spec.Inconclusive
	case failed || timedOut:
		return spec.Fail
	default:
		return spec.Pass
	}
}
