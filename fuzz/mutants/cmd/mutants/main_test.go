package main

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz/mutants"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestExitStatus(t *testing.T) {
	for _, c := range []struct {
		opts options
		code int
		says string
	}{
		{options{mutants: "half-commits"}, 0, "wal/half-commits  atomic        wal/torn-batch\n\ncaught 1 of 1 mutants (100%)\n"},
		{options{mutants: "read-error-is-eof", scenarios: "^wal/kill$"}, exitFailed, "SURVIVED: none of 1 scenarios failed\n\ncaught 0 of 1"},
		{options{mutants: "write-is-delivery", reports: true}, 0, "sink/early-close\n\ncaught 2 of 2"},
		{options{mutants: "no such mutant"}, exitCannotRun, "matches nothing"},
		{options{scenarios: "("}, exitCannotRun, "-scenarios: error parsing"},
	} {
		var out strings.Builder
		code, err := run(t.Context(), c.opts, &out)
		assert.Equal(t, c.code, code, c.opts)
		if c.code == exitCannotRun {
			require.ErrorContains(t, err, c.says)
		} else {
			assert.Contains(t, out.String(), c.says)
		}
	}
}

func TestEveryStatusButCaughtIsAFailure(t *testing.T) {
	var out strings.Builder
	statuses := []mutants.Status{mutants.Caught, mutants.Survived, mutants.WrongClause, mutants.Stale, mutants.Errored}
	score := newTable(&out, make([]mutants.Mutant, len(statuses)))
	for _, status := range statuses {
		score.addResult(mutants.Result{Status: status})
	}
	score.shareCaught()
	assert.Equal(t, 4, score.failures)
	assert.Contains(t, out.String(), "caught 1 of 5 mutants (20%)")
}

func TestShareFoundAndMedianSteps(t *testing.T) {
	var out strings.Builder
	m := mutants.Mutant{Part: "wal", Name: "x"}
	score := newTable(&out, make([]mutants.Mutant, 6))
	for _, steps := range []int{9, 2, 30, 4} {
		score.addFinding(m, &mutants.Detection{Clauses: []spec.Clause{spec.NoLoss}, Steps: steps, Seconds: 1.5}, nil)
	}
	score.addFinding(m, nil, nil)
	score.addFinding(m, nil, errors.New("it does not compile"))
	score.shareFound(time.Minute)
	assert.Equal(t, 1, score.failures)
	assert.Contains(t, out.String(), "wal/x    1.5 s   9 steps  no-loss\n")
	assert.Contains(t, out.String(), "found 4 of 6 mutants (66%) within 1m0s each, shrunk to a median of 6.5 steps\n")
}
