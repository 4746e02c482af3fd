package mount

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Any binary that can mount must be able to be a helper, a user's test
// included, so this cannot wait for main. Initialisation also runs on the first
// thread, whose id is the process's: that is how the server knows the workload.
func init() {
	if len(os.Args) == 1 && os.Args[0] == helperName {
		runHelper()
	}
}

// A helperState is what the helper process keeps between commands.
type helperState struct {
	source string
	// mounting keeps the last unmount from overtaking a mount.
	mounting sync.Mutex
	// dir is empty until the first mount.
	dir      string
	files    map[int]*openFile
	lastFile int
}

type openFile struct {
	*os.File
	flag int
	// path is where the file was when its device was last replaced.
	path string
}

func runHelper() {
	runtime.LockOSThread()
	syscall.CloseOnExec(commandsFD)
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(probesFD)
	syscall.Umask(0o022)
	// Caught and not ignored, since fusermount3 would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	s := &helperState{source: sourceOf(os.Getpid()), files: map[int]*openFile{}}
	go func() {
		awaitServerExit()
		s.exit()
	}()
	go s.openProbes()
	socket := os.NewFile(commandsFD, "commands")
	commands, results := gob.NewDecoder(socket), gob.NewEncoder(socket)
	for {
		var cmd command
		if commands.Decode(&cmd) != nil {
			break
		}
		r, err := s.execute(cmd)
		if r.Err = toWire(err); results.Encode(r) != nil {
			break
		}
	}
	s.exit()
}

// openProbes answers each byte with a byte, and with a descriptor if it can.
func (s *helperState) openProbes() {
	socket, asked := os.NewFile(probesFD, "probes"), make([]byte, 1)
	dir := -1
	for {
		if _, err := socket.Read(asked); err != nil {
			return
		}
		if asked[0] == firstProbe {
			s.mounting.Lock()
			path := filepath.Join(s.dir, probeName)
			s.mounting.Unlock()
			unix.Close(dir)
			dir, _ = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0) // If it fails, so does each probe.
		}
		var rights []byte
		fd, err := unix.Openat(dir, probeName, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err == nil {
			rights = unix.UnixRights(fd)
		}
		// This lookup fails, and so the kernel drops the name, which would keep the file in being.
		_ = unix.Faccessat(dir, probeName, unix.F_OK, 0)
		// An error in writing back is for the program to hear of, at its next sync.
		_ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
		// It fails only if the server is gone.
		_ = unix.Sendmsg(probesFD, asked, rights, nil, unix.MSG_NOSIGNAL)
		unix.Close(fd)
	}
}

// awaitServerExit watches the serving process as well as the control socket, which
// a child of that process keeps open for as long as it is stuck before its exec.
func awaitServerExit() {
	watched := []unix.PollFd{{Fd: controlFD, Events: unix.POLLIN}}
	if parent, err := unix.PidfdOpen(os.Getppid(), 0); err == nil {
		watched = append(watched, unix.PollFd{Fd: int32(parent), Events: unix.POLLIN})
	}
	for {
		if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// exit skips os.Exit, which can take a second in a binary built for tests.
func (s *helperState) exit() {
	s.mounting.Lock()
	if err := unmount(s.source); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func (s *helperState) mount(dir string) error {
	if s.dir != "" {
		for _, f := range s.files {
			f.path = currentPath(f.File)
		}
		// This descriptor is never closed, so that the old device number stays taken.
		if _, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return &fs.PathError{Op: "open", Path: dir, Err: err}
		}
	}
	s.mounting.Lock()
	defer s.mounting.Unlock()
	if s.dir != "" {
		if err := unmount(s.source); err != nil {
			return err
		}
	}
	fd, err := mountDevice(s.source, dir)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	s.dir = dir
	return os.NewSyscallError("sendmsg", unix.Sendmsg(controlFD, []byte{0}, unix.UnixRights(fd), nil, unix.MSG_NOSIGNAL))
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
func (s *helperState) reopen() error {
	for _, f := range s.files {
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

func (s *helperState) execute(cmd command) (r result, err error) {
	switch cmd.Verb {
	case mountDir:
		err = s.mount(cmd.Path)
	case reopen:
		err = s.reopen()
	case openPath:
		var f *os.File
		if f, err = os.OpenFile(cmd.Path, cmd.Flag, cmd.Mode); err == nil {
			s.lastFile++
			s.files[s.lastFile], r.N = &openFile{File: f, flag: cmd.Flag}, int64(s.lastFile)
		}
	case mkdir:
		err = os.Mkdir(cmd.Path, cmd.Mode)
	case mkdirAll:
		err = os.MkdirAll(cmd.Path, cmd.Mode)
	case remove:
		err = os.Remove(cmd.Path)
	case removeAll:
		err = os.RemoveAll(cmd.Path)
	case rename:
		err = os.Rename(cmd.Path, cmd.NewPath)
	case link:
		err = os.Link(cmd.Path, cmd.NewPath)
	case symlink:
		err = os.Symlink(cmd.NewPath, cmd.Path)
	case readlink:
		r.Names = []string{""}
		r.Names[0], err = os.Readlink(cmd.Path)
	case stat:
		return described(os.Stat(cmd.Path))
	case lstat:
		return described(os.Lstat(cmd.Path))
	case chmod:
		err = os.Chmod(cmd.Path, cmd.Mode)
	case chown:
		err = os.Chown(cmd.Path, cmd.UID, cmd.GID)
	case chtimes:
		err = os.Chtimes(cmd.Path, cmd.Accessed, cmd.Modified)
	default:
		return s.executeOnFile(cmd)
	}
	return r, err
}

func (s *helperState) executeOnFile(cmd command) (r result, err error) {
	f := s.files[cmd.File]
	if f == nil {
		return r, &fs.PathError{Op: "use", Path: cmd.Path, Err: fs.ErrClosed}
	}
	var n int
	switch cmd.Verb {
	case closeFile:
		delete(s.files, cmd.File)
		err = f.Close()
	case read:
		r.Data = make([]byte, cmd.Count)
		n, err = f.Read(r.Data)
	case readAt:
		r.Data = make([]byte, cmd.Count)
		n, err = f.ReadAt(r.Data, cmd.Offset)
	case write:
		n, err = f.Write(cmd.Data)
	case writeAt:
		n, err = f.WriteAt(cmd.Data, cmd.Offset)
	case seek:
		r.N, err = f.Seek(cmd.Offset, cmd.Flag)
		return r, err
	case readdir:
		var infos []fs.FileInfo
		infos, err = f.Readdir(cmd.Count)
		for _, info := range infos {
			r.Infos = append(r.Infos, describe(info))
		}
	case readdirnames:
		r.Names, err = f.Readdirnames(cmd.Count)
	case statFile:
		return described(f.Stat())
	case syncFile:
		err = f.Sync()
	case truncate:
		err = f.Truncate(cmd.Offset)
	default:
		err = fmt.Errorf("unknown command %d", cmd.Verb)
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
