package reports

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A try is one whole playing of a case, with its own search and repeats. A program races, so
// several tries may differ.

// telling orders the verdicts by how much a try with each has to say.
var telling = []spec.Verdict{spec.Inconclusive, spec.Unsupported, spec.Pass, spec.Limit, spec.Fail}

// Outranks reports whether a try is to stand for its case in the place of the earlier ones.
func Outranks(try, earlier spec.Result) bool {
	return slices.Index(telling, try.Verdict) > slices.Index(telling, earlier.Verdict)
}

// Combine makes one result of the tries of a case. It is the first of the worst, with every
// violation that any showed, and with how often each did. A try that proved nothing does not count.
func Combine(tries []spec.Result) spec.Result {
	r := tries[0]
	for _, try := range tries {
		if Outranks(try, r) {
			r = try
		}
	}
	if len(tries) == 1 || !r.IsConclusive() {
		return r
	}
	counted := slices.DeleteFunc(slices.Clone(tries), func(try spec.Result) bool { return !try.IsConclusive() })
	r.Breaks, r.Extents, r.Tries, r.Runs, r.BrokenRuns = slices.Clone(r.Breaks), nil, len(counted), 0, 0
	for _, try := range counted {
		if r.Runs += try.Runs; try.Verdict == r.Verdict {
			r.BrokenRuns += try.BrokenRuns
		}
		for _, v := range try.Breaks {
			if !slices.ContainsFunc(r.Breaks, alike(v)) {
				r.Breaks = append(r.Breaks, v)
			}
		}
		for _, e := range try.Extents {
			r.Extents = widened(r.Extents, e)
		}
	}
	for i := range r.Breaks {
		v := &r.Breaks[i]
		v.Runs = 0
		for _, try := range counted {
			if at := slices.IndexFunc(try.Breaks, alike(*v)); at >= 0 {
				v.Runs, v.Tries = v.Runs+try.Breaks[at].Runs, v.Tries+1
			}
		}
	}
	r.Broken = slices.DeleteFunc(spec.Clauses(), func(c spec.Clause) bool { return triesThatBroke(r, c) == 0 })
	return r
}

func alike(v spec.Violation) func(spec.Violation) bool {
	return func(other spec.Violation) bool { return other.Clause == v.Clause && other.Claimed == v.Claimed }
}

func widened(extents []spec.Extent, e spec.Extent) []spec.Extent {
	i := slices.IndexFunc(extents, func(other spec.Extent) bool { return other.Clause == e.Clause })
	if i < 0 {
		return append(extents, e)
	}
	was := extents[i]
	extents[i] = spec.Extent{
		Clause: e.Clause, Claimed: was.Claimed || e.Claimed, Least: min(was.Least, e.Least), Most: max(was.Most, e.Most), Interrupted: was.Interrupted || e.Interrupted,
	}
	return extents
}

// triesThatBroke is zero for a result of one try. It goes by the commoner of the clause's claimed and unclaimed violations.
func triesThatBroke(r spec.Result, clause spec.Clause) (most int) {
	for _, v := range r.Breaks {
		if v.Clause == clause {
			most = max(most, v.Tries)
		}
	}
	return most
}

// WantsTries says how many more tries a case should get before the gate judges it. One that is
// not as the baseline says gets a few, and if they disagree, enough to tell how often it breaks.
func (b *Baseline) WantsTries(tries []spec.Result, races Races) int {
	const few, enough = 3, 9
	differs := func(r spec.Result) bool { return severityOf(b.changesOf(r, races)) != spec.Pass }
	switch r := Combine(tries); {
	case r.World != spec.WorldProcess || isSetUpError(r):
		return 0
	case r.IsConclusive() && b.restsOnRate(r, races):
		return max(0, enough-len(tries))
	case !differs(r):
		return 0
	case len(tries) < few:
		return few - len(tries)
	case slices.ContainsFunc(tries, func(try spec.Result) bool { return !differs(try) }):
		return max(0, enough-len(tries))
	default:
		return 0
	}
}
