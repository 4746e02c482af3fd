package process_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/process"
)

func TestOnlyProcessesStartedWithCoarseTimersHaveThem(t *testing.T) {
	var slack []byte
	ask := func() (err error) {
		slack, err = exec.CommandContext(t.Context(), "cat", "/proc/self/timerslack_ns").Output()
		return err
	}
	require.NoError(t, ask())
	usual := slack
	require.NoError(t, process.WithCoarseTimers(ask))
	assert.Equal(t, "1000000\n", string(slack))
	require.NoError(t, ask())
	assert.Equal(t, usual, slack)
}
