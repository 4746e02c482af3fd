package check

import (
	"bytes"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

type file struct {
	id      history.FileID
	current *generation
	// undoable are the generations whose truncation a power loss could undo.
	undoable  []*generation
	truncated bool
	// sharedPrefixes are the prefixes of other files that it has begun with.
	sharedPrefixes map[*line]bool
	// undisturbed: it was spooled, and nothing says that it was retired.
	undisturbed bool
}

// A generation is the content of a file between two truncations.
type generation struct {
	file  history.FileID
	place history.Place
	// names are those that it has had. log is the one that the last is a rotation of, home
	// the one that it was written under, and path the one that it was last written through.
	names           []string
	log, home, path string
	// namesAtStop are those that it had had when the subject last went down.
	namesAtStop []string
	ending      ending
	writing
	removal
	departure
	data []byte
	// framed: its records are not its lines. joins: one of them took several writes.
	framed, joins bool
	// firstLine is that of a framed file as it lies on disk, once it has one.
	firstLine []byte
	// begun is the record that a framed write has left unfinished.
	begun string
	// lines are those in data now; written also has the ones that were lost from it.
	lines, written []*line
	// due counts the leading lines that time has already made owed.
	due int
	// waitedFor counts leading lines that are past waiting.
	waitedFor int
	// read is how far every conforming subject has read.
	read int

	// watched: the glob has matched it. mayArrive: its lines may arrive.
	watched, mayArrive bool
	// noticed: every conforming subject knows of it, and can follow it out of the glob.
	noticed bool
	// mayBeOpen: it has been noticed since the subject last started.
	mayBeOpen bool
	// outOfGlobAtStart: it was out of the glob when the subject came up.
	outOfGlobAtStart bool
	// ended: it was truncated or removed. endedInOutage: while the sink was down.
	ended, endedInOutage bool
	// madeWhileFull: it, or what it is a copy of, was made when a small buffer may have been full.
	madeWhileFull bool
	// removed: it has lost its last name.
	removed bool
	// besideLog is the path, of those that the glob matches, which it is named as a rotation of.
	besideLog string
	// changedLate: it has been written to, or been named for that log, since the subject's first start.
	changedLate bool
	// namedForAnother: it lies in another directory, as the rotation of a log that a reader may not have known it under.
	namedForAnother bool
	// moved: it has changed its directory. movedUnseen: no reader need have seen it in the new one.
	moved, movedUnseen bool
	// homeUnseen: it has become another log, and no reader need have seen it as that.
	homeUnseen bool
	// unseen: it has had lines only since the subject last went down. findable: it is kept
	// as a rotation, where a subject that comes up can find it.
	unseen, findable, everFindable bool
	// holed: it holds NULs that no writer put there.
	holed   bool
	spooled bool
	// open: it is spooled, and its producer has not closed it.
	open bool
	// tornAt is where an unfinished line ends that only a power loss wrote.
	tornAt int

	// leftGlob is negative if it never did.
	reachSince, leftGlob time.Duration
	// grew is when it was made or last written to, and renamed when it got its name.
	grew, renamed time.Duration
	// closedUntil is when it was last written to after lying idle, or a disk fault began or
	// ended. It may be closed until a reader has had the time to see that.
	closedUntil time.Duration
	mayBeClosed bool

	// regrown: it follows a truncation of something that had been read. replaces
	// are the generations before it that a reader could still mistake it for.
	regrown  bool
	replaces []*generation
	// successor is what followed its truncation.
	successor *generation
	// original is the generation that this one can stand in for, as its copy.
	original *generation
	copies   []*generation
	// copyOf is what it was copied from, and copied is set on that, whatever a reader
	// knows of either. sources are all that it is a copy of or starts like.
	copyOf  *generation
	copied  bool
	sources []*generation
	// changedByPowerLoss: its copies no longer match.
	changedByPowerLoss bool
	// mayBeDatedBack: a power loss may have undone the time of its last write.
	mayBeDatedBack bool
	// missed: it was not there when a reader may have looked for its original's copy.
	missed bool
}

func (m *DeliveryModel) file(id history.FileID) *file {
	f := m.files[id]
	if f == nil {
		f = &file{id: id, current: m.newGeneration(id)}
		m.files[id] = f
	}
	return f
}

func (m *DeliveryModel) newGeneration(id history.FileID) *generation {
	g := &generation{file: id, reachSince: m.now, grew: m.now, leftGlob: -1, unseen: !m.up && m.scanned, ending: ending{heldSince: -1}}
	g.madeWhileFull, m.generations = m.process.bounded && m.outage, append(m.generations, g)
	return g
}

func (m *DeliveryModel) place(e *history.Event) {
	g := m.file(e.File).current
	m.updateOwed(g)
	m.dismissMisfits()
	mayBeRead, from := g.mayArrive, g.place
	m.rename(g, e)
	if e.Place == history.Gone {
		m.remove(g)
		m.end(g)
		for later := g.copyOf; later != nil; later = later.successor {
			m.linkToRemovedCopies(later)
		}
	} else if m.skipping || g.place == history.Elsewhere || g.place != history.Watched && e.Place == history.Watched {
		// It may have been away when the subject looked, and is then a new file. Merely
		// leaving the glob later on gives no reason to read it from its start.
		for _, ln := range g.lines {
			ln.skipped = false
		}
	}
	// No reader need remember a file that has left its directory. It may find it anew if that comes
	// back, or is named as a rotation of another log.
	forgettable := mayBeRead && g.moved
	g.namedForAnother = forgettable && e.Place == history.Elsewhere && e.Text != "" && g.hasBeenNamedForOtherThan(e.Text)
	if g.namedForAnother || forgettable && from == history.Elsewhere && (e.Place == history.Watched || e.Place == history.Beside) {
		m.allowAgain(m.file(e.File))
	}
	m.move(g, e.Place)
	m.recheckMissed()
}

// allowAgain lets the file's lines arrive once more, and those that a power loss could bring back.
func (m *DeliveryModel) allowAgain(f *file) {
	for _, g := range append(slices.Clip(f.undoable), f.current) {
		for _, ln := range g.lines {
			if ln.returns, ln.skipped = ln.returns+1, false; ln.optional {
				// It may have been passed over the first time.
				m.arrivals.unordered[ln.body] = true
			}
		}
	}
}

// heldOpen is how long a reader can be expected to keep an idle file open, which is
// the only way to follow it to another directory.
const heldOpen = time.Minute

func (m *DeliveryModel) move(g *generation, to history.Place) {
	wasInReach := g.inReach()
	if g.place == history.Watched && to != history.Watched {
		g.leftGlob = m.now
	}
	g.place = to
	if to == history.Watched || to == history.Spool {
		g.watched, g.mayArrive, g.spooled = true, true, to == history.Spool
	}
	if !m.up {
		g.loseReader()
	} else if !g.mayBeOpen && to != history.Watched {
		g.loseReader()
		g.noteStart()
	}
	if !wasInReach {
		g.reachSince = m.now
	}
}

func (m *DeliveryModel) end(g *generation) {
	g.ended, g.endedInOutage = true, m.outage
	m.excuseCutCopies(g)
	for _, c := range g.copies {
		if c.place != history.Watched && !c.noticed {
			c.reachSince = m.now
		}
	}
}

func (m *DeliveryModel) truncate(f *file) {
	old := f.current
	m.updateOwed(old)
	m.end(old)
	g := m.newGeneration(f.id)
	g.takeNames(old)
	g.regrown, g.mayArrive, g.leftGlob = old.read > 0 || old.regrown, old.mayArrive, old.leftGlob
	if old.read == 0 {
		// A reader may have missed that generation, and still be at the one before.
		const remembered = 8
		g.replaces = slices.Clone(old.replaces[max(0, len(old.replaces)-remembered):])
	}
	g.replaces = append(g.replaces, old)
	m.move(g, old.place)
	old.place, old.successor = history.Gone, g
	f.current, f.undoable, f.truncated = g, append(f.undoable, old), true
}

func (g *generation) takeNames(old *generation) {
	g.names, g.log, g.home, g.besideLog = old.names, old.log, old.home, old.besideLog
	g.writing, g.moved, g.movedUnseen = old.writing, old.moved, old.movedUnseen
}

func (f *file) sync() {
	f.undoable = nil
	lines := f.current.lines
	for i := len(lines) - 1; i >= 0 && !lines[i].synced; i-- {
		lines[i].synced = true
	}
}

func (m *DeliveryModel) copy(from, to *generation) {
	m.updateOwed(from)
	to.data, to.framed, to.holed = bytes.Clone(from.data), from.framed, from.holed
	to.madeWhileFull = from.madeWhileFull
	to.begun, to.path, to.unseen = from.begun, from.path, from.unseen && !m.up
	to.copyOf, from.copied, to.sources = from, true, append(slices.Clip(from.sources), from)
	if to.rotatesFrom(from) {
		to.home = from.home
	}
	m.change(to)
	m.treatAsCopies(from)
	defer m.noteEnding(to)
	if from.read == 0 && len(from.lines) > 0 {
		// It may be destroyed unread, and its copy then looks like one of the generation before.
		// The next generation may then look like that one too, so it is not forgotten.
		replaces := slices.Clone(from.replaces)
		from.resolveRegrowth(from.lines[0])
		from.replaces = replaces
	}
	m.linkToRemovedCopies(from)
	// A copy is known by what was read of its original, so something must have been.
	known := from.noticed && from.read > 0
	if (known || from.original != nil && !from.missed) && from.place != history.Elsewhere {
		to.original = from
		from.copies = append(from.copies, to)
	}
	for _, original := range from.lines {
		ln := m.addLine(to, original.body, original.start, original.end)
		ln.path, ln.number, ln.copyOf, ln.prefix = original.path, original.number, original, original.prefix
		ln.stream, ln.optional, ln.garbage, ln.fromCopy = original.stream, original.optional, original.garbage, known || original.fromCopy
		ln.share()
	}
}
