package mount

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

type verb uint8

const (
	mountDir verb = iota
	reopen

	openPath
	mkdir
	mkdirAll
	remove
	removeAll
	rename
	link
	symlink
	readlink
	stat
	lstat
	chmod
	chown
	chtimes

	// The rest are about an open file.
	closeFile
	read
	readAt
	write
	writeAt
	seek
	readdir
	readdirnames
	statFile
	syncFile
	truncate
)

// An order is one call of package os. Each verb uses the fields that it needs.
type order struct {
	Verb            verb
	Path, NewPath   string
	File            int
	Flag, Count     int
	UID, GID        int
	Mode            fs.FileMode
	Offset          int64
	Data            []byte
	Accessed, Wrote time.Time
}

type result struct {
	N       int64
	Data    []byte
	Names   []string
	Infos   []fileInfo
	Failure *failure
}

// A failure is an error in a form that can travel.
type failure struct {
	Op, Path, NewPath string
	Errno             syscall.Errno
	Text              string
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{}
	switch e := err.(type) { //nolint:errorlint // Only the outermost error is taken apart.
	case *fs.PathError:
		f.Op, f.Path, err = e.Op, e.Path, e.Err
	case *os.LinkError:
		f.Op, f.Path, f.NewPath, err = e.Op, e.Old, e.New, e.Err
	}
	f.Errno, _ = err.(syscall.Errno) //nolint:errorlint // A wrapped one travels as text, to keep its advice.
	f.Text = err.Error()
	return f
}

func (f *failure) err() error {
	var cause error
	switch {
	case f == nil:
		return nil
	case f.Errno != 0:
		cause = f.Errno
	case f.Text == io.EOF.Error():
		cause = io.EOF
	case f.Text == fs.ErrClosed.Error():
		cause = fs.ErrClosed
	default:
		cause = errors.New(f.Text)
	}
	switch {
	case f.NewPath != "":
		return &os.LinkError{Op: f.Op, Old: f.Path, New: f.NewPath, Err: cause}
	case f.Op != "":
		return &fs.PathError{Op: f.Op, Path: f.Path, Err: cause}
	}
	return cause
}
