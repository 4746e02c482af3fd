package loop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A Volume is a mounted filesystem in an image of its own.
type Volume struct {
	format Format
	// home is a tmpfs that holds the image and the mount point.
	home          string
	image, device *os.File
	mounted       bool
	// shutdown is the ioctl. Tests of the guard put a recorder in its place.
	shutdown func(fd int) error
	// undo holds, oldest first, what Close must do.
	undo []func() error
}

// New makes and mounts an empty filesystem. It refuses to run in a process that
// [Isolate] did not start.
func New(ctx context.Context, format Format) (*Volume, error) {
	v := &Volume{format: format, shutdown: shutDownUnflushed}
	if err := v.build(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("making an %s volume: %w", format.Type, err), v.Close())
	}
	return v, nil
}

func (v *Volume) build(ctx context.Context) error {
	scratch, err := scratchDir()
	if err != nil {
		return err
	}
	// Isolate removes scratch, unless its process was killed. Going through
	// MkdirAll lets volumes come and go; rmdir spares a scratch still in use.
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return err
	}
	v.onClose(func() error {
		if err := os.Remove(scratch); !errors.Is(err, unix.ENOTEMPTY) {
			return err
		}
		return nil
	})
	if v.home, err = os.MkdirTemp(scratch, v.format.Type+"-"); err != nil {
		return err
	}
	v.onClose(func() error { return os.Remove(v.home) })
	if err := unix.Mount("shipwreck", v.home, "tmpfs", 0, "mode=0700"); err != nil {
		return fmt.Errorf("mounting a tmpfs on %s: %w", v.home, err)
	}
	v.onClose(func() error { return os.NewSyscallError("unmount "+v.home, unix.Unmount(v.home, unix.MNT_DETACH)) })
	if v.image, err = makeImage(ctx, filepath.Join(v.home, "image"), v.format); err != nil {
		return err
	}
	v.onClose(v.image.Close)
	if v.device, err = attach(v.image); err != nil {
		return err
	}
	v.onClose(v.device.Close)
	if err := os.Mkdir(v.Dir(), 0o700); err != nil {
		return err
	}
	v.onClose(v.unmount)
	return v.mount()
}

func (v *Volume) onClose(undo func() error) { v.undo = append(v.undo, undo) }

// Close unmounts the filesystem and frees its device and image.
func (v *Volume) Close() (err error) {
	for _, undo := range slices.Backward(v.undo) {
		err = errors.Join(err, undo())
	}
	v.undo = nil
	return err
}

// Dir returns where the filesystem is mounted.
func (v *Volume) Dir() string { return filepath.Join(v.home, "mount") }

func (v *Volume) mount() error {
	if err := unix.Mount(v.device.Name(), v.Dir(), v.format.Type, 0, v.format.Options); err != nil {
		return fmt.Errorf("mounting %s as %s: %w", v.device.Name(), v.format.Type, err)
	}
	v.mounted = true
	return nil
}

func (v *Volume) unmount() error {
	if !v.mounted {
		return nil
	}
	if err := unix.Unmount(v.Dir(), 0); err != nil {
		return fmt.Errorf("unmounting %s: %w", v.Dir(), err)
	}
	v.mounted = false
	return nil
}

// Reboot mounts the filesystem afresh, which replays its journal. No file in it
// may be open.
func (v *Volume) Reboot() error {
	if err := v.unmount(); err != nil {
		return err
	}
	// The device stays open, so its cache could otherwise outlive the "power".
	if err := unix.IoctlSetInt(int(v.device.Fd()), unix.BLKFLSBUF, 0); err != nil {
		return fmt.Errorf("dropping the cache of %s: %w", v.device.Name(), err)
	}
	return v.mount()
}

// Sync makes everything in the filesystem durable.
func (v *Volume) Sync() error {
	root, err := os.Open(v.Dir())
	if err != nil {
		return fmt.Errorf("syncing the volume: %w", err)
	}
	defer root.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(root.Fd())))
}

// WriteBack starts writing a range of a file's dirty pages, as the kernel may at
// any time, and optionally waits. It syncs no metadata, so it promises nothing.
// A length of zero reaches to the end of the file.
func WriteBack(path string, offset, length int64, wait bool) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("starting writeback: %w", err)
	}
	defer file.Close()
	flags := unix.SYNC_FILE_RANGE_WRITE
	if wait {
		flags = unix.SYNC_FILE_RANGE_WRITE_AND_WAIT
	}
	return os.NewSyscallError("sync_file_range "+path, unix.SyncFileRange(int(file.Fd()), offset, length, flags))
}

// A File adds to package os the calls that only Linux has.
type File struct{ *os.File }

// SyncData is fdatasync(2).
func (f File) SyncData() error { return os.NewSyscallError("fdatasync", unix.Fdatasync(int(f.Fd()))) }

// Fallocate is fallocate(2).
func (f File) Fallocate(mode uint32, offset, length int64) error {
	return os.NewSyscallError("fallocate", unix.Fallocate(int(f.Fd()), mode, offset, length))
}
