package faults

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults/internal/vfs"
)

func init() {
	vfs.Attach = func(process afero.Fs, opts vfs.Options) vfs.Process {
		p := process.(*FS)
		p.privileged, p.admit = p.privileged || opts.Root, opts.Admit
		return byInode{p, map[int]bool{}}
	}
}

// byInode is a process as package mount drives it. [vfs.Process] has its contract.
type byInode struct {
	p *FS
	// stores has the numbers of the calls of Store. The disk's lock guards it.
	stores map[int]bool
}

func attrOf(n *inode) vfs.Attr {
	return vfs.Attr{
		ID: vfs.ID(n.id), Number: n.number, Generation: n.generation(), Mode: uint32(unixMode(n.mode)), Links: uint32(n.linkCount()),
		UID: n.uid, GID: n.gid, Size: n.shownSize(), Blocks: n.blocks(), Born: n.born, Modified: n.modified, Changed: n.changed,
	}
}

func pathOf(at vfs.Entry) string { return path.Join(at.Dir.Path, at.Name) }

// bookkeep runs body without making a call, so no hook or rule sees it.
func (b byInode) bookkeep(body func(*Disk) syscall.Errno) error {
	d := b.p.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	if b.p.Dead() {
		return ErrKilled
	}
	return asError(body(d))
}

func (b byInode) get(id vfs.ID) *inode { return b.p.disk.live.get(identity(id)) }

// Drop has nothing to do for a dead process, since holds end with the power.
func (b byInode) Drop(id vfs.ID) {
	_ = b.bookkeep(func(d *Disk) syscall.Errno { d.dropHold(identity(id)); return 0 })
}

func (b byInode) Kill() { b.p.Kill() }

func (b byInode) Space() (used, capacity int64) {
	d := b.p.disk
	d.locked(func() { used, capacity = d.live.used, d.capacity })
	return used, capacity
}

func (b byInode) HasRules() (found bool) {
	b.p.disk.locked(func() { found = len(b.p.faults()) > 0 })
	return found
}

func (b byInode) Differs(id vfs.ID, offset int64, data []byte) (differs bool) {
	_ = b.bookkeep(func(*Disk) syscall.Errno { // Nothing differs for a dead process.
		held := b.get(id).data
		for data = data[:held.available(offset, len(data))]; len(data) > 0 && !differs; {
			n := min(int64(len(data)), pageSize-offset%pageSize)
			differs = !bytes.Equal(trimNULs(data[:n]), trimNULs(held.view(offset, n)))
			data, offset = data[n:], offset+n
		}
		return 0
	})
	return differs
}

func (b byInode) Store(stores []vfs.Store) {
	_ = b.bookkeep(func(d *Disk) syscall.Errno { // Those of a dead process are lost.
		d.calls++
		b.stores[d.calls] = true
		for _, s := range stores {
			n := b.get(s.ID)
			if length := n.data.available(s.Offset, len(s.Data)); length > 0 {
				d.write(n, s.Path, s.Offset, s.Data[:length], d.now())
			}
		}
		return 0
	})
}

func (b byInode) SyncAll() {
	d := b.p.disk
	d.locked(func() {
		d.calls++
		d.syncAll()
	})
}

func (b byInode) locate(at vfs.Entry) (place, syscall.Errno) {
	dir := b.get(at.Dir.ID)
	if dir == nil || dir.links == 0 {
		return place{}, syscall.ENOENT
	}
	return b.p.step(dir, at.Name, false, followNever)
}

// found holds an inode for the caller before anything else can free it.
func (b byInode) found(id identity) vfs.Attr {
	b.p.disk.hold(id)
	return attrOf(b.p.tree.get(id))
}

func (b byInode) Lookup(at vfs.Entry) (attr vfs.Attr, err error) {
	err = b.bookkeep(func(*Disk) syscall.Errno {
		found, errno := b.locate(at)
		if errno == 0 {
			_, errno = found.existing()
		}
		if errno == 0 {
			attr = b.found(found.node.id)
		}
		return errno
	})
	return attr, err
}

func (b byInode) Peek(id vfs.ID) (attr vfs.Attr, err error) {
	err = b.bookkeep(func(*Disk) syscall.Errno {
		n := b.get(id)
		if n == nil {
			return syscall.ENOENT
		}
		attr = attrOf(n)
		return 0
	})
	return attr, err
}

func (b byInode) onNode(op Op, node vfs.Node, body func(Call, *inode) syscall.Errno) error {
	call := Call{Op: op, Path: node.Path}
	return b.p.runByName(call, func() syscall.Errno {
		if n := b.get(node.ID); n != nil {
			return body(call, n)
		}
		return syscall.ENOENT
	})
}

func (b byInode) Stat(node vfs.Node) (attr vfs.Attr, err error) {
	err = b.onNode(OpStat, node, func(_ Call, n *inode) syscall.Errno {
		attr = attrOf(n)
		return 0
	})
	return attr, err
}

func (b byInode) Access(node vfs.Node, mask uint32) error {
	return b.onNode(OpStat, node, func(_ Call, n *inode) syscall.Errno {
		// The mask's bits are the owner's, shifted.
		access := fs.FileMode(mask<<6) & (mayRead | mayWrite | maySearch)
		if !b.p.allows(n, access) || access&maySearch != 0 && !n.isDir() && n.mode&0o111 == 0 {
			return syscall.EACCES
		}
		return 0
	})
}

func (b byInode) Readlink(node vfs.Node) (target string, err error) {
	err = b.onNode(OpReadlink, node, func(_ Call, n *inode) syscall.Errno {
		target = n.target()
		return 0
	})
	return target, err
}

func (b byInode) Chmod(node vfs.Node, mode uint32) error {
	return b.onNode(OpChmod, node, func(call Call, n *inode) syscall.Errno {
		b.p.disk.setMode(call, n, fileMode(mode))
		return 0
	})
}

func (b byInode) Chown(node vfs.Node, uid, gid int) error {
	return b.onNode(OpChown, node, func(call Call, n *inode) syscall.Errno { return b.p.setOwner(call, n, uid, gid) })
}

func (b byInode) Chtimes(node vfs.Node, modified time.Time) error {
	return b.onNode(OpChtimes, node, func(_ Call, n *inode) syscall.Errno {
		if modified.IsZero() {
			modified = b.p.disk.now()
		}
		b.p.disk.setModified(n, modified)
		return 0
	})
}

func (b byInode) Truncate(node vfs.Node, size int64) error {
	return b.onNode(OpTruncate, node, func(call Call, n *inode) syscall.Errno {
		if !b.p.allows(n, mayWrite) {
			return syscall.EACCES
		}
		return b.p.truncate(n, call.Path, size)
	})
}

// add gives a free name to the inode that body returns.
func (b byInode) add(call Call, at vfs.Entry, body func(entry) identity) (attr vfs.Attr, err error) {
	err = b.p.runByName(call, func() syscall.Errno {
		found, errno := b.locate(at)
		if errno != 0 {
			return errno
		}
		free, errno := b.p.vacant(found, false)
		if errno == 0 {
			attr = b.found(body(free))
		}
		return errno
	})
	return attr, err
}

func (b byInode) Make(at vfs.Entry, bits uint32) (vfs.Attr, error) {
	call, mode := Call{Op: OpCreate, Path: pathOf(at)}, fileMode(bits)
	switch {
	case mode&fs.ModeIrregular != 0:
		return vfs.Attr{}, syscall.EPERM
	case mode.IsDir():
		call.Op = OpMkdir
	}
	return b.add(call, at, func(free entry) identity { return b.p.create(call, free, mode, content{}).id })
}

func (b byInode) Symlink(at vfs.Entry, target string) (vfs.Attr, error) {
	call := Call{Op: OpSymlink, Path: pathOf(at)}
	return b.add(call, at, func(free entry) identity {
		return b.p.create(call, free, fs.ModeSymlink|fs.ModePerm, content{}.written(0, []byte(target))).id
	})
}

func (b byInode) Link(node vfs.Node, at vfs.Entry) (vfs.Attr, error) {
	call := Call{Op: OpLink, Path: node.Path, NewPath: pathOf(at)}
	return b.add(call, at, func(free entry) identity {
		b.p.disk.addName(call, free, b.get(node.ID))
		return identity(node.ID)
	})
}

func (b byInode) Remove(at vfs.Entry) error {
	call := Call{Op: OpRemove, Path: pathOf(at)}
	return b.p.runByName(call, func() syscall.Errno {
		found, errno := b.locate(at)
		if errno != 0 {
			return errno
		}
		return b.p.remove(call, found)
	})
}

func (b byInode) Rename(old, next vfs.Entry, how vfs.RenameFlags) (moved, displaced vfs.ID, err error) {
	call := Call{Op: OpRename, Path: pathOf(old), NewPath: pathOf(next)}
	err = b.p.runByName(call, func() syscall.Errno {
		from, errno := b.locate(old)
		to, toErrno := b.locate(next)
		switch {
		case errno != 0:
			return errno
		case toErrno != 0:
			return toErrno
		case from.node == nil, to.node == nil && how == vfs.Exchange:
			return syscall.ENOENT
		case to.node != nil && how == vfs.NoReplace:
			return syscall.EEXIST
		}
		switch moved, displaced = vfs.ID(from.node.id), vfs.ID(idOf(to.node)); {
		case moved == displaced:
			return 0
		case how == vfs.Exchange:
			return b.p.swap(call, from, to)
		}
		return b.p.move(call, from, to)
	})
	return moved, displaced, err
}

func (b byInode) Create(at vfs.Entry, flag int, bits uint32) (vfs.File, vfs.Attr, error) {
	var attr vfs.Attr
	f, err := b.p.open(pathOf(at), flag|os.O_CREATE, func(call Call) (*inode, syscall.Errno) {
		found, errno := b.locate(at)
		n := found.node
		switch {
		case errno != 0:
		case n != nil && flag&os.O_EXCL == 0:
			n, errno = b.p.openExisting(call, n, flag|os.O_CREATE)
		default:
			var free entry
			if free, errno = b.p.vacant(found, false); errno == 0 {
				n = b.p.create(call, free, fileMode(bits)&settableMode, content{})
			}
		}
		if errno == 0 {
			attr = b.found(n.id)
		}
		return n, errno
	})
	return &mountedFile{File: f, owner: b}, attr, err
}

func (b byInode) CreateUnnamed(at vfs.Entry, flag int, bits uint32) (vfs.File, vfs.Attr, error) {
	var attr vfs.Attr
	f, err := b.p.open(pathOf(at), flag|os.O_CREATE, func(Call) (*inode, syscall.Errno) {
		found, errno := b.locate(at)
		switch {
		case errno != 0:
			return nil, errno
		case !b.p.allows(found.dir, mayWrite):
			return nil, syscall.EACCES
		}
		n := b.p.newInode(fileMode(bits)&settableMode, content{})
		attr = b.found(n.id)
		b.p.disk.collect(n.id)
		return n, 0
	})
	return &mountedFile{File: f, owner: b}, attr, err
}

func (b byInode) Open(node vfs.Node, flag int) (vfs.File, error) {
	f, err := b.p.open(node.Path, flag&^os.O_CREATE, func(call Call) (*inode, syscall.Errno) {
		if n := b.get(node.ID); n != nil {
			return b.p.openExisting(call, n, flag&^os.O_CREATE)
		}
		return nil, syscall.ENOENT
	})
	return &mountedFile{File: f, owner: b}, err
}
