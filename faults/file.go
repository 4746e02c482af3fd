package faults

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

// A File is an open file or directory. It follows its inode through renames and
// outlives the inode's last name.
type File struct {
	process *FS
	id      identity
	// name is as the caller spelt it; openedAs is its absolute form.
	name, openedAs string
	// renamedTo is read before the disk's lock is taken, to describe a call.
	renamedTo atomic.Pointer[string]
	flag      int
	isDir     bool

	// The disk's lock guards the rest.
	closed bool
	offset int64
	// listed is the last name that a directory listing returned.
	listed string
	// knownFailure is the call of the last failed sync that is no news to this handle.
	knownFailure int
}

var _ afero.File = (*File)(nil)

// Name returns the name that was given to Open.
func (f *File) Name() string { return f.name }

func (f *File) path() string {
	if renamed := f.renamedTo.Load(); renamed != nil {
		return *renamed
	}
	return f.openedAs
}

// moved keeps the path in step with a rename of the file or a directory above it.
func (f *File) moved(from, to string, node *inode) bool {
	below, ok := strings.CutPrefix(f.path(), from)
	if ok = ok && (below == "" && f.id == node.id || strings.HasPrefix(below, "/") && node.isDir()); ok {
		renamed := to + below
		f.renamedTo.Store(&renamed)
	}
	return ok
}

func (f *File) inode() *inode { return f.process.disk.live.get(f.id) }

// run makes a call on the handle, if it is still open.
func (f *File) run(op Op, body func(request) error) error {
	call := Call{Op: op, Path: f.path()}
	return f.process.run(call, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return body(request{Call: call, openedAs: f.openedAs})
	})
}

// runPlain is run for a call that a rule can only fail outright.
func (f *File) runPlain(op Op, body func(*inode) syscall.Errno) error {
	return f.run(op, func(r request) error {
		if errno := f.process.injected(r); errno != 0 {
			return errno
		}
		return asError(body(f.inode()))
	})
}

// Close syncs nothing. As on Linux, the handle is gone even if Close fails.
func (f *File) Close() error {
	return pathError("close", f.name, f.run(OpClose, func(r request) error {
		f.drop()
		return asError(f.process.injected(r))
	}))
}

func (f *File) drop() {
	p, d := f.process, f.process.disk
	f.closed = true
	// The newest handle is the likeliest to be closed.
	i := len(p.files) - 1
	for p.files[i] != f {
		i--
	}
	p.files = slices.Delete(p.files, i, i+1)
	if d.locks[f.id] == f {
		delete(d.locks, f.id)
	}
	d.dropHold(f.id)
}

// Stat returns a [*FileInfo].
func (f *File) Stat() (info fs.FileInfo, err error) {
	err = f.runPlain(OpStat, func(n *inode) syscall.Errno {
		info = f.process.disk.describe(path.Base(f.name), n)
		return 0
	})
	return info, pathError("stat", f.name, err)
}

// TryLock takes an exclusive advisory lock as flock(2) does with LOCK_NB. It
// fails with EWOULDBLOCK while any other handle holds the lock, which lasts
// until that handle is closed or its process dies.
func (f *File) TryLock() error {
	return pathError("flock", f.name, f.runPlain(OpLock, func(*inode) syscall.Errno {
		d := f.process.disk
		if holder := d.locks[f.id]; holder != nil && holder != f {
			return syscall.EWOULDBLOCK
		}
		if d.locks == nil {
			d.locks = map[identity]*File{}
		}
		d.locks[f.id] = f
		return 0
	}))
}

// HasWriters reports whether any process has the file open for writing, which Linux
// tells by refusing a read lease.
func (f *File) HasWriters() (found bool) {
	d := f.process.disk
	d.locked(func() {
		for _, p := range d.processes {
			found = found || slices.ContainsFunc(p.files, func(other *File) bool {
				return other.id == f.id && other.flag&syscall.O_ACCMODE != syscall.O_RDONLY
			})
		}
	})
	return found
}

// Seek implements [io.Seeker], and takes SEEK_DATA and SEEK_HOLE too. On a directory
// it restarts the listing.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	// No rule is consulted: seeking never reaches a device.
	err := f.run(OpRead, func(request) error {
		switch whence {
		case io.SeekStart:
		case io.SeekCurrent:
			offset += f.offset
		case io.SeekEnd:
			offset += f.inode().data.size
		case unix.SEEK_DATA, unix.SEEK_HOLE:
			var errno syscall.Errno
			if offset, errno = f.inode().data.seek(offset, whence); errno != 0 {
				return errno
			}
		default:
			return syscall.EINVAL
		}
		if offset < 0 || offset > maxFileSize {
			return syscall.EINVAL
		}
		f.offset, f.listed = offset, ""
		return nil
	})
	if err != nil {
		return 0, pathError("seek", f.name, err)
	}
	return offset, nil
}

// Readdir is [os.File.Readdir], in name order.
func (f *File) Readdir(count int) ([]fs.FileInfo, error) {
	d := f.process.disk
	return list(f, count, true, func(name string, id identity) fs.FileInfo {
		return d.describe(name, d.live.get(id))
	})
}

// Readdirnames is [os.File.Readdirnames], in name order.
func (f *File) Readdirnames(count int) ([]string, error) {
	return list(f, count, false, func(name string, _ identity) string { return name })
}

func list[T any](f *File, count int, stats bool, describe func(string, identity) T) ([]T, error) {
	found := []T{}
	err := f.runPlain(OpReadDir, func(dir *inode) syscall.Errno {
		switch {
		case !dir.isDir():
			return syscall.ENOTDIR
		case dir.links == 0:
			return syscall.ENOENT
		case stats && dir.entries.len() > 0 && !f.process.allows(dir, maySearch):
			return syscall.EACCES
		}
		if count <= 0 {
			found = make([]T, 0, dir.entries.len())
		}
		dir.entries.from(f.listed, func(name string, id identity) bool {
			if name != f.listed {
				found, f.listed = append(found, describe(name, id)), name
			}
			return count <= 0 || len(found) < count
		})
		return 0
	})
	if err == nil && count > 0 && len(found) == 0 {
		return found, io.EOF
	}
	return found, pathError("readdirent", f.name, err)
}
