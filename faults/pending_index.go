package faults

// Each change to a name, and each sync, looks for the pending changes that bear on it.
// A short list is quickest to search from end to end, and so is one that is soon
// rewritten. A long one that keeps being searched gets an index.
const shortList, searchesToIndex = 32, 32

// A concern is something that a pending change can bear on: an entry, an inode or an
// inode number. Only one of them is set.
type concern struct {
	at     entry
	inode  identity
	number uint64
}

// A nameIndex belongs to one volume, and lasts until a pending name is committed.
type nameIndex struct {
	searches int
	changes  map[concern][]*nameChange
}

// concerning returns, oldest first, the pending changes that bear on something, and
// perhaps others.
func (v *volume) concerning(about concern) []*nameChange {
	x := &v.index
	if x.changes == nil {
		if x.searches++; len(v.names) <= shortList || x.searches <= searchesToIndex {
			return v.names
		}
		x.changes = map[concern][]*nameChange{}
		for _, c := range v.names {
			x.add(c)
		}
	}
	return x.changes[about]
}

func (x *nameIndex) add(c *nameChange) {
	if x.changes == nil {
		return
	}
	file := func(about concern) {
		if list := x.changes[about]; len(list) == 0 || list[len(list)-1] != c {
			x.changes[about] = append(list, c)
		}
	}
	file(concern{inode: c.node})
	for _, e := range c.edits {
		file(concern{at: e.entry})
		file(concern{inode: e.dir})
		for _, n := range [...]*inode{e.was, e.now} {
			if n != nil {
				file(concern{inode: n.id})
				file(concern{number: n.number})
			}
		}
	}
}
