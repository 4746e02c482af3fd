package faults

import (
	"slices"
	"syscall"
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
	v.dirty.set(id, &c)
}

func (v *volume) write(n *inode, path string, offset int64, data []byte, now time.Time) {
	cached := n.data.written(offset, data)
	c := dataChange{stamp: v.nextStamp(), path: path, from: offset, to: offset + int64(len(data)), after: cached}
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
	}
	v.live.setData(n.id, n.data.resized(size), times{now, now})
}

// noteRename marks a dirty file as renamed by the latest change.
func (v *volume) noteRename(id identity) {
	if newest := v.dirty.get(id); newest != nil {
		marked := *newest
		marked.renamed = v.lastChange
		v.dirty.set(id, &marked)
	}
}

func (v *volume) commitData(id identity) {
	if newest := v.dirty.remove(id); newest != nil {
		v.durable.setData(id, newest.after, v.timesOf(id))
	}
}

// A syncFailure is the latest failed sync of one inode.
type syncFailure struct {
	id   identity
	call int
	path string
	// unreported is the error that the next sync owes.
	unreported syscall.Errno
}

func (v *volume) failureOf(id identity) (syncFailure, bool) {
	i := slices.IndexFunc(v.failures, func(f syncFailure) bool { return f.id == id })
	if i < 0 {
		return syncFailure{}, false
	}
	return v.failures[i], true
}

func (v *volume) setFailure(f syncFailure) {
	v.failures = slices.DeleteFunc(slices.Clone(v.failures), func(old syncFailure) bool {
		return old.id == f.id || v.durable.get(old.id) == nil
	})
	v.failures = append(v.failures, f)
}

// failSync loses a file's dirty pages, and returns what the caller is told.
func (v *volume) failSync(id identity, path string, mode FailedSync, cause syscall.Errno) syscall.Errno {
	chain := v.dirty.remove(id).oldestFirst()
	onDisk := v.durable.get(id).data
	if mode == Revert {
		v.live.setData(id, onDisk, v.timesOf(id))
		return cause
	}
	// The size travels with the inode and not with the pages, so it stays pending.
	for _, c := range chain {
		if c.after.size != onDisk.size {
			onDisk = onDisk.resized(c.after.size)
			v.push(id, dataChange{stamp: c.stamp, path: c.path, after: onDisk, renamed: c.renamed})
		}
	}
	failure := syncFailure{id: id, call: v.calls, path: path}
	if mode == Late {
		failure.unreported, cause = cause, 0
	}
	v.setFailure(failure)
	return cause
}

// lateError returns, once, the error that an earlier sync held back.
func (v *volume) lateError(id identity) syscall.Errno {
	failure, _ := v.failureOf(id)
	errno := failure.unreported
	if errno != 0 {
		failure.unreported = 0
		v.setFailure(failure)
	}
	return errno
}

func (v *volume) evict() {
	for _, f := range v.failures {
		if n := v.live.get(f.id); n != nil {
			v.live.setData(f.id, v.flushed(f.id), n.times)
		}
	}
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
