package faults

import (
	"slices"
	"strings"
)

// mostFew is as many entries as are cheaper to copy than to keep in a table.
const mostFew = 24

// entries are the names in a directory, in order. Whoever forked them may change
// them, as with a [table].
type entries struct {
	// few holds them all, until there have once been too many.
	few  []named
	many table[string, identity]
}

type named struct {
	name string
	id   identity
}

func (e *entries) areMany() bool { return e.many.m != nil }

// fork leaves room for one more, since a change follows.
func (e *entries) fork() entries {
	if e.areMany() {
		return entries{many: e.many.fork()}
	}
	return entries{few: append(make([]named, 0, len(e.few)+1), e.few...)}
}

// get returns zero if name is absent.
func (e *entries) get(name string) identity {
	if e.areMany() {
		return e.many.get(name)
	}
	for i := range e.few {
		if e.few[i].name == name {
			return e.few[i].id
		}
	}
	return 0
}

func (e *entries) search(name string) (int, bool) {
	return slices.BinarySearchFunc(e.few, name, func(n named, name string) int { return strings.Compare(n.name, name) })
}

// set points name at id, or removes it if id is zero.
func (e *entries) set(name string, id identity) (old identity) {
	switch {
	case e.areMany() && id == 0:
		return e.many.remove(name)
	case e.areMany():
		return e.many.set(name, id)
	}
	switch i, found := e.search(name); {
	case found && id == 0:
		old = e.few[i].id
		e.few = slices.Delete(e.few, i, i+1)
	case found:
		old, e.few[i].id = e.few[i].id, id
	case id != 0:
		e.few = slices.Insert(e.few, i, named{name, id})
	}
	if len(e.few) > mostFew {
		e.many = e.many.fork()
		for _, n := range e.few {
			e.many.set(n.name, n.id)
		}
		e.few = nil
	}
	return old
}

func (e *entries) len() int { return len(e.few) + e.many.len() }

func (e *entries) all(yield func(string, identity) bool) { e.from("", yield) }

// from yields the entries named first or later.
func (e *entries) from(first string, yield func(string, identity) bool) {
	i, _ := e.search(first)
	for _, n := range e.few[i:] {
		if !yield(n.name, n.id) {
			return
		}
	}
	e.many.from(first, yield)
}
