package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/stepped"
)

func expect(t *testing.T, code int, pattern string, args ...string) {
	t.Helper()
	var out strings.Builder
	assert.Equal(t, code, run(t.Context(), args, &out, &out), "%s", &out)
	assert.Regexp(t, pattern, out.String())
}

func TestCountsAreHeldToABaselineAndUpdated(t *testing.T) {
	workloads = workloads[:1:1]
	workloads[0].Records = 100
	defer func() { workloads = stepped.All() }()
	path := filepath.Join(t.TempDir(), "counts.txt")
	expect(t, exitCannotTell, "reading the baseline", "counts", "-baseline", path)
	expect(t, 0, "is updated", "counts", "-baseline", path, "-update")
	expect(t, 0, "6 counts of 1 workloads agree", "counts", "-baseline", path)

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), 0o600))
	expect(t, 0, "agree", "counts", "-baseline", path)

	workloads[0].Records = 200
	expect(t, exitFailed, `(?s)WORSE +ship/backlog +bytes-written.*counts -update`, "counts", "-baseline", path)

	require.NoError(t, os.WriteFile(path, []byte("my notes"), 0o600))
	expect(t, exitCannotTell, `starts with "my notes"`, "counts", "-baseline", path, "-update")
}

// fakeBuild answers a sample with a script, so that no test depends on real time.
func fakeBuild(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gate")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	return path
}

func TestTwoBuildsAreCompared(t *testing.T) {
	quick := fakeBuild(t, `echo '{"format":1,"cpu_seconds":1,"elapsed_seconds":2}'`)
	slow := fakeBuild(t, `echo '{"format":1,"cpu_seconds":1,"elapsed_seconds":3}'`)
	erratic := fakeBuild(t, `echo >>"$0.runs"; echo '{"format":1,"cpu_seconds":1,"elapsed_seconds":'$(($(wc -l <"$0.runs") % 2 + 2))'}'`)
	compare := func(code int, pattern string, builds ...string) {
		expect(t, code, pattern, append([]string{"time", "-rounds", "7", "-run", "wal/bulk"}, builds...)...)
	}
	compare(0, `ok +wal/bulk +elapsed +1.00 times`, quick, quick)
	compare(exitFailed, `ok +wal/bulk +CPU.*\nSLOWER +wal/bulk +elapsed +1.50 times .* 7 of 7 rounds`, quick, slow)
	compare(exitCannotTell, `too noisy`, erratic, quick)
	compare(exitCannotTell, `the new build gave no time.*record 3 came twice`, quick, fakeBuild(t, "echo record 3 came twice >&2; exit 2"))
	compare(exitCannotTell, `the old build gave no time.*format 1`, fakeBuild(t, `echo '{"format":2}'`), quick)
	compare(exitCannotTell, `"no-such-thing" is neither a file nor a revision`, "no-such-thing", quick)
}

func TestASampleIsTimed(t *testing.T) {
	expect(t, 0, `^\{"format":1,"cpu_seconds":.*"elapsed_seconds":.*\}\n$`, "lap", "wal/bulk", "10")
}

func TestBadUsage(t *testing.T) {
	expect(t, exitCannotTell, "usage")
	expect(t, exitCannotTell, "usage", "time")
	expect(t, exitCannotTell, "usage", "counts", "extra")
	expect(t, exitCannotTell, "-rounds must be from 7", "time", "-rounds", "3", "HEAD")
	expect(t, exitCannotTell, "matches no workload", "time", "-run", "nothing", "HEAD")
	expect(t, exitCannotTell, `no workload "nothing"`, "lap", "nothing", "1")
}
