package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/faults"
)

// The logs are binary, so these cases cannot live in a script's archive.
func TestWALCommandsJudgeALogWithoutChangingIt(t *testing.T) {
	const first, last = "00000000000000000000.wal", "00000000000000000003.wal"
	for name, c := range map[string]struct {
		segment string
		harm    func([]byte) []byte
		status  int
		says    string
		records int
	}{
		"sound": {last, bytes.Clone, cli.ExitOK, "sound\nsegments: 2\nrecords: 5, from offset 0 to 4\nstop: clean\n", 5},
		"junk":  {last, func(b []byte) []byte { return append(b, "junk"...) }, cli.ExitOK, "torn tail: 4 bytes from byte", 5},
		"NULs":  {last, func(b []byte) []byte { return append(b, 0, 0) }, cli.ExitOK, "tail of NULs: 2 bytes from byte", 5},
		"a changed record": {
			first, func(b []byte) []byte { return bytes.Replace(b, []byte("[2J"), []byte("[3J"), 1) },
			cli.ExitFailed, first + " is damaged at byte 71 (record 2): bad frame checksum", 2,
		},
		"an emptied segment": {last, func([]byte) []byte { return nil }, cli.ExitFailed, last + " is damaged at byte 0 (record 3)", 3},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyGoldenLog(t)
			data, err := os.ReadFile(filepath.Join(dir, c.segment))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(dir, c.segment), c.harm(data), 0o600))
			before, err := faults.List(afero.NewOsFs(), dir)
			require.NoError(t, err)

			status, stdout, stderr := runWAL(t, "verify", dir)
			assert.Equal(t, c.status, status)
			assert.Contains(t, stdout+stderr, c.says)
			status, stdout, stderr = runWAL(t, "dump", dir)
			assert.Equal(t, c.status, status)
			assert.Contains(t, stderr, c.says)
			assert.Equal(t, c.records, bytes.Count([]byte(stdout), []byte("\n")))

			after, err := faults.List(afero.NewOsFs(), dir)
			require.NoError(t, err)
			assert.Equal(t, before, after)
		})
	}
}

func TestWALDumpEscapesRecords(t *testing.T) {
	_, stdout, _ := runWAL(t, "dump", copyGoldenLog(t))
	assert.Equal(t, "0\t0\t2026-01-01T00:00:00Z\t\"hello\"\n"+
		"1\t0\t2026-01-01T00:00:00Z\t\"\"\n"+
		"2\t2\t2026-01-01T00:01:00Z\t"+`"\x00\xff\x1b[2J\n"`+"\n"+
		"3\t3\t2026-01-01T00:02:00Z\t\"上海\"\n"+
		"4\t4\t2026-01-01T00:03:00Z\t\""+string(bytes.Repeat([]byte("x"), 200))+"\"\n", stdout)
}

func copyGoldenLog(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../reference/wal/testdata/v1/closed")))
	return dir
}

func runWAL(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, complaints bytes.Buffer
	root := newRoot()
	root.SetArgs(append([]string{"wal"}, args...))
	root.SetOut(&out)
	root.SetErr(&complaints)
	err := root.ExecuteContext(t.Context())
	if exit, ok := errors.AsType[cli.ExitError](err); ok {
		return exit.Status, out.String(), complaints.String() + exit.Error()
	}
	require.NoError(t, err)
	return cli.ExitOK, out.String(), complaints.String()
}

func TestWALSalvageLeavesAGapThatVerifyCounts(t *testing.T) {
	dir := copyGoldenLog(t)
	require.NoError(t, os.Truncate(filepath.Join(dir, "00000000000000000000.wal"), 80))
	for _, says := range []string{"  lost: offsets 2\n  kept as it was: ", "nothing is damaged\n"} {
		status, stdout, _ := runWAL(t, "salvage", dir)
		assert.Equal(t, cli.ExitOK, status)
		assert.Contains(t, stdout, says)
	}
	status, stdout, _ := runWAL(t, "verify", dir)
	assert.Equal(t, cli.ExitOK, status)
	assert.Contains(t, stdout, "records: 4, from offset 0 to 4\nstop: clean\ngaps: 1 ")
}
