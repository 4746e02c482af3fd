package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A proof is what came of one remedy. Each flaw is a scenario that did not show its cure.
type proof struct {
	name   string
	played int
	flaws  []string
}

type pair struct {
	remedy        subject.Remedy
	without, with int
}

// prove plays the scenarios as they are written. One that needs an added crash breaks only by chance.
func prove(ctx context.Context, selected []*subject.Subject, plays func(r subject.Remedy, scenario string) bool) ([]proof, error) {
	catalog := map[string]*scenarios.Scenario{}
	for _, scenario := range scenarios.Catalog() {
		catalog[scenario.Name()] = scenario
	}
	var cases []scenarios.Case
	place := func(c scenarios.Case) int {
		if !slices.Contains(cases, c) {
			cases = append(cases, c)
		}
		return slices.Index(cases, c)
	}
	var pairs []pair
	for _, s := range selected {
		for _, r := range s.Remedies {
			cured, err := s.With(r)
			if err != nil {
				return nil, err
			}
			for _, name := range r.Scenarios {
				if catalog[name] == nil {
					return nil, fmt.Errorf("%s lists %s, which is not in the catalogue", cured.Name, name)
				} else if plays(r, name) {
					pairs = append(pairs, pair{r, place(scenarios.Case{Subject: s, Scenario: catalog[name]}), place(scenarios.Case{Subject: cured, Scenario: catalog[name]})})
				}
			}
		}
	}
	outcomes, err := scenarios.RunAll(ctx, cases, scenarios.Options{Seed: 1, States: scenarios.AsWritten}, func(o *scenarios.Outcome) { o.Evidence = nil })
	if err != nil {
		return nil, err
	}
	var proofs []proof
	for _, p := range pairs {
		with := outcomes[p.with].Result
		if len(proofs) == 0 || proofs[len(proofs)-1].name != with.Subject {
			proofs = append(proofs, proof{name: with.Subject})
		}
		last := &proofs[len(proofs)-1]
		last.played++
		if flaw := flawOf(p.remedy.Clauses, outcomes[p.without].Result, with); flaw != "" {
			last.flaws = append(last.flaws, with.Scenario+": "+flaw)
		}
	}
	return proofs, nil
}

// flawOf says why two results show no cure. To trade one harm for another is none.
func flawOf(cures []spec.Clause, without, with spec.Result) string {
	isCured := func(c spec.Clause) bool { return slices.Contains(cures, c) }
	isNewHarm := func(c spec.Clause) bool {
		return (c == spec.NoLoss || c == spec.Intact || c == spec.Live) && !slices.Contains(without.Broken, c)
	}
	switch {
	case !without.IsConclusive():
		return fmt.Sprintf("without it the case is %s: %s", without.Verdict, without.Reason)
	case !with.IsConclusive():
		return fmt.Sprintf("with it the case is %s: %s", with.Verdict, with.Reason)
	case !slices.ContainsFunc(without.Broken, isCured):
		return "without it there was nothing to cure"
	case slices.ContainsFunc(with.Broken, isCured) || slices.ContainsFunc(with.Broken, isNewHarm):
		return fmt.Sprintf("with it the case violates %v", with.Broken)
	default:
		return ""
	}
}
