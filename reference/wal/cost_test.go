package wal_test

// These tests count work, which does not depend on the machine as time does.

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/reference/wal"
)

func TestNothingIsAllocatedForARecord(t *testing.T) {
	log, err := wal.Open(afero.NewOsFs(), t.TempDir(), wal.Options{Preallocate: true})
	require.NoError(t, err)
	defer log.Close()
	reader := log.NewReader(0)
	defer reader.Close()
	for _, size := range []int{1, 100} {
		batch := slices.Repeat([][]byte{make([]byte, 200)}, size)
		// The average is rounded down, which forgives the buffers and the index their growth.
		allocations := testing.AllocsPerRun(40, func() {
			first, err := log.Append(batch...)
			if err == nil {
				err = log.Wait(first)
			}
			for i := 0; i < size && err == nil; i++ {
				_, _, err = reader.Next()
			}
			if err != nil {
				t.Fatal(err)
			}
		})
		assert.Zero(t, allocations, "batches of %d", size)
	}
}

func TestAReplayReadsEachByteAboutOnce(t *testing.T) {
	for _, recordBytes := range []int{200, 20_000, 200_000, 1 << 20} {
		fs := &meter{Fs: afero.NewMemMapFs()}
		log, count := open(t, fs, 0), 4<<20/recordBytes
		for range count {
			_, err := log.Append(make([]byte, recordBytes))
			require.NoError(t, err)
		}
		require.NoError(t, log.Sync())
		require.Len(t, read(t, log, 0), count)
		assert.Less(t, fs.bytes.Load(), size(t, fs, segment(0))*11/10, "records of %d bytes", recordBytes)
	}
}

func TestBusyWritersAllShareEachSync(t *testing.T) {
	// With more processors, a few writers can be on their way back when a sync starts.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		const writers, rounds = 16, 100
		// Under synctest, a sync lasts until all else is blocked.
		disk := &meter{Fs: afero.NewMemMapFs(), syncTime: time.Second}
		log := open(t, disk, 0)
		var group errgroup.Group
		for range writers {
			group.Go(func() (err error) {
				for i := 0; i < rounds && err == nil; i++ {
					_, err = tryCommit(log, strings.Repeat("x", i))
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
		assert.Len(t, read(t, log, 0), writers*rounds)
		assert.Less(t, disk.syncs.Load(), int64(rounds*5/4), "two groups that take turns need twice as many syncs as rounds")
	})
}
