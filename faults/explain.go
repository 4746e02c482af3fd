package faults

import (
	"cmp"
	"fmt"
	"path"
	"slices"
)

// A Loss is a change that did not survive a power loss, or not wholly.
type Loss struct {
	// Call numbers the mutating call that made the change, from one.
	Call int
	// Effect is the change, and Why is what makes losing it legal.
	Effect, Why string
}

// String returns text such as "27  create /state/2.wal   (/state was never synced)".
func (l Loss) String() string { return fmt.Sprintf("%d  %s   (%s)", l.Call, l.Effect, l.Why) }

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
			e.losses = append(e.losses, Loss{f.call, "sync " + f.path, "it failed, and its pages were marked clean unwritten"})
		}
	}
	return e
}

func (c *nameChange) String() string {
	switch c.kind {
	case clearTarget:
		return c.by.String() + ": removing the target"
	case addNewName:
		return c.by.String() + ": adding the new name"
	case dropOldName:
		return c.by.String() + ": removing the old name"
	default:
		return c.by.String()
	}
}

func (c *dataChange) String() string {
	switch {
	case c.punches:
		return fmt.Sprintf("punch a hole in %s, %s at %d", c.path, plural(int(c.to-c.from), "byte"), c.from)
	case c.isWrite():
		return fmt.Sprintf("write %s, %s at %d", c.path, plural(int(c.to-c.from), "byte"), c.from)
	}
	return fmt.Sprintf("truncate %s to %s", c.path, plural(int(c.after.size), "byte"))
}

func (e *explanation) unsynced(id identity, name string) string {
	if e.durable.get(id).synced {
		return name + " was not synced again"
	}
	return name + " was never synced"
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
	var why string
	switch blocker := e.blocker(i, e.lost); {
	case blocker != nil && blocker.call != c.call:
		why = fmt.Sprintf("it cannot outlive call %d", blocker.call)
	case c.kind == setAttributes:
		why = e.unsynced(c.node, c.by.Path)
	case c.kind == dropOldName:
		why = e.unsynced(c.edits[0].dir, path.Dir(c.by.Path))
	default:
		why = e.unsynced(c.edits[0].dir, path.Dir(cmp.Or(c.by.NewPath, c.by.Path)))
	}
	e.losses = append(e.losses, Loss{c.call, c.String(), why})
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
		var effect string
		if c.isWrite() {
			effect = e.explainWrite(f, i+1, ends[i])
		} else if e.lostResize(f, i+1) {
			e.shown[LostTruncate] = true
			effect = c.String()
		}
		if effect != "" && c.isJournalled() {
			e.shown[TruncateLostBeforeSync] = e.shown[TruncateLostBeforeSync] || c.seq <= e.lastCommit
			e.shown[ReorderedSize] = e.shown[ReorderedSize] || c.seq < max(e.lastName, e.lastSize)
		}
		if effect == "" && e.leftNoise(f, i+1) {
			effect = c.String() + ", leaving noise where it exposed or cut bytes"
		}
		if effect != "" {
			e.losses = append(e.losses, Loss{c.call, effect, e.unsynced(f.id, c.path)})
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

// explainWrite describes a write whose bytes up to end did not all survive, or
// returns "".
func (e *explanation) explainWrite(f *fileOutcome, version int, end int64) string {
	c := f.changes[version-1]
	appends := f.size(version) > f.size(version-1)
	inside := min(end, f.length)
	if version > f.horizon || appends && version > f.base {
		inside = min(inside, f.size(version-1))
	}
	var missing int64
	remains, damaged := "", false
	for _, s := range f.overlapping(c.from, max(c.from, inside), e.profile.Sector) {
		damaged = damaged || s.damage != undamaged
		if s.version < version || s.damage != undamaged {
			missing += max(0, min(inside, s.start+s.length)-max(c.from, s.start))
			if s.hasGap() {
				remains = [...]string{", leaving NULs", ", leaving garbage", ", leaving a deleted file's bytes"}[f.fill]
			}
		}
	}
	survived := max(0, inside-c.from) - missing
	if version > f.horizon {
		survived = 0
	}
	effect := c.String()
	switch {
	case damaged:
		return effect + ", damaging its sector"
	case survived >= end-c.from:
		return ""
	case survived > 0:
		effect = fmt.Sprintf("%d bytes of %s", end-c.from-survived, effect)
	}
	switch {
	case appends && (survived > 0 || c.from < inside && inside < end):
		e.shown[TornAppend] = true
	case appends && inside < end:
		e.shown[LostAppend] = true
	case survived > 0:
		e.shown[TornOverwrite] = true
	case remains == "":
		e.shown[LostOverwrite] = true
	}
	return effect + remains
}
