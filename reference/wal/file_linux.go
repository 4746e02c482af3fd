package wal

import (
	"errors"
	"os"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// writeBackBytes is enough for a disk to write at full speed.
const writeBackBytes = 256 << 10

// writeData sets the disk to work on the start of a large write while the rest is still
// being copied, which leaves the sync less to wait for.
func writeData(file afero.File, data []byte, position int64) error {
	for descriptor := osFile(file); descriptor != nil && len(data) > writeBackBytes; {
		size := writeBackBytes - position%writeBackBytes
		if err := durable.WriteAt(file, data[:size], position); err != nil {
			return err
		}
		// This promises nothing. As it does not wait, it leaves any error for the sync to report.
		_ = unix.SyncFileRange(int(descriptor.Fd()), position, size, unix.SYNC_FILE_RANGE_WRITE)
		data, position = data[size:], position+size
	}
	return durable.WriteAt(file, data, position)
}

// syncData makes a file's bytes and size durable. Leaving out the mtime is what
// spares a preallocated file the filesystem's journal.
func syncData(file afero.File) error {
	// A simulated file then gives no more than Linux does.
	if simulated, ok := file.(interface{ SyncData() error }); ok {
		return simulated.SyncData()
	}
	descriptor := osFile(file)
	if descriptor == nil {
		return file.Sync()
	}
	for {
		if err := unix.Fdatasync(int(descriptor.Fd())); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
