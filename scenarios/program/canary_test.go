package program

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestTheCanaryHasItsInodeBeforeAnyLogIsRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	f, err := newWorkDir(&subject.Program{})
	require.NoError(t, err)
	require.NoError(t, f.reserveCanary())
	reserved, err := os.Open(f.reservedCanary())
	require.NoError(t, err)
	defer reserved.Close()
	want, err := reserved.Stat()
	require.NoError(t, err)

	for range 2 {
		canary, err := f.openCanary("canary.log")
		require.NoError(t, err)
		require.NoError(t, canary.Close())
		got, err := os.Stat(filepath.Join(f.Logs, "canary.log"))
		require.NoError(t, err)
		assert.True(t, os.SameFile(want, got))
	}
	assert.NoFileExists(t, f.reservedCanary(), "a shipper may treat a file with two names differently")
}

func TestACanaryThatCannotKeepItsInodeIsAnError(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	f, err := newWorkDir(&subject.Program{})
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(f.reservedCanary(), 0o755), "no filesystem links a directory")

	_, err = f.openCanary("canary.log")
	require.ErrorContains(t, err, "linking the canary")
	assert.NoFileExists(t, filepath.Join(f.Logs, "canary.log"))
}

func TestNoCanaryRunsIntoAHalfWrittenLine(t *testing.T) {
	allows := func(sink, steps string) bool {
		return Case{Script: mustParse(steps), Subject: &subject.Subject{Program: &subject.Program{Sink: sink}}, Canary: true}.allowsCanary()
	}
	const half = "write app.log 1 first=9\nstart\nwait\nfinish app.log\n"
	assert.False(t, allows("stdout", half))
	assert.False(t, allows("stdout", "write app.log 1 reserve\nstart\nwait\nfinish app.log\n"))
	assert.False(t, allows("stdout", "preallocate app.log 4096 4096\nstart\nwait\n"))
	assert.True(t, allows("relp", half))
	assert.True(t, allows("stdout", "write app.log 1\nstart\nwait\n"))
}
