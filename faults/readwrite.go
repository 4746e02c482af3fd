package faults

import (
	"io"
	"os"
	"syscall"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

const (
	// maxFileSize is ext4's, and keeps arithmetic on offsets from overflowing.
	maxFileSize = 1<<44 - pageSize
	// atCursor stands for the handle's own offset.
	atCursor = -1
	// directUnit is what the offset and length of direct I/O must be multiples of.
	directUnit = 512
)

func (f *File) ioMode() vfs.IOMode {
	if f.flag&openDirect != 0 {
		return vfs.Direct
	}
	return vfs.Cached
}

func (r request) misaligned(length int) bool {
	return r.ioMode == vfs.Direct && (r.offset|int64(length))%directUnit != 0
}

// Read implements [io.Reader].
func (f *File) Read(into []byte) (int, error) { return f.read(into, atCursor, f.ioMode()) }

// ReadAt implements [io.ReaderAt]. Like [os.File.ReadAt], it reads again after a
// short read.
func (f *File) ReadAt(into []byte, offset int64) (total int, err error) {
	if offset < 0 {
		return 0, pathError("readat", f.name, syscall.EINVAL)
	}
	for err == nil && total < len(into) {
		var n int
		n, err = f.read(into[total:], offset+int64(total), f.ioMode())
		total += n
	}
	return total, err
}

func (f *File) read(into []byte, offset int64, ioMode vfs.IOMode) (n int, err error) {
	var size int64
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
		if r.length, r.ioMode = data.available(r.offset, len(into)), ioMode; r.length > 0 && r.misaligned(len(into)) {
			return syscall.EINVAL
		}
		var errno syscall.Errno
		if n, errno = f.process.limitRead(r); errno != 0 {
			return errno
		}
		data.read(into[:n], r.offset)
		size = data.size
		if offset == atCursor {
			f.offset += int64(n)
		}
		return nil
	})
	if after := f.process.opts.AfterRead; after != nil && n > 0 {
		after(n, size)
	}
	if err == nil && n == 0 && len(into) > 0 {
		return 0, io.EOF
	}
	return n, pathError("read", f.name, err)
}

// Write implements [io.Writer]. Under O_SYNC or O_DSYNC it is a write and then a sync
// of the pages that it touched: two calls, so that power can fail between them.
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
	var start int64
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
		start, r.length, r.ioMode = r.offset, len(data), f.ioMode()
		var errno syscall.Errno
		if n, errno = f.store(r, data); n > 0 && offset == atCursor {
			f.offset = r.offset + int64(n)
		}
		return asError(errno)
	})
	if err == nil && n > 0 {
		return n, f.syncWritten(span{start, start + int64(n)}, f.flag)
	}
	return n, pathError("write", f.name, err)
}

// store writes as much of data as the rules and the free space allow.
func (f *File) store(r request, data []byte) (int, syscall.Errno) {
	d, node := f.process.disk, f.inode()
	if r.misaligned(len(data)) {
		return 0, syscall.EINVAL
	}
	n, shift, errno := f.process.limitWrite(r)
	if int64(n) > maxFileSize-r.offset {
		n, errno = int(max(0, maxFileSize-r.offset)), syscall.EFBIG
	}
	// A real disk finds the space for a mapped page when it is stored to, so it never
	// drops one at writeback.
	if free, bounded := f.process.free(); bounded && r.ioMode != vfs.Mapped {
		if fit := node.data.fitting(r.offset, n, free); fit < n {
			n, errno = fit, syscall.ENOSPC
		}
	}
	if r.ioMode == vfs.Direct {
		n -= n % directUnit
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

// free returns the space that is left, if the process is bound by a capacity.
func (p *FS) free() (bytes int64, bounded bool) {
	d := p.disk
	return max(0, d.capacity-d.live.used), d.capacity > 0 && !p.opts.Exempt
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
	if size > maxFileSize {
		return syscall.EFBIG
	}
	p.disk.resize(n, path, size, p.disk.now())
	return 0
}
