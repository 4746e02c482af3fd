package wal

import (
	"errors"
	"os"
	"syscall"

	"github.com/spf13/afero"
)

// syncData makes a file's bytes and size durable. Leaving out the mtime is what
// spares a preallocated file the filesystem's journal. Only a bare file is synced
// through its descriptor, since a wrapper's Sync may have more to do.
func syncData(file afero.File) error {
	switch file := file.(type) {
	case *afero.BasePathFile:
		return syncData(file.File)
	case *os.File:
		for {
			if err := syscall.Fdatasync(int(file.Fd())); !errors.Is(err, syscall.EINTR) {
				return os.NewSyscallError("fdatasync", err)
			}
		}
	default:
		return file.Sync()
	}
}
