package faults

import (
	"slices"
	"time"
)

// A volume is everything about a disk that outlives its processes. Its slices
// are never changed in place, so a snapshot shares them.
type volume struct {
	settings
	counters

	// live is what programs see. durable is what is left if every pending change
	// is lost; it holds a new inode from birth, nameless and empty.
	live, durable tree
	// names holds the pending changes to entries and attributes, oldest first.
	names []*nameChange
	index nameIndex
	// dirty holds each file's newest pending change to its data.
	dirty idTable[dataChange]
	// orphans are open but have no name.
	orphans []identity
	// failures are syncs whose damage or error may still be hidden.
	failures []syncFailure
	// freed is the last deleted file's bytes, which may show through new blocks.
	freed content
}

type settings struct {
	profile     Profile
	device      uint64
	capacity    int64
	descriptors int
	granularity time.Duration
}

type counters struct {
	calls, powerLosses int
	// lastChange orders pending changes; a call may make several.
	lastChange int
	// lastCommit is what lastChange was at the latest sync at which ext4 would have
	// committed its journal. Nothing promises that, so it only ranks and labels states.
	lastCommit int
	// lastNameSaved is the latest call whose names the [Ext4] profile would have made durable.
	lastNameSaved int
	// firstRefused is the first mutating call that failed with EIO or ENOSPC.
	firstRefused int
	lastID       identity
}

// A stamp places a pending change in the run.
type stamp struct{ seq, call int }

func (v *volume) nextStamp() stamp {
	v.lastChange++
	return stamp{seq: v.lastChange, call: v.calls}
}

// fork returns a volume that can be changed without disturbing v.
func (v *volume) fork() volume {
	next := *v
	next.live, next.durable, next.dirty = v.live.fork(), v.durable.fork(), v.dirty.fork()
	next.names, next.index = slices.Clip(v.names), nameIndex{}
	return next
}

// rebooted returns v as it comes back from a power loss that left image.
func (v *volume) rebooted(image tree) volume {
	next := volume{settings: v.settings, counters: v.counters, freed: v.freed}
	next.live, next.durable, next.dirty = image.fork(), image.fork(), next.dirty.fork()
	next.powerLosses++
	return next
}

// timesOf returns the times that an inode shows once a pending change to it has
// reached the disk.
func (v *volume) timesOf(id identity) times {
	if n := v.live.get(id); n != nil {
		return n.times
	}
	return v.durable.get(id).times
}

// release frees a live inode that has neither names nor handles.
func (v *volume) release(id identity) {
	if n := v.live.get(id); n.mode.IsRegular() && n.data.size > 0 {
		v.freed = n.data
	}
	v.live.remove(id)
	v.dropOrphan(id)
	v.forget(id)
}

func (v *volume) dropOrphan(id identity) {
	if i := slices.Index(v.orphans, id); i >= 0 {
		v.orphans = slices.Concat(v.orphans[:i], v.orphans[i+1:])
	}
}

// forget drops an inode that neither a program nor a power loss can bring back.
func (v *volume) forget(id identity) {
	n := v.durable.get(id)
	if n == nil || n.links > 0 || v.live.get(id) != nil {
		return
	}
	if !slices.ContainsFunc(v.pendingFor(indexKey{inode: id}), func(c *nameChange) bool { return c.involves(id) }) {
		v.durable.remove(id)
		v.dirty.remove(id)
	}
}

// digest covers what programs see and what a power loss could do, but not how
// many calls it took to get there.
func (v *volume) digest() uint64 {
	sum := mix(mix(v.live.sum, v.durable.sum), v.freed.digest())
	for _, c := range v.names {
		sum = mix(sum, c.digest())
		if v.profile.Order == OrderAll {
			sum = mix(sum, uint64(v.lastChange-c.seq))
		}
	}
	for id, newest := range v.dirty.all {
		sum = mix(mix(sum, uint64(id)), newest.sum)
		for c := newest; c != nil && v.profile.Order == OrderAll; c = c.previous {
			sum = mix(sum, uint64(v.lastChange-c.seq))
		}
	}
	for _, f := range v.failures {
		if !f.reported {
			sum = mix(mix(sum, uint64(f.id)), uint64(f.errno))
		}
	}
	return sum
}
