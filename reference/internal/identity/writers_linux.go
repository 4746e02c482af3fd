package identity

import (
	"errors"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

// WritersOf asks the kernel about a file that is open for reading only. It takes
// a read lease, which is refused while there is a writer, and gives it straight back.
func WritersOf(file afero.File) Writers {
	handle, ok := file.(interface{ Fd() uintptr })
	var fs unix.Statfs_t
	if !ok || unix.Fstatfs(int(handle.Fd()), &fs) != nil {
		return WritersUnknown
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.V9FS_MAGIC,
		unix.FUSE_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC:
		// A lease there says nothing of the other machines.
		return WritersUnknown
	}
	_, err := unix.FcntlInt(handle.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case errors.Is(err, unix.EAGAIN):
		return SomeWriters
	case err != nil:
		return WritersUnknown
	}
	_, _ = unix.FcntlInt(handle.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // It cannot fail for a lease that is held.
	return NoWriters
}
