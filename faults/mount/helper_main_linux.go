package mount

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Any binary that can mount must be able to be a companion, a user's test
// included, so this cannot wait for main. Initialisation also runs on the first
// thread, whose id is the process's: that is how the server knows the workload.
func init() {
	if len(os.Args) == 1 && os.Args[0] == companionName {
		accompany()
	}
}

// A workload is the inside of a companion.
type workload struct {
	source string
	// mounting keeps the last unmount from overtaking a mount.
	mounting sync.Mutex
	mounted  bool
	files    map[int]*openFile
	lastFile int
}

type openFile struct {
	*os.File
	flag int
	// path is where the file was when its device was last replaced.
	path string
}

func accompany() {
	runtime.LockOSThread()
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(lifelineFD)
	syscall.Umask(0o022)
	// Caught and not ignored, since fusermount3 would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	w := &workload{source: sourceOf(os.Getpid()), files: map[int]*openFile{}}
	go func() {
		awaitAbandonment()
		w.leave()
	}()
	line := os.NewFile(ordersFD, "orders")
	orders, results := gob.NewDecoder(line), gob.NewEncoder(line)
	for {
		var o order
		if orders.Decode(&o) != nil {
			break
		}
		r, err := w.obey(o)
		if r.Failure = failureOf(err); results.Encode(r) != nil {
			break
		}
	}
	w.leave()
}

// awaitAbandonment watches the serving process as well as the lifeline, which a
// child of that process keeps open for as long as it is stuck before its exec.
func awaitAbandonment() {
	watched := []unix.PollFd{{Fd: lifelineFD, Events: unix.POLLIN}}
	if parent, err := unix.PidfdOpen(os.Getppid(), 0); err == nil {
		watched = append(watched, unix.PollFd{Fd: int32(parent), Events: unix.POLLIN})
	}
	for {
		if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// leave skips os.Exit, which can take a second in a binary built for tests.
func (w *workload) leave() {
	w.mounting.Lock()
	if err := unmount(w.source); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func (w *workload) mount(dir string) error {
	if w.mounted {
		for _, f := range w.files {
			f.path = currentPath(f.File)
		}
		// This descriptor is never closed, so that the old device number stays taken.
		if _, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return &fs.PathError{Op: "open", Path: dir, Err: err}
		}
	}
	w.mounting.Lock()
	defer w.mounting.Unlock()
	if w.mounted {
		if err := unmount(w.source); err != nil {
			return err
		}
	}
	fd, err := mountDevice(w.source, dir)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	w.mounted = true
	return os.NewSyscallError("sendmsg", unix.Sendmsg(lifelineFD, []byte{0}, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL))
}

// currentPath returns "" for a file that is dead or deleted.
func currentPath(f *os.File) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
	named, _ := os.Stat(path)
	if opened, err := f.Stat(); err != nil || !os.SameFile(named, opened) {
		return ""
	}
	return path
}

// reopen moves the open files to the new device, under their old descriptors.
func (w *workload) reopen() error {
	for _, f := range w.files {
		if f.path == "" {
			continue
		}
		fresh, err := os.OpenFile(f.path, f.flag&^(os.O_CREATE|os.O_EXCL|os.O_TRUNC), 0)
		if err != nil {
			return err
		}
		offset, err := f.Seek(0, io.SeekCurrent)
		if err == nil {
			_, err = fresh.Seek(offset, io.SeekStart)
		}
		if err := errors.Join(err, unix.Dup3(int(fresh.Fd()), int(f.Fd()), unix.O_CLOEXEC), fresh.Close()); err != nil {
			return fmt.Errorf("reopening %s: %w", f.path, err)
		}
	}
	return nil
}

func (w *workload) obey(o order) (r result, err error) {
	switch o.Verb {
	case mountDir:
		err = w.mount(o.Path)
	case reopen:
		err = w.reopen()
	case openPath:
		var f *os.File
		if f, err = os.OpenFile(o.Path, o.Flag, o.Mode); err == nil {
			w.lastFile++
			w.files[w.lastFile], r.N = &openFile{File: f, flag: o.Flag}, int64(w.lastFile)
		}
	case mkdir:
		err = os.Mkdir(o.Path, o.Mode)
	case mkdirAll:
		err = os.MkdirAll(o.Path, o.Mode)
	case remove:
		err = os.Remove(o.Path)
	case removeAll:
		err = os.RemoveAll(o.Path)
	case rename:
		err = os.Rename(o.Path, o.NewPath)
	case link:
		err = os.Link(o.Path, o.NewPath)
	case symlink:
		err = os.Symlink(o.NewPath, o.Path)
	case readlink:
		r.Names = []string{""}
		r.Names[0], err = os.Readlink(o.Path)
	case stat:
		return described(os.Stat(o.Path))
	case lstat:
		return described(os.Lstat(o.Path))
	case chmod:
		err = os.Chmod(o.Path, o.Mode)
	case chown:
		err = os.Chown(o.Path, o.UID, o.GID)
	case chtimes:
		err = os.Chtimes(o.Path, o.Accessed, o.Wrote)
	default:
		return w.obeyOnFile(o)
	}
	return r, err
}

func (w *workload) obeyOnFile(o order) (r result, err error) {
	f := w.files[o.File]
	if f == nil {
		return r, &fs.PathError{Op: "use", Path: o.Path, Err: fs.ErrClosed}
	}
	var n int
	switch o.Verb {
	case closeFile:
		delete(w.files, o.File)
		err = f.Close()
	case read:
		r.Data = make([]byte, o.Count)
		n, err = f.Read(r.Data)
	case readAt:
		r.Data = make([]byte, o.Count)
		n, err = f.ReadAt(r.Data, o.Offset)
	case write:
		n, err = f.Write(o.Data)
	case writeAt:
		n, err = f.WriteAt(o.Data, o.Offset)
	case seek:
		r.N, err = f.Seek(o.Offset, o.Flag)
		return r, err
	case readdir:
		var infos []fs.FileInfo
		infos, err = f.Readdir(o.Count)
		for _, info := range infos {
			r.Infos = append(r.Infos, describe(info))
		}
	case readdirnames:
		r.Names, err = f.Readdirnames(o.Count)
	case statFile:
		return described(f.Stat())
	case syncFile:
		err = f.Sync()
	case truncate:
		err = f.Truncate(o.Offset)
	default:
		err = fmt.Errorf("unknown order %d", o.Verb)
	}
	r.N, r.Data = int64(n), r.Data[:min(n, len(r.Data))]
	return r, err
}

func describe(info fs.FileInfo) fileInfo {
	return fileInfo{Base: info.Name(), Bits: info.Mode(), Stat: *info.Sys().(*syscall.Stat_t)}
}

func described(info fs.FileInfo, err error) (result, error) {
	if err != nil {
		return result{}, err
	}
	return result{Infos: []fileInfo{describe(info)}}, nil
}
