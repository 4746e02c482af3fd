package durable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/spf13/afero"
)

// ErrLocked means that someone else holds the lock.
var ErrLocked = errors.New("in use by another process")

// Lock takes an exclusive lock on path, creating the file if need be. The lock
// ends when the result is closed or the process dies, so it cannot go stale.
// On a filesystem that has no locks, such as afero.MemMapFs, it guards nothing.
func Lock(fs afero.Fs, path string) (io.Closer, error) {
	file, err := fs.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o640)
	if err != nil {
		return nil, fmt.Errorf("open lock: %w", err)
	}
	if err := tryLock(file); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

func tryLock(file afero.File) error {
	switch file := file.(type) {
	case interface{ TryLock() error }:
		return file.TryLock()
	case interface{ Fd() uintptr }:
		return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	case *afero.BasePathFile:
		return tryLock(file.File)
	default:
		return nil
	}
}
