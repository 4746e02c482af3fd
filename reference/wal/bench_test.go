package wal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const benchRecordBytes = 200

// BenchmarkSyncedAppend sets one writer beside the least that the disk allows.
func BenchmarkSyncedAppend(b *testing.B) {
	record := make([]byte, benchRecordBytes)
	b.Run("bare", func(b *testing.B) {
		file, err := os.Create(filepath.Join(b.TempDir(), "bare"))
		require.NoError(b, err)
		defer file.Close()
		const size = 1 << 20
		require.NoError(b, durable.WriteAt(file, make([]byte, size), 0))
		require.NoError(b, file.Sync())
		for position := int64(0); b.Loop(); position = (position + benchRecordBytes) % (size - benchRecordBytes) {
			_, err := file.WriteAt(record, position)
			require.NoError(b, err)
			require.NoError(b, durable.SyncData(file))
		}
	})
	for _, name := range []string{"preallocated", "growing"} {
		b.Run(name, func(b *testing.B) {
			log, err := Open(afero.NewOsFs(), b.TempDir(), Options{Preallocate: name == "preallocated"})
			require.NoError(b, err)
			defer log.Close()
			for b.Loop() {
				offset, err := log.Append(record)
				require.NoError(b, err)
				require.NoError(b, log.Wait(offset))
			}
		})
	}
}

// BenchmarkSeek fetches one record from anywhere in a segment of 64 MB.
func BenchmarkSeek(b *testing.B) {
	const records = 280_000
	log, err := Open(afero.NewOsFs(), b.TempDir(), Options{SegmentBytes: 1 << 30})
	require.NoError(b, err)
	defer log.Close()
	record := make([]byte, benchRecordBytes)
	for range records {
		_, err := log.Append(record)
		require.NoError(b, err)
	}
	require.NoError(b, log.Sync())
	for offset := uint64(0); b.Loop(); offset = (offset + 104_729) % records {
		reader := log.NewReader(offset)
		_, _, err := reader.Next()
		require.NoError(b, err)
		require.NoError(b, reader.Close())
	}
}

// BenchmarkReplay reads a cached log of 80 MB, in frames of so many records.
func BenchmarkReplay(b *testing.B) {
	const records = 400_000
	for _, size := range []int{1, 5000} {
		b.Run(fmt.Sprint("batch=", size), func(b *testing.B) {
			log, err := Open(afero.NewOsFs(), b.TempDir(), Options{})
			require.NoError(b, err)
			defer log.Close()
			batch := slices.Repeat([][]byte{make([]byte, benchRecordBytes)}, size)
			for range records / size {
				_, err := log.Append(batch...)
				require.NoError(b, err)
			}
			require.NoError(b, log.Sync())
			b.SetBytes(records * benchRecordBytes)
			for b.Loop() {
				reader := log.NewReader(0)
				for want := range uint64(records) {
					if offset, record, err := reader.Next(); err != nil || offset != want || len(record) != benchRecordBytes {
						b.Fatalf("record %d: got %d bytes at offset %d: %v", want, len(record), offset, err)
					}
				}
				require.NoError(b, reader.Close())
			}
		})
	}
}
