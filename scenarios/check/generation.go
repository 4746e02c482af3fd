package check

import (
	"bytes"
	"fmt"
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
	// twinned are the prefixes of other files that it has begun with.
	twinned map[*line]bool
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
	data            []byte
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

	// watched: the glob has matched it. exposed: its lines may arrive.
	watched, exposed bool
	// noticed: every conforming subject knows of it, and can follow it out of the glob.
	noticed bool
	// met: it has been noticed since the subject last started, so it may be open.
	met bool
	// hidden: it was out of the glob when the subject came up.
	hidden bool
	// ended: it was truncated or removed. endedInOutage: while the sink was down.
	ended, endedInOutage bool
	// removed: it has lost its last name.
	removed bool
	// besideLog: it is named as a rotation of a path that the glob matches. changedLate:
	// it has been written to since the subject's first start.
	besideLog, changedLate bool
	// unseen: it has had lines only since the subject last went down. sought: it is kept
	// as a rotation, where a subject that comes up can find it.
	unseen, sought, everSought bool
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
	// woke is when it was last written to after lying idle. It may be shut until a
	// reader has had the time to see that.
	woke time.Duration
	shut bool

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
	// severed: a power loss has changed it, so its copies no longer match.
	severed bool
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

	// twin is the same record in a file that this one could be a copy of. The two
	// are owed once between them, and may arrive once each.
	twin *line
	// lookalike is the same record in a file that starts the same, and that no name
	// ties to this one. Each is owed.
	lookalike *line
	// prefix stands for this line and all before it, in any file. A line that is its own
	// prefix has the later ones in sharers.
	prefix  *line
	sharers []*line
	// last is set on the record that the end of its file made.
	last bool
	// lateBy is how long after its file left the glob the line was written.
	late   bool
	lateBy time.Duration

	owed, synced, probe bool
	// optional lines are never owed; skipped ones may not even arrive.
	optional, skipped bool
	// debris is a line that only a power loss wrote. lapsed is one that it took.
	debris, lapsed bool
	// fromCopy: it was copied from a file that the subject knew.
	fromCopy bool
	// returns counts the times that its file came back from another directory. It
	// may arrive once more for each.
	returns int

	awaited
}

func (ln *line) name() string {
	if ln.debris {
		return "a line left by the power loss"
	}
	if ln.last {
		return "the end of " + ln.path
	}
	return fmt.Sprintf("%s#%d", ln.path, ln.number)
}

// record is the line that stands for this one and its twins.
func (ln *line) record() *line {
	for ln.twin != nil {
		ln = ln.twin
	}
	return ln
}

type prefixStep struct {
	before *line
	body   *body
}

func (l *DeliveryModel) file(id history.FileID) *file {
	f := l.files[id]
	if f == nil {
		f = &file{id: id, current: l.newGeneration(id)}
		l.files[id] = f
	}
	return f
}

func (l *DeliveryModel) newGeneration(id history.FileID) *generation {
	g := &generation{file: id, reachSince: l.now, grew: l.now, leftGlob: -1, unseen: !l.up && l.scanned, ending: ending{heldSince: -1}}
	l.generations = append(l.generations, g)
	return g
}

func (l *DeliveryModel) place(e *history.Event) {
	g := l.file(e.File).current
	l.accrue(g)
	l.rename(g, e)
	if e.Place == history.Gone {
		l.remove(g)
		l.end(g)
	} else if l.skipping || g.place == history.Elsewhere || g.place != history.Watched && e.Place == history.Watched {
		// It may have been away when the subject looked, and is then a new file. Merely
		// leaving the glob later on gives no reason to read it from its start.
		for _, ln := range g.lines {
			ln.skipped = false
		}
	}
	l.move(g, e.Place)
}

// heldOpen is how long a reader can be expected to keep an idle file open, which is
// the only way to follow it to another directory.
const heldOpen = time.Minute

func (l *DeliveryModel) move(g *generation, to history.Place) {
	wasInReach := g.inReach()
	if g.place == history.Watched && to != history.Watched {
		g.leftGlob = l.now
	}
	from := g.place
	g.place = to
	if from == history.Elsewhere && to != history.Elsewhere && to != history.Gone && g.watched {
		// No reader need remember a file that has left its directory.
		for _, ln := range g.lines {
			ln.returns++
		}
	}
	if to == history.Elsewhere && from != history.Elsewhere && (g.shut || l.now-g.grew > heldOpen) {
		g.loseReader()
	}
	if to == history.Watched || to == history.Spool {
		g.watched, g.exposed, g.spooled = true, true, to == history.Spool
	}
	if !l.up {
		g.loseReader()
	} else if !g.met && to != history.Watched {
		g.loseReader()
		g.hide()
	}
	if !wasInReach {
		g.reachSince = l.now
	}
}

func (l *DeliveryModel) end(g *generation) {
	g.ended, g.endedInOutage = true, l.outage
	for _, c := range g.copies {
		if c.place != history.Watched && !c.noticed {
			c.reachSince = l.now
		}
	}
}

func (l *DeliveryModel) truncate(f *file) {
	old := f.current
	l.accrue(old)
	l.end(old)
	g := l.newGeneration(f.id)
	g.takeNames(old)
	g.regrown, g.exposed, g.leftGlob = old.read > 0 || old.regrown, old.exposed, old.leftGlob
	if old.read == 0 {
		// A reader may have missed that generation, and still be at the one before.
		const remembered = 8
		g.replaces = slices.Clone(old.replaces[max(0, len(old.replaces)-remembered):])
	}
	g.replaces = append(g.replaces, old)
	l.move(g, old.place)
	old.place, old.successor = history.Gone, g
	f.current, f.undoable, f.truncated = g, append(f.undoable, old), true
}

func (g *generation) takeNames(old *generation) {
	g.names, g.log, g.home, g.besideLog = old.names, old.log, old.home, old.besideLog
}

func (f *file) sync() {
	f.undoable = nil
	lines := f.current.lines
	for i := len(lines) - 1; i >= 0 && !lines[i].synced; i-- {
		lines[i].synced = true
	}
}

func (l *DeliveryModel) copy(from, to *generation) {
	l.accrue(from)
	to.data, to.framed, to.holed = bytes.Clone(from.data), from.framed, from.holed
	to.begun, to.path, to.unseen = from.begun, from.path, from.unseen && !l.up
	to.copyOf, from.copied, to.sources = from, true, append(slices.Clip(from.sources), from)
	if to.rotatesFrom(from) {
		to.home = from.home
	}
	l.change(to)
	l.doubtLookalikes(from)
	defer l.noteEnding(to)
	if !from.regrown && from.read == 0 && len(from.lines) > 0 {
		// It may be destroyed unread, and its copy then looks like one of the generation before.
		from.resolveRegrowth(from.lines[0])
	}
	// A copy is known by what was read of its original, so something must have been.
	known := from.noticed && from.read > 0
	if (known || from.original != nil) && from.place != history.Elsewhere {
		to.original = from
		from.copies = append(from.copies, to)
	}
	for _, original := range from.lines {
		ln := l.addLine(to, original.body, original.start, original.end)
		ln.path, ln.number, ln.twin, ln.prefix = original.path, original.number, original, original.prefix
		ln.optional, ln.debris, ln.fromCopy = original.optional, original.debris, known || original.fromCopy
	}
}

func (l *DeliveryModel) write(e *history.Event) {
	g := l.file(e.File).current
	l.accrue(g)
	tampered := l.mayMiss(g, e)
	if gap := int(e.Offset) - len(g.data); gap > 0 {
		g.data, g.holed = append(g.data, make([]byte, gap)...), true
	}
	searched := len(g.data)
	if l.now-g.grew > heldOpen && g.place != history.Elsewhere {
		g.woke, g.shut = l.now, true
	}
	g.grew, g.path, g.unseen = l.now, e.Name, g.unseen && !l.up
	g.data = append(g.data, e.Data...)
	l.change(g)
	defer l.noteEnding(g)

	complete := func(text []byte, start, end int) {
		b := l.bodyOf(text, start == 0, g.holed)
		if !e.Framed && start < g.tornAt && g.tornAt < end {
			b = l.alsoAs(b, text[g.tornAt-start:])
		}
		ln := l.addLine(g, b, start, end)
		ln.path, ln.probe = e.Name, e.Kind == history.Probed
		ln.optional = ln.optional || tampered || l.skipping
		// Nobody but the subject takes a spooled file away, so time plays no part.
		ln.owed = g.spooled && !g.open && !ln.optional
		ln.late, ln.lateBy = g.leftGlob >= 0 && (g.place == history.Beside || g.place == history.Elsewhere), l.now-g.leftGlob
		l.byPath[e.Name] = append(l.byPath[e.Name], ln)
		ln.number = len(l.byPath[e.Name])
		l.findTwin(ln)
	}
	if e.Framed {
		// A record that takes more than one write can be read in part.
		g.joins = g.joins || len(e.Records) == 0
		g.framed, g.begun = true, e.Text
		for _, record := range e.Records {
			complete(record, searched, len(g.data))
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
func splitLines(data []byte, start, searched int) func(func(int, int) bool) {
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

func (l *DeliveryModel) addLine(g *generation, b *body, start, end int) *line {
	ln := l.newLine(g, b, start, end)
	g.lines, g.written = append(g.lines, ln), append(g.written, ln)
	return ln
}

func (l *DeliveryModel) newLine(g *generation, b *body, start, end int) *line {
	l.tick++
	ln := &line{index: len(l.lines), generation: g, body: b, start: start, end: end, tick: l.tick, at: l.now, optional: b.optional}
	b.lines, l.lines, l.unsettled = append(b.lines, ln), append(l.lines, ln), append(l.unsettled, ln)
	return ln
}

// findTwin links a line to the first file that began with the same lines.
func (l *DeliveryModel) findTwin(ln *line) {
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
	first := l.prefixes[step]
	if first == nil {
		first = ln
		l.prefixes[step] = ln
	}
	ln.prefix = first
	// Past that many files with one start, any might be named after this one.
	const compared = 64
	earlier := first.sharers
	if len(earlier) <= compared {
		first.sharers = append(first.sharers, ln)
	}
	f := l.files[g.file]
	// A header that comes again after a truncation is new, whoever else has it.
	if first.generation.file == g.file || first.skipped || g.regrown && f.twinned[first] {
		return
	}
	if f.twinned == nil {
		f.twinned = map[*line]bool{}
	}
	f.twinned[first], ln.twin = true, first
	if len(g.lines) == 1 {
		for _, other := range earlier {
			g.sources = append(g.sources, other.generation)
		}
		l.expose(g)
	}
	i := slices.IndexFunc(earlier, func(other *line) bool { return g.akinTo(other.generation) })
	switch {
	case i >= 0:
		ln.twin = earlier[i]
	case g.place == history.Watched && !f.truncated && len(earlier) <= compared:
		ln.twin, ln.lookalike, l.lookalikes = nil, first, append(l.lookalikes, ln)
	}
}
