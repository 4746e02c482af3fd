package faults

import (
	"os"
	"slices"
	"syscall"
)

// A syncScope is what one sync asks for.
type syncScope struct {
	span
	// dataOnly leaves out the metadata that is not needed to read the bytes.
	dataOnly bool
}

// Sync is fsync(2). It makes durable a file's bytes, size and mode, or a
// directory's entries.
func (f *File) Sync() error { return f.sync(syncScope{span: wholeFile}) }

// SyncData is fdatasync(2). It makes durable a file's bytes and size, but not its mode
// or a rename of it. On a directory it is [File.Sync].
func (f *File) SyncData() error { return f.sync(syncScope{wholeFile, !f.isDir}) }

// syncWritten ends a write that has O_SYNC or O_DSYNC among its flags. The kernel syncs
// only the pages that the write touched.
func (f *File) syncWritten(written span, flag int) error {
	if flag&(os.O_SYNC|syscall.O_DSYNC) == 0 {
		return nil
	}
	// On Linux, O_SYNC includes the bit of O_DSYNC.
	return f.sync(syncScope{written.pages(), flag&os.O_SYNC != os.O_SYNC})
}

func (f *File) sync(scope syncScope) error {
	op := OpSync
	if f.isDir {
		op = OpSyncDir
	}
	return pathError("sync", f.name, f.run(op, func(r request) error {
		if errno := f.owedError(); errno != 0 {
			return errno
		}
		rule := f.process.fire(r)
		if rule == nil {
			f.process.disk.sync(f.id, scope)
			return nil
		}
		f.process.disk.failSync(f.id, r.Path, rule.FailedSync, rule.errno())
		if rule.FailedSync == Late {
			return nil
		}
		return asError(f.owedError())
	}))
}

// owedError returns the error of a failed sync once to each handle that was open before
// anyone had been told of it, as Linux does.
func (f *File) owedError() syscall.Errno {
	d := f.process.disk
	failure := d.failureOf(f.id)
	if failure.call <= f.knownFailure || f.process.opts.Exempt {
		return 0
	}
	f.knownFailure, failure.reported = failure.call, true
	d.setFailure(failure)
	return failure.errno
}

// sync makes durable what a successful sync of one inode covers.
func (v *volume) sync(id identity, scope syncScope) {
	reshaped := v.lastReshaped(id, scope.span)
	coversIf := func(savesName bool, c *nameChange) bool {
		switch {
		case c.node != id && !c.names(id):
			return c.inDirectory(id)
		case scope.dataOnly:
			// A journal cannot save an inode's birth or its new shape without what came before.
			return savesName && (c.creates() || c.seq < reshaped)
		}
		return c.kind == setAttributes || savesName
	}
	covers := func(c *nameChange) bool { return coversIf(v.profile.SyncSavesName, c) }
	lastCovered := 0
	for _, c := range v.pendingFor(indexKey{inode: id}) {
		if coversIf(true, c) {
			v.lastNameSaved = max(v.lastNameSaved, c.call)
		}
		if covers(c) {
			lastCovered = c.seq
		}
	}
	hasNames := lastCovered > 0
	// ext4 commits its journal at every sync of a directory. For an overwrite it does so
	// only to save the file's times, if the clock has moved them.
	live := v.live.get(id)
	savesTimes := !scope.dataOnly && !live.changed.Equal(v.durable.get(id).changed)
	if hasNames || reshaped > 0 || savesTimes || live.isDir() {
		v.lastCommit = v.lastChange
	}
	if (v.dirty.get(id) != nil || hasNames) && v.profile.Order == OrderAll {
		v.syncAll()
	}
	v.commitSpan(id, scope.span)
	if i, pending := indexOfChange(v.names, lastCovered); pending && v.profile.Order != OrderNone {
		v.commitOldestNames(i + 1)
	} else if pending {
		v.commitNames(covers)
	}
	if savesTimes || !v.durable.get(id).synced {
		n := v.durable.edit(id)
		if n.synced = true; savesTimes {
			n.times = live.times
		}
	}
}

// lastReshaped returns the seq of the latest change that a sync of s saves and that
// changed the file's size or its blocks, or zero.
func (v *volume) lastReshaped(id identity, s span) int {
	for c := v.dirty.get(id); c != nil && (c.saved == nil || s == wholeFile); c = c.previous {
		if c.isJournalled() || c.allocates && c.from < s.to && s.from < c.to {
			return c.seq
		}
	}
	return 0
}

// commitSpan makes durable the pages of s, every truncation, and as much of the size as
// it takes to read those pages.
func (v *volume) commitSpan(id identity, s span) {
	for c := v.dirty.get(id); c != nil && s != wholeFile; c = c.previous {
		if dirtied := c.dirtied(); c.saved != nil || dirtied.from < dirtied.to && (dirtied.from < s.from || dirtied.to > s.to) {
			v.amend(id, func(newest *dataChange) {
				newest.saved = newest.saved.with(span{s.from, min(s.to, newest.after.size)})
			})
			return
		}
	}
	v.commitData(id)
}

func (v *volume) syncAll() {
	dirty := v.dirty
	v.dirty = dirty.fork()
	for id := range dirty.all {
		v.commitData(id)
	}
	v.commitNames(func(*nameChange) bool { return true })
}

func (v *volume) commitData(id identity) {
	if newest := v.dirty.remove(id); newest != nil {
		v.durable.setData(id, newest.after, v.timesOf(id))
	}
}

// A syncFailure is the latest failed sync of one inode.
type syncFailure struct {
	id    identity
	call  int
	path  string
	errno syscall.Errno
	// reported says that some handle has been told.
	reported bool
}

// failureOf returns the zero syncFailure if there has been none.
func (v *volume) failureOf(id identity) syncFailure {
	if i := slices.IndexFunc(v.failures, func(f syncFailure) bool { return f.id == id }); i >= 0 {
		return v.failures[i]
	}
	return syncFailure{}
}

func (v *volume) setFailure(f syncFailure) {
	v.failures = slices.DeleteFunc(slices.Clone(v.failures), func(old syncFailure) bool {
		return old.id == f.id || v.durable.get(old.id) == nil
	})
	v.failures = append(v.failures, f)
}

// failSync loses a file's dirty pages.
func (v *volume) failSync(id identity, path string, mode FailedSync, cause syscall.Errno) {
	v.setFailure(syncFailure{id: id, call: v.calls, path: path, errno: cause})
	chain := v.commitSaved(id, v.dirty.remove(id).oldestFirst())
	onDisk := v.durable.get(id).data
	if mode == Revert {
		v.live.setData(id, onDisk, v.timesOf(id))
		return
	}
	// The size travels with the inode and not with the pages, so it stays pending.
	for _, c := range chain {
		if c.after.size != onDisk.size {
			onDisk = onDisk.resized(c.after.size)
			v.push(id, dataChange{stamp: c.stamp, path: c.path, after: onDisk, renamed: c.renamed})
		}
	}
}

// commitSaved moves what synchronous writes have saved out of a chain that is about to
// be dropped, and returns the changes whose sizes may still be pending.
func (v *volume) commitSaved(id identity, chain []*dataChange) []*dataChange {
	onDisk, last := v.durable.get(id).data, 0
	for i, c := range chain {
		if !c.isWrite() {
			onDisk = onDisk.resized(c.after.size)
		}
		for _, s := range c.saved {
			onDisk, last = onDisk.written(s.from, c.after.bytes(s.from, s.to)), i
			v.durable.setData(id, onDisk, v.timesOf(id))
		}
	}
	return chain[last:]
}

func (v *volume) evict() {
	for _, f := range v.failures {
		if n := v.live.get(f.id); n != nil {
			v.live.setData(f.id, v.flushed(f.id), n.times)
		}
	}
}
