package mount

import (
	"cmp"
	"errors"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

// A handler turns the kernel's requests into calls on the disk. Unless its
// cache is on, each call of a program comes here. The server's lock guards it.
type handler struct {
	fuse.RawFileSystem
	workloadThread     uint32
	programs, workload vfs.Process
	// epoch counts power losses and new devices. It is part of each node's number, so
	// after one the kernel meets only new inodes, with no pages and no locks.
	epoch      uint64
	nodes      map[uint64]*node
	handles    map[uint64]*handle
	lastHandle uint64
	// writable has the files that are open for reading and writing, by their nodes' numbers.
	writable map[uint64]*writableFile
	cache    cache
}

const epochShift = 40

// A node is an inode that the kernel knows. It is held on the disk until the
// kernel forgets it, which is when a real filesystem would free it.
type node struct {
	id vfs.ID
	// dentries are the names that it has been reached by, the latest last. The root
	// has none, and a deleted file keeps one.
	dentries []dentry
	lookups  uint64
}

type dentry struct {
	parent *node
	name   string
}

// maxDepth ends a walk up through names that changes behind the kernel's back have
// made into a circle.
const maxDepth = 4096

func (n *node) ref() vfs.Node {
	name := ""
	for at, depth := n, 0; len(at.dentries) > 0 && depth < maxDepth; depth++ {
		latest := at.dentries[len(at.dentries)-1]
		at, name = latest.parent, "/"+latest.name+name
	}
	return vfs.Node{ID: n.id, Path: cmp.Or(name, "/")}
}

func (n *node) entry(name string) vfs.Entry { return vfs.Entry{Dir: n.ref(), Name: name} }

func (h *handler) addDentry(n *node, by dentry) {
	const most = 8 // Each costs a lookup in every later call.
	n.dentries = slices.DeleteFunc(n.dentries, func(r dentry) bool { return r == by })
	n.dentries = append(n.dentries[max(0, len(n.dentries)-most):], by)
	h.dropStaleDentries(n)
	if by.parent.id == vfs.RootID {
		h.cache.rootNames[by.name] = true
	}
}

// dropStaleDentries keeps fstat of a file from going by a hard link that is gone.
func (h *handler) dropStaleDentries(n *node) {
	for i := len(n.dentries) - 1; i >= 0 && len(n.dentries) > 1; i-- {
		attr, err := h.workload.Lookup(n.dentries[i].parent.entry(n.dentries[i].name))
		if err == nil {
			h.workload.Drop(attr.ID)
		}
		if attr.ID != n.id {
			n.dentries = slices.Delete(n.dentries, i, i+1)
		}
	}
}

func (h *handler) begin(programs, workload vfs.Process) {
	h.programs, h.workload = programs, workload
	h.epoch++
	h.nodes = map[uint64]*node{fuse.FUSE_ROOT_ID: {id: vfs.RootID}}
	h.handles, h.writable = map[uint64]*handle{}, map[uint64]*writableFile{}
}

// end leaves the disk as if the mount had never held anything.
func (h *handler) end() {
	if h.nodes == nil {
		return
	}
	for _, n := range h.nodes {
		if n.id != vfs.RootID {
			h.workload.Drop(n.id)
		}
	}
	for _, f := range h.writable {
		f.setProbe(noProbe)
	}
	h.programs.Kill()
	h.workload.Kill()
	h.nodes, h.handles, h.writable = nil, nil, nil
}

func (h *handler) numberOf(id vfs.ID) uint64 { return h.epoch<<epochShift | uint64(id) }

func statusOf(err error) fuse.Status {
	switch errno, known := errors.AsType[syscall.Errno](err); {
	case err != nil && !known:
		return fuse.EIO
	case errno == syscall.ENOSYS:
		// The kernel would take it to mean that syncs succeed, for good.
		return fuse.Status(syscall.EOPNOTSUPP)
	default:
		return fuse.Status(errno)
	}
}

// on runs a request about a node. One from an earlier epoch is stale.
func (h *handler) on(in *fuse.InHeader, do func(vfs.Process, *node) error) fuse.Status {
	n := h.nodes[in.NodeId]
	if n == nil {
		return fuse.Status(syscall.ESTALE)
	}
	if h.dropStaleDentries(n); in.Pid == h.workloadThread {
		return statusOf(do(h.workload, n))
	}
	return statusOf(do(h.programs, n))
}

// replyWithEntry runs a request that tells the kernel of the inode with that name.
func (h *handler) replyWithEntry(in *fuse.InHeader, name string, out *fuse.EntryOut, find func(vfs.Process, vfs.Entry) (vfs.Attr, error)) fuse.Status {
	return h.on(in, func(p vfs.Process, dir *node) error {
		attr, err := find(p, dir.entry(name))
		if err != nil {
			return err
		}
		number := h.numberOf(attr.ID)
		n := h.nodes[number]
		if n == nil {
			n = &node{id: attr.ID}
			h.nodes[number] = n
		} else {
			p.Drop(attr.ID) // One hold is enough.
		}
		h.addDentry(n, dentry{dir, name})
		n.lookups++
		*out = fuse.EntryOut{NodeId: number, Generation: uint64(attr.Generation), Attr: kernelAttr(attr)}
		out.AttrValid = h.cache.attributeTime()
		if in.Pid != h.workloadThread {
			out.EntryValid = h.cache.nameTime(attr)
		}
		return nil
	})
}

func (h *handler) Forget(number, lookups uint64) {
	n := h.nodes[number]
	if n == nil || n.id == vfs.RootID {
		return
	}
	if n.lookups -= min(lookups, n.lookups); n.lookups == 0 {
		delete(h.nodes, number)
		h.workload.Drop(n.id)
	}
}

// Lookup is no call: it may be a step in the path of any, and the kernel hides its
// errors by asking again.
func (h *handler) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	status := h.replyWithEntry(in, name, out, vfs.Process.Lookup)
	if status == fuse.ENOENT && h.cache.names && in.Pid != h.workloadThread {
		// An entry without a node is an absence that the kernel may remember.
		*out, status = fuse.EntryOut{EntryValid: forever}, fuse.OK
	}
	return status
}

func (h *handler) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return h.replyWithEntry(&in.InHeader, name, out, func(p vfs.Process, at vfs.Entry) (vfs.Attr, error) {
		return p.Make(at, in.Mode)
	})
}

func (h *handler) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return h.replyWithEntry(&in.InHeader, name, out, func(p vfs.Process, at vfs.Entry) (vfs.Attr, error) {
		return p.Make(at, in.Mode&^syscall.S_IFMT|syscall.S_IFDIR)
	})
}

func (h *handler) Symlink(_ <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return h.replyWithEntry(in, name, out, func(p vfs.Process, at vfs.Entry) (vfs.Attr, error) {
		return p.Symlink(at, target)
	})
}

func (h *handler) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	// Its first name may be cached.
	h.cache.expireNames()
	return h.replyWithEntry(&in.InHeader, name, out, func(p vfs.Process, at vfs.Entry) (vfs.Attr, error) {
		if old := h.nodes[in.Oldnodeid]; old != nil {
			return p.Link(old.ref(), at)
		}
		return vfs.Attr{}, syscall.ESTALE
	})
}

func (h *handler) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return h.on(in, func(p vfs.Process, dir *node) error { return p.Remove(dir.entry(name)) })
}

func (h *handler) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return h.Unlink(cancel, in, name)
}

func (h *handler) Rename(_ <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	return h.on(&in.InHeader, func(p vfs.Process, from *node) error {
		to, how := h.nodes[in.Newdir], vfs.RenameFlags(in.Flags)
		switch {
		case to == nil:
			return syscall.ESTALE
		case how > vfs.Exchange:
			return syscall.EINVAL
		}
		moved, displaced, err := p.Rename(from.entry(oldName), to.entry(newName), how)
		if n := h.nodes[h.numberOf(moved)]; err == nil && n != nil {
			h.addDentry(n, dentry{to, newName})
		}
		if n := h.nodes[h.numberOf(displaced)]; err == nil && n != nil && how == vfs.Exchange {
			h.addDentry(n, dentry{from, oldName})
		}
		return err
	})
}

func (h *handler) Readlink(_ <-chan struct{}, in *fuse.InHeader) (target []byte, status fuse.Status) {
	status = h.on(in, func(p vfs.Process, n *node) error {
		text, err := p.Readlink(n.ref())
		target = []byte(text)
		return err
	})
	return target, status
}
