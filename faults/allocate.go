package faults

import "syscall"

// The modes of fallocate(2), which package unix has only on Linux.
const (
	keepSize  = 0x01
	punchHole = 0x02
	zeroRange = 0x10
)

// Fallocate is Linux's fallocate(2), with the modes FALLOC_FL_KEEP_SIZE,
// FALLOC_FL_PUNCH_HOLE and FALLOC_FL_ZERO_RANGE. Hooks and rules see it as
// [OpTruncate].
func (f *File) Fallocate(mode uint32, offset, length int64) error {
	return pathError("fallocate", f.name, f.runPlain(OpTruncate, func(*inode) syscall.Errno {
		switch {
		case offset < 0 || length <= 0:
			return syscall.EINVAL
		case mode&^keepSize != 0 && mode&^keepSize != zeroRange && mode != punchHole|keepSize:
			return syscall.EOPNOTSUPP
		case accessOf(f.flag)&mayWrite == 0:
			return syscall.EBADF
		case length > maxFileSize-offset:
			return syscall.EFBIG
		}
		s := span{offset, offset + length}
		if mode&punchHole != 0 {
			f.punch(s)
		} else if errno := f.reserve(s, mode); errno != 0 {
			return errno
		}
		f.process.disk.noteRangeEnd(f.id, s.to)
		return 0
	}))
}

// punch stops at the end of the file's last page, as ext4 does.
func (f *File) punch(s span) {
	d, size := f.process.disk, f.inode().data.size
	if s.from >= size {
		return
	}
	if s.to >= size {
		s.to = endOfPage(size)
	}
	d.zero(f.id, f.path(), s, d.now())
	if freed := s.innerPages(); freed.from < freed.to {
		d.layOut(f.id, func(c content) content { return c.releasing(freed) })
	}
}

func (f *File) reserve(s span, mode uint32) syscall.Errno {
	d, data := f.process.disk, f.inode().data
	if free, bounded := f.process.free(); bounded && data.reserving(s).used()-data.used() > free {
		return syscall.ENOSPC
	}
	if mode&zeroRange != 0 {
		d.zero(f.id, f.path(), s, d.now())
	}
	if mode&keepSize == 0 && s.to > data.size {
		d.resize(f.inode(), f.path(), s.to, d.now())
	}
	d.layOut(f.id, func(c content) content { return c.reserving(s) })
	return 0
}
