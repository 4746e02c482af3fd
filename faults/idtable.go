package faults

import "sync/atomic"

// An owner is the right to change in place what was made under it. Zero is nobody.
type owner uint64

var lastOwner atomic.Uint64

func newOwner() owner { return owner(lastOwner.Add(1)) }

// A change copies every node on its path once, so nodes are small.
const (
	digitBits = 4
	digits    = 1 << digitBits
)

// An idTable is a copy-on-write map from identities, which are handed out in
// order and so suit a trie: nearly every call to the disk looks up several. It is
// owned and forked as a [table] is.
type idTable[V any] struct {
	root *idNode[V]
	// shift is where the root's digit lies in an identity.
	shift uint8
	owner owner
}

// An idNode is a leaf with values, or has nodes below it.
type idNode[V any] struct {
	values [digits]*V
	below  *[digits]*idNode[V]
	owner  owner
}

func (t idTable[V]) fork() idTable[V] {
	t.owner = newOwner()
	return t
}

// get returns nil if id is absent.
func (t *idTable[V]) get(id identity) *V {
	n := t.root
	if id>>t.shift >= digits {
		return nil
	}
	for shift := t.shift; n != nil; shift -= digitBits {
		if shift == 0 {
			return n.values[id%digits]
		}
		n = n.below[id>>shift%digits]
	}
	return nil
}

func (t *idTable[V]) set(id identity, value *V) (old *V) {
	for ; id>>t.shift >= digits; t.shift += digitBits {
		if t.root != nil {
			t.root = &idNode[V]{below: &[digits]*idNode[V]{t.root}, owner: t.owner}
		}
	}
	return t.setBelow(&t.root, t.shift, id, value)
}

// setBelow drops a node that it leaves empty, so that a walk costs what the table
// holds and not what it has held.
func (t *idTable[V]) setBelow(at **idNode[V], shift uint8, id identity, value *V) (old *V) {
	n := *at
	if n == nil || n.owner != t.owner {
		n = t.adopt(n, shift)
		*at = n
	}
	if shift == 0 {
		old, n.values[id%digits] = n.values[id%digits], value
		if value == nil && n.values == [digits]*V{} && at != &t.root {
			*at = nil
		}
		return old
	}
	old = t.setBelow(&n.below[id>>shift%digits], shift-digitBits, id, value)
	if value == nil && *n.below == [digits]*idNode[V]{} && at != &t.root {
		*at = nil
	}
	return old
}

// adopt returns the table's own copy of a node, which may be nil.
func (t *idTable[V]) adopt(n *idNode[V], shift uint8) *idNode[V] {
	own := &idNode[V]{owner: t.owner}
	switch {
	case shift > 0:
		if own.below = new([digits]*idNode[V]); n != nil {
			*own.below = *n.below
		}
	case n != nil:
		own.values = n.values
	}
	return own
}

func (t *idTable[V]) remove(id identity) (old *V) {
	if t.get(id) == nil {
		return nil
	}
	return t.set(id, nil)
}

// all yields every pair in order.
func (t *idTable[V]) all(yield func(identity, *V) bool) { t.root.each(0, yield) }

func (n *idNode[V]) each(prefix identity, yield func(identity, *V) bool) bool {
	if n == nil {
		return true
	}
	for digit := range identity(digits) {
		id := prefix*digits + digit
		if n.below != nil && !n.below[digit].each(id, yield) || n.values[digit] != nil && !yield(id, n.values[digit]) {
			return false
		}
	}
	return true
}
