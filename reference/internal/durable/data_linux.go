package durable

import (
	"errors"
	"os"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

// SyncData makes a file's bytes and size durable. Leaving out the mtime is what
// spares a preallocated file the filesystem's journal.
func SyncData(file afero.File) error {
	// A simulated file then gives no more than Linux does.
	if simulated, ok := file.(interface{ SyncData() error }); ok {
		return simulated.SyncData()
	}
	descriptor := OSFile(file)
	if descriptor == nil {
		return file.Sync()
	}
	for {
		if err := unix.Fdatasync(int(descriptor.Fd())); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
