package lines

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// holeAt returns how many of the bytes from offset up to size the filesystem
// knows to be NULs. A writer without O_APPEND leaves a hole as long as all that it
// has ever written, and reading that after each truncation could take minutes.
// It moves the offset of src.
func holeAt(src io.Seeker, offset, size int64) int64 {
	file, ok := src.(*os.File)
	if !ok {
		return 0
	}
	data, err := file.Seek(offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return size - offset
	case err != nil:
		// Reading finds the same NULs, and reports a fault that lasts.
		return 0
	}
	return max(0, min(data, size)-offset)
}
