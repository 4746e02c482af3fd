package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestBugsOfSignalsStateAndBuffersAreCaught(t *testing.T) {
	for _, c := range []struct {
		mutant, scenario string
		clause           spec.Clause
	}{
		{"deaf-after-reload", "signal/reload", spec.Live},
		{"stuck-on-damage", "io/damaged-buffer", spec.Live},
		{"erases-damaged-state", "io/damaged-buffer", spec.NoLoss},
		{"unreadable-state-ignored", "io/unreadable-state", spec.ExactlyOnce},
		{"full-buffer-drops", "sink/full-buffer", spec.NoLoss},
	} {
		found, err := scenarios.Run(t.Context(), mutantNamed(t, c.mutant), named(t, c.scenario), scenarios.Options{States: -1})
		require.NoError(t, err)
		assert.Equal(t, spec.Fail, found.Verdict, c)
		assert.Contains(t, found.Broken, c.clause, c)
	}
}

func TestASignalEndsAGoSubjectThatDoesNotHandleIt(t *testing.T) {
	subj := subjects.Reference()
	open, starts := subj.OpenShipper, 0
	subj.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		starts++
		s, err := open(env, setup, sink)
		return struct{ subject.Shipper }{s}, err
	}
	outcome := play(t, subj, plain+"signal HUP\npause\nsignal USR1\nresume\nwrite app.log 1", scenarios.Options{States: -1})
	assert.Equal(t, spec.Pass, outcome.Verdict)
	assert.Equal(t, 3, starts)
}
