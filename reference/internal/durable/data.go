package durable

import (
	"errors"
	"os"
	"syscall"

	"github.com/spf13/afero"
)

const (
	// Padding runs as far ahead as the file is long, within these bounds, so that a quiet
	// file takes little space.
	minPadding, maxPadding = 4 << 10, 1 << 20
	// maxPaddedWrite is the size from which writing every byte twice would cost
	// more than growing the file.
	maxPaddedWrite = 64 << 10
)

var nuls [maxPadding]byte

// Padding is NULs written ahead of the data in a file, so that most calls of SyncData have no change
// of size to record. They are really written: space that is only reserved costs a commit of the
// filesystem's journal at first use.
type Padding struct {
	// End is no less than the size of a file that has padding.
	End int64
}

// Extend follows a write from start to end. It pads again if that has used up the padding, but not past limit.
func (p *Padding) Extend(file afero.File, start, end, limit int64) error {
	if p.End > end || end >= limit || end-start >= maxPaddedWrite {
		return nil
	}
	// For one write the kernel finds memory in a few large pieces, at half the cost.
	p.End = min(end+min(max(end, minPadding), maxPadding), limit)
	err := WriteAt(file, nuls[:p.End-end], end)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		// What space is left can still take data.
		return nil
	}
	return err
}

// OSFile returns nil for any wrapper that may have more to do than call the system.
func OSFile(file afero.File) *os.File {
	if based, ok := file.(*afero.BasePathFile); ok {
		return OSFile(based.File)
	}
	descriptor, _ := file.(*os.File)
	return descriptor
}
