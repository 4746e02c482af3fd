package crashtest

import (
	"os"

	"golang.org/x/sys/unix"
)

// sharedFile returns a file in memory, which has no name to leave behind.
func sharedFile() (*os.File, error) {
	fd, err := unix.MemfdCreate(helperName, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), helperName), nil
}
