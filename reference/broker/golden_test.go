package broker_test

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
)

// testdata/v1 must never change: every later release has to open it. Retention
// has dropped producer a's records, so only the snapshot knows of them, and the
// broker was killed after b's last batch, so only its stamp knows of that.
func TestVersion1StillOpens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1"))))
	b, err := broker.Open(afero.NewOsFs(), broker.Options{Dir: dir})
	require.NoError(t, err)
	assert.Equal(t, []broker.Topic{{Name: topic, Partitions: 2}}, b.Topics())

	for want, from := range map[uint64]broker.Producer{0: by("a", 7), 4: by("b", 300)} {
		offset, err := commit(b, 0, from, "again", "again")
		require.NoError(t, err)
		assert.Equal(t, want, offset)
	}
	first, records, err := readAll(b)
	require.NoError(t, err)
	assert.Equal(t, uint64(2), first)
	assert.Equal(t, []string{"", "\x00\xff", "b300", "b301"}, records)
	require.NoError(t, b.Close())
}

func TestALaterVersionIsRefusedAndLeftAlone(t *testing.T) {
	for path, kind := range map[string]byte{manifestPath: 'M', snapshotPath: 'P'} {
		r := newRig(t, broker.TopicOptions{})
		r.fill(0, 1)
		later := []byte{2, kind}
		later = binary.LittleEndian.AppendUint32(later, crc32.Checksum(later, crc32.MakeTable(crc32.Castagnoli)))
		r.stopped(func(fs afero.Fs) error { return afero.WriteFile(fs, path, later, 0o640) })
		_, err := commit(r.Broker, 0, nobody, "x")
		require.ErrorContains(t, err, "format version 2")
		require.NoError(t, r.Close())
		stored, err := afero.ReadFile(r.process, path)
		require.NoError(t, err)
		assert.Equal(t, later, stored)
	}
}
