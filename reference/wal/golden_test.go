package wal_test

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/wal"
)

// The directories under testdata pin each version of the format. They are never
// regenerated: a new format adds directories of its own.
//
// v1/closed was closed after goldenBatches. v1/torn was preallocated, and lost
// the end of its last batch.
var goldenBatches = [][]string{{"hello", ""}, {"\x00\xff\x1b[2J\n"}, {"上海"}, {strings.Repeat("x", 200)}}

func loadGolden(t *testing.T, name string) afero.Fs {
	t.Helper()
	fs, source := afero.NewMemMapFs(), filepath.Join("testdata", name)
	entries, err := os.ReadDir(source)
	require.NoError(t, err)
	for _, entry := range entries {
		replace(t, fs, filepath.Join(dir, entry.Name()), contents(t, afero.NewOsFs(), filepath.Join(source, entry.Name())))
	}
	return fs
}

func TestGoldenLogsOpenAndTakeMoreRecords(t *testing.T) {
	for name, batches := range map[string]int{"v1/closed": 4, "v1/torn": 3} {
		var want []string
		for _, batch := range goldenBatches[:batches] {
			want = append(want, batch...)
		}
		fs, closed := loadGolden(t, name), batches == len(goldenBatches)
		summary, err := wal.Verify(fs, dir)
		require.NoError(t, err, name)
		assert.Equal(t, closed, summary.Clean, name)

		log := open(t, fs, 0)
		_, cut := log.Cut()
		assert.Equal(t, !closed, cut, name)
		commit(t, log, "fresh")
		assert.Equal(t, append(want, "fresh"), read(t, log, 0), name)
	}
}

func TestVersionOneIsStillWrittenByteForByte(t *testing.T) {
	fs, clock := afero.NewMemMapFs(), newClock()
	log := openWith(t, fs, wal.Options{SegmentBytes: 100, Now: clock.Now, Rand: strings.NewReader("saltsaltpepper!!")})
	for _, batch := range goldenBatches {
		commit(t, log, batch...)
		clock.pass(time.Minute)
	}
	require.NoError(t, log.Close())
	golden := loadGolden(t, "v1/closed")
	for _, base := range []int{0, 3} {
		assert.Equal(t, contents(t, golden, segment(base)), contents(t, fs, segment(base)))
	}
}

func TestALaterFormatIsRefusedByNameAndIsNoDamage(t *testing.T) {
	fs := populated(t, (*wal.Log).Close)
	edit(t, fs, 24, func(b []byte) {
		b[0] = 3
		binary.LittleEndian.PutUint32(b[28:], crc32.Checksum(b[:28], crc32.MakeTable(crc32.Castagnoli)))
	})
	_, openErr := wal.Open(fs, dir, wal.Options{})
	_, salvageErr := wal.Salvage(afero.NewReadOnlyFs(fs), dir, wal.SalvageOptions{})
	for _, err := range []error{openErr, salvageErr} {
		require.ErrorContains(t, err, "format version 3")
		assert.NotErrorAs(t, err, new(*wal.DamageError))
	}
}

func TestASalvagedLogOfVersionTwoStillOpens(t *testing.T) {
	records, gaps, next, err := readAround(loadGolden(t, "v2/salvaged"))
	require.NoError(t, err)
	assert.Equal(t, map[uint64]string{0: "hello", 1: "", 3: "上海", 4: strings.Repeat("x", 200)}, records)
	assert.Equal(t, []wal.Range{{First: 2, Next: 3}}, gaps)
	assert.EqualValues(t, 5, next)
}
