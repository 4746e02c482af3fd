package identity

import (
	"errors"
	"io/fs"
	"syscall"
	"time"

	"github.com/spf13/afero"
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
	// Allocated is the space that it takes, which is not its size if it has holes or reserves.
	Size, Allocated int64
	// Modified and Changed are in nanoseconds since the Unix epoch. Changed is
	// the inode's own time, which cannot be set back.
	Modified, Changed int64
}

// ErrNoInodes is the error for a filesystem that cannot tell its files apart.
var ErrNoInodes = errors.New("the filesystem reports no inode numbers")

// Describe is for callers that can do without inode numbers. Where the
// filesystem has none, Key and Links are zero and Changed is Modified.
func Describe(info fs.FileInfo) Status {
	modified := info.ModTime().UnixNano()
	status := Status{Mode: info.Mode(), Size: info.Size(), Modified: modified, Changed: modified}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		status.Key = Key{Device: widen(stat.Dev), Inode: stat.Ino}
		status.Links, status.Changed, status.Allocated = widen(stat.Nlink), changed(stat), stat.Blocks*512
	}
	return status
}

// StatusOf takes the results of a stat call, and passes its error on.
func StatusOf(info fs.FileInfo, err error) (Status, error) {
	if err != nil {
		return Status{}, err
	}
	if status := Describe(info); status.Inode != 0 {
		return status, nil
	}
	return Status{}, ErrNoInodes
}

// Lstat describes a symbolic link itself, where the filesystem has links.
func Lstat(files afero.Fs, path string) (fs.FileInfo, error) {
	if links, ok := files.(afero.Lstater); ok {
		info, _, err := links.LstatIfPossible(path)
		return info, err
	}
	return files.Stat(path)
}

// Absent reports whether err says that a path leads to nothing.
func Absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// Born returns when the open file, which info describes, was created. It is in
// nanoseconds since the Unix epoch, and zero where the filesystem does not tell.
func Born(file afero.File, info fs.FileInfo) int64 {
	if dated, ok := info.(interface{ BirthTime() time.Time }); ok {
		return dated.BirthTime().UnixNano()
	}
	return born(file, info)
}

// InodeGeneration returns the generation number of the open file's inode, which differs
// each time that the inode number is reused. It is zero where the filesystem does not tell.
func InodeGeneration(file afero.File, info fs.FileInfo) uint32 {
	if numbered, ok := info.(interface{ Generation() uint32 }); ok {
		return numbered.Generation()
	}
	return inodeGeneration(file)
}

// LooksLike reports whether the inode number, size and modification time are
// all the same. That proves nothing until the time is too old to come up again.
func (s Status) LooksLike(other Status) bool {
	return s.Inode == other.Inode && s.Size == other.Size && s.Modified == other.Modified
}

// widen takes a field whose width differs between platforms.
func widen[T int32 | uint16 | uint32 | uint64](field T) uint64 { return uint64(field) }
