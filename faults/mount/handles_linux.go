package mount

import (
	"fmt"
	"os"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A handle is an open file or directory.
type handle struct {
	vfs.File
	node uint64
	// readWrite says that it could be mapped for stores.
	readWrite bool
	// rest is what a short write left over.
	rest remainder
}

// A remainder is the part of a write that failed. write(2) returns a count or an
// error but never both, so the error waits for the attempt to write the rest.
type remainder struct {
	offset uint64
	length int
	err    error
}

func (h *handler) opened(f vfs.File, node uint64, openFlags uint32, out *fuse.OpenOut, flags uint32) {
	readWrite := openFlags&unix.O_ACCMODE == unix.O_RDWR
	if readWrite {
		if h.writable[node] == nil {
			h.writable[node] = &writableFile{probe: noProbe}
		}
		h.writable[node].handles++
	}
	if h.cache.on {
		flags |= fuse.FOPEN_NOFLUSH
	}
	h.lastHandle++
	h.handles[h.lastHandle] = &handle{File: f, node: node, readWrite: readWrite}
	*out = fuse.OpenOut{Fh: h.lastHandle, OpenFlags: flags}
}

func (h *handler) isOpen(node uint64) bool {
	for _, f := range h.handles {
		if f.node == node {
			return true
		}
	}
	return false
}

// withFile fails for a handle from before a power loss.
func (h *handler) withFile(number uint64, do func(*handle) error) error {
	if f := h.handles[number]; f != nil {
		return do(f)
	}
	return syscall.EIO
}

func (h *handler) open(in *fuse.OpenIn, out *fuse.OpenOut, flags uint32) fuse.Status {
	return h.on(&in.InHeader, func(p vfs.Process, n *node) error {
		f, err := p.Open(n.ref(), int(in.Flags))
		if err == nil {
			h.opened(f, in.NodeId, in.Flags, out, flags)
		}
		return err
	})
}

func (h *handler) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return h.open(in, out, fuse.FOPEN_DIRECT_IO)
}

func (h *handler) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return h.open(in, out, 0)
}

func (h *handler) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	return h.create(in, name, out, vfs.Process.Create)
}

// unnamed is what hooks and rules call a file that was made with O_TMPFILE.
const unnamed = "#unnamed"

func (h *handler) Tmpfile(_ <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	return h.create(in, unnamed, out, vfs.Process.CreateUnnamed)
}

type creator func(p vfs.Process, at vfs.Entry, flag int, mode uint32) (vfs.File, vfs.Attr, error)

func (h *handler) create(in *fuse.CreateIn, name string, out *fuse.CreateOut, create creator) fuse.Status {
	return h.replyWithEntry(&in.InHeader, name, &out.EntryOut, func(p vfs.Process, at vfs.Entry) (vfs.Attr, error) {
		f, attr, err := create(p, at, int(in.Flags), in.Mode)
		if err == nil {
			h.opened(f, h.numberOf(attr.ID), in.Flags, &out.OpenOut, fuse.FOPEN_DIRECT_IO)
		}
		return attr, err
	})
}

// fillsPages reports a read for a mapping. No other comes without an owner.
func fillsPages(in *fuse.ReadIn) bool { return in.ReadFlags&fuse.READ_LOCKOWNER == 0 }

// modeOf goes by a request's flags, and not the open's: fcntl and pwritev2 change them.
func modeOf(flags uint32, mapped bool) vfs.IOMode {
	switch {
	case mapped:
		return vfs.Mapped
	case flags&unix.O_DIRECT != 0:
		return vfs.Direct
	}
	return vfs.Cached
}

func (h *handler) Read(_ <-chan struct{}, in *fuse.ReadIn, into []byte) (fuse.ReadResult, fuse.Status) {
	var n int
	err := h.withFile(in.Fh, func(f *handle) (err error) {
		n, err = f.Read(into[:in.Size], int64(in.Offset), modeOf(in.Flags, fillsPages(in)))
		return err
	})
	if err != nil {
		return nil, statusOf(err)
	}
	return fuse.ReadResultData(into[:n]), fuse.OK
}

func (h *handler) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	var n int
	err := h.withFile(in.Fh, func(f *handle) (err error) {
		if in.WriteFlags&fuse.WRITE_CACHE != 0 {
			// The kernel would take a short count for success.
			_, n, err = f.Write(data, int64(in.Offset), vfs.Mapped)
		} else {
			n, err = f.write(in, data)
		}
		return err
	})
	return uint32(n), statusOf(err)
}

func (f *handle) write(in *fuse.WriteIn, data []byte) (int, error) {
	rest := f.rest
	if f.rest = (remainder{}); rest.err != nil && rest.offset == in.Offset && rest.length == len(data) {
		return 0, rest.err
	}
	offset := int64(in.Offset)
	if in.Flags&unix.O_APPEND != 0 {
		offset = vfs.AtEnd
	}
	start, n, err := f.Write(data, offset, modeOf(in.Flags, false))
	if err != nil {
		if n == 0 || n == len(data) {
			return 0, err
		}
		f.rest = remainder{in.Offset + uint64(n), len(data) - n, err}
	}
	// The kernel sends no sync of its own after an uncached write.
	return n, f.SyncWritten(start, n, int(in.Flags))
}

// fsyncDataOnly is FUSE_FSYNC_FDATASYNC. msync sets it too, and does not pass on its range.
const fsyncDataOnly = 1

func (h *handler) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	if in.FsyncFlags&fsyncDataOnly != 0 {
		return statusOf(h.withFile(in.Fh, (*handle).SyncData))
	}
	return statusOf(h.withFile(in.Fh, (*handle).Sync))
}

func (h *handler) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return h.Fsync(cancel, in)
}

func (h *handler) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	return statusOf(h.withFile(in.Fh, func(f *handle) error { return f.Fallocate(in.Mode, int64(in.Offset), int64(in.Length)) }))
}

// Lseek is asked only for data and holes. The kernel keeps the offset.
func (h *handler) Lseek(_ <-chan struct{}, in *fuse.LseekIn, out *fuse.LseekOut) fuse.Status {
	return statusOf(h.withFile(in.Fh, func(f *handle) error {
		found, err := f.Find(int64(in.Offset), int(in.Whence))
		out.Offset = uint64(found)
		return err
	}))
}

// ReadDirPlus describes each entry too if the kernel may cache it, which saves its lookup.
func (h *handler) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return statusOf(h.withFile(in.Fh, func(f *handle) error {
		listing, err := f.List(in.Offset == 0)
		if err != nil {
			return err
		}
		for _, e := range listing[min(in.Offset, uint64(len(listing))):] {
			entry := out.AddDirLookupEntry(fuse.DirEntry{Name: e.Name, Ino: inodeBase + e.Number, Mode: e.Mode})
			if entry == nil {
				break
			}
			if *entry = (fuse.EntryOut{}); h.cache.names && e.Name != "." && e.Name != ".." {
				// After an error the entry has no node, and the kernel asks for itself.
				h.replyWithEntry(&in.InHeader, e.Name, entry, vfs.Process.Lookup)
			}
		}
		return nil
	}))
}

// Flush lets a dead handle be closed.
func (h *handler) Flush(_ <-chan struct{}, in *fuse.FlushIn) fuse.Status {
	if f := h.handles[in.Fh]; f != nil {
		return statusOf(f.Flush())
	}
	return fuse.OK
}

func (h *handler) Release(_ <-chan struct{}, in *fuse.ReleaseIn) { h.ReleaseDir(in) }

func (h *handler) ReleaseDir(in *fuse.ReleaseIn) {
	f := h.handles[in.Fh]
	if f == nil {
		return
	}
	f.Release()
	delete(h.handles, in.Fh)
	if w := h.writable[f.node]; f.readWrite {
		if w.handles--; w.handles == 0 {
			w.setProbe(noProbe)
			delete(h.writable, f.node)
		}
	}
}

// A mappedWrite is a run of mapped pages on its way to the disk.
type mappedWrite struct {
	number uint64
	offset int64
	data   []byte
}

// keep holds the pages' inode until they are applied, unless it is already stale.
func (h *handler) keep(pages mappedWrite) bool {
	n := h.nodes[pages.number]
	if n != nil {
		n.lookups++
	}
	return n != nil
}

// apply writes pages whose program is dead, so no hook or rule sees them.
func (h *handler) apply(s mappedWrite) error {
	defer h.Forget(s.number, 1)
	n := h.nodes[s.number].ref()
	f, err := h.workload.Open(n, os.O_WRONLY)
	if err == nil {
		defer f.Release()
		_, _, err = f.Write(s.data, s.offset, vfs.Mapped)
	}
	if err != nil {
		return fmt.Errorf("keeping the mapped pages of %s: %w", n.Path, err)
	}
	return nil
}
