package process

import (
	"fmt"
	"os"
	"syscall"
)

// serveSyncs returns a keeper's end of the socket on which it asks for the disk to be
// synced. The service ends with the keeper.
func serveSyncs(disk Syncer) (*os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, fmt.Errorf("making a socket for syncs: %w", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	ours := os.NewFile(uintptr(ends[0]), "syncs")
	go func() {
		defer ours.Close()
		for word := []byte{0}; ; {
			if _, err := ours.Read(word); err != nil {
				return
			}
			if disk.Sync() {
				_, _ = ours.Write(word) // The next read shows that the keeper is gone.
			}
		}
	}()
	return os.NewFile(uintptr(ends[1]), "syncs"), nil
}
