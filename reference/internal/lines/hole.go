package lines

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sort"
	"syscall"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

// minHole is how many NUL bytes in a row are a hole and not text: a disk sector,
// the least that a crash or a sparse file leaves unwritten. The bytes decide and
// not the filesystem, so a copy of a file gives the same records as the file.
const minHole = 512

// maxReadahead is more than a kernel reads ahead in one file.
const maxReadahead = 64 << 20

var zeroBlock [minHole]byte

// A Span is a stretch of a file.
type Span struct {
	Offset, Size int64
}

// indexHole finds the first hole in text, which starts on a code unit.
func (c *charset) indexHole(text []byte) int {
	for from := 0; len(text)-from >= minHole; {
		i := bytes.Index(text[from:], zeroBlock[:])
		if i < 0 {
			break
		}
		if from = c.whole(from + i + c.unit - 1); bytes.HasPrefix(text[from:], zeroBlock[:]) {
			return from
		}
	}
	return -1
}

// HoleAt returns how many of the bytes from offset up to size the filesystem
// knows to be NULs. A writer without O_APPEND leaves a hole as long as all that it
// has ever written, and reading that after each truncation could take minutes.
// Only a file with an inode is asked, since others may ignore the question. Its offset is moved.
func HoleAt(src io.Seeker, offset, size int64) int64 {
	file, ok := src.(afero.File)
	if !ok || !hasInode(file) {
		return 0
	}
	if data := seek(file, offset, unix.SEEK_DATA, size); data > offset {
		return data - offset
	}
	// Space that was allocated and never written counts as data once it is cached, and
	// readahead would keep that edge just ahead of us. So the hole is looked up first.
	edge := seek(file, offset, unix.SEEK_HOLE, size)
	if edge == offset || edge == size || edge-offset > maxReadahead {
		return 0
	}
	data := seek(file, edge, unix.SEEK_DATA, size)
	block := make([]byte, 16*leastRead)
	for at := offset; at < edge; {
		n, _ := file.ReadAt(block[:min(edge-at, int64(len(block)))], at)
		nuls := utf8Charset.leadingNULs(block[:n])
		if at += int64(nuls); n == 0 || nuls < n {
			return at - offset
		}
	}
	return data - offset
}

func hasInode(file afero.File) bool {
	if _, ok := file.(*os.File); ok {
		return true
	}
	info, err := file.Stat()
	if err != nil {
		// A file in memory has no faults, and a passing one must not have a huge hole read.
		return true
	}
	// A file in memory can have a status too, with no number in it.
	status, ok := info.Sys().(*syscall.Stat_t)
	return ok && status.Ino != 0
}

// seek returns where the next data or hole starts, up to size, or else offset.
func seek(file io.Seeker, offset int64, whence int, size int64) int64 {
	found, err := file.Seek(offset, whence)
	switch {
	case errors.Is(err, unix.ENXIO):
		return size
	case err != nil:
		// Reading finds the same NULs, and reports a fault that lasts.
		return offset
	}
	return max(offset, min(found, size))
}

// holeBefore is HoleAt for the bytes that end at offset, in whole blocks of
// leastRead. No call looks backwards, so it bisects.
func holeBefore(src io.Seeker, offset int64) int64 {
	blocks := sort.Search(int(offset/leastRead), func(i int) bool {
		size := int64(i+1) * leastRead
		return HoleAt(src, offset-size, offset) < size
	})
	return int64(blocks) * leastRead
}
