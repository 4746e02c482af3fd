package identity

import (
	"errors"
	"io/fs"
	"syscall"
)

// A Key is the same for all the names and handles of one file. It holds only
// for the moment, so it is never stored.
type Key struct {
	Device, Inode uint64
}

// A Status is what one stat call says about a file. Facts from separate calls
// could straddle a rotation and describe two files.
type Status struct {
	Key
	Mode fs.FileMode
	// Links is zero for a file that is open and has been deleted.
	Links uint64
	Size  int64
	// Modified is in nanoseconds since the Unix epoch.
	Modified int64
}

// ErrNoInodes is the error for a filesystem that cannot tell its files apart.
var ErrNoInodes = errors.New("the filesystem reports no inode numbers")

// StatusOf takes the results of a stat call, and passes its error on.
func StatusOf(info fs.FileInfo, err error) (Status, error) {
	if err != nil {
		return Status{}, err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Ino == 0 {
		return Status{}, ErrNoInodes
	}
	return Status{
		Key:      Key{Device: widen(stat.Dev), Inode: stat.Ino},
		Mode:     info.Mode(),
		Links:    widen(stat.Nlink),
		Size:     info.Size(),
		Modified: info.ModTime().UnixNano(),
	}, nil
}

// LooksLike reports whether the inode number, size and modification time are
// all the same. That proves nothing until the time is too old to come up again.
func (s Status) LooksLike(other Status) bool {
	return s.Inode == other.Inode && s.Size == other.Size && s.Modified == other.Modified
}

// widen takes a field whose width differs between platforms.
func widen[T int32 | uint16 | uint32 | uint64](field T) uint64 { return uint64(field) }
