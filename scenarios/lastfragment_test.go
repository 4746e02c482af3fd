package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestADeadContainersLastFragmentMayArriveUnclaimed(t *testing.T) {
	scenario, err := scenarios.Load("catalog/framing/cri-fragment-ends-a-container.scenario")
	require.NoError(t, err)
	subj := subjects.Reference()
	subj.Claims.ShipsLastLine = false
	outcome, err := scenarios.Run(t.Context(), subj, scenario, scenarios.Options{States: scenarios.AsWritten})
	require.NoError(t, err)
	assert.Equal(t, spec.Pass, outcome.Verdict, outcome.Breaks)
	// Without the fragment it would be a limit, with a loss.
	assert.Zero(t, outcome.Lost)
}
