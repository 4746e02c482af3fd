package durable_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

func TestWriteFileLeavesOnlyTheFile(t *testing.T) {
	fs, dir := afero.NewOsFs(), filepath.Join(t.TempDir(), "a", "b")
	require.NoError(t, durable.MkdirAll(fs, dir))
	path := filepath.Join(dir, "state")
	require.NoError(t, os.WriteFile(path+".tmp", []byte("a draft left by a crash"), 0o600))
	require.NoError(t, durable.WriteFile(fs, path, []byte("new")))

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "new", string(data))
	names, err := durable.Names(fs, dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"state"}, names)
}

func TestLockAdmitsOneHolderAtATime(t *testing.T) {
	fs := afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
	held, err := durable.Lock(fs, "lock")
	require.NoError(t, err)
	_, err = durable.Lock(fs, "lock")
	require.ErrorIs(t, err, durable.ErrLocked)

	require.NoError(t, held.Close())
	held, err = durable.Lock(fs, "lock")
	require.NoError(t, err)
	require.NoError(t, held.Close())
}

// trickle moves one byte a call, and never says that it fell short.
type trickle struct{ io.ReaderAt }

func (r trickle) ReadAt(p []byte, at int64) (int, error) { return r.ReaderAt.ReadAt(p[:1], at) }
func (trickle) WriteAt([]byte, int64) (int, error)       { return 1, nil }

func TestShortTransfersAreNotTakenForWholeOnes(t *testing.T) {
	file, data := trickle{strings.NewReader("abcd")}, make([]byte, 3)
	require.NoError(t, durable.ReadAt(file, data, 1))
	assert.Equal(t, "bcd", string(data))
	require.ErrorIs(t, durable.ReadAt(file, data, 2), io.ErrUnexpectedEOF)
	require.ErrorIs(t, durable.WriteAt(file, data, 0), io.ErrShortWrite)
}
