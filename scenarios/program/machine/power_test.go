package machine

import (
	"errors"
	"os"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// excused reports whether a violation after this state would be only a limit.
func excused(state *faults.State) bool { return len(Unseen(state)) > 0 }

func TestATruncationThatAnotherSyncCommittedIsNotHeldAgainstAProgram(t *testing.T) {
	disk := faults.New(faults.Options{Profile: faults.Ext4})
	files := disk.Process(faults.ProcessOptions{})
	require.NoError(t, afero.WriteFile(files, "/f", []byte("old"), 0o644))
	disk.Sync()
	require.NoError(t, afero.WriteFile(files, "/f", []byte("newer"), 0o644))
	other, err := files.Create("/other")
	require.NoError(t, errors.Join(err, other.Sync()))

	ranked := Ranked(disk.Crash())
	assert.Empty(t, ranked[0].List()["/f"].Data)
	for _, state := range ranked {
		assert.Equal(t, state.List()["/f"].Data == "old", excused(state), state.List())
	}
	assert.Equal(t, "old", ranked[len(ranked)-1].List()["/f"].Data)
}

func TestARenameThatOnlyFdatasyncFollowedIsHeldAgainstAProgram(t *testing.T) {
	disk := faults.New(faults.Options{Profile: faults.Ext4})
	files := disk.Process(faults.ProcessOptions{})
	require.NoError(t, afero.WriteFile(files, "/f", []byte("old"), 0o644))
	disk.Sync()
	require.NoError(t, files.Rename("/f", "/g"))
	f, err := files.OpenFile("/g", os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = f.WriteString("new")
	require.NoError(t, errors.Join(err, f.(*faults.File).SyncData()))

	harshest := Ranked(disk.Crash())[0]
	assert.Equal(t, faults.Listing{"/f": {Data: "new"}}, harshest.List())
	assert.False(t, excused(harshest))
}
