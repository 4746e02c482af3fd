package mount

import (
	"cmp"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

const (
	blockSize = 4096
	// roomy is the free space of a disk without a capacity.
	roomy = 1 << 40
)

func kernelAttr(a vfs.Attr) fuse.Attr {
	seconds, nanoseconds := uint64(a.Edited.Unix()), uint32(a.Edited.Nanosecond())
	return fuse.Attr{
		Ino: a.Number, Mode: a.Mode, Nlink: a.Links, Owner: fuse.Owner{Uid: a.UID, Gid: a.GID},
		Size: uint64(a.Size), Blocks: blocks(a.Size) * (blockSize / 512), Blksize: blockSize,
		Atime: seconds, Mtime: seconds, Ctime: seconds, Atimensec: nanoseconds, Mtimensec: nanoseconds, Ctimensec: nanoseconds,
	}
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
	out.Attr = kernelAttr(attr)
	return status
}

func (h *handler) Statx(_ <-chan struct{}, in *fuse.StatxIn, out *fuse.StatxOut) fuse.Status {
	attr, status := h.stat(&in.InHeader, in.GetattrFlags)
	a := kernelAttr(attr)
	edited := fuse.SxTime{Sec: a.Mtime, Nsec: a.Mtimensec}
	out.Statx = fuse.Statx{
		Mask: unix.STATX_BASIC_STATS | unix.STATX_BTIME,
		Ino:  a.Ino, Mode: uint16(a.Mode), Nlink: a.Nlink, Uid: a.Uid, Gid: a.Gid, Size: a.Size, Blocks: a.Blocks, Blksize: a.Blksize,
		Atime: edited, Mtime: edited, Ctime: edited, Btime: fuse.SxTime{Sec: uint64(attr.Born.Unix()), Nsec: uint32(attr.Born.Nanosecond())},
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
		out.Attr = kernelAttr(attr)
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
	return nil
}

func (h *handler) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	used, capacity := h.workload.Space()
	capacity = cmp.Or(capacity, used+roomy)
	free := uint64(max(0, capacity-used)) / blockSize
	*out = fuse.StatfsOut{
		Blocks: blocks(capacity), Bfree: free, Bavail: free, Files: 1 << 32, Ffree: 1 << 31,
		Bsize: blockSize, Frsize: blockSize, NameLen: unix.NAME_MAX,
	}
	return fuse.OK
}
