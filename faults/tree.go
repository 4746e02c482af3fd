package faults

import (
	"io/fs"
	"time"
)

// identity names an inode for ever. Zero is no inode.
type identity uint64

const rootID identity = 1

type attributes struct {
	mode     fs.FileMode
	uid, gid uint32
}

// times are an inode's modification time, which a program can set, and its change
// time, which no program can.
type times struct{ modified, changed time.Time }

// An inode changes only through [tree.edit], which copies one that a fork shares. Any
// other may change under whoever holds it, but for its id, its number and its kind.
type inode struct {
	id identity
	// number is what stat shows. Unlike id, it is reused.
	number uint64
	attributes
	// links counts the directory entries that lead here.
	links int32
	// synced only words explanations: it tells "never" from "not again".
	synced  bool
	subdirs int32
	born    time.Time
	times
	// data is a file's bytes or a symbolic link's target.
	data content

	entries    entries
	entriesSum uint64
	parent     identity
	owner      owner
}

func (n *inode) isDir() bool     { return n.mode.IsDir() }
func (n *inode) isSymlink() bool { return n.mode&fs.ModeSymlink != 0 }
func (n *inode) target() string  { return string(n.data.bytes(0, n.data.size)) }

// generation tells apart the inodes that have had one number. Like ext4's it looks
// random, and an odd factor keeps it from repeating.
func (n *inode) generation() uint32 { return uint32(n.id) * 0x9e3779b1 }

// digest leaves out times, or no two runs' states would ever merge.
func (n *inode) digest() uint64 {
	sum := mix(uint64(n.id)<<32^n.number, n.attributes.digest())
	return mix(sum^n.entriesSum, n.data.digest())
}

func (a attributes) digest() uint64 {
	return scramble(uint64(a.uid)<<32|uint64(a.gid)) ^ uint64(a.mode)
}

// An entry is a name in a directory.
type entry struct {
	dir  identity
	name string
}

// A tree is a whole filesystem. It is owned and forked as its table is.
type tree struct {
	inodes idTable[inode]
	// sum and used are totals over the inodes, kept up as they change.
	sum  uint64
	used int64
}

func (t tree) fork() tree {
	t.inodes = t.inodes.fork()
	return t
}

func (t *tree) get(id identity) *inode { return t.inodes.get(id) }

// add enters a new inode.
func (t *tree) add(n inode) *inode {
	n.owner = t.inodes.owner
	t.inodes.set(n.id, &n)
	t.count(&n)
	return &n
}

func (t *tree) remove(id identity) {
	if old := t.inodes.remove(id); old != nil {
		t.discount(old)
	}
}

func (t *tree) count(n *inode) {
	t.sum += n.digest()
	t.used += n.data.used()
}

func (t *tree) discount(n *inode) {
	t.sum -= n.digest()
	t.used -= n.data.used()
}

// edit returns an inode that may be changed, entries and all. A change to its
// digest goes between discount and count.
func (t *tree) edit(id identity) *inode {
	n := t.get(id)
	if n.owner == t.inodes.owner {
		return n
	}
	own := *n
	if own.owner = t.inodes.owner; own.isDir() {
		own.entries = own.entries.fork()
	}
	t.inodes.set(id, &own)
	return &own
}

func (t *tree) setData(id identity, data content, at times) {
	n := t.edit(id)
	t.discount(n)
	n.data, n.times = data, at
	t.count(n)
}

func (t *tree) setAttributes(id identity, to attributes) {
	n := t.edit(id)
	t.discount(n)
	n.attributes = to
	t.count(n)
}

// point makes an entry lead to an inode, or removes it if to is zero.
func (t *tree) point(at entry, to identity, when times) {
	dir := t.edit(at.dir)
	t.discount(dir)
	dir.times = when
	t.relink(dir, at.name, dir.entries.set(at.name, to), -1)
	t.relink(dir, at.name, to, +1)
	t.count(dir)
}

// relink accounts for child gaining or losing a name in dir. Neither links nor
// parent is in the digest.
func (t *tree) relink(dir *inode, name string, child identity, change int32) {
	if child == 0 {
		return
	}
	n := t.edit(child)
	n.links += change
	dir.entriesSum ^= mix(hashText(name), uint64(child))
	if n.isDir() {
		dir.subdirs += change
		if change > 0 {
			n.parent = dir.id
		}
	}
}

// prune removes an inode that has no name, and all that only it led to.
func (t *tree) prune(id identity) {
	n := t.get(id)
	if n == nil || n.links > 0 {
		return
	}
	t.remove(id)
	for _, child := range n.entries.all {
		t.edit(child).links--
		t.prune(child)
	}
}

// contains reports whether dir is ancestor or lies below it.
func (t *tree) contains(ancestor, dir identity) bool {
	for dir != ancestor && dir != rootID {
		dir = t.get(dir).parent
	}
	return dir == ancestor
}
