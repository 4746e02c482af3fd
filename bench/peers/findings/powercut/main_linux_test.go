package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
)

// asCommand makes the test binary act as the command, in both of its processes.
const asCommand = "SHIPWRECK_TEST_AS_POWERCUT"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func TestOnlyRealLossesCount(t *testing.T) {
	if err := loop.Check(ext4()); err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
	for name, c := range map[string]struct {
		workload, want string
		exitCode       int
	}{
		"unsynced":       {"echo new >g; rm f; commit_journal", "showed in 2 of 2 runs", 0},
		"synced":         {"echo new >g; sync g .; rm f; commit_journal", "showed in 0 of 2 runs", 1},
		"left running":   {"echo new >g; sync g .; sleep 600 <g &", "showed in 0 of 2 runs", 1},
		"always failing": {"rm f", "in the control run: check", 2},
	} {
		t.Run(name, func(t *testing.T) {
			script := filepath.Join(t.TempDir(), "case.sh")
			text := "setup() { echo old >f; }\ncheck() { test -s f || test -s g; }\nworkload() {\n" + c.workload + "\n}\n"
			require.NoError(t, os.WriteFile(script, []byte(text), 0o600))
			cmd := exec.Command(os.Args[0], "-runs", "2", script)
			cmd.Env = append(os.Environ(), asCommand+"=1")
			output, _ := cmd.CombinedOutput()
			assert.Contains(t, string(output), c.want)
			assert.Equal(t, c.exitCode, cmd.ProcessState.ExitCode())
		})
	}
}
