package faults_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
)

func TestHolesShowAndOutliveAPowerLoss(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=a")
	r.overwrite("f", 1<<39, "b")
	r.truncate("f", 1<<40)
	for range 2 {
		f := r.open("f", os.O_RDONLY)
		var edges []int64
		for _, whence := range []int{unix.SEEK_DATA, unix.SEEK_HOLE, unix.SEEK_DATA, unix.SEEK_HOLE} {
			here, _ := f.Seek(0, 1)
			next, err := f.Seek(here, whence)
			r.ok(err)
			edges = append(edges, next)
		}
		assert.Equal(t, []int64{0, 4096, 1 << 39, 1<<39 + 4096}, edges)
		require.ErrorIs(t, second(f.Seek(1<<39+4096, unix.SEEK_DATA)), syscall.ENXIO)
		assert.EqualValues(t, 16, sys(r.stat("f")).Blocks)
		r.disk.PowerLoss()
		r.restart()
	}
}

func TestTheCapacityCountsReservedSpaceAndNotHoles(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("sparse=", "reserved=")
	r.disk.SetCapacity(3 * 4096)
	r.truncate("sparse", 1<<30)
	r.fallocate("reserved", keepSize, 0, 2*4096)
	sparse := r.open("sparse", os.O_WRONLY)
	n, err := sparse.WriteAt(make([]byte, 5000), 4096)
	require.ErrorIs(t, err, syscall.ENOSPC)
	assert.Equal(t, 4096, n)
	require.ErrorIs(t, sparse.Fallocate(0, 0, 1), syscall.ENOSPC)

	r.append("reserved", strings.Repeat("a", 2*4096))
	r.fallocate("reserved", punchHole, 0, 4096)
	r.overwrite("sparse", 0, "a")
	assert.EqualValues(t, 3*4096, r.disk.Used())
}
