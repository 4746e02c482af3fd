package verdict

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Result is a case's verdict, with all that stands behind it.
type Result struct {
	Verdict spec.Verdict
	// Reason explains an inconclusive or unsupported verdict.
	Reason *Reason
	// Control is the control run that kept the case from being judged, if one did.
	Control *ControlFailure
	// Run is the one that decided, or nil if none was played.
	Run *Judged
	// Violations are that run's.
	Violations []Violation
	// Extents say how far each clause was violated over all the runs.
	Extents []spec.Extent
	// AsWritten is the verdict of the run with no added crash, where there was a search.
	AsWritten spec.Verdict
	// Runs counts the times that a racy subject played the deciding plan and proved something, and
	// BrokenRuns those that came out as badly as the one that decided.
	Runs, BrokenRuns int

	Coverage
	RunCounts
	// CrashStates counts the distinct states that were recovered and checked.
	CrashStates int
	// HistorySHA256 covers every history of a search that can be played again, and otherwise
	// that of Run.
	HistorySHA256 []byte
}

// Decide gives a case its verdict.
func Decide(p Policy, f *Facts) Result {
	switch {
	case f.Unsupported != nil:
		return Result{Verdict: spec.Unsupported, Reason: f.Unsupported}
	case f.Control != nil && (f.Control.Reason.is(NeedsOwnLines) || f.Control.Reason.is(NeedsBareLines)):
		return Result{Verdict: spec.Unsupported, Reason: f.Control.Reason}
	case f.Control != nil:
		// Nothing is known of a program that is set up wrongly.
		return Result{Verdict: spec.Inconclusive, Reason: f.Control.Reason, Control: f.Control}
	case f.first.Invalid.is(CannotRun):
		return Result{Verdict: spec.Inconclusive, Reason: f.first.Invalid}
	}
	runs := f.deciding()
	r := Result{Run: f.worst, Coverage: f.Coverage, RunCounts: f.counts}
	accuser := slices.IndexFunc(runs, (*Judged).Accuses)
	switch proof := proof(runs); {
	case proof != nil:
		// A fail stands whatever else is in doubt, since the history that shows it is real.
		r.Verdict, r.Run = spec.Fail, proof
	case accuser >= 0:
		r.Verdict, r.Run, r.Reason = spec.Inconclusive, runs[accuser], machineToBlame(runs[accuser].Run)
	case f.final != nil:
		r.Verdict, r.Run, r.Reason = spec.Inconclusive, f.final, f.final.Invalid
	case f.first.notApplicable != nil:
		// A limit would say that the subject had met the scenario's fault, and broken no promise.
		r.Verdict, r.Reason = spec.Unsupported, f.first.notApplicable
	default:
		// A limit after an added crash does not make up for what the scenario missed.
		r.Reason = cmp.Or(f.first.Inconclusive, f.worst.Inconclusive, f.undecided, f.worst.nothingOwed(), f.searchedTooLittle(p))
		r.Verdict = verdictOf(f.worst, r.Reason)
	}
	// One timed run is too small a sample to say that the scenario as written is safe.
	if f.Coverage.Search != spec.NoSearch && !p.Timed {
		r.AsWritten = asWritten(f.first)
	}
	f.measure(p, &r)
	return r
}

// asWritten overlooks a step that missed, since it says only whether it took an added crash to
// violate a clause.
func asWritten(first *Judged) spec.Verdict {
	if first.Inconclusive.is(StepsMissed) {
		return verdictOf(first, first.nothingOwed())
	}
	return verdictOf(first, first.Inconclusive)
}

func verdictOf(j *Judged, inconclusive *Reason) spec.Verdict {
	switch {
	case j.Accuses():
		return spec.Fail
	case inconclusive != nil:
		return spec.Inconclusive
	case len(j.Violations) > 0:
		return spec.Limit
	default:
		return spec.Pass
	}
}

// ofViolation is the verdict that it would give a case alone.
func ofViolation(v spec.Violation) spec.Verdict {
	if v.Claimed {
		return spec.Fail
	}
	return spec.Limit
}

// proof is a run whose fail no single stall of the machine can explain: it is certain, or
// a run of another round failed too.
func proof(runs []*Judged) *Judged {
	accusers := slices.DeleteFunc(slices.Clone(runs), func(j *Judged) bool { return !j.Accuses() })
	if i := slices.IndexFunc(accusers, (*Judged).certain); i >= 0 {
		return accusers[i]
	}
	if len(accusers) > 0 && accusers[0].round != accusers[len(accusers)-1].round {
		return accusers[0]
	}
	return nil
}

func machineToBlame(run *Run) *Reason {
	if run.Process.diedOf(KilledFromOutside) {
		return &Reason{Code: OnlyWhenKilled, Text: run.Process.Death.Status}
	}
	return &Reason{Code: OnlyWhenStalled, For: run.Process.LongestStall}
}

func (f *Facts) searchedTooLittle(p Policy) *Reason {
	switch t := f.counts; {
	case p.NeedsOverlap && t.Overlap < 2:
		return &Reason{Code: NoOverlap}
	case f.unplayable != nil:
		return &Reason{Code: VariationFailed, Cause: f.unplayable}
	case t.Inconclusive > t.Counted:
		return &Reason{Code: MostlyInconclusive, Count: t.Inconclusive, Of: t.Inconclusive + t.Counted, Cause: f.inconclusive}
	default:
		return nil
	}
}

// measure adds the figures, which have no say in the verdict.
func (f *Facts) measure(p Policy, r *Result) {
	events, searched := r.Run.Run.History, f.Coverage.Search != spec.NoSearch
	r.Violations = slices.Clone(r.Run.Violations)
	if searched && !p.Racy {
		r.HistorySHA256 = f.histories.Sum(nil)
	} else {
		sum := events.SHA256()
		r.HistorySHA256 = sum[:]
	}
	switch {
	case !p.Racy:
		r.CrashStates, r.Extents = r.First+r.Second, widen(slices.Clone(f.extents), r.Run)
		return
	case r.Verdict == spec.Unsupported:
	case f.Coverage.Recorded != nil && p.Timed:
		r.CrashStates = f.Coverage.Recorded.States + len(f.states)
	case f.Coverage.Recorded != nil:
		r.CrashStates = f.Coverage.Recorded.States
	case searched && len(f.states) > 0:
		r.CrashStates = len(f.states)
	default:
		r.CrashStates = events.Count(history.Killed) + events.Count(history.PowerLost)
	}
	runs := f.deciding()
	r.Runs, r.Extents = len(runs), spread(r.Run, runs)
	for _, j := range runs {
		r.BrokenRuns += oneIf(len(r.Violations) > 0 && len(j.Violations) > 0 && j.Accuses() == r.Run.Accuses())
		for i, v := range r.Violations {
			r.Violations[i].Runs += oneIf(j.Has(v))
		}
	}
}
