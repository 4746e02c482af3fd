package peers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

const (
	imageFiles    = 10
	imageFileSize = 100_000
	// imagesPerCrash is how many images each side takes of one crash point.
	imagesPerCrash = 100
)

// BenchmarkCrashImages makes bootable crash images of ten files, 1 MB in all.
// Pebble's images may repeat. Ours are distinct, and their time includes taking
// the snapshot and planning it.
func BenchmarkCrashImages(b *testing.B) {
	for _, load := range []unsynced{{files: 1, bytes: 10_000}, {files: 10, bytes: 200}, {files: 10, bytes: 4096}, {files: 10, bytes: imageFileSize}} {
		b.Run(fmt.Sprintf("unsynced=%dx%d", load.files, load.bytes), func(b *testing.B) {
			memory, disk := load.onPebble(b), load.onDisk(b)
			clone := vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: rand.New(rand.NewPCG(1, 1))}
			var theirs, ours time.Duration
			var images float64
			for seed := uint64(0); b.Loop(); seed++ {
				start := time.Now()
				for range imagesPerCrash {
					memory.CrashClone(clone)
				}
				theirs += time.Since(start)

				start = time.Now()
				states, _ := disk.Crash().States(faults.Limit{States: imagesPerCrash, Seed: seed})
				for _, state := range states {
					state.Boot(faults.Options{})
				}
				ours += time.Since(start)

				require.Len(b, states, imagesPerCrash)
				images += imagesPerCrash
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(images/ours.Seconds(), "images/s")
			b.ReportMetric(images/theirs.Seconds(), "pebble-images/s")
			b.ReportMetric(theirs.Seconds()/ours.Seconds(), "times-pebble")
		})
	}
}

// unsynced says how many of the files end in how many unsynced bytes.
type unsynced struct{ files, bytes int }

type syncer interface {
	io.WriteCloser
	Sync() error
}

func (u unsynced) onPebble(b *testing.B) *vfs.MemFS {
	b.Helper()
	memory := vfs.NewCrashableMem()
	root, err := memory.OpenDir("/")
	require.NoError(b, err)
	u.write(b, root, func(name string) (syncer, error) { return memory.Create(name, vfs.WriteCategoryUnspecified) })
	return memory
}

func (u unsynced) onDisk(b *testing.B) *faults.Disk {
	b.Helper()
	disk := faults.New(faults.Options{Profile: faults.Posix})
	process := disk.Process(faults.ProcessOptions{})
	root, err := process.Open("/")
	require.NoError(b, err)
	u.write(b, root, func(name string) (syncer, error) { return process.Create(name) })
	return disk
}

func (u unsynced) write(b *testing.B, root syncer, create func(string) (syncer, error)) {
	b.Helper()
	for i := range imageFiles {
		f, err := create(fmt.Sprintf("/%d.log", i))
		require.NoError(b, err)
		data, synced := bytes.Repeat([]byte{'a' + byte(i)}, imageFileSize), imageFileSize
		if i < u.files {
			synced -= u.bytes
		}
		_, headErr := f.Write(data[:synced])
		syncErr := f.Sync()
		_, tailErr := f.Write(data[synced:])
		require.NoError(b, errors.Join(headErr, syncErr, tailErr, f.Close()))
	}
	require.NoError(b, errors.Join(root.Sync(), root.Close()))
}
