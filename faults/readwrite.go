package faults

import (
	"io"
	"os"
	"syscall"
)

const (
	// maxFileSize is ext4's, and keeps arithmetic on offsets from overflowing.
	maxFileSize = 1<<44 - pageSize
	// atCursor stands for the handle's own offset.
	atCursor = -1
)

// Read implements [io.Reader].
func (f *File) Read(into []byte) (int, error) { return f.read(into, atCursor, false) }

// ReadAt implements [io.ReaderAt]. Like [os.File.ReadAt], it reads again after a
// short read.
func (f *File) ReadAt(into []byte, offset int64) (total int, err error) {
	if offset < 0 {
		return 0, pathError("readat", f.name, syscall.EINVAL)
	}
	for err == nil && total < len(into) {
		var n int
		n, err = f.read(into[total:], offset+int64(total), false)
		total += n
	}
	return total, err
}

func (f *File) read(into []byte, offset int64, whole bool) (n int, err error) {
	err = f.run(OpRead, func(r request) error {
		switch {
		case len(into) == 0:
			return nil
		case accessOf(f.flag)&mayRead == 0:
			return syscall.EBADF
		case f.isDir:
			return syscall.EISDIR
		}
		if r.offset = offset; offset == atCursor {
			r.offset = f.offset
		}
		data := f.inode().data
		r.length, r.whole = data.available(r.offset, len(into)), whole
		var errno syscall.Errno
		if n, errno = f.process.limitRead(r); errno != 0 {
			return errno
		}
		data.read(into[:n], r.offset)
		if offset == atCursor {
			f.offset += int64(n)
		}
		return nil
	})
	if err == nil && n == 0 && len(into) > 0 {
		return 0, io.EOF
	}
	return n, pathError("read", f.name, err)
}

// Write implements [io.Writer]. Under O_SYNC it is a write and then a sync: two
// calls, so that power can fail between them.
func (f *File) Write(data []byte) (int, error) { return f.write(data, atCursor) }

// WriteString implements [io.StringWriter].
func (f *File) WriteString(text string) (int, error) { return f.write([]byte(text), atCursor) }

// WriteAt implements [io.WriterAt]. Like [os.File.WriteAt], it refuses a file
// opened with O_APPEND.
func (f *File) WriteAt(data []byte, offset int64) (int, error) {
	switch {
	case offset < 0 || f.flag&os.O_APPEND != 0:
		return 0, pathError("writeat", f.name, syscall.EINVAL)
	case len(data) == 0:
		return 0, nil
	}
	return f.write(data, offset)
}

func (f *File) write(data []byte, offset int64) (n int, err error) {
	err = f.run(OpWrite, func(r request) error {
		switch {
		case accessOf(f.flag)&mayWrite == 0:
			return syscall.EBADF
		case len(data) == 0:
			return nil
		case f.flag&os.O_APPEND != 0:
			r.offset = f.inode().data.size
		case offset == atCursor:
			r.offset = f.offset
		default:
			r.offset = offset
		}
		r.length = len(data)
		var errno syscall.Errno
		if n, errno = f.store(r, data); n > 0 && offset == atCursor {
			f.offset = r.offset + int64(n)
		}
		return asError(errno)
	})
	if err == nil && n > 0 && f.flag&(os.O_SYNC|syscall.O_DSYNC) != 0 {
		return n, f.Sync()
	}
	return n, pathError("write", f.name, err)
}

// store writes as much of data as the rules and the free space allow.
func (f *File) store(r request, data []byte) (int, syscall.Errno) {
	d, node := f.process.disk, f.inode()
	n, shift, errno := f.process.limitWrite(r)
	if limit, cause := f.process.sizeLimit(node); int64(n) > limit-r.offset {
		n, errno = int(max(0, limit-r.offset)), cause
	}
	if n == 0 {
		return 0, errno
	}
	now, offset := d.now(), r.offset
	if shift != 0 {
		size := max(node.data.size, offset+int64(n))
		d.resize(node, r.Path, size, now)
		node, offset = f.inode(), max(0, min(offset+min(shift, size), size-int64(n)))
	}
	d.write(node, r.Path, offset, data[:n], now)
	return n, errno
}

// sizeLimit returns how large the file may grow, and the error beyond that.
func (p *FS) sizeLimit(node *inode) (int64, syscall.Errno) {
	if d := p.disk; d.capacity > 0 && !p.exempt {
		return min(maxFileSize, node.data.size+max(0, d.capacity-d.live.used)), syscall.ENOSPC
	}
	return maxFileSize, syscall.EFBIG
}

// Truncate is [os.File.Truncate].
func (f *File) Truncate(size int64) error {
	return pathError("truncate", f.name, f.runPlain(OpTruncate, func(n *inode) syscall.Errno {
		if size < 0 || accessOf(f.flag)&mayWrite == 0 {
			return syscall.EINVAL
		}
		return f.process.truncate(n, f.path(), size)
	}))
}

func (p *FS) truncate(n *inode, path string, size int64) syscall.Errno {
	if limit, errno := p.sizeLimit(n); size > limit {
		return errno
	}
	p.disk.resize(n, path, size, p.disk.now())
	return 0
}
