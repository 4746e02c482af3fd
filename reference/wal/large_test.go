package wal_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/wal"
)

// Only a real file has a large write cut into pieces, so no simulated disk covers this.
func TestLargeWritesToARealFileReadBack(t *testing.T) {
	fs, dir, random := afero.NewOsFs(), t.TempDir(), rand.NewChaCha8([32]byte{})
	options := wal.Options{SegmentBytes: 1 << 20, Preallocate: true}
	log, err := wal.Open(fs, dir, options)
	require.NoError(t, err)
	var want []string
	for _, size := range []int{7, 256 << 10, 600 << 10, 1, 1<<20 + 3, 300 << 10} {
		record := make([]byte, size)
		_, _ = random.Read(record)
		want = append(want, string(record))
		_, err := tryCommit(log, string(record))
		require.NoError(t, err)
	}
	require.NoError(t, log.Close())

	log, err = wal.Open(fs, dir, options)
	require.NoError(t, err)
	require.True(t, slices.Equal(want, read(t, log, 0)), "the records differ")
	require.NoError(t, log.Close())
}
