package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestALongRunThatIsKilledHasSavedItsResultsAsUnfinished(t *testing.T) {
	out, err := openOut(t.TempDir(), spec.Part{Command: "run"})
	require.NoError(t, err)
	defer out.close()
	out.checkpointed = time.Now().Add(-time.Minute)
	out.keep(&scenarios.Outcome{Result: spec.Result{Subject: "s", Scenario: "a", Verdict: spec.Pass}})

	saved, err := reports.Load(out.path)
	require.NoError(t, err)
	assert.Len(t, saved.Results.Results, 1)
	verdict, gaps := saved.Verdict()
	assert.Equal(t, spec.Inconclusive, verdict)
	assert.Equal(t, []string{"run was cut short: it was killed, or is still running"}, gaps)
}
