package verdict

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A severity is how bad a violation is, or the worst of a run's.
type severity int

const (
	harmless severity = iota
	// repeats are within the subject's claims.
	repeats
	// limited is any other violation that breaks no promise.
	limited
	// stalls breaks the promise to be live, and loses any other.
	stalls
	loses
)

func (v Violation) severity() severity {
	switch {
	case v.Claimed() && v.Clause == spec.Live:
		return stalls
	case v.Claimed():
		return loses
	case v.Clause == spec.ExactlyOnce || v.Clause == spec.NoRepeat:
		return repeats
	default:
		return limited
	}
}

func (j *Judged) severity() (worst severity) {
	for _, v := range j.Violations {
		worst = max(worst, v.severity())
	}
	return worst
}

// damages reports whether records were lost, mangled or stalled.
func (j *Judged) damages() bool { return j.violates(spec.NoLoss, spec.Intact, spec.Live) }

// rank orders runs by what they show: a fail, then one that is invalid and so keeps the
// case from passing, then a limit that counts. Equals go by damage, and last by whether the machine
// could be to blame.
func (j *Judged) rank() []int {
	if j.severity() == harmless {
		return make([]int, 4)
	}
	return []int{oneIf(j.Accuses()), int(j.severity()), oneIf(j.damages()), oneIf(j.certain())}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Harmful reports whether the run broke a promise, or damaged records.
func (j *Judged) Harmful() bool { return j.Accuses() || j.damages() }

// Outranks reports whether the run shows more than another.
func (j *Judged) Outranks(other *Judged) bool { return slices.Compare(j.rank(), other.rank()) > 0 }

// Has reports whether the run violates the same clause, and as much against the claims.
func (j *Judged) Has(want Violation) bool {
	return slices.ContainsFunc(j.Violations, func(v Violation) bool { return v.Clause == want.Clause && v.Claimed() == want.Claimed() })
}
