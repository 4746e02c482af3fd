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

// A command is one call of package os. Each verb uses the fields that it needs.
type command struct {
	Verb               verb
	Path, NewPath      string
	File               int
	Flag, Count        int
	UID, GID           int
	Mode               fs.FileMode
	Offset             int64
	Data               []byte
	Accessed, Modified time.Time
}

type result struct {
	N     int64
	Data  []byte
	Names []string
	Infos []fileInfo
	Err   *wireError
}

// A wireError is an error in a form that gob can carry.
type wireError struct {
	Op, Path, NewPath string
	// The cause is the first of these that is set.
	Errno       syscall.Errno
	EOF, Closed bool
	Text        string
}

//nolint:errorlint // Only the outermost error is taken apart. A wrapped one travels as text, to keep its advice.
func toWire(err error) *wireError {
	if err == nil {
		return nil
	}
	w := &wireError{}
	switch e := err.(type) {
	case *fs.PathError:
		w.Op, w.Path, err = e.Op, e.Path, e.Err
	case *os.LinkError:
		w.Op, w.Path, w.NewPath, err = e.Op, e.Old, e.New, e.Err
	}
	w.Errno, _ = err.(syscall.Errno)
	w.EOF, w.Closed, w.Text = err == io.EOF, err == fs.ErrClosed, err.Error()
	return w
}

func (w *wireError) err() error {
	var cause error
	switch {
	case w == nil:
		return nil
	case w.Errno != 0:
		cause = w.Errno
	case w.EOF:
		cause = io.EOF
	case w.Closed:
		cause = fs.ErrClosed
	default:
		cause = errors.New(w.Text)
	}
	switch {
	case w.NewPath != "":
		return &os.LinkError{Op: w.Op, Old: w.Path, New: w.NewPath, Err: cause}
	case w.Op != "":
		return &fs.PathError{Op: w.Op, Path: w.Path, Err: cause}
	}
	return cause
}
