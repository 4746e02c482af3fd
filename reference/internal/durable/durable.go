// Package durable holds the filesystem steps that must survive a power loss.
//
// It assumes only what POSIX promises: a file sync covers that file's bytes and
// size, a directory sync covers that directory's names, and a rename within one
// directory is atomic.
package durable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/afero"
)

// SyncDir makes the names in dir durable.
func SyncDir(fs afero.Fs, dir string) error {
	handle, err := fs.Open(dir)
	if err == nil {
		err = errors.Join(handle.Sync(), handle.Close())
	}
	if err != nil {
		return fmt.Errorf("sync directory %s: %w", dir, err)
	}
	return nil
}

// MkdirAll creates dir if need be and makes the path to it durable. It syncs
// the ancestors even when they exist, because a process that was killed may
// have created them without getting as far as the sync.
func MkdirAll(fs afero.Fs, dir string) error {
	if err := fs.MkdirAll(dir, 0o750); err != nil {
		return fmt.Errorf("create directory %s: %w", dir, err)
	}
	for child := filepath.Clean(dir); ; child = filepath.Dir(child) {
		parent := filepath.Dir(child)
		if parent == child {
			return nil
		}
		// We cannot have left a name pending in an ancestor that is not ours to change.
		if err := SyncDir(fs, parent); err != nil && !errors.Is(err, os.ErrPermission) && !CannotSync(err) {
			return err
		}
	}
}

// CannotSync recognises the error of a read-only or synthetic filesystem, which has nothing to sync.
func CannotSync(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) || errors.Is(err, errors.ErrUnsupported)
}

// WriteFile replaces path with data. After a crash the file holds either all of
// the old bytes or all of the new; after a nil return, the new. It uses
// path+".tmp", so one path must have one writer at a time.
func WriteFile(fs afero.Fs, path string, data []byte) error {
	draft := path + ".tmp"
	err := writeSynced(fs, draft, data)
	if err == nil {
		err = fs.Rename(draft, path)
	}
	if err != nil {
		// The disk may be full, and a draft left behind is overwritten anyway.
		_ = fs.Remove(draft)
		return fmt.Errorf("replace %s: %w", path, err)
	}
	return SyncDir(fs, filepath.Dir(path))
}

func writeSynced(fs afero.Fs, path string, data []byte) error {
	file, err := fs.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	if err = WriteAt(file, data, 0); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// WriteAt writes all of data or fails, even if the file reports a short write
// without an error.
func WriteAt(file io.WriterAt, data []byte, position int64) error {
	n, err := file.WriteAt(data, position)
	if err == nil && n < len(data) {
		return io.ErrShortWrite
	}
	return err
}

// ReadAt fills data, through any number of short reads. It returns
// io.ErrUnexpectedEOF if the file ends first.
func ReadAt(file io.ReaderAt, data []byte, position int64) error {
	for len(data) > 0 {
		n, err := file.ReadAt(data, position)
		data, position = data[n:], position+int64(n)
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case n == 0:
			return io.ErrUnexpectedEOF
		}
	}
	return nil
}

// Rewrite writes the bytes from start to end back where they are. A failed sync
// can mark pages clean without storing them; only a fresh write makes the next
// sync try again.
func Rewrite(file afero.File, start, end int64) error {
	buffer := make([]byte, min(end-start, 1<<20))
	for start < end {
		chunk := buffer[:min(end-start, int64(len(buffer)))]
		if err := ReadAt(file, chunk, start); err != nil {
			return err
		}
		if err := WriteAt(file, chunk, start); err != nil {
			return err
		}
		start += int64(len(chunk))
	}
	return nil
}
