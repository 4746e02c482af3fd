package faults

import (
	"slices"
	"time"
)

// A dataChange is an immutable pending write or truncation. A file's changes
// form a chain from the newest back to the first since its last sync.
type dataChange struct {
	stamp
	previous *dataChange
	path     string
	// A write dirtied [from, to). A change of size alone has an empty range.
	from, to int64
	// allocates marks a write that grew the file or filled a hole, and punches one
	// that makes a hole.
	allocates, punches bool
	// rangeEnds are those of the calls of fallocate before the next change.
	rangeEnds []int64
	// saved is what synchronous writes have made durable as it was after this change,
	// along with every truncation so far.
	saved spans
	// after is what the disk holds if the chain lands up to here. It differs from
	// what programs see only once a failed sync has marked pages clean.
	after content
	// renamed is the seq of the last change that gave the file a new name while
	// it was dirty.
	renamed int
	// sum is a digest of the chain.
	sum uint64
}

func (c *dataChange) isWrite() bool { return c.to > c.from }

// isJournalled reports a change that ext4 enters in its journal at once, in order with
// the changes to names. A write gets there only when its pages are written back.
func (c *dataChange) isJournalled() bool { return !c.isWrite() || c.punches }

// dirtied returns the bytes that the change leaves to be written back. A truncation
// zeroes the rest of its last page.
func (c *dataChange) dirtied() span {
	if c.isWrite() {
		return span{c.from, c.to}
	}
	return span{c.after.size, endOfPage(c.after.size)}
}

// oldestFirst lists the chain that ends at c.
func (c *dataChange) oldestFirst() []*dataChange {
	n := 0
	for p := c; p != nil; p = p.previous {
		n++
	}
	chain := make([]*dataChange, n)
	for p := c; p != nil; p = p.previous {
		n--
		chain[n] = p
	}
	return chain
}

// flushed returns what a file holds on disk once all its pending changes land.
func (v *volume) flushed(id identity) content {
	if newest := v.dirty.get(id); newest != nil {
		return newest.after
	}
	return v.durable.get(id).data
}

func (v *volume) push(id identity, c dataChange) {
	c.previous, c.sum = v.dirty.get(id), 0
	if c.previous != nil {
		c.sum, c.renamed = c.previous.sum, max(c.renamed, c.previous.renamed)
	}
	c.sum = mix(mix(c.sum, uint64(c.from)<<32^uint64(c.to)), c.after.digest())
	for _, end := range c.rangeEnds {
		c.sum = mix(c.sum, uint64(end))
	}
	for _, s := range c.saved {
		c.sum = mix(c.sum, uint64(s.from)<<32^uint64(s.to))
	}
	v.dirty.set(id, &c)
}

func (v *volume) write(n *inode, path string, offset int64, data []byte, now time.Time) {
	cached := n.data.written(offset, data)
	c := dataChange{stamp: v.nextStamp(), path: path, from: offset, to: offset + int64(len(data)), after: cached}
	c.allocates = c.to > n.data.size || len(n.data.holes().within(span{c.from, c.to})) > 0
	if onDisk := v.flushed(n.id); !onDisk.same(n.data) {
		// The cache writes whole pages, so this write also carries whatever a
		// failed sync left behind in the pages that it dirties.
		c.from -= c.from % pageSize
		c.to = min(cached.size, (c.to+pageSize-1)/pageSize*pageSize)
		c.after = onDisk.written(c.from, cached.bytes(c.from, c.to))
	}
	v.push(n.id, c)
	v.live.setData(n.id, cached, times{now, now})
}

func (v *volume) resize(n *inode, path string, size int64, now time.Time) {
	if size != n.data.size {
		v.push(n.id, dataChange{stamp: v.nextStamp(), path: path, after: v.flushed(n.id).resized(size)})
	} else if n.data.layout != nil {
		v.layOut(n.id, func(c content) content { return c.releasing(span{size, maxFileSize}) })
		n = v.live.get(n.id)
	}
	v.live.setData(n.id, n.data.resized(size), times{now, now})
}

// zero makes s read as NULs. Its whole pages become holes, and its edges are written.
func (v *volume) zero(id identity, path string, s span, now time.Time) {
	inner := spans{}.with(s.innerPages())
	filled := v.live.get(id).data.filledWithin(s)
	for _, edge := range (spans{s}).without(inner...) {
		for _, part := range filled.within(edge) {
			v.write(v.live.get(id), path, part.from, make([]byte, part.to-part.from), now)
		}
	}
	cached := v.live.get(id).data
	for _, part := range filled.within(s.innerPages()) {
		v.push(id, dataChange{stamp: v.nextStamp(), path: path, from: part.from, to: part.to, punches: true, after: v.flushed(id).punched(part)})
		cached = cached.punched(part)
	}
	v.live.setData(id, cached, times{now, now})
}

// noteRangeEnd records where the range of an fallocate ended. ext4 at once grows the
// file on the disk that far, though the data is still pending.
func (v *volume) noteRangeEnd(id identity, end int64) {
	if v.dirty.get(id) != nil {
		v.amend(id, func(newest *dataChange) { newest.rangeEnds = append(slices.Clip(newest.rangeEnds), end) })
	}
}

// layOut changes a file's reserved space. No read can tell whether that survived, so it
// is no pending change of its own.
func (v *volume) layOut(id identity, change func(content) content) {
	n := v.live.get(id)
	v.live.setData(id, change(n.data), n.times)
	if v.dirty.get(id) != nil {
		v.amend(id, func(newest *dataChange) { newest.after = change(newest.after) })
		return
	}
	n = v.durable.get(id)
	v.durable.setData(id, change(n.data), n.times)
}

// noteRename marks a dirty file as renamed by the latest change.
func (v *volume) noteRename(id identity) {
	if newest := v.dirty.get(id); newest != nil {
		marked := *newest
		marked.renamed = v.lastChange
		v.dirty.set(id, &marked)
	}
}

// amend replaces a dirty file's newest change with an edited copy.
func (v *volume) amend(id identity, edit func(*dataChange)) {
	c := *v.dirty.remove(id)
	if c.previous != nil {
		v.dirty.set(id, c.previous)
	}
	edit(&c)
	v.push(id, c)
}

// rot flips a bit in every version of a file, so no crash or eviction heals it.
func (v *volume) rot(id identity, offset int64, bit uint) {
	for _, t := range []*tree{&v.live, &v.durable} {
		n := t.get(id)
		t.setData(id, n.data.flipped(offset, bit), n.times)
	}
	for _, c := range v.dirty.remove(id).oldestFirst() {
		rotten := *c
		rotten.after = c.after.flipped(offset, bit)
		v.push(id, rotten)
	}
}
