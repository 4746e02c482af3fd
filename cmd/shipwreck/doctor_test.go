package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDoctorNamesTheInotifyLimitsToRaise(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, stateMissing, checkInotify(dir).state)

	set := func(name, value string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(value+"\n"), 0o644))
	}
	set("max_user_instances", "128")
	set("max_user_watches", "100000")
	set("max_queued_events", "16384")
	assert.Equal(t, diagnosis{"inotify", stateOK, "max_user_instances 128, max_user_watches 100000, max_queued_events 16384"}, checkInotify(dir))

	set("max_user_instances", "8")
	low := checkInotify(dir)
	assert.Equal(t, stateLow, low.state)
	assert.Regexp(t, `sysctl fs.inotify.max_user_instances=128$`, low.detail)
}

func TestDoctorSaysWhatIsNotThere(t *testing.T) {
	nowhere := filepath.Join(t.TempDir(), "nowhere")
	assert.Equal(t, stateMissing, checkProc(nowhere).state)
	noFUSE := checkFUSE(errors.New("install the package fuse3"))
	assert.Equal(t, stateMissing, noFUSE.state)
	assert.Contains(t, noFUSE.detail, "fuse3")
	unwritable := checkInodeReuse(nowhere)
	assert.Equal(t, stateBroken, unwritable.state)
	assert.Contains(t, unwritable.detail, "TMPDIR")
}

func TestDoctorLeavesNoProbeBehind(t *testing.T) {
	dir := t.TempDir()
	_, err := reusesInodes(dir)
	require.NoError(t, err)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
