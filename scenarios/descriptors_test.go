package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestHoldingEveryLogOpenFailsOnlyUnderTheClaim(t *testing.T) {
	mutant := mutantNamed(t, "holds-every-log")
	for _, want := range []spec.Verdict{spec.Fail, spec.Limit} {
		o, err := scenarios.Run(t.Context(), mutant, named(t, "io/more-logs-than-descriptors"), scenarios.Options{States: scenarios.AsWritten})
		require.NoError(t, err)
		assert.Equal(t, want, o.Verdict)
		mutant.Claims.BudgetsDescriptors = false
	}
}

func TestNothingIsOwedThroughADescriptorThatMayHaveBeenClosed(t *testing.T) {
	const steps = "open app.log\nwrite app.log 2\nstart\nawait app.log#2\nwait\nremove app.log\nwrite app.log 3\nwait"
	owed := func(text string) int {
		return play(t, subjects.Reference(), text, scenarios.Options{States: scenarios.AsWritten}).Owed
	}
	assert.Equal(t, owed(steps)-3, owed("descriptors 16 64\n"+steps))
}
