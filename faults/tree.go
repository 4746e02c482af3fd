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

// An inode is immutable once it is in a tree: a change puts a changed copy.
type inode struct {
	id identity
	// number is what stat shows. Unlike id, it is reused.
	number uint64
	attributes
	// links counts the directory entries that lead here.
	links int32
	// synced only words explanations: it tells "never" from "not again".
	synced       bool
	born, edited time.Time
	// data is a file's bytes or a symbolic link's target.
	data content

	entries    table[string, identity]
	entriesSum uint64
	subdirs    int32
	parent     identity
}

func (n *inode) isDir() bool     { return n.mode.IsDir() }
func (n *inode) isSymlink() bool { return n.mode&fs.ModeSymlink != 0 }
func (n *inode) target() string  { return string(n.data.bytes(0, n.data.size)) }

func (n *inode) clone() *inode {
	next := *n
	return &next
}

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
	inodes table[identity, *inode]
	// sum and used are totals over the inodes, kept up as they change.
	sum  uint64
	used int64
}

func (t tree) fork() tree {
	t.inodes = t.inodes.fork()
	return t
}

func (t *tree) get(id identity) *inode { return t.inodes.get(id) }

func (t *tree) put(n *inode) {
	t.discount(t.inodes.set(n.id, n))
	t.sum += n.digest()
	t.used += n.data.size
}

func (t *tree) remove(id identity) { t.discount(t.inodes.remove(id)) }

func (t *tree) discount(old *inode) {
	if old != nil {
		t.sum -= old.digest()
		t.used -= old.data.size
	}
}

func (t *tree) setData(id identity, data content, edited time.Time) {
	n := t.get(id).clone()
	n.data, n.edited = data, edited
	t.put(n)
}

// point makes an entry lead to an inode, or removes it if to is zero.
func (t *tree) point(at entry, to identity, edited time.Time) {
	dir := t.get(at.dir).clone()
	dir.entries, dir.edited = dir.entries.fork(), edited
	var was identity
	if to == 0 {
		was = dir.entries.remove(at.name)
	} else {
		was = dir.entries.set(at.name, to)
	}
	t.relink(dir, at.name, was, -1)
	t.relink(dir, at.name, to, +1)
	t.put(dir)
}

// relink accounts for child gaining or losing a name in dir.
func (t *tree) relink(dir *inode, name string, child identity, change int32) {
	if child == 0 {
		return
	}
	n := t.get(child).clone()
	n.links += change
	dir.entriesSum ^= mix(hashText(name), uint64(child))
	if n.isDir() {
		dir.subdirs += change
		if change > 0 {
			n.parent = dir.id
		}
	}
	t.inodes.set(child, n) // Neither links nor parent is in the digest.
}

// prune removes an inode that has no name, and all that only it led to.
func (t *tree) prune(id identity) {
	n := t.get(id)
	if n == nil || n.links > 0 {
		return
	}
	t.remove(id)
	for _, childID := range n.entries.all {
		child := t.get(childID).clone()
		child.links--
		t.inodes.set(childID, child)
		t.prune(childID)
	}
}

// contains reports whether dir is ancestor or lies below it.
func (t *tree) contains(ancestor, dir identity) bool {
	for dir != ancestor && dir != rootID {
		dir = t.get(dir).parent
	}
	return dir == ancestor
}
