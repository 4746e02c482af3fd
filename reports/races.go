package reports

import (
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A race is a violation that some cases of a subject show now and then.
type race struct {
	subject string
	verdict spec.Verdict
	clause  spec.Clause
}

// Races has, for each that a baseline knows, the triggers that it seems to need.
type Races map[race][]spec.Trigger

// Races takes the triggers from the results, since a baseline has none. A race needs a trigger
// that all its flaky cases have, unless so many cases have it that this may well be chance.
func (b *Baseline) Races(results []spec.Result) Races {
	const chance = 0.01
	flaky := map[race][][]spec.Trigger{}
	for name, lines := range b.cases {
		for _, e := range lines {
			if e.flaky && e.clause != "" {
				flaky[race{name.subject, e.verdict, e.clause}], flaky[race{name.subject, spec.Limit, e.clause}] = nil, nil
			}
		}
	}
	type exposure struct {
		subject string
		trigger spec.Trigger
	}
	judged, exposed := map[string]int{}, map[exposure]int{}
	for _, r := range slices.DeleteFunc(slices.Clone(results), func(r spec.Result) bool { return !isConclusive(r) }) {
		triggers := spec.Broadened(r.Triggers)
		judged[r.Subject]++
		for _, t := range triggers {
			exposed[exposure{r.Subject, t}]++
		}
		for _, e := range b.cases[nameOf(r)] {
			// A known limit does not cover a fail.
			for _, verdict := range slices.Compact([]spec.Verdict{e.verdict, spec.Limit}) {
				if key := (race{r.Subject, verdict, e.clause}); e.flaky && e.clause != "" {
					flaky[key] = append(flaky[key], triggers)
				}
			}
		}
	}
	races := Races{}
	for key, cases := range flaky {
		if races[key] = nil; len(cases) == 0 {
			continue
		}
		races[key] = slices.DeleteFunc(slices.Clone(cases[0]), func(t spec.Trigger) bool {
			share := float64(exposed[exposure{key.subject, t}]) / float64(judged[key.subject])
			return math.Pow(share, float64(len(cases))) > chance || slices.ContainsFunc(cases, func(c []spec.Trigger) bool { return !slices.Contains(c, t) })
		})
	}
	return races
}

// explain reports whether a violation that a case lacks a line for is rare, and is like a known
// race. No baseline has seen a race in every case that it can meet.
func (races Races) explain(r spec.Result, e expectation) bool {
	needed, known := races[race{r.Subject, e.verdict, e.clause}]
	if broke := triesThatBroke(r, e.clause); !known || broke == 0 || 2*broke >= r.Tries {
		return false
	}
	isOther := func(s spec.Suspect) bool {
		return !slices.ContainsFunc(spec.Broadened(s.Triggers), func(t spec.Trigger) bool { return slices.Contains(needed, t) })
	}
	return len(needed) == 0 || !slices.ContainsFunc(r.Breaks, func(v spec.Violation) bool { return v.Clause == e.clause && slices.ContainsFunc(v.Suspects, isOther) })
}
