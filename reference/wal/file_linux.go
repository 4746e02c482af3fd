package wal

import (
	"github.com/spf13/afero"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// writeBackBytes is enough for a disk to write at full speed.
const writeBackBytes = 256 << 10

// writeData sets the disk to work on the start of a large write while the rest is still
// being copied, which leaves the sync less to wait for.
func writeData(file afero.File, data []byte, position int64) error {
	for descriptor := durable.OSFile(file); descriptor != nil && len(data) > writeBackBytes; {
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
