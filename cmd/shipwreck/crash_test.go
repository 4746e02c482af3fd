package main

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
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

func TestSavedCrashesOfVersion1Replay(t *testing.T) {
	for name, failure := range map[string]string{
		"default-check": "the old data of f (4 bytes) is gone, and f is empty",
		// This check says something else if the file has another inode number.
		"script": "exit status 1: begun",
	} {
		t.Run(name, func(t *testing.T) {
			if name == "script" {
				needFUSE(t)
			}
			out, err := exec.CommandContext(t.Context(), "shipwreck", "replay", "testdata/v1/"+name).Output()
			require.EqualError(t, err, "exit status 1")
			assert.Contains(t, string(out), "It fails:\n    "+failure+"\n")
		})
	}
}

func TestAnInterruptedCrashTestIsInconclusive(t *testing.T) {
	needFUSE(t)
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "shipwreck", "crash", "--out", dir+"/out", "--", "sh", "-c", `: > "$0"; sleep 100`, dir+"/started")
	require.NoError(t, cmd.Start())
	require.Eventually(t, func() bool { _, err := os.Stat(dir + "/started"); return err == nil }, time.Minute, 10*time.Millisecond)
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.EqualError(t, cmd.Wait(), "exit status 3")
	saved, err := reports.Load(dir + "/out")
	require.NoError(t, err)
	assert.Equal(t, "interrupted", saved.Results.Results[0].ReasonCode)
	assert.NotEmpty(t, saved.Parts[0].CutShort)
}
