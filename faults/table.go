package faults

import (
	"cmp"

	"github.com/tidwall/btree"
)

// tableDegree is small because a change copies every node on its path.
const tableDegree = 6

// A table is an ordered copy-on-write map. Whoever forked a table may change it
// until it is handed to someone else; from then on everyone forks before
// changing it. The zero table is empty and must be forked too.
type table[K cmp.Ordered, V any] struct{ m *btree.Map[K, V] }

func (t table[K, V]) fork() table[K, V] {
	if t.m == nil {
		return table[K, V]{btree.NewMap[K, V](tableDegree)}
	}
	// Copy writes to its receiver, which other goroutines may be reading.
	header := *t.m
	return table[K, V]{header.Copy()}
}

// get returns the zero V if key is absent.
func (t table[K, V]) get(key K) (value V) {
	if t.m != nil {
		value, _ = t.m.Get(key)
	}
	return value
}

func (t table[K, V]) set(key K, value V) (old V) {
	old, _ = t.m.Set(key, value)
	return old
}

func (t table[K, V]) remove(key K) (old V) {
	old, _ = t.m.Delete(key)
	return old
}

func (t table[K, V]) len() int {
	if t.m == nil {
		return 0
	}
	return t.m.Len()
}

// from yields the pairs whose key is first or later, in order.
func (t table[K, V]) from(first K, yield func(K, V) bool) {
	if t.m != nil {
		t.m.Ascend(first, yield)
	}
}
