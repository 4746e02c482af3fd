package process

import (
	"fmt"
	"os"
	"syscall"
)

// serveSyncs returns a supervisor's end of the socket on which it asks for the disk to be
// synced. The service ends with the supervisor.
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
		for token := []byte{0}; ; {
			if _, err := ours.Read(token); err != nil {
				return
			}
			if disk.Sync() {
				_, _ = ours.Write(token) // The next read shows that the supervisor is gone.
			}
		}
	}()
	return os.NewFile(uintptr(ends[1]), "syncs"), nil
}
