package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestBugsAtTheDestinationFailTheirScenarios(t *testing.T) {
	for _, c := range []struct {
		mutant, scenario string
		clause           spec.Clause
		// unclaimed is the verdict without keeps_refused.
		unclaimed spec.Verdict
	}{
		{"too-large-is-retried", "body-limit", spec.Live, spec.Fail},
		{"bad-record-is-retried", "record-always-refused", spec.Live, spec.Fail},
		{"only-5xx-is-retried", "rate-limit", spec.NoLoss, spec.Fail},
		{"only-5xx-is-retried", "body-limit", spec.NoLoss, spec.Limit},
		{"only-5xx-is-retried", "credentials-expire", spec.NoLoss, spec.Limit},
		{"only-5xx-is-retried", "record-always-refused", spec.NoLoss, spec.Limit},
		{"only-503-is-retried", "bad-gateway", spec.NoLoss, spec.Fail},
		{"outage-blames-a-record", "server-error-outlasts-retries", spec.Linearizable, spec.Fail},
		{"stored-part-sent-anew", "part-of-a-batch-refused", spec.ExactlyOnce, spec.Fail},
		{"redirect-not-followed", "redirect", spec.Live, spec.Fail},
		{"retry-is-cut-short", "late-answer", spec.Intact, spec.Fail},
		{"closed-port-drops", "port-closed", spec.NoLoss, spec.Fail},
		{"closed-port-drops", "port-closed-at-start", spec.NoLoss, spec.Fail},
		{"write-is-delivery", "connections-reset", spec.NoLoss, spec.Fail},
		{"write-is-delivery", "early-close", spec.NoLoss, spec.Fail},
	} {
		mutant := mutantNamed(t, c.mutant)
		for _, want := range []spec.Verdict{spec.Fail, c.unclaimed} {
			o, err := scenarios.Run(t.Context(), mutant, named(t, "sink/"+c.scenario), scenarios.Options{States: scenarios.AsWritten})
			require.NoError(t, err)
			assert.Equal(t, want, o.Verdict, c)
			assert.Contains(t, o.Broken, c.clause, c)
			mutant.Claims.KeepsRefused, mutant.Claims.DeadLetters = false, ""
		}
	}
}

func TestASinkFaultThatNeverFiresIsNoPass(t *testing.T) {
	for _, fault := range []string{"close", "reset", "hang-up", "late", "status 429", "status 204", "limit 900", "reject 900", "redirect 307", "partial"} {
		o := play(t, subjects.Reference(), "write app.log 2\nstart\nawait app.log#2\nsink "+fault+"\nsettle", scenarios.Options{States: scenarios.AsWritten})
		// The line that tests liveness is still to come for a fault that waits for a delivery.
		assert.Equal(t, fault == "partial", o.Verdict == spec.Pass, "%s: %s", fault, o.Verdict)
		assert.Empty(t, o.Breaks, fault)
	}
}

func TestABadSinkStepSaysWhatIsWrong(t *testing.T) {
	for step, want := range map[string]string{
		"status":            "a status is missing",
		"status 200":        "from 201 to 599",
		"status 429 1500ms": "whole seconds",
		"status 429 1m":     "30s at most",
		"redirect 302":      `unknown status "302"`,
		"limit 0":           "the size must be",
		"close 3":           `unknown option "3"`,
		"down date":         "a form of Retry-After",
	} {
		_, err := scenarios.Parse("x", []byte("sink "+step))
		assert.ErrorContains(t, err, want)
	}
}

func TestAGoSubjectThatSeesNoStatusesIsNotAskedToActOnThem(t *testing.T) {
	subj := mutantNamed(t, "redirect-not-followed")
	subj.SeesStatuses = false
	o, err := scenarios.Run(t.Context(), subj, named(t, "sink/redirect"), scenarios.Options{})
	require.NoError(t, err)
	assert.Equal(t, spec.Unsupported, o.Verdict)
}
