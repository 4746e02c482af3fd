package faults_test

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
)

// namesAt counts the names that a kill at a point leaves, the root aside.
func namesAt(t *testing.T, point faults.Point) int {
	t.Helper()
	names, err := afero.ReadDir(point.Crash.AfterKill(faults.Options{}).Process(faults.ProcessOptions{}), "/")
	require.NoError(t, err)
	return len(names)
}

func TestARecorderTakesPointsOnlyFromStartToStop(t *testing.T) {
	var recorder faults.Recorder
	disk := faults.New(faults.Options{})
	fsys := disk.Process(faults.ProcessOptions{Before: recorder.Before})
	require.NoError(t, fsys.Mkdir("/set-up", 0o755))
	assert.Empty(t, recorder.Stop().Points)

	promised := 0
	recorder.Start(disk, func() int { return promised })
	for _, name := range []string{"/a", "/b"} {
		require.NoError(t, fsys.Mkdir(name, 0o755))
		require.NoError(t, second(fsys.Stat(name)))
		promised++
	}
	first := recorder.Stop()
	require.NoError(t, fsys.Mkdir("/check", 0o755))
	recorder.Start(disk, nil)
	require.NoError(t, fsys.Remove("/a"))
	again := recorder.Stop()

	var got []string
	for _, point := range append(first.Points, again.Points...) {
		got = append(got, fmt.Sprintf("%d names, mark %d, next %q", namesAt(t, point), point.Mark, point.Next.Path))
	}
	assert.Equal(t, []string{
		`1 names, mark 0, next "/a"`, `2 names, mark 1, next "/b"`, `3 names, mark 2, next ""`,
		`4 names, mark 0, next "/a"`, `3 names, mark 0, next ""`,
	}, got)
}

func TestAMarkAgreesWithItsSnapshotUnderGoroutines(t *testing.T) {
	const goroutines, each = 4, 50
	var recorder faults.Recorder
	var made atomic.Int64
	disk := faults.New(faults.Options{})
	fsys := disk.Process(faults.ProcessOptions{Before: recorder.Before})
	recorder.Start(disk, func() int {
		defer runtime.Gosched() // It invites the others in between the mark and the snapshot.
		return int(made.Load())
	})
	var all errgroup.Group
	for g := range goroutines {
		all.Go(func() error {
			for i := range each {
				if err := fsys.Mkdir(fmt.Sprintf("/%d-%d", g, i), 0o755); err != nil {
					return err
				}
				made.Add(1)
			}
			return nil
		})
	}
	require.NoError(t, all.Wait())
	points := recorder.Stop().Points
	require.Len(t, points, goroutines*each+1)
	for _, point := range points {
		names := namesAt(t, point)
		require.GreaterOrEqual(t, names, point.Mark, "a promise was counted early")
		require.Less(t, names, point.Mark+goroutines, "each other goroutine has at most one call that is not yet counted")
	}
	assert.Equal(t, goroutines*each, points[len(points)-1].Mark)
}
