package faults

import (
	"cmp"
	"slices"
)

// An AddedSync is a sync that the program did not make. It covers what POSIX says that it does,
// and no more.
type AddedSync struct {
	// Inode is the file or directory, as in [Loss.Inode]. Zero is the whole disk.
	Inode uint64
	// Before is the number of the call that it comes before.
	Before int
}

// Like returns the state of this crash that loses what s does, as far as it can, had the program
// also made these syncs. s may be of a later moment of the same run, or of another profile.
func (c *Crash) Like(s *State, added ...AddedSync) *State {
	l := &likeness{decider: c.newDecider(), model: s.crash.newDecider(), byLabel: replay(s.choices), syncedBefore: map[identity]int{}}
	l.model.derive(l.byLabel)
	for _, sync := range added {
		id := identity(sync.Inode)
		l.syncedBefore[id] = max(l.syncedBefore[id], sync.Before)
	}
	l.forced, _ = c.forcedNames(l.savesName)
	return l.state(l.choose)
}

// A likeness answers the questions of one crash with the outcome of another, its model. It
// matches changes by their seq, since the index of an answer differs from crash to crash.
type likeness struct {
	*decider
	model        *decider
	byLabel      answerer
	syncedBefore map[identity]int
	// forced marks the names that the added syncs make durable.
	forced []bool
	// file is what is known of the file that the latest question was about.
	file fileLikeness
}

type fileLikeness struct {
	id identity
	// model is nil if the file had lost nothing, or had no name.
	model *fileOutcome
	// Every change up to the seq survived is there, whether or not it took an added sync.
	survived int
}

func (l *likeness) saves(id identity, call int) bool {
	return call < max(l.syncedBefore[id], l.syncedBefore[0])
}

func (l *likeness) savesName(c *nameChange) bool {
	if c.kind == setAttributes {
		return l.saves(c.node, c.call)
	}
	return c.anyEdit(func(e *edit) bool { return l.saves(e.dir, c.call) })
}

func (l *likeness) keepsName(seq int) bool {
	i, _ := indexOfChange(l.names, seq)
	j, pending := indexOfChange(l.model.names, seq)
	return l.forced[i] || !pending || !l.model.lost[j]
}

func (l *likeness) choose(q question) int {
	switch {
	case q.topic == askCut && l.profile.Order == OrderAll:
		return l.chooseCut()
	case q.file == nil:
		return l.keeping(l.keepsName)(q)
	case q.file.id != l.file.id:
		l.file = l.likenessOf(q.file.filePlan)
	}
	switch model := l.file.model; {
	case model == nil:
		return 0
	case q.topic == askSize:
		return l.chooseSize(q)
	case q.topic == askSector:
		return l.chooseSector(q)
	case q.topic == askFill:
		return min(int(model.fill), q.options-1)
	default:
		return l.byLabel(q)
	}
}

// chooseCut is for a disk that keeps all changes in order, so that to save one is to save all before it.
func (l *likeness) chooseCut() int {
	want := l.model.cut
	save := func(seq int) {
		if seq >= want.firstLost {
			want = cut{firstLost: seq + 1}
		}
	}
	for i, c := range l.names {
		if l.forced[i] {
			save(c.seq)
		}
	}
	for i := range l.plan.files {
		save(l.lastSaved(&l.plan.files[i]))
	}
	for i, c := range slices.Backward(l.plan.cuts) {
		if cmp.Or(c.firstLost-want.firstLost, cmp.Compare(c.tornAt, want.tornAt)) >= 0 {
			return i
		}
	}
	return 0
}

// lastSaved returns the seq of the file's latest change that an added sync covers, or zero.
func (l *likeness) lastSaved(f *filePlan) int {
	for _, c := range slices.Backward(f.changes) {
		if l.saves(f.id, c.call) {
			return c.seq
		}
	}
	return 0
}

func (l *likeness) likenessOf(f *filePlan) fileLikeness {
	i, found := slices.BinarySearchFunc(l.model.files, f.id, func(o fileOutcome, id identity) int { return cmp.Compare(o.id, id) })
	if !found {
		return fileLikeness{id: f.id}
	}
	model := &l.model.files[i]
	return fileLikeness{id: f.id, model: model, survived: max(model.changes[0].seq-1, l.lastSaved(f))}
}

// seq is that of the change that made a version, and zero for the durable one.
func (f *filePlan) seq(version int) int {
	if version == 0 {
		return 0
	}
	return f.changes[version-1].seq
}

func (l *likeness) chooseSize(q question) int {
	model := l.file.model
	base := model.seq(model.base)
	// The size may lie inside an append.
	if i := slices.IndexFunc(q.file.sizes, func(o sizeOption) bool {
		return base > l.file.survived && q.file.seq(o.version) == base && o.size-int64(max(1, o.spread)) < model.length && model.length <= o.size
	}); i >= 0 {
		return i
	}
	return l.keeping(func(seq int) bool { return seq <= max(base, l.file.survived) })(q)
}

func (l *likeness) chooseSector(q question) int {
	model, start := l.file.model, q.images[0].start
	was := sectorImage{version: model.base}
	if images := model.overlapping(start, start+l.profile.Sector, l.model.profile.Sector); len(images) > 0 {
		was = images[0]
	}
	i, _ := slices.BinarySearchFunc(q.file.sectors, start, func(s sectorPlan, at int64) int { return cmp.Compare(s.start, at) })
	versions := q.file.sectors[i].versions
	if damaged := len(q.images) + int(was.damage-noisy); was.damage != undamaged && damaged < q.options && q.file.seq(versions[len(versions)-1]) > l.file.survived {
		return damaged
	}
	want := 0
	for _, version := range versions {
		if q.file.seq(version) <= max(model.seq(was.version), l.file.survived) {
			want = version
		}
	}
	// An image stands for the older versions that look like it. One version has two images if it
	// may or may not show a later truncation.
	best := 0
	for i, image := range q.images {
		shownAsBefore := image.valid == was.valid && q.file.seq(versions[len(versions)-1]) > l.file.survived
		if image.version >= want && (image.version < q.images[best].version || shownAsBefore) {
			best = i
		}
	}
	return best
}
