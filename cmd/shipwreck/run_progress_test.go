package main

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
)

func plainTailCase(t *testing.T) scenarios.Case {
	t.Helper()
	cases, err := (&runFlags{subjects: []string{"tail"}, scenarios: []string{"basic/existing-lines"}}).cases()
	require.NoError(t, err)
	return cases[0]
}

func TestTheStatusLineSaysWhatALongWaitIsFor(t *testing.T) {
	p := &runProgress{began: time.Now()}
	ended := p.waiting(plainTailCase(t), scenarios.Wait{Limit: 37 * time.Second, Retries: 30 * time.Second})
	later := time.Now().Add(10 * time.Second)
	assert.NotContains(t, p.at(p.began), "waits")
	assert.Contains(t, p.at(later), "; basic/existing-lines waits 37s for missing lines, 30s of it for retry_interval")
	ended()
	assert.NotContains(t, p.at(later), "waits")
}

func TestAProgramsWaitsAreAnnounced(t *testing.T) {
	if _, err := exec.LookPath("tail"); err != nil {
		t.Skip("there is no tail")
	}
	c, begun, open := plainTailCase(t), 0, 0
	_, err := scenarios.Run(t.Context(), c.Subject, c.Scenario, scenarios.Options{
		States: scenarios.AsWritten,
		Waiting: func(_ scenarios.Case, wait scenarios.Wait) func() {
			assert.GreaterOrEqual(t, wait.Limit, 5*time.Second)
			begun, open = begun+1, open+1
			return func() { open-- }
		},
	})
	require.NoError(t, err)
	assert.Positive(t, begun)
	assert.Zero(t, open)
}
