package fuzz_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// BenchmarkBaselines measures signatures on the mutants that are subjects. With -benchtime=Nx, each
// gets a baseline from three campaigns of N scenarios. A fourth seed should then be green, and another
// mutant under that baseline red.
func BenchmarkBaselines(b *testing.B) {
	if b.N == 1 {
		return // Every benchmark is first called with 1.
	}
	defer sim.SpaceOutCollections()()
	explore := func(subj *subject.Subject, known *fuzz.Baseline, seed uint64, findings int) fuzz.Totals {
		totals, err := fuzz.Explore(b.Context(), subj, fuzz.Campaign{
			Scenarios: b.N, Seed: seed, Findings: findings, Baseline: &fuzz.Baseline{Subject: subj.Name, Causes: known.Causes},
		})
		require.NoError(b, err)
		return totals
	}
	var mutants []*subject.Subject
	baselines := map[*subject.Subject]*fuzz.Baseline{}
	for _, m := range subjects.All() {
		if !strings.HasPrefix(m.Name, "mutant/") {
			continue
		}
		known := fuzz.NewBaseline(m.Name)
		for seed := range uint64(3) {
			known.Add(explore(m, known, 1+seed, b.N).Findings)
		}
		if len(known.Causes) == 0 {
			continue
		}
		mutants, baselines[m] = append(mutants, m), known
		totals, met := explore(m, known, 4, b.N), 0
		for _, n := range totals.Known {
			met += n
		}
		fmt.Printf("%s: %d causes; a new seed has %d known failures and %d new\n", m.Name, len(known.Causes), met, totals.Failures)
		for _, f := range totals.Findings {
			fmt.Println("  new:", f.Signature)
		}
	}
	for _, first := range mutants {
		for _, second := range mutants {
			// Shrinking keeps the kind and the clause, so a cause whose own are not in a baseline is red.
			alwaysRed := slices.ContainsFunc(baselines[second].Causes, func(c fuzz.Cause) bool {
				return !slices.ContainsFunc(baselines[first].Causes, func(known fuzz.Cause) bool { return known.Kind == c.Kind && known.Clause == c.Clause })
			})
			red := func(seed uint64) bool { return explore(second, baselines[first], seed, 1).Failures > 0 }
			if first != second && !alwaysRed && !slices.ContainsFunc([]uint64{1, 2, 3}, red) {
				fmt.Printf("%s is green under the baseline of %s\n", second.Name, first.Name)
			}
		}
	}
	fmt.Printf("%d pairs of mutants were judged\n", len(mutants)*(len(mutants)-1))
}
