package lines_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

func TestAllocatedSpaceIsAHoleEvenWhereItIsCached(t *testing.T) {
	const size = 128 << 20
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer file.Close()
	if err := unix.Fallocate(int(file.Fd()), 0, 0, size); err != nil {
		t.Skipf("the filesystem cannot allocate: %v", err)
	}
	if lines.HoleAt(file, 0, size) != size {
		t.Skip("the filesystem takes allocated space for data")
	}
	_, err = file.ReadAt(make([]byte, 256<<10), 0)
	require.NoError(t, err)
	assert.EqualValues(t, size, lines.HoleAt(file, 0, size))

	_, err = file.WriteAt([]byte("x"), 100_000)
	require.NoError(t, err)
	assert.LessOrEqual(t, lines.HoleAt(file, 0, size), int64(100_000))
}
