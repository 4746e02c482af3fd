package process

import (
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// A Command is a program to start.
type Command struct {
	// Path is the file that Args[0] names.
	Path string
	// Args and Env are as for [os/exec.Cmd], except that a nil Env is empty.
	Args, Env []string
	// Dir is its working directory.
	Dir string
	// Mount is the mount point of its simulated disk, if it has one, as the command sees it.
	Mount string
	// Descriptors, unless zero, is its soft and hard limit on open files.
	Descriptors int
}

// Options connect a command to this process.
type Options struct {
	// Stdin may be nil.
	Stdin *os.File
	// Stdout takes its standard output. Without it, ReadStdout is called once, on a goroutine of
	// its own, and reads to the end. With neither, the output goes where standard error does.
	Stdout     *os.File
	ReadStdout func(io.Reader)
	// Stderr has had its last write once [Process.Done] is closed. It may be nil.
	Stderr io.Writer
	// Disk serves the calls of sync and syncfs, which FUSE does not pass on. A command
	// with a Mount needs one.
	Disk Syncer
	// Observe hears of calls before they are made, one at a time, if the supervisor's options say so.
	Observe func(Call)
}

// A Call is a program's attempt to look at a file, to open one, to connect or to send a signal.
type Call struct {
	// Path is absolute. Writes says that the file is to be made or changed.
	Path                    string
	Opens, Writes, MakesDir bool
	// Address is valid in place of those for a connection over IP.
	Address netip.AddrPort
	// Signal is set in place of them all.
	Signal syscall.Signal
}

// A Syncer is a simulated disk that can be synced as a whole.
type Syncer interface {
	// Sync makes every pending change durable. It reports false if
	// the call must never return to the program.
	Sync() (done bool)
	// NoteUnseenSyncs is called if this system does not let such calls be seen.
	NoteUnseenSyncs()
}

// An Exit is how a program's leader ended.
type Exit struct {
	// Status is for people to read, such as "exit status 3" or "signal: killed".
	Status string
	// Code is its exit status, or -1 if a signal ended it.
	Code int
	// Signal is that signal.
	Signal syscall.Signal
	// OK says that it exited with status 0.
	OK bool
	// Killed says that SIGKILL ended it or its supervisor, as when a machine is short of memory.
	Killed bool
	// Survivors says that processes which it had started were still running.
	Survivors bool
}

// A Usage is what a program and all its descendants have taken since it started.
type Usage struct {
	// CPU is the time in user code and in the kernel.
	CPU time.Duration
	// PeakBytes adds up the greatest resident size of each process that is still there.
	PeakBytes int64
}

// RemoveAll is [os.RemoveAll], but also removes what a program has made read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The removal reports what is still in its way.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
