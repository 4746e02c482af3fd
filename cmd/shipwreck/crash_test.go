package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCrashCommand(t *testing.T) {
	needFUSE(t)
	runScripts(t, "testdata/crash")
}

func TestEitherBoundAloneLiftsTheOther(t *testing.T) {
	for _, c := range []struct {
		flags    []string
		states   int
		duration time.Duration
	}{
		{nil, 5000, time.Minute},
		{[]string{"--states=7"}, 7, 0},
		{[]string{"--duration=2s"}, 0, 2 * time.Second},
		{[]string{"--states=7", "--duration=2s"}, 7, 2 * time.Second},
	} {
		var f crashFlags
		cmd := f.command()
		require.NoError(t, cmd.ParseFlags(append(c.flags, "--", "true")))
		test, err := f.test(cmd, cmd.Flags().Args())
		require.NoError(t, err)
		assert.Equal(t, c.states, test.Options.States)
		assert.Equal(t, c.duration, f.duration)
		assert.Equal(t, c.duration == 0, test.Options.Deadline.IsZero())
		assert.Zero(t, test.Options.Profile)
	}
}
