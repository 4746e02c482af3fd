package reports

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A race is a violation that some cases of a subject show now and then.
type race struct {
	subject string
	verdict spec.Verdict
	clause  spec.Clause
}

// Races has those that a baseline knows.
type Races map[race]knownRace

type knownRace struct {
	// example is the first of its flaky cases, and triggers are those that all of them have.
	example  string
	triggers []spec.Trigger
}

// Races takes the triggers from the results, since a baseline has none.
func (b *Baseline) Races(results []spec.Result) Races {
	races := Races{}
	for _, r := range results {
		for _, e := range b.cases[nameOf(r)] {
			if !e.flaky || e.clause == "" || !r.IsConclusive() {
				continue
			}
			triggers := spec.Broadened(r.Triggers)
			// A known limit does not cover a fail.
			for _, key := range []race{{r.Subject, e.verdict, e.clause}, {r.Subject, spec.Limit, e.clause}} {
				known, seen := races[key]
				if !seen {
					known = knownRace{r.Scenario, slices.Clone(triggers)}
				}
				known.triggers = slices.DeleteFunc(known.triggers, func(t spec.Trigger) bool { return !slices.Contains(triggers, t) })
				races[key] = known
			}
		}
	}
	return races
}

// like names a case with a known race, if a violation that this case lacks a line for is rare and
// is like that one. No baseline has seen a race in every case that it can meet.
func (races Races) like(r spec.Result, e expectation) (scenario string) {
	known := races[race{r.Subject, e.verdict, e.clause}]
	isOther := func(s spec.Suspect) bool {
		return len(known.triggers) > 0 && !slices.ContainsFunc(spec.Broadened(s.Triggers), func(t spec.Trigger) bool { return slices.Contains(known.triggers, t) })
	}
	if !isRare(r, e.clause) || slices.ContainsFunc(r.Breaks, func(v spec.Violation) bool { return v.Clause == e.clause && slices.ContainsFunc(v.Suspects, isOther) }) {
		return ""
	}
	return known.example
}

func isRare(r spec.Result, clause spec.Clause) bool {
	broke := triesThatBroke(r, clause)
	return broke > 0 && 2*broke < r.Tries
}

// isCertain holds if a violation showed in every run of every try.
func isCertain(r spec.Result, seen expectation) bool {
	return !seen.flaky && triesThatBroke(r, seen.clause) == r.Tries
}

// tellsRate holds for a result with enough tries to say how often a violation shows.
func tellsRate(r spec.Result) bool {
	const enough = 5
	return r.Tries >= enough
}

// restsOnRate reports whether the gate's answer depends on how often a violation shows, which a few tries cannot tell.
func (b *Baseline) restsOnRate(r spec.Result, races Races) bool {
	return slices.ContainsFunc(expectationsOf(r), func(e expectation) bool {
		was, known := find(b.cases[nameOf(r)], e)
		return !known && races.like(r, e) != "" || was.rare && isCertain(r, e)
	})
}
