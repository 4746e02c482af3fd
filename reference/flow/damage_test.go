package flow_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

const golden = "testdata/v1"

var writeGolden = flag.Bool("write-golden", false, "write "+golden+", which must not exist")

// populated returns a closed repository with flow files in the checkpoint, in the
// journal and in swap files, and with no content that is dead.
func populated(t *testing.T) *rig {
	t.Helper()
	r := newRig(t)
	r.put("a", "1", "2", "3", "4")
	pending := r.stage("b", "pending")
	require.NoError(t, pending.Submit())
	require.NoError(t, r.Checkpoint())
	require.NoError(t, pending.Wait())
	r.put("a", "5", "6", "7")
	s := r.Begin()
	require.NoError(t, s.Transfer(r.get(s, "b"), "b", "b"))
	require.NoError(t, s.Commit())
	require.NoError(t, r.Close())
	return r
}

// readPopulated requires that whatever it can read of a populated repository is right.
func readPopulated(t *testing.T, fs afero.Fs) error {
	t.Helper()
	now := time.Unix(1e9, 0)
	r, err := flow.Open(fs, tiny(&now))
	if err != nil {
		return err
	}
	s := r.Begin()
	for _, queue := range []string{"a", "b"} {
		for _, name := range map[string][]string{"a": seven, "b": {"pending", "pending"}}[queue] {
			f, err := s.Get(queue)
			if err != nil {
				return err
			}
			require.NotNil(t, f)
			require.Equal(t, map[string]string{"name": name}, f.Attributes)
			text, err := read(s, f)
			if err != nil {
				return err
			}
			require.Equal(t, "content of "+name, text)
		}
		extra, err := s.Get(queue)
		require.NoError(t, err)
		require.Nil(t, extra)
	}
	return nil
}

// copyOf returns a process on a new disk that holds the same files as r.
func (r *rig) copyOf() (*faults.Disk, afero.Fs) {
	r.disk.Sync()
	states, _ := r.disk.Crash().States(faults.Limit{States: 1})
	disk := states[0].Boot(faults.Options{})
	return disk, disk.Process(faults.ProcessOptions{})
}

func (r *rig) sealedFiles() []string {
	paths := append(append(r.files("checkpoint"), r.files("swap/*")...), r.files("content/*")...)
	require.Len(r.t, paths, 4)
	return paths
}

func TestAFlippedBitInAnyByteOfDataIsReported(t *testing.T) {
	r := populated(t)
	flip := func(path string, judge func(padding bool, err error)) {
		data, err := afero.ReadFile(r.fs, path)
		require.NoError(t, err)
		used := len(bytes.TrimRight(data, "\x00"))
		for offset := range data {
			disk, fs := r.copyOf()
			require.NoError(t, disk.Rot(path, int64(offset), uint(offset%8)))
			judge(offset >= used, readPopulated(t, fs))
		}
	}
	for _, path := range r.sealedFiles() {
		flip(path, func(padding bool, err error) {
			if padding {
				require.NoError(t, err, "padding holds no data")
			} else {
				require.ErrorIs(t, err, flow.ErrDamaged, path)
			}
		})
	}
	// Some of the journal is behind the checkpoint, where damage does no harm.
	reported := 0
	for _, path := range r.files("journal/*") {
		flip(path, func(_ bool, err error) {
			if errors.Is(err, flow.ErrDamaged) {
				reported++
			}
		})
	}
	assert.Positive(t, reported)
}

func TestALostFileIsReported(t *testing.T) {
	r := populated(t)
	for _, path := range r.sealedFiles() {
		_, fs := r.copyOf()
		require.NoError(t, afero.WriteFile(fs, path, nil, 0o600))
		require.ErrorIs(t, readPopulated(t, fs), flow.ErrDamaged, path)
	}
	for _, path := range append(r.sealedFiles(), "/flow/journal", r.files("journal/0*")[0]) {
		_, fs := r.copyOf()
		require.NoError(t, fs.RemoveAll(path))
		require.ErrorIs(t, readPopulated(t, fs), flow.ErrDamaged, path)
	}
}

func TestAMissingCheckpointCostsNoOtherFile(t *testing.T) {
	r := populated(t)
	require.NoError(t, r.fs.Rename("/flow/checkpoint", "/aside"))
	for range 2 {
		require.ErrorIs(t, r.open(), flow.ErrDamaged)
	}
	require.NoError(t, r.fs.Rename("/aside", "/flow/checkpoint"))
	require.NoError(t, readPopulated(t, r.fs))
}

func TestOneSwapFileCannotPassForAnother(t *testing.T) {
	r := populated(t)
	swaps := r.files("swap/*")
	require.NoError(t, r.fs.Rename(swaps[1], swaps[0]))
	require.ErrorContains(t, readPopulated(t, r.fs), "not the file that was swapped out")
}

func TestEachVerifiesContentThatIsNotRead(t *testing.T) {
	r := populated(t)
	require.NoError(t, r.disk.Rot(r.files("content/*")[0], 20, 0))
	require.NoError(t, r.open())
	require.ErrorIs(t, r.Each("a", func(flow.File, io.Reader) error { return nil }), flow.ErrDamaged)
}

func TestDamageToTheLastCommitIsACutOnlyUntilMaintainHasRun(t *testing.T) {
	for _, maintained := range []bool{false, true} {
		r := newRig(t)
		r.put("a", "first")
		r.put("a", "last")
		if r.now = r.now.Add(time.Second); maintained {
			require.NoError(t, r.Maintain())
		}
		path := r.files("journal/0*")[0]
		data, err := afero.ReadFile(r.fs, path)
		require.NoError(t, err)
		require.NoError(t, r.disk.Rot(path, int64(bytes.Index(data, []byte("last"))), 0))
		r.fs.Kill()
		if maintained {
			require.ErrorIs(t, r.open(), flow.ErrDamaged)
			continue
		}
		require.NoError(t, r.open())
		cut, _ := r.Cut()
		assert.Equal(t, path, cut.Segment)
		assert.Equal(t, []string{"first"}, r.names("a"))
	}
}

func TestANewerFormatIsNotCalledDamage(t *testing.T) {
	r := populated(t)
	data, err := afero.ReadFile(r.fs, "/flow/checkpoint")
	require.NoError(t, err)
	data = data[:len(data)-4]
	data[4] = 2
	data = binary.BigEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
	require.NoError(t, afero.WriteFile(r.fs, "/flow/checkpoint", data, 0o600))
	err = r.open()
	require.ErrorContains(t, err, "unknown format version 2")
	require.NotErrorIs(t, err, flow.ErrDamaged)
}

// The golden directory is never rewritten: a new format gets a new one.
func TestVersionOneStillOpens(t *testing.T) {
	if *writeGolden {
		require.NoError(t, os.CopyFS(golden, afero.NewIOFS(afero.NewBasePathFs(populated(t).fs, "/flow"))))
	}
	root := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(root, "flow"), os.DirFS(golden)))
	require.NoError(t, readPopulated(t, afero.NewBasePathFs(afero.NewOsFs(), root)))
}
