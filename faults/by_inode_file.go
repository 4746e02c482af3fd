package faults

import (
	"errors"
	"io"
	"syscall"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A mountedFile is a file as package mount drives it. [vfs.File] has its contract.
type mountedFile struct {
	*File
	listing []vfs.Listed
}

func (f *mountedFile) Read(into []byte, offset int64, whole bool) (int, error) {
	n, err := f.read(into, offset, whole)
	if errors.Is(err, io.EOF) {
		return 0, nil
	}
	return n, err
}

func (f *mountedFile) Write(data []byte, offset int64) (n int, err error) {
	err = f.run(OpWrite, func(r request) error {
		if r.offset, r.length = offset, len(data); offset == vfs.AtEnd {
			r.offset = f.inode().data.size
		}
		var errno syscall.Errno
		n, errno = f.store(r, data)
		return asError(errno)
	})
	return n, err
}

func (f *mountedFile) Allocate(size int64, grow bool) error {
	return f.runPlain(OpTruncate, func(n *inode) syscall.Errno {
		if limit, errno := f.process.sizeLimit(n); size > limit {
			return errno
		}
		if !grow || size <= n.data.size {
			return 0
		}
		return f.process.truncate(n, f.path(), size)
	})
}

func (f *mountedFile) List(fresh bool) ([]vfs.Listed, error) {
	err := f.runPlain(OpReadDir, func(dir *inode) syscall.Errno {
		switch {
		case dir.links == 0:
			return syscall.ENOENT
		case f.listing != nil && !fresh:
			return 0
		}
		f.listing = make([]vfs.Listed, 0, 2+dir.entries.len())
		add := func(name string, id identity) bool {
			n := f.process.tree.get(id)
			f.listing = append(f.listing, vfs.Listed{Name: name, Number: n.number, Mode: uint32(unixMode(n.mode))})
			return true
		}
		add(".", dir.id)
		add("..", dir.parent)
		dir.entries.all(add)
		return 0
	})
	return f.listing, err
}

func (f *mountedFile) Flush() error {
	return f.runPlain(OpClose, func(*inode) syscall.Errno { return 0 })
}

func (f *mountedFile) Release() {
	f.process.disk.locked(func() {
		if !f.closed && !f.process.Dead() {
			f.drop()
		}
	})
}
