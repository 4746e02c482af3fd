package sink

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// recoverWrite finds out what became of the last receipt's write, and leaves it either
// whole and durable, or absent.
func (f *File) recoverWrite() (complete bool, err error) {
	file, size, err := f.findOutput()
	if err != nil {
		return false, fmt.Errorf("look for an interrupted write: %w", err)
	}
	if file == nil {
		f.warnOfRepeat("is gone")
		return false, nil
	}
	defer func() {
		if err = errors.Join(err, file.Close()); err != nil {
			err = fmt.Errorf("settle an interrupted write: %w", err)
		}
	}()
	r := f.last
	if size >= r.end {
		sum := crc32.New(castagnoli)
		if _, err := io.Copy(sum, io.NewSectionReader(file, r.start, r.end-r.start)); err != nil {
			return false, err
		}
		complete = sum.Sum32() == r.sum
	}
	switch {
	case complete:
		err = durable.Rewrite(file, r.start, r.end)
	case size <= r.end:
		err = file.Truncate(r.start)
	default:
		// Cutting would destroy someone else's bytes.
		f.warnOfRepeat("has been written to since")
	}
	if err != nil {
		return false, err
	}
	return complete, file.Sync()
}

func (f *File) warnOfRepeat(reason string) {
	f.logger.Warn("records may be repeated: the output of an interrupted write "+reason,
		"path", f.path, "first", f.last.first, "records", f.last.next-f.last.first)
}

// findOutput opens the receipt's file, which may have been renamed within its
// directory. It returns nil if that file no longer exists as it was.
func (f *File) findOutput() (file afero.File, size int64, err error) {
	dir := filepath.Dir(f.path)
	names, err := durable.Names(f.fs, dir)
	if err != nil {
		return nil, 0, err
	}
	// The present name goes first, for a filesystem that has no inode numbers.
	for _, name := range slices.Insert(names, 0, filepath.Base(f.path)) {
		path := filepath.Join(dir, name)
		info, err := f.fs.Stat(path)
		if err != nil && !cannotBeOutput(err) {
			return nil, 0, err
		}
		if err != nil || !info.Mode().IsRegular() || identity.Describe(info).Inode != f.last.inode || info.Size() < f.last.start {
			continue
		}
		if file, err = f.fs.OpenFile(path, os.O_RDWR, 0); err != nil {
			return nil, 0, err
		}
		preceding, err := readBefore(file, f.last.start)
		if err == nil && identity.Born(file, info) == f.last.born && crc32.Checksum(preceding, castagnoli) == f.last.before {
			return file, info.Size(), nil
		}
		if err = errors.Join(err, file.Close()); err != nil || f.last.inode == 0 {
			return nil, 0, err
		}
	}
	return nil, 0, nil
}

// cannotBeOutput recognises a neighbour of the output that cannot be the output, such
// as a broken link.
func cannotBeOutput(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.ELOOP)
}
