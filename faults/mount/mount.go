package mount

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
)

// Options configure a [Mount].
type Options struct {
	// Programs configures the disk process that stands for every caller but the
	// workload. Its hooks run one at a time, and the programs' other calls wait.
	Programs faults.ProcessOptions
	// Cache lets the kernel remember the names and attributes of each disk, as it does after
	// [Mount.Swap], which spares most requests. No rule may then be injected later, and names
	// and attributes may change only through the mount.
	Cache bool
}

// The limits of a recording, which is held in memory.
const (
	// MaxCalls is the most mutating calls.
	MaxCalls = 120_000
	// MaxBytes is the most bytes written, overwritten ones included.
	MaxBytes = 1280 << 20
)

// ErrTooLong is wrapped by the error of a recording that passed a limit.
var ErrTooLong = errors.New("the run is too long to record")

// Files is the workload's view of a mount. It takes real absolute paths and goes
// through the kernel, so that inotify fires. No hook, rule, permission or
// capacity applies to it, its umask is 022, and its inode numbers start from the
// lowest. FileInfo.Sys returns a [*syscall.Stat_t].
//
// Its open files outlive [Mount.Kill]. After [Mount.PowerLoss] they can only be
// closed.
type Files interface {
	afero.Fs
	afero.Symlinker
	// Link is [os.Link].
	Link(oldname, newname string) error
}

// Available returns nil if a disk can be mounted here, and otherwise why not and
// what to do about it. Only the first call tries.
func Available() error { return available() }

var available = sync.OnceValue(func() error {
	dir, err := os.MkdirTemp("", "shipwreck-mount-")
	if err != nil {
		return fmt.Errorf("trying FUSE: %w", err)
	}
	defer os.Remove(dir)
	m, err := serve(faults.New(faults.Options{}), dir, Options{})
	if err != nil {
		return err
	}
	return m.Close()
})

// Serve mounts disk on dir, which must exist and be empty.
func Serve(disk *faults.Disk, dir string, opts Options) (*Mount, error) {
	resolved, err := emptyDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot mount on %s: %w", dir, err)
	}
	return serve(disk, resolved, opts)
}

// emptyDir returns dir as the kernel spells it.
func emptyDir(dir string) (string, error) {
	names, err := firstName(dir)
	switch errno, _ := errors.AsType[syscall.Errno](err); {
	case errno == syscall.ENOTCONN:
		return "", errors.New("a dead mount is still there; remove it with fusermount3 -uz, or umount -l as root")
	case errno == syscall.EDEADLK:
		return "", errors.New("this process already serves a disk there")
	case errno != 0:
		return "", errno
	case len(names) > 0:
		return "", fmt.Errorf("it is not empty: it holds %q", names[0])
	case !errors.Is(err, io.EOF):
		return "", err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func firstName(dir string) ([]string, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(1)
}
