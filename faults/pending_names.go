package faults

import (
	"slices"
	"time"
)

type changeKind uint8

const (
	addName changeKind = iota
	dropName
	moveFile
	moveDirectory
	// The parts of a rename that is not atomic.
	clearTarget
	addNewName
	dropOldName
	setAttributes
	swapNames
)

// A nameChange is an immutable pending change to directory entries or to an
// inode's attributes. It reaches the disk wholly or not at all.
type nameChange struct {
	stamp
	kind changeKind
	by   Call
	// node is the inode that is being named, unnamed or changed.
	node       identity
	edits      []edit
	attributes attributes
	// needs holds the seq of changes that must reach the disk first. It is empty
	// under profiles that keep all names in order anyway.
	needs []int
}

// An edit points an entry away from one inode and at another. Either may be nil.
type edit struct {
	entry
	was, now *inode
}

func idOf(n *inode) identity {
	if n == nil {
		return 0
	}
	return n.id
}

func (c *nameChange) anyEdit(test func(*edit) bool) bool {
	for i := range c.edits {
		if test(&c.edits[i]) {
			return true
		}
	}
	return false
}

func (c *nameChange) creates() bool { return c.kind == addName && c.by.Op != OpLink }

func (c *nameChange) inDirectory(dir identity) bool {
	return c.anyEdit(func(e *edit) bool { return e.dir == dir })
}

func (c *nameChange) touches(at entry) bool {
	return c.anyEdit(func(e *edit) bool { return e.entry == at })
}

func (c *nameChange) names(id identity) bool {
	return c.anyEdit(func(e *edit) bool { return idOf(e.now) == id })
}

func (c *nameChange) involves(id identity) bool {
	return c.node == id || c.anyEdit(func(e *edit) bool { return e.dir == id || idOf(e.was) == id })
}

// eachInode visits the inodes whose names or attributes c changes.
func (c *nameChange) eachInode(visit func(identity)) {
	visit(c.node)
	for _, e := range c.edits {
		if e.was != nil && e.was.id != c.node {
			visit(e.was.id)
		}
	}
}

func (c *nameChange) digest() uint64 {
	sum := mix(uint64(c.node)<<8|uint64(c.kind), c.attributes.digest())
	for _, e := range c.edits {
		sum = mix(mix(sum, hashText(e.name)), uint64(e.dir)<<32^uint64(idOf(e.now)))
	}
	return sum
}

func (c *nameChange) apply(t *tree, timesOf func(identity) times) {
	if c.kind == setAttributes {
		t.setAttributes(c.node, c.attributes)
	}
	for _, e := range c.edits {
		t.point(e.entry, idOf(e.now), timesOf(e.dir))
	}
	c.eachInode(func(id identity) {
		if t.get(id) != nil {
			t.edit(id).changed = timesOf(id).changed
		}
	})
}

// changeNames shows c to programs and leaves it pending.
func (v *volume) changeNames(c *nameChange, now time.Time) {
	c.stamp = v.nextStamp()
	if v.profile.Order == OrderNone {
		v.findNeeds(c)
	}
	c.apply(&v.live, func(identity) times { return times{now, now} })
	v.names = append(v.names, c)
	v.index.add(c)
}

// findNeeds records the least that keeps every image a sound filesystem.
func (v *volume) findNeeds(c *nameChange) {
	for _, e := range c.edits {
		c.needLatest(v.pendingFor(indexKey{at: e.entry}), func(p *nameChange) bool { return p.touches(e.entry) })
		if e.now != nil {
			v.needNumberFreed(c, e.now)
		}
	}
	switch c.kind {
	case setAttributes:
		c.needLatest(v.pendingFor(indexKey{inode: c.node}), func(p *nameChange) bool { return p.kind == setAttributes && p.node == c.node })
	case moveDirectory, swapNames:
		// Out of order, two moves could make a directory its own ancestor.
		c.needLatest(v.names, func(p *nameChange) bool { return p.kind == moveDirectory || p.kind == swapNames })
		for _, e := range c.edits {
			if e.now != nil {
				v.needReachable(c, e.dir)
			}
		}
	case dropName:
		if !c.edits[0].was.isDir() {
			break
		}
		// A directory goes only once it is empty.
		for _, p := range v.pendingFor(indexKey{inode: c.node}) {
			if p.inDirectory(c.node) {
				c.needs = append(c.needs, p.seq)
			}
		}
	default:
	}
}

func (c *nameChange) needLatest(among []*nameChange, test func(*nameChange) bool) {
	for _, p := range slices.Backward(among) {
		if test(p) {
			c.needs = append(c.needs, p.seq)
			return
		}
	}
}

// needNumberFreed keeps two inodes with one number out of the same image.
func (v *volume) needNumberFreed(c *nameChange, n *inode) {
	sameNumber := func(other *inode) bool { return other != nil && other.number == n.number && other.id != n.id }
	for _, p := range slices.Backward(v.pendingFor(indexKey{number: n.number})) {
		for _, e := range p.edits {
			if sameNumber(e.was) {
				c.needs = append(c.needs, p.seq)
			}
			if p.creates() && sameNumber(e.now) {
				return // That inode's creation waits for still older holders.
			}
		}
	}
}

// needReachable keeps a move from carrying a durable file into a directory that
// is then lost.
func (v *volume) needReachable(c *nameChange, dir identity) {
	for ; dir != rootID; dir = v.live.get(dir).parent {
		c.needLatest(v.pendingFor(indexKey{number: v.live.get(dir).number}), func(p *nameChange) bool { return p.names(dir) })
	}
}

// rename moves node from one entry to another, where it replaces target.
func (v *volume) rename(by Call, from, to entry, node, target *inode, now time.Time) {
	part := func(kind changeKind, edits ...edit) *nameChange {
		return &nameChange{kind: kind, by: by, node: node.id, edits: edits}
	}
	arrive, leave := edit{to, target, node}, edit{from, node, nil}
	mode := v.profile.Rename
	switch {
	case node.isDir():
		v.changeNames(part(moveDirectory, arrive, leave), now)
	case mode == RenameAtomic || mode == RenameLinkFirst && from.dir == to.dir:
		v.changeNames(part(moveFile, arrive, leave), now)
		v.noteRename(node.id)
	default:
		if mode == RenameSplit && target != nil {
			v.changeNames(part(clearTarget, edit{to, target, nil}), now)
			arrive.was = nil
		}
		v.changeNames(part(addNewName, arrive), now)
		v.noteRename(node.id)
		drop := part(dropOldName, leave)
		if mode == RenameLinkFirst {
			drop.needs = []int{v.lastChange}
			v.needReachable(drop, to.dir)
		}
		v.changeNames(drop, now)
	}
}

// indexOfChange returns where seq is in names, if it is still pending.
func indexOfChange(names []*nameChange, seq int) (int, bool) {
	return slices.BinarySearchFunc(names, seq, func(c *nameChange, seq int) int { return c.seq - seq })
}

// forcedNames marks the covered changes and all that they wait for, and counts the others.
func (v *volume) forcedNames(covers func(*nameChange) bool) (forced []bool, left int) {
	all := v.names
	forced, left = make([]bool, len(all)), len(all)
	for i, c := range slices.Backward(all) {
		if !forced[i] && !covers(c) {
			continue
		}
		forced[i] = true
		left--
		if v.profile.Order != OrderNone && i > 0 {
			forced[i-1] = true
		}
		for _, seq := range c.needs {
			if j, pending := indexOfChange(all, seq); pending {
				forced[j] = true
			}
		}
	}
	return forced, left
}

// commitNames makes durable the covered changes and all that they wait for.
func (v *volume) commitNames(covers func(*nameChange) bool) {
	if !slices.ContainsFunc(v.names, covers) {
		return
	}
	all := v.names
	forced, left := v.forcedNames(covers)
	if done := len(all) - left; !slices.Contains(forced[done:], true) {
		v.commitOldestNames(done)
		return
	}
	var done []*nameChange
	v.names, v.index = make([]*nameChange, 0, left+2), nameIndex{}
	for i, c := range all {
		if forced[i] {
			done = append(done, c)
		} else {
			v.names = append(v.names, c)
		}
	}
	v.makeDurable(done)
}

// commitOldestNames takes no time for the changes that stay pending, and snapshots go on sharing their list.
func (v *volume) commitOldestNames(n int) {
	done := v.names[:n]
	if v.names = v.names[n:]; len(v.names) <= shortList {
		v.index = nameIndex{}
	}
	for _, c := range done {
		v.index.dropOldest(c)
	}
	v.makeDurable(done)
}

// makeDurable takes changes that have left the list of pending ones.
func (v *volume) makeDurable(done []*nameChange) {
	for _, c := range done {
		c.apply(&v.durable, v.timesOf)
	}
	for _, c := range done {
		c.eachInode(v.forget)
	}
}
