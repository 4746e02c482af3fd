package main

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestOnlyAViolationThatGoesIsCured(t *testing.T) {
	limit := func(clauses ...spec.Clause) spec.Result { return spec.Result{Verdict: spec.Limit, Broken: clauses} }
	pass, loses := spec.Result{Verdict: spec.Pass}, limit(spec.NoLoss)
	for name, c := range map[string]struct {
		without, with spec.Result
		cured         bool
	}{
		"it goes":                  {loses, pass, true},
		"repeats take its place":   {loses, limit(spec.ExactlyOnce), true},
		"another harm stays":       {limit(spec.NoLoss, spec.Intact), limit(spec.Intact), true},
		"it stays":                 {loses, loses, false},
		"it was never there":       {pass, pass, false},
		"a stall takes its place":  {loses, limit(spec.Live), false},
		"the setting is refused":   {loses, spec.Result{Verdict: spec.Inconclusive}, false},
		"the case does not apply":  {loses, spec.Result{Verdict: spec.Unsupported}, false},
		"the machine was too busy": {spec.Result{Verdict: spec.Inconclusive, Broken: loses.Broken}, pass, false},
	} {
		assert.Equal(t, c.cured, flawOf([]spec.Clause{spec.NoLoss}, c.without, c.with) == "", name)
	}
}

func TestTheRemediesOfDebiansShippersCureTheirFirstScenario(t *testing.T) {
	selected := slices.DeleteFunc(subjects.All(), func(s *subject.Subject) bool {
		return s.Name != "rsyslog-defaults" && s.Name != "syslog-ng-defaults"
	})
	remedies := 0
	for _, s := range selected {
		if _, err := exec.LookPath(s.Program.Command[0]); err != nil {
			require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
			t.Skip(err)
		}
		remedies += len(s.Remedies)
	}
	proofs, err := prove(t.Context(), selected, func(r subject.Remedy, scenario string) bool { return scenario == r.Scenarios[0] })
	require.NoError(t, err)
	require.NotZero(t, remedies)
	require.Len(t, proofs, remedies)
	for _, p := range proofs {
		assert.Empty(t, p.flaws, p.name)
	}
}
