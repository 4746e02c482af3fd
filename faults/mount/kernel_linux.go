package mount

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

const devicePath = "/dev/fuse"

// sourceOf names a helper's mount in the kernel's table.
func sourceOf(helper int) string {
	// Process ids repeat between namespaces that share their mounts.
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("shipwreck-%s-%d", strings.Trim(namespace, "pid:[]"), helper)
}

// mountDevice mounts dir, and returns the descriptor that serves it.
func mountDevice(source, dir string) (int, error) {
	fd, err := unix.Open(devicePath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.EACCES):
		return 0, fmt.Errorf("opening %s: %w; run as root, or have root give the device its usual mode, 0666", devicePath, err)
	case err != nil:
		return 0, fmt.Errorf("opening %s: %w; as root: modprobe fuse, or give the container that device", devicePath, err)
	}
	// Only the kernel knows whether this process's capabilities cover its mount namespace.
	options := fmt.Sprintf("fd=%d,rootmode=%o,user_id=%d,group_id=%d", fd, unix.S_IFDIR, os.Geteuid(), os.Getegid())
	if err = unix.Mount(source, dir, "fuse.shipwreck", unix.MS_NOSUID|unix.MS_NODEV, options); err == nil {
		return fd, nil
	}
	unix.Close(fd)
	switch {
	case !errors.Is(err, fs.ErrPermission):
		return 0, fmt.Errorf("mounting %s: %w", dir, err)
	case os.Geteuid() != 0:
		return mountAsUser(source, dir)
	}
	return 0, fmt.Errorf("mounting %s: %w; a container needs CAP_SYS_ADMIN, and a security profile that allows mounts", dir, err)
}

func mountAsUser(source, dir string) (int, error) {
	near, far, err := socketPair()
	if err != nil {
		return 0, err
	}
	defer near.Close()
	err = fusermount(far, "-o", "subtype=shipwreck,fsname="+source, "--", dir)
	if far.Close(); err != nil {
		return 0, err
	}
	return receiveDescriptor(near)
}

// fusermount runs the set-uid helper, which sends any descriptor to socket.
func fusermount(socket *os.File, args ...string) error {
	path, err := exec.LookPath("fusermount3")
	if err != nil {
		return errors.New("mounting needs root or fusermount3; install the package fuse3")
	}
	cmd := exec.Command(path, args...)
	if socket != nil {
		cmd.ExtraFiles, cmd.Env = []*os.File{socket}, append(os.Environ(), "_FUSE_COMMFD=3")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.New(cmp.Or(strings.TrimSpace(string(out)), "fusermount3: "+err.Error()))
	}
	return nil
}

// unmount removes the mount of that source, if there is one, and no other.
func unmount(source string) error {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return err
	}
	dir, err := findMount(string(table), source)
	if dir == "" {
		return err
	}
	const detach = unix.MNT_DETACH | unix.UMOUNT_NOFOLLOW
	if err = unix.Unmount(dir, detach|unix.MNT_FORCE); errors.Is(err, unix.EPERM) {
		// Older kernels let nobody in a user namespace use force.
		err = unix.Unmount(dir, detach)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0:
		return fusermount(nil, "-uz", "--", dir)
	}
	return fmt.Errorf("unmounting %s: %w", dir, err)
}

// findMount returns where source is mounted now, which follows renames, or "".
func findMount(table, source string) (dir string, err error) {
	type row struct{ id, parent, dir string }
	var ours row
	var others []row
	for line := range strings.Lines(table) {
		// The kernel escapes the spaces in each field.
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Split(before, " "), strings.Split(after, " ")
		switch {
		case len(place) < 5 || len(kind) < 2:
		case kind[1] == source && ours.id == "":
			ours = row{place[0], place[1], place[4]}
		default:
			others = append(others, row{place[0], place[1], place[4]})
		}
	}
	for _, other := range others {
		if other.parent == ours.id && other.dir == ours.dir {
			return "", fmt.Errorf("another filesystem has been mounted over %s", unescape(ours.dir))
		}
	}
	return unescape(ours.dir), nil
}

// unescape undoes the four escapes that the kernel makes in a mount point.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
