package command_test

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/faults/mount"
)

func need(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		require.Empty(tb, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		tb.Skip(err)
	}
}

func sh(script string) []string { return []string{"sh", "-c", script} }

// run also requires that the test leaves nothing behind. Every process of a script inherits a
// mark in its environment, by which one that is left can be found.
func run(t *testing.T, test command.Test) *command.Result {
	t.Helper()
	need(t, mount.Available())
	mark := "MARK=" + rand.Text()
	for _, script := range []*string{&test.Setup, &test.Check} {
		if *script != "" {
			*script = "export " + mark + "; " + *script
		}
	}
	if len(test.Args) == 3 && test.Args[0] == "sh" {
		test.Args = sh("export " + mark + "; " + test.Args[2])
	}
	if test.Options.Workers == 0 {
		test.Options.Workers = 1
	}
	r, err := command.Run(t.Context(), test)
	require.NoError(t, err)
	root := filepath.Dir(filepath.Dir(r.Dir))
	assert.NoDirExists(t, root)
	assert.Empty(t, leftovers(root, mark))
	return r
}

// leftovers lists the mounts below dir, and the processes with a mark in their environment.
func leftovers(dir, mark string) (left []string) {
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		if strings.Contains(line, dir) {
			left = append(left, line)
		}
	}
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		if environment, _ := os.ReadFile(path); bytes.Contains(environment, []byte(mark)) {
			left = append(left, path)
		}
	}
	return left
}

func summaries(r *command.Result) (all []string) {
	for _, cause := range r.Report.Causes {
		all = append(all, r.Words.Summary(cause))
	}
	return all
}

func requirePass(t *testing.T, r *command.Result) {
	t.Helper()
	require.Nil(t, r.Stop)
	require.Nil(t, r.Report.Control)
	require.False(t, r.Report.Failed(), summaries(r))
	require.False(t, r.Inconclusive(), summaries(r))
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 5*time.Millisecond)
}
