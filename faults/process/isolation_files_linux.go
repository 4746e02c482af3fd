package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// harmlessDevices are all that an isolated command finds in /dev, besides links and shm.
var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// A view is the tree of files that a supervisor is arranging. An overlay would be simpler, but
// cannot add a name to a directory of root's for an ordinary user.
type view struct {
	// rebuilt are descriptors of the directories that stand in for the machine's.
	rebuilt []int
}

func (i *Isolation) arrangeFiles() error {
	binds := []Bind{{To: "/dev"}, {To: "/dev/shm"}, {To: "/run"}}
	for _, device := range harmlessDevices {
		binds = append(binds, Bind{device, device})
	}
	binds = append(binds, i.Binds...)
	slices.SortStableFunc(binds, func(a, b Bind) int { return len(canonical(a.To)) - len(canonical(b.To)) })
	// They are taken first, while they can be seen and written to.
	sources := make([]int, len(binds))
	for n, bind := range binds {
		var err error
		if sources[n], err = detached(bind.From); err != nil {
			return fmt.Errorf("taking %s for %s: %w", bind.From, bind.To, err)
		}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("making the machine's files read-only: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting a /proc of its own: %w", err)
	}
	var v view
	for n, bind := range binds {
		if err := v.place(sources[n], bind.To); err != nil {
			return fmt.Errorf("mounting %s: %w", bind.To, err)
		}
	}
	var err error
	for name, target := range map[string]string{"fd": "", "stdin": "0", "stdout": "1", "stderr": "2"} {
		err = errors.Join(err, os.Symlink(filepath.Join("/proc/self/fd", target), "/dev/"+name))
	}
	// A read-only mount does not keep a program from connecting.
	for _, socket := range i.Sockets {
		if info, missing := os.Lstat(socket); missing == nil && info.Mode().Type() == fs.ModeSocket {
			if failure := unix.Mount("/dev/null", socket, "", unix.MS_BIND, ""); !errors.Is(failure, unix.ENOENT) {
				err = errors.Join(err, failure)
			}
		}
	}
	for _, dir := range v.rebuilt {
		err = errors.Join(err, seal(dir), unix.Close(dir))
	}
	if err != nil {
		return fmt.Errorf("closing off the machine's files: %w", err)
	}
	return nil
}

// seal makes a directory in memory read-only wherever it is mounted by now.
func seal(dir int) error {
	context, err := unix.Fspick(dir, "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(context)
	return errors.Join(unix.FsconfigSetFlag(context, "ro"), unix.FsconfigReconfigure(context))
}

// canonical follows the links in as much of a path's directory as exists, as from /var/run to /run.
func canonical(path string) string {
	dir := filepath.Dir(path)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return filepath.Join(resolved, filepath.Base(path))
	}
	return filepath.Join(canonical(dir), filepath.Base(path))
}

// detached returns a mount that is nowhere yet: of a path with all below it, or else of a new directory.
func detached(path string) (int, error) {
	if path != "" {
		return unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	}
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	// By default anyone could write there, and logrotate distrusts such a directory.
	if err := errors.Join(unix.FsconfigSetString(context, "mode", "755"), unix.FsconfigCreate(context)); err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, 0)
}

// place mounts a source at a path, and closes it.
func (v *view) place(source int, path string) error {
	defer unix.Close(source)
	isDir, err := isDirectory(source)
	if err == nil {
		err = v.ensure(path, isDir)
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(source, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}

func isDirectory(fd int) (bool, error) {
	var status unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &status)
	return status.Mode&unix.S_IFMT == unix.S_IFDIR, err
}

// ensure makes a mount point, unless there is one. A link to a file is replaced, since its
// target may be another program's too.
func (v *view) ensure(path string, isDir bool) error {
	stat := os.Lstat
	if isDir {
		stat = os.Stat
	}
	if info, err := stat(path); err == nil && (isDir && info.IsDir() || !isDir && info.Mode().IsRegular()) {
		return nil
	}
	dir := filepath.Dir(path)
	if err := v.ensure(dir, true); err != nil {
		return err
	}
	if makePoint(unix.AT_FDCWD, path, isDir) == nil {
		return nil
	}
	if err := v.rebuild(dir, filepath.Base(path)); err != nil {
		return fmt.Errorf("making room in %s: %w", dir, err)
	}
	return makePoint(unix.AT_FDCWD, path, isDir)
}

func makePoint(dir int, name string, isDir bool) error {
	if isDir {
		return unix.Mkdirat(dir, name, 0o755)
	}
	return unix.Mknodat(dir, name, unix.S_IFREG|0o644, 0)
}

// rebuild covers a directory with one in memory that has the same entries, less one.
func (v *view) rebuild(dir, without string) error {
	// One that this user may not list has nothing to show.
	entries, _ := os.ReadDir(dir)
	old, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(old)
	fresh, err := detached("")
	if err != nil {
		return err
	}
	v.rebuilt = append(v.rebuilt, fresh)
	if err := unix.MoveMount(fresh, "", old, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == without {
			continue
		}
		// An entry may be gone by now, or out of this user's reach.
		if err := carryOver(entry, old, fresh); err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	if dir == "/" {
		// A mount over the root does not change a process's own.
		return errors.Join(unix.Fchdir(fresh), unix.Chroot("."))
	}
	return nil
}

func carryOver(entry fs.DirEntry, from, to int) error {
	name := entry.Name()
	if entry.Type() == fs.ModeSymlink {
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(from, name, target)
		if err != nil {
			return err
		}
		return unix.Symlinkat(string(target[:n]), to, name)
	}
	source, err := unix.OpenTree(from, name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_NO_AUTOMOUNT)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	if err := makePoint(to, name, entry.IsDir()); err != nil {
		return err
	}
	return unix.MoveMount(source, "", to, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
}
