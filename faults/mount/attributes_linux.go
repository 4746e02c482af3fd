package mount

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

const (
	blockSize = 4096
	// unboundedFree is the free space of a disk without a capacity.
	unboundedFree = 1 << 40
	// inodeBase is added to the disk's inode numbers, to put them where those of a
	// real filesystem lie. rsyslog takes a small one for a descriptor.
	inodeBase = 10_000_000
)

func kernelAttr(a vfs.Attr) fuse.Attr {
	seconds, nanoseconds := uint64(a.Modified.Unix()), uint32(a.Modified.Nanosecond())
	return fuse.Attr{
		Ino: inodeBase + a.Number, Mode: a.Mode, Nlink: a.Links, Owner: fuse.Owner{Uid: a.UID, Gid: a.GID},
		Size: uint64(a.Size), Blocks: uint64(a.Blocks), Blksize: blockSize,
		Atime: seconds, Mtime: seconds, Atimensec: nanoseconds, Mtimensec: nanoseconds,
		Ctime: uint64(a.Changed.Unix()), Ctimensec: uint32(a.Changed.Nanosecond()),
	}
}

func statxTime(t time.Time) fuse.SxTime {
	return fuse.SxTime{Sec: uint64(t.Unix()), Nsec: uint32(t.Nanosecond())}
}

func blocks(size int64) uint64 { return (uint64(size) + blockSize - 1) / blockSize }

// stat is a call unless it comes with a handle. Then the kernel wants the size for
// itself, as for a seek to the end; fstat comes without one.
func (h *handler) stat(in *fuse.InHeader, flags uint32) (attr vfs.Attr, status fuse.Status) {
	status = h.on(in, func(p vfs.Process, n *node) (err error) {
		if flags&fuse.FUSE_GETATTR_FH != 0 {
			attr, err = p.Peek(n.id)
		} else {
			attr, err = p.Stat(n.ref())
		}
		return err
	})
	return attr, status
}

func (h *handler) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	attr, status := h.stat(&in.InHeader, in.Flags())
	out.Attr, out.AttrValid = kernelAttr(attr), h.cache.attributeTime()
	return status
}

func (h *handler) Statx(_ <-chan struct{}, in *fuse.StatxIn, out *fuse.StatxOut) fuse.Status {
	attr, status := h.stat(&in.InHeader, in.GetattrFlags)
	a := kernelAttr(attr)
	out.AttrValid = h.cache.attributeTime()
	out.Statx = fuse.Statx{
		Mask: unix.STATX_BASIC_STATS | unix.STATX_BTIME,
		Ino:  a.Ino, Mode: uint16(a.Mode), Nlink: a.Nlink, Uid: a.Uid, Gid: a.Gid, Size: a.Size, Blocks: a.Blocks, Blksize: a.Blksize,
		Atime: statxTime(attr.Modified), Mtime: statxTime(attr.Modified), Ctime: statxTime(attr.Changed), Btime: statxTime(attr.Born),
	}
	return status
}

func (h *handler) Access(_ <-chan struct{}, in *fuse.AccessIn) fuse.Status {
	return h.on(&in.InHeader, func(p vfs.Process, n *node) error { return p.Access(n.ref(), in.Mask) })
}

func (h *handler) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return h.on(&in.InHeader, func(p vfs.Process, n *node) error {
		if err := h.set(p, n.ref(), in); err != nil {
			return err
		}
		attr, err := p.Peek(n.id)
		out.Attr, out.AttrValid = kernelAttr(attr), h.cache.attributeTime()
		if attr.Mode&(unix.S_IFMT|unix.S_IXUSR) == unix.S_IFDIR {
			// It is a lookup that refuses to search a directory.
			h.cache.expireNames()
		}
		return err
	})
}

// set makes the one call that a request stands for. The times that come with a
// change of size are its side effect.
func (h *handler) set(p vfs.Process, n vfs.Node, in *fuse.SetAttrIn) error {
	has := func(bits uint32) bool { return in.Valid&bits != 0 }
	switch {
	case has(fuse.FATTR_SIZE) && has(fuse.FATTR_FH):
		return h.withFile(in.Fh, func(f *handle) error { return f.Truncate(int64(in.Size)) })
	case has(fuse.FATTR_SIZE):
		return p.Truncate(n, int64(in.Size))
	case has(fuse.FATTR_UID | fuse.FATTR_GID):
		uid, _ := in.GetUID()
		gid, _ := in.GetGID()
		return p.Chown(n, int(int32(uid)), int(int32(gid)))
	case has(fuse.FATTR_MODE):
		return p.Chmod(n, in.Mode)
	case has(fuse.FATTR_MTIME_NOW):
		return p.Chtimes(n, time.Time{})
	case has(fuse.FATTR_MTIME):
		return p.Chtimes(n, time.Unix(int64(in.Mtime), int64(in.Mtimensec)))
	}
	// What is left sets the access time or no owner, and so moves only the change time.
	attr, err := p.Peek(n.ID)
	if err != nil {
		return err
	}
	return p.Chtimes(n, attr.Modified)
}

// The commands that ask for an inode's generation: FS_IOC_GETVERSION and ext4's own,
// by their type and number.
const getVersion, ext4GetVersion = 'v'<<8 | 1, 'f'<<8 | 3

// generationSize is that of an int, which is all that ext4 stores, although the
// commands are declared with a long. Callers pass either.
const generationSize = 4

// Ioctl fails any other command as a filesystem that lacks it does.
func (h *handler) Ioctl(_ <-chan struct{}, in *fuse.IoctlIn, _ []byte, _ *fuse.IoctlOut, out []byte) fuse.Status {
	if command := uint16(in.Cmd); command != getVersion && command != ext4GetVersion || len(out) != generationSize {
		return fuse.Status(unix.ENOTTY)
	}
	return h.on(&in.InHeader, func(p vfs.Process, n *node) error {
		attr, err := p.Peek(n.id)
		binary.NativeEndian.PutUint32(out, attr.Generation)
		return err
	})
}

func (h *handler) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	used, capacity := h.workload.Space()
	capacity = cmp.Or(capacity, used+unboundedFree)
	free := uint64(max(0, capacity-used)) / blockSize
	*out = fuse.StatfsOut{
		Blocks: blocks(capacity), Bfree: free, Bavail: free, Files: 1 << 32, Ffree: 1 << 31,
		Bsize: blockSize, Frsize: blockSize, NameLen: unix.NAME_MAX,
	}
	return fuse.OK
}
