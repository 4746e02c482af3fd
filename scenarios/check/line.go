package check

import (
	"fmt"
	"time"
)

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

	// readBy is when time made it owed since the subject's state was last damaged, or zero.
	readBy time.Duration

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
