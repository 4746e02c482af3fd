package scenarios_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACaseThatIsCutOffSaysWhetherItHadBrokenAPromise(t *testing.T) {
	scenario, err := scenarios.Parse("appends", []byte("start\nappend 3\n"))
	require.NoError(t, err)
	for name, broken := range map[string]bool{"reference": false, "mutant/early-ack": true} {
		subj := *subjects.All()[slices.IndexFunc(subjects.All(), func(s *subject.Subject) bool { return s.Name == name })]
		ctx, cancel := context.WithCancel(t.Context())
		open, opened, last := subj.OpenLog, 0, 0
		subj.OpenLog = func(env subject.Env) (subject.Log, error) {
			if opened++; opened == last {
				cancel()
			}
			return open(env)
		}
		_, err := scenarios.NewSession(&subj).Decide(ctx, scenario, scenarios.Options{})
		require.NoError(t, err)
		opened, last = 0, opened
		_, err = scenarios.NewSession(&subj).Decide(ctx, scenario, scenarios.Options{})
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, broken, errors.Is(err, scenarios.ErrUnconfirmed), name)
	}
}
