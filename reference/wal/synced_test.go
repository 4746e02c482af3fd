package wal_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const syncedPath = dir + "/synced"

func realDisk(t *testing.T) afero.Fs {
	t.Helper()
	return afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
}

// harmsToTheEnd are each what a torn write of a commit of "last" could also leave.
var harmsToTheEnd = map[string]func([]byte) []byte{
	"overwritten":        func(b []byte) []byte { return bytes.Replace(b, []byte("last"), []byte("lasu"), 1) },
	"zeroed":             func(b []byte) []byte { clear(b[len(b)-headerSize-5:]); return b },
	"cut inside a frame": func(b []byte) []byte { return b[:len(b)-1] },
	"cut between frames": func(b []byte) []byte { return b[:len(b)-headerSize-5] },
}

func requireLastCommitGuarded(t *testing.T, fs afero.Fs) {
	t.Helper()
	sound := contents(t, fs, segment(0))
	for name, harm := range harmsToTheEnd {
		replace(t, fs, segment(0), harm(slices.Clone(sound)))
		_, damage := damageIn(t, fs)
		require.NotNil(t, damage, name)
		assert.EqualValues(t, 1, damage.Offset, name)
	}
	replace(t, fs, segment(0), slices.Concat(sound, []byte("a torn write")))
	summary, err := wal.Verify(fs, dir)
	require.NoError(t, err)
	assert.False(t, summary.Clean)
	assert.Equal(t, []string{"first", "last"}, read(t, open(t, fs, 0), 0))
}

func TestDamageToTheLastCommitIsReportedAfterAKillAtItsAcknowledgement(t *testing.T) {
	fs := realDisk(t)
	log := open(t, fs, 0)
	commit(t, log, "first")
	commit(t, log, "last")
	requireLastCommitGuarded(t, fs)
}

func TestDamageToTheLastCommitIsReportedAfterMaintain(t *testing.T) {
	disk, fs := newDisk()
	log := open(t, fs, 0)
	commit(t, log, "first")
	commit(t, log, "last")
	require.NoError(t, log.Maintain())
	summary, err := wal.Verify(fs, dir)
	require.NoError(t, err)
	assert.False(t, summary.Clean)

	require.NoError(t, log.Maintain())
	states, _ := disk.Crash().States(faults.Limit{States: 50})
	require.NotEmpty(t, states)
	for _, state := range states {
		requireLastCommitGuarded(t, state.Boot(faults.Options{}).Process(faults.ProcessOptions{}))
	}
}

func TestAMarkerThatCannotMoveDoesNotStopTheLog(t *testing.T) {
	disk, fs := newDisk()
	log := open(t, fs, 0)
	commit(t, log, "first")
	disk.Inject(faults.Rule{Op: faults.OpRename})
	require.ErrorIs(t, log.Maintain(), syscall.EIO)
	commit(t, log, "last")
	require.NoError(t, errors.Join(fs.Remove(markerPath(t, fs)), log.Maintain()))
	requireLastCommitGuarded(t, fs)
}

func TestASyncedFileThatAPowerLossLeavesNeverMakesATornTailDamage(t *testing.T) {
	other := realDisk(t)
	commit(t, open(t, other, 0), "a", "b", "c")
	fs := realDisk(t)
	log := open(t, fs, 0)
	commit(t, log, "first")
	old := contents(t, fs, syncedPath)
	commit(t, log, "last")
	whole, torn := contents(t, fs, segment(0)), slices.Concat(contents(t, fs, syncedPath)[:16], old[16:])
	for name, witness := range map[string][]byte{
		"old": old, "torn": torn, "empty": nil, "NULs": make([]byte, len(old)), "another log's": contents(t, other, syncedPath),
	} {
		replace(t, fs, segment(0), whole[:len(whole)-1])
		replace(t, fs, syncedPath, witness)
		assert.Equal(t, []string{"first"}, read(t, open(t, fs, 0), 0), name)
	}
}

func TestALogGoesOnWithoutItsSyncedFile(t *testing.T) {
	fs := realDisk(t)
	log := open(t, fs, 0)
	commit(t, log, "a")
	// The next store to the mapping faults, as it would on a full disk.
	resize(t, fs, syncedPath, 0)
	commit(t, log, "b")
	require.NoError(t, errors.Join(log.Close(), fs.Remove(syncedPath), fs.Mkdir(syncedPath, os.ModePerm)))
	log = open(t, fs, 0)
	commit(t, log, "c")
	assert.Equal(t, []string{"a", "b", "c"}, read(t, log, 0))
}
