package faults

// Each change to a name, and each sync, looks for the pending changes that bear on it.
// A short list is quickest to search from end to end, and so is one that is soon
// rewritten. A long one that keeps being searched gets an index.
const shortList, searchesToIndex = 32, 32

// An indexKey is something that a pending change can bear on: an entry, an inode or an
// inode number. Only one of them is set.
type indexKey struct {
	at     entry
	inode  identity
	number uint64
}

// A nameIndex belongs to one volume, and lasts until a pending name is committed out of order.
type nameIndex struct {
	searches int
	changes  map[indexKey][]*nameChange
}

// pendingFor returns, oldest first, the pending changes that bear on something, and
// perhaps others.
func (v *volume) pendingFor(about indexKey) []*nameChange {
	x := &v.index
	if x.changes == nil {
		if x.searches++; len(v.names) <= shortList || x.searches <= searchesToIndex {
			return v.names
		}
		x.changes = map[indexKey][]*nameChange{}
		for _, c := range v.names {
			x.add(c)
		}
	}
	return x.changes[about]
}

func (x *nameIndex) add(c *nameChange) {
	x.eachKey(c, func(about indexKey, list []*nameChange) {
		if len(list) == 0 || list[len(list)-1] != c {
			x.changes[about] = append(list, c)
		}
	})
}

func (x *nameIndex) dropOldest(c *nameChange) {
	x.eachKey(c, func(about indexKey, list []*nameChange) {
		if len(list) > 0 && list[0] == c {
			x.changes[about] = list[1:]
		}
	})
}

// eachKey visits all that a change bears on, perhaps twice, if there is an index.
func (x *nameIndex) eachKey(c *nameChange, visit func(indexKey, []*nameChange)) {
	if x.changes == nil {
		return
	}
	key := func(about indexKey) { visit(about, x.changes[about]) }
	key(indexKey{inode: c.node})
	for _, e := range c.edits {
		key(indexKey{at: e.entry})
		key(indexKey{inode: e.dir})
		for _, n := range [...]*inode{e.was, e.now} {
			if n != nil {
				key(indexKey{inode: n.id})
				key(indexKey{number: n.number})
			}
		}
	}
}
