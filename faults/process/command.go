package process

import (
	"io"
	"os"
	"path/filepath"
	"time"
)

// A Command is a program to start.
type Command struct {
	// Path is the file that Args[0] names.
	Path string
	// Args and Env are as for [os/exec.Cmd], except that a nil Env is empty.
	Args, Env []string
	// Dir is its working directory, which is removed if this process dies before it.
	Dir string
	// Mount is the mount point of its simulated disk, if it has one.
	Mount string
}

// Options connect a command to this process.
type Options struct {
	// Stdin may be nil.
	Stdin *os.File
	// ReadStdout is called once, on a goroutine of its own, and reads to the end.
	ReadStdout func(io.Reader)
	// Stderr also gets the supervisor's own errors.
	Stderr io.Writer
	// Disk serves the calls of sync and syncfs, which FUSE does not pass on. A command
	// with a Mount needs one.
	Disk Syncer
}

// A Syncer is a simulated disk that can be synced as a whole.
type Syncer interface {
	// Sync makes every pending change durable. It reports false if
	// the call must never return to the program.
	Sync() (done bool)
	// NoteUnseenSyncs is called if this system does not let such calls be seen.
	NoteUnseenSyncs()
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
