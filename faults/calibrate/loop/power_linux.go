package loop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// ioctlRead is the direction field of _IOR, which differs by architecture.
	ioctlRead = unix.FS_IOC_GETFLAGS & 0xe0000000
	// ioctlShutdown is _IOR('X', 125, __u32), on both ext4 and xfs.
	ioctlShutdown = ioctlRead | 4<<16 | 'X'<<8 | 125
	// noLogFlush drops the journal's uncommitted tail along with dirty data.
	noLogFlush = 2
)

func shutDownUnflushed(fd int) error { return unix.IoctlSetPointerInt(fd, ioctlShutdown, noLogFlush) }

// CutPower stops the filesystem without writing anything more. Until
// [Volume.Reboot], files in it can only be closed.
func (v *Volume) CutPower() error {
	root, err := os.OpenFile(v.Dir(), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return fmt.Errorf("cutting power: %w", err)
	}
	defer root.Close()
	// The descriptor that is examined is the one that gets the ioctl, so no later
	// change to the path can redirect it.
	fd := int(root.Fd())
	target, err := v.inspect(fd)
	if err == nil {
		err = target.verify()
	}
	if err != nil {
		return fmt.Errorf("refusing to cut the power of %s: %w", v.Dir(), err)
	}
	return os.NewSyscallError("shutdown ioctl", v.shutdown(fd))
}

type fileID struct{ device, inode uint64 }

// A shutdownTarget is what the kernel says, just now, about where the ioctl would land.
type shutdownTarget struct {
	// target is the device under the descriptor, and loop the one we attached.
	target, loop uint64
	// backing is the file behind the loop device, and image the one we made.
	backing, image fileID
	// protected holds the devices of directories that must never be hit.
	protected map[string]uint64
}

func (v *Volume) inspect(fd int) (shutdownTarget, error) {
	var target, device, image unix.Stat_t
	status, err := unix.IoctlLoopGetStatus64(int(v.device.Fd()))
	err = errors.Join(err, unix.Fstat(fd, &target), unix.Fstat(int(v.device.Fd()), &device), unix.Fstat(int(v.image.Fd()), &image))
	if err != nil {
		return shutdownTarget{}, fmt.Errorf("examining the mount, its device and its image: %w", err)
	}
	t := shutdownTarget{
		target: target.Dev, loop: device.Rdev,
		backing: fileID{status.Device, status.Inode}, image: fileID{image.Dev, image.Ino},
		protected: map[string]uint64{},
	}
	for _, dir := range []string{"/", filepath.Dir(v.home), v.home} {
		var stat unix.Stat_t
		if err := unix.Stat(dir, &stat); err != nil {
			return shutdownTarget{}, fmt.Errorf("examining %s: %w", dir, err)
		}
		t.protected[dir] = stat.Dev
	}
	return t, nil
}

func (t shutdownTarget) verify() error {
	if t.target != t.loop {
		return fmt.Errorf("it is on device %#x, not on our loop device %#x", t.target, t.loop)
	}
	if t.backing != t.image {
		return errors.New("the loop device is not backed by our image")
	}
	for dir, device := range t.protected {
		if t.target == device {
			return fmt.Errorf("it is on the same device as %s", dir)
		}
	}
	return nil
}
