// Package inode reads the facts about a file that os.FileInfo leaves out. Each
// is zero where the filesystem does not tell, and times are in nanoseconds.
package inode

import (
	"os"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

// Number returns the inode number.
func Number(info os.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// Changed returns when the inode last changed.
func Changed(info os.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return changed(stat)
	}
	return info.ModTime().UnixNano()
}

// Born returns when the open file, which info describes, was created.
func Born(file afero.File, info os.FileInfo) int64 {
	if dated, ok := info.(interface{ BirthTime() time.Time }); ok {
		return dated.BirthTime().UnixNano()
	}
	return born(file, info)
}
