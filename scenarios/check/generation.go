package check

import (
	"bytes"
	"fmt"
	"iter"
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
	ending          ending
	writing
	removal
	data []byte
	// framed: its records are not its lines. joins: one of them took several writes.
	framed, joins bool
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
	// removed: it has lost its last name.
	removed bool
	// besideLog: it is named as a rotation of a path that the glob matches. changedLate:
	// it has been written to since the subject's first start.
	besideLog, changedLate bool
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
	// idleEnded is when it was last written to after lying idle. It may be closed until a
	// reader has had the time to see that.
	idleEnded   time.Duration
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
	// missed: it was not there when a reader may have looked for its original's copy.
	missed bool
}

// A line is one record in one generation.
type line struct {
	// index is its place among all lines.
	index      int
	path       string
	number     int
	generation *generation
	body       *body
	start, end int
	tick       int
	at         time.Duration

	// copyOf is the same record in a file that this one could be a copy of. The two
	// are owed once between them, and may arrive once each.
	copyOf *line
	// sameStartAs is the same record in a file that starts the same, and that no name
	// ties to this one. Each is owed.
	sameStartAs *line
	// prefix stands for this line and all before it, in any file. A line that is its own
	// prefix has the later ones in sharers.
	prefix  *line
	sharers []*line
	// joined is the whole line that this one is the end of, in a spool file that was added to.
	joined *line
	// stream parts the records of a file that keep their order only among themselves.
	stream int
	// last is set on the record that the end of its file made.
	last bool
	// lateBy is how long after its file left the glob the line was written.
	late   bool
	lateBy time.Duration

	owed, synced, probe bool
	// optional lines are never owed; skipped ones may not even arrive.
	optional, skipped bool
	// garbage is a line that only a power loss wrote. lostInPowerLoss is one that it took.
	garbage, lostInPowerLoss bool
	// fromCopy: it was copied from a file that the subject knew.
	fromCopy bool
	// returns counts the times that its file came back from another directory. It
	// may arrive once more for each.
	returns int

	awaited
}

func (ln *line) name() string {
	if ln.garbage {
		return "a line left by the power loss"
	}
	if ln.last {
		return "the end of " + ln.path
	}
	return fmt.Sprintf("%s#%d", ln.path, ln.number)
}

// record is the line that stands for this one and its possible copies.
func (ln *line) record() *line {
	for ln.copyOf != nil {
		ln = ln.copyOf
	}
	return ln
}

type prefixStep struct {
	before *line
	body   *body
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
	m.generations = append(m.generations, g)
	return g
}

func (m *DeliveryModel) place(e *history.Event) {
	g := m.file(e.File).current
	m.updateOwed(g)
	m.rename(g, e)
	if e.Place == history.Gone {
		m.remove(g)
		m.end(g)
	} else if m.skipping || g.place == history.Elsewhere || g.place != history.Watched && e.Place == history.Watched {
		// It may have been away when the subject looked, and is then a new file. Merely
		// leaving the glob later on gives no reason to read it from its start.
		for _, ln := range g.lines {
			ln.skipped = false
		}
	}
	if g.watched && e.Place == history.Elsewhere && e.Text != "" && e.Text != g.home {
		// A reader that has forgotten it finds a rotation of another log, as if it had come back.
		for _, ln := range g.lines {
			ln.returns++
		}
	}
	m.move(g, e.Place)
}

// heldOpen is how long a reader can be expected to keep an idle file open, which is
// the only way to follow it to another directory.
const heldOpen = time.Minute

func (m *DeliveryModel) move(g *generation, to history.Place) {
	wasInReach := g.inReach()
	if g.place == history.Watched && to != history.Watched {
		g.leftGlob = m.now
	}
	from := g.place
	g.place = to
	if from == history.Elsewhere && to != history.Elsewhere && to != history.Gone && g.watched {
		// No reader need remember a file that has left its directory.
		for _, ln := range g.lines {
			ln.returns++
		}
	}
	if to == history.Elsewhere && from != history.Elsewhere && (g.mayBeClosed || m.now-g.grew > heldOpen) {
		g.loseReader()
	}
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
	g.writing = old.writing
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
	// A copy is known by what was read of its original, so something must have been.
	known := from.noticed && from.read > 0
	if (known || from.original != nil) && from.place != history.Elsewhere {
		to.original = from
		from.copies = append(from.copies, to)
	}
	for _, original := range from.lines {
		ln := m.addLine(to, original.body, original.start, original.end)
		ln.path, ln.number, ln.copyOf, ln.prefix = original.path, original.number, original, original.prefix
		ln.stream, ln.optional, ln.garbage, ln.fromCopy = original.stream, original.optional, original.garbage, known || original.fromCopy
	}
}

func (m *DeliveryModel) write(e *history.Event) {
	g := m.file(e.File).current
	m.updateOwed(g)
	tampered := m.mayMiss(g, e)
	if gap := int(e.Offset) - len(g.data); gap > 0 {
		g.data, g.holed = append(g.data, make([]byte, gap)...), true
	}
	searched := len(g.data)
	if m.now-g.grew > heldOpen && g.place != history.Elsewhere {
		g.idleEnded, g.mayBeClosed = m.now, true
	}
	g.grew, g.path, g.unseen = m.now, e.Name, g.unseen && !m.up
	unended := g.unendedSpoolLine()
	g.data = append(g.data, e.Data...)
	g.endedInOutage = g.endedInOutage || g.removedHeld && m.outage
	m.change(g)
	defer m.noteEnding(g)

	complete := func(text []byte, start, end int) {
		b := m.bodyOf(text, start == 0, g.holed)
		if !e.Framed && start < g.tornAt && g.tornAt < end {
			b = m.alsoAs(b, text[g.tornAt-start:])
		}
		ln := m.addLine(g, b, start, end)
		ln.path, ln.probe, ln.stream = e.Name, e.Kind == history.Probed, e.Client
		ln.optional = ln.optional || tampered || m.skipping
		// Nobody but the subject takes a spooled file away, so time plays no part.
		ln.owed = g.spooled && !g.open && !ln.optional
		ln.late, ln.lateBy = g.leftGlob >= 0 && (g.place == history.Beside || g.place == history.Elsewhere), m.now-g.leftGlob
		m.byPath[e.Name] = append(m.byPath[e.Name], ln)
		ln.number = len(m.byPath[e.Name])
		m.linkByPrefix(ln)
		g.linkToEnding(ln)
		if unended != nil {
			m.continueSpoolLine(unended, text, end)
			unended = nil
		}
	}
	if e.Framed {
		// A record that takes more than one write can be read in part.
		g.joins = g.joins || len(e.Records) == 0
		g.framed, g.begun = true, e.Text
		for _, record := range e.Records {
			complete(record, searched, len(g.data))
		}
		for _, other := range m.generations {
			other.excuseIfCutFrom(g)
			g.excuseIfCutFrom(other)
		}
		return
	}
	start := g.unterminated()
	for start, end := range splitLines(g.data, start, searched) {
		complete(g.data[start:end-1], start, end)
	}
	if start = g.unterminated(); g.spooled && !g.open && start < len(g.data) {
		complete(g.data[start:], start, len(g.data))
	}
}

// unterminated is where the bytes start that belong to no line yet.
func (g *generation) unterminated() int {
	if len(g.lines) == 0 {
		return 0
	}
	return g.lines[len(g.lines)-1].end
}

// splitLines yields the bounds of each line from start on, line feed included.
// There is no line feed between start and searched.
func splitLines(data []byte, start, searched int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for {
			i := bytes.IndexByte(data[searched:], '\n')
			if i < 0 || !yield(start, searched+i+1) {
				return
			}
			searched += i + 1
			start = searched
		}
	}
}

func (m *DeliveryModel) addLine(g *generation, b *body, start, end int) *line {
	ln := m.newLine(g, b, start, end)
	g.lines, g.written = append(g.lines, ln), append(g.written, ln)
	return ln
}

func (m *DeliveryModel) newLine(g *generation, b *body, start, end int) *line {
	m.tick++
	ln := &line{index: len(m.lines), generation: g, body: b, start: start, end: end, tick: m.tick, at: m.now, optional: b.optional}
	b.lines, m.lines, m.unsettled = append(b.lines, ln), append(m.lines, ln), append(m.unsettled, ln)
	return ln
}

// linkByPrefix links a line to the first file that began with the same lines.
func (m *DeliveryModel) linkByPrefix(ln *line) {
	g := ln.generation
	step := prefixStep{body: ln.body}
	if n := len(g.lines); n > 1 {
		if step.before = g.lines[n-2].prefix; step.before == nil {
			return
		}
	}
	if g.spooled {
		return
	}
	first := m.prefixes[step]
	if first == nil {
		first = ln
		m.prefixes[step] = ln
	}
	ln.prefix = first
	// Past that many files with one start, any might be named after this one.
	const compared = 64
	earlier := first.sharers
	if len(earlier) <= compared {
		first.sharers = append(first.sharers, ln)
	}
	f := m.files[g.file]
	// A header that comes again after a truncation is new, whoever else has it.
	if first.generation.file == g.file || g.regrown && f.sharedPrefixes[first] {
		return
	}
	related := func(other *line) bool { return g.hasNameRelatedTo(other.generation) }
	if first.skipped {
		// In a copy of that file, it would be one of the lines to skip.
		ln.optional = ln.optional || slices.ContainsFunc(earlier, related)
		return
	}
	if f.sharedPrefixes == nil {
		f.sharedPrefixes = map[*line]bool{}
	}
	f.sharedPrefixes[first], ln.copyOf = true, first
	if len(g.lines) == 1 {
		for _, other := range earlier {
			g.sources = append(g.sources, other.generation)
		}
		m.allowIfRotation(g)
	}
	i := slices.IndexFunc(earlier, related)
	switch {
	case i >= 0:
		ln.copyOf = earlier[i]
	case g.place == history.Watched && !f.truncated && len(earlier) <= compared:
		ln.copyOf, ln.sameStartAs, m.sameStartLines = nil, first, append(m.sameStartLines, ln)
	}
}
