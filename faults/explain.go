package faults

import (
	"cmp"
	"path"
	"slices"
)

// A Kind is a named way in which a state differs from what programs last saw.
type Kind string

// The kinds of state. A state may show several, or none.
const (
	LostAppend       Kind = "lost append"
	TornAppend       Kind = "torn append"
	NULTail          Kind = "NUL tail"
	Hole             Kind = "hole" // NULs with later data after them.
	Garbage          Kind = "garbage"
	StaleBytes       Kind = "stale bytes"
	LostOverwrite    Kind = "lost overwrite"
	TornOverwrite    Kind = "torn overwrite"
	LostTruncate     Kind = "lost truncate"
	DamagedSector    Kind = "damaged sector" // Noise, or a tear inside a sector.
	EmptyAfterRename Kind = "empty after rename"
	LostCreate       Kind = "lost create" // Of a file, directory or link.
	LostRename       Kind = "lost rename"
	LostUnlink       Kind = "lost unlink"
	BothNames        Kind = "both names"
	NeitherName      Kind = "neither name"
	ReorderedNames   Kind = "reordered names"         // A name outlived an earlier one.
	LostBeforeSync   Kind = "name lost before a sync" // A later sync of something else did not save it.
	LostAttributes   Kind = "lost attributes"
	LostToFailedSync Kind = "lost to failed sync"
	// TruncateLostBeforeSync is [LostBeforeSync] for a truncation or a punched hole.
	TruncateLostBeforeSync Kind = "truncate lost before a sync"
	// ReorderedSize is a new size that outlived an earlier name or truncation, or a name
	// that outlived an earlier truncation.
	ReorderedSize Kind = "reordered size"
)

// Kinds returns every kind of state.
func Kinds() []Kind {
	return []Kind{
		LostAppend, TornAppend, NULTail, Hole, Garbage, StaleBytes, LostOverwrite, TornOverwrite, LostTruncate,
		DamagedSector, EmptyAfterRename, LostCreate, LostRename, LostUnlink, BothNames, NeitherName,
		ReorderedNames, LostBeforeSync, LostAttributes, LostToFailedSync, TruncateLostBeforeSync, ReorderedSize,
	}
}

// Lost returns the changes that did not survive, in call order. Writes to a file
// that has no name left are not listed.
func (s *State) Lost() []Loss {
	losses := s.explain().losses
	slices.SortStableFunc(losses, func(a, b Loss) int { return a.Call - b.Call })
	for i, loss := range losses {
		losses[i].Effect, losses[i].Why = loss.effect(), loss.why()
	}
	return losses
}

// Kinds returns the kinds that the state shows, in the order of [Kinds].
func (s *State) Kinds() []Kind {
	shown := s.explain().shown
	return slices.DeleteFunc(Kinds(), func(k Kind) bool { return !shown[k] })
}

// An explanation is worked out on demand, since most states pass their check.
type explanation struct {
	*decider
	losses []Loss
	shown  map[Kind]bool
	// lastName and lastSize are the seqs of the latest name and size that survived.
	lastName, lastSize int
}

func (s *State) explain() *explanation {
	e := &explanation{decider: s.crash.newDecider(), shown: map[Kind]bool{}}
	e.derive(replay(s.choices))
	for i := range e.files {
		if f := &e.files[i]; f.base > 0 {
			e.lastSize = max(e.lastSize, f.changes[f.base-1].seq)
		}
	}
	for i := range e.names {
		e.explainName(i)
	}
	for i := range e.files {
		e.explainFile(&e.files[i])
	}
	for _, f := range e.failures {
		if n := e.live.get(f.id); n != nil && s.image.get(f.id) != nil && !n.data.same(e.flushed(f.id)) {
			e.shown[LostToFailedSync] = true
			e.losses = append(e.losses, Loss{Call: f.call, Change: Change{Call: Call{Op: OpSync, Path: f.path}}, Reason: SyncFailed})
		}
	}
	return e
}

func (c *nameChange) change() Change {
	change := Change{Call: c.by}
	switch c.kind {
	case clearTarget:
		change.Part = RemoveTarget
	case addNewName:
		change.Part = AddNewName
	case dropOldName:
		change.Part = RemoveOldName
	default:
	}
	return change
}

func (c *dataChange) change() Change {
	if !c.isWrite() {
		return Change{Call: Call{Op: OpTruncate, Path: c.path}, Length: c.after.size}
	}
	change := Change{Call: Call{Op: OpWrite, Path: c.path}, Offset: c.from, Length: c.to - c.from}
	if c.punches {
		change.Part = PunchHole
	}
	return change
}

// unsynced returns the loss of a change that a sync of one inode would have saved.
func (e *explanation) unsynced(call int, change Change, id identity, name string) Loss {
	loss := Loss{Call: call, Change: change, Reason: NeverSynced, MissingSync: Call{Op: OpSync, Path: name}, Inode: uint64(id)}
	n := e.durable.get(id)
	if n.synced {
		loss.Reason = NotSyncedAgain
	}
	if n.isDir() {
		loss.MissingSync.Op = OpSyncDir
	}
	return loss
}

func (e *explanation) explainName(i int) {
	c := e.names[i]
	if !e.lost[i] {
		if e.lastName = c.seq; i > 0 && e.lost[i-1] {
			e.shown[ReorderedNames] = true
		}
		return
	}
	e.shown[e.kindOfLostName(i)] = true
	if c.seq <= e.lastCommit {
		e.shown[LostBeforeSync] = true
	}
	if c.seq < e.lastSize {
		e.shown[ReorderedSize] = true
	}
	var loss Loss
	switch c.kind {
	case setAttributes:
		loss = e.unsynced(c.call, c.change(), c.node, c.by.Path)
	case dropOldName:
		loss = e.unsynced(c.call, c.change(), c.edits[0].dir, path.Dir(c.by.Path))
	default:
		loss = e.unsynced(c.call, c.change(), c.edits[0].dir, path.Dir(cmp.Or(c.by.NewPath, c.by.Path)))
	}
	if blocker := e.blocker(i, e.lost); blocker != nil && blocker.call != c.call {
		loss.Reason, loss.WaitsFor = EarlierCallLost, blocker.call
	}
	e.losses = append(e.losses, loss)
}

func (e *explanation) kindOfLostName(i int) Kind {
	c := e.names[i]
	// The parts of a rename are numbered in a row. One that is no longer pending
	// is durable.
	switch c.kind {
	case addName:
		return LostCreate
	case dropName:
		return LostUnlink
	case setAttributes:
		return LostAttributes
	case addNewName:
		if e.survived(c.seq + 1) {
			return NeitherName
		}
	case dropOldName:
		if e.survived(c.seq - 1) {
			return BothNames
		}
	default:
	}
	return LostRename
}

func (e *explanation) survived(seq int) bool {
	i, pending := indexOfChange(e.names, seq)
	return !pending || !e.lost[i]
}

func (e *explanation) explainFile(f *fileOutcome) {
	ends := f.writeEnds()
	for i, c := range f.changes {
		loss, lost := e.unsynced(c.call, c.change(), f.id, c.path), false
		if c.isWrite() {
			lost = e.explainWrite(&loss, f, i+1, ends[i])
		} else if lost = e.lostResize(f, i+1); lost {
			e.shown[LostTruncate] = true
		}
		if lost && c.isJournalled() {
			e.shown[TruncateLostBeforeSync] = e.shown[TruncateLostBeforeSync] || c.seq <= e.lastCommit
			e.shown[ReorderedSize] = e.shown[ReorderedSize] || c.seq < max(e.lastName, e.lastSize)
		}
		if !lost && e.leftNoise(f, i+1) {
			loss.Left, lost = LeftNoise, true
		}
		if lost {
			e.losses = append(e.losses, loss)
		}
	}
	if newest := f.changes[len(f.changes)-1]; f.length == 0 && newest.after.size > 0 && newest.renamed != 0 && e.survived(newest.renamed) {
		e.shown[EmptyAfterRename] = true
	}
	dataFollows := false
	for _, image := range slices.Backward(f.images) {
		if image.damage != undamaged {
			e.shown[DamagedSector] = true
		}
		if image.hasGap() {
			e.shown[f.kindOfGap(dataFollows)] = true
		}
		dataFollows = dataFollows || len(image.data) > 0
	}
}

func (f *fileOutcome) kindOfGap(dataFollows bool) Kind {
	switch {
	case f.fill == fillGarbage:
		return Garbage
	case f.fill == fillStale:
		return StaleBytes
	case dataFollows:
		return Hole
	}
	return NULTail
}

// overlapping returns the decided sectors that hold any of [from, to).
func (f *fileOutcome) overlapping(from, to, sector int64) []sectorImage {
	byStart := func(s sectorImage, at int64) int { return cmp.Compare(s.start, at) }
	first, _ := slices.BinarySearchFunc(f.images, from-from%sector, byStart)
	end, _ := slices.BinarySearchFunc(f.images, to, byStart)
	return f.images[first:end]
}

// lostResize reports whether the size missed a truncation, or bytes that it cut
// off are back.
func (e *explanation) lostResize(f *fileOutcome, version int) bool {
	size := f.size(version)
	return version > f.base || f.shrinks(version) &&
		slices.ContainsFunc(f.overlapping(size, f.size(version-1), e.profile.Sector), func(s sectorImage) bool {
			return s.version < version && s.valid > 0 && s.start+s.valid > size
		})
}

// leftNoise reports whether a sector that a change cut or exposed holds noise.
func (e *explanation) leftNoise(f *fileOutcome, version int) bool {
	from, to := f.reach(version)
	return slices.ContainsFunc(f.overlapping(from, to, e.profile.Sector), func(s sectorImage) bool {
		return s.damage != undamaged || s.version < version && s.hasGap() && f.fill != fillNULs
	})
}

// writeEnds returns where each write ends once the truncations that survived have
// cut it: bytes beyond that were not lost to the power.
func (f *fileOutcome) writeEnds() []int64 {
	ends := make([]int64, len(f.changes))
	smallest := int64(maxFileSize)
	for i, c := range slices.Backward(f.changes) {
		if ends[i] = min(c.to, smallest); i < f.base {
			smallest = min(smallest, c.after.size)
		}
	}
	return ends
}

// explainWrite reports whether any of a write's bytes up to end were lost, and if so
// says in loss what became of them.
func (e *explanation) explainWrite(loss *Loss, f *fileOutcome, version int, end int64) bool {
	c := f.changes[version-1]
	appends := f.size(version) > f.size(version-1)
	inside := min(end, f.length)
	if version > f.horizon || appends && version > f.base {
		inside = min(inside, f.size(version-1))
	}
	var missing int64
	left, damaged := LeftAsBefore, false
	for _, s := range f.overlapping(c.from, max(c.from, inside), e.profile.Sector) {
		damaged = damaged || s.damage != undamaged
		if s.version < version || s.damage != undamaged {
			missing += max(0, min(inside, s.start+s.length)-max(c.from, s.start))
			if s.hasGap() {
				left = [...]Remains{fillNULs: LeftNULs, fillGarbage: LeftGarbage, fillStale: LeftStaleBytes}[f.fill]
			}
		}
	}
	survived := max(0, inside-c.from) - missing
	if version > f.horizon {
		survived = 0
	}
	switch {
	case damaged:
		loss.Left = LeftDamagedSector
		return true
	case survived >= end-c.from:
		return false
	case survived > 0:
		loss.PartLost = end - c.from - survived
	}
	loss.Left = left
	switch {
	case appends && (survived > 0 || c.from < inside && inside < end):
		e.shown[TornAppend] = true
	case appends && inside < end:
		e.shown[LostAppend] = true
	case survived > 0:
		e.shown[TornOverwrite] = true
	case left == LeftAsBefore:
		e.shown[LostOverwrite] = true
	}
	return true
}
