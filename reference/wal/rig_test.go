package wal_test

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

type clock struct{ now time.Time }

func newClock() *clock { return &clock{time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)} }

func (c *clock) Now() time.Time       { return c.now }
func (c *clock) pass(d time.Duration) { c.now = c.now.Add(d) }

func openWith(t *testing.T, fs afero.Fs, options wal.Options) *wal.Log {
	t.Helper()
	log, err := wal.Open(fs, dir, options)
	require.NoError(t, err)
	return log
}

func newDisk() (*faults.Disk, *faults.FS) {
	disk := faults.New(faults.Options{})
	return disk, disk.Process(faults.ProcessOptions{})
}

func size(t *testing.T, fs afero.Fs, path string) int64 {
	t.Helper()
	info, err := fs.Stat(path)
	require.NoError(t, err)
	return info.Size()
}

func resize(t *testing.T, fs afero.Fs, path string, to int64) {
	t.Helper()
	file, err := fs.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	require.NoError(t, errors.Join(file.Truncate(to), file.Close()))
}

// A meter counts the bytes that are read through it, and the syncs of files.
type meter struct {
	afero.Fs
	bytes, syncs atomic.Int64
	syncTime     time.Duration
}

func (m *meter) OpenFile(name string, flag int, mode os.FileMode) (afero.File, error) {
	file, err := m.Fs.OpenFile(name, flag, mode)
	return meteredFile{file, m}, err
}

type meteredFile struct {
	afero.File
	meter *meter
}

func (f meteredFile) ReadAt(into []byte, position int64) (int, error) {
	n, err := f.File.ReadAt(into, position)
	f.meter.bytes.Add(int64(n))
	return n, err
}

func (f meteredFile) Sync() error {
	f.meter.syncs.Add(1)
	time.Sleep(f.meter.syncTime)
	return f.File.Sync()
}
