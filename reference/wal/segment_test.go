package wal

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func TestPositionsInASegmentPassFourGiB(t *testing.T) {
	fs := faults.New(faults.Options{}).Process(faults.ProcessOptions{})
	options := Options{SegmentBytes: math.MaxInt64, Preallocate: true}
	commit := func(log *Log, record []byte) uint64 {
		offset, err := log.Append(record)
		require.NoError(t, err)
		require.NoError(t, log.Wait(offset))
		return offset
	}
	log, err := Open(fs, "/log", options)
	require.NoError(t, err)
	commit(log, []byte("first"))
	// A hole stands in for frames, which a clean start and a seek never read.
	log.tail.position, log.tail.synced = 1<<32-10, 1<<32-10
	commit(log, []byte("across"))
	require.NoError(t, log.Close())

	log, err = Open(fs, "/log", options)
	require.NoError(t, err)
	commit(log, make([]byte, indexStride))
	offset, record, err := log.NewReader(commit(log, []byte("beyond"))).Next()
	require.NoError(t, err)
	assert.EqualValues(t, 3, offset)
	assert.Equal(t, "beyond", string(record))
}
