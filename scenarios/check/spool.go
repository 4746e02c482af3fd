package check

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// create notes that a producer is writing a file in place. A subject may wait for the
// file to be closed, so its lines are out of reach until then.
func (m *DeliveryModel) create(e *history.Event) {
	m.file(e.File).current.open = true
	m.lacking = union(m.lacking, unless(m.claims.ReadsInPlace, spec.ClaimReadsInPlace))
}

// finishFile makes the lines of a file that was written in place owed, the last one too.
func (m *DeliveryModel) finishFile(e *history.Event) {
	g := m.file(e.File).current
	if start := g.unterminated(); !g.framed && start < len(g.data) {
		ln := m.addLine(g, m.bodyOf(g.data[start:], start == 0, g.holed), start, len(g.data))
		m.byPath[e.Name] = append(m.byPath[e.Name], ln)
		ln.path, ln.number, ln.synced = e.Name, len(m.byPath[e.Name]), true
	}
	g.open = false
	for _, ln := range g.lines {
		ln.owed = !ln.optional
	}
}

// mayMiss reports whether a write to a spooled file may miss its reader, which took
// the file for finished. One that claims to read files in place must find it, if
// it is plain lines that follow a whole line.
func (m *DeliveryModel) mayMiss(g *generation, e *history.Event) bool {
	if !g.spooled || g.open || len(g.data) == 0 {
		return false
	}
	return !m.claims.ReadsInPlace || e.Framed || g.data[len(g.data)-1] != '\n'
}

// unendedSpoolLine returns the last line of a finished spool file, if it has no line feed.
func (g *generation) unendedSpoolLine() *line {
	// A line feed of UTF-16 or UTF-32 may end in NULs.
	if !g.spooled || g.open || len(g.lines) == 0 || bytes.HasSuffix(bytes.TrimRight(g.data, "\x00"), []byte("\n")) {
		return nil
	}
	return g.lines[len(g.lines)-1]
}

// continueSpoolLine notes that more was written after such a line. A reader that comes
// only now finds the two joined, so the line is not owed as it was.
func (m *DeliveryModel) continueSpoolLine(unended *line, more []byte, end int) {
	g := unended.generation
	more = slices.Concat([]byte(cmp.Or(unended.joined, unended).body.raw()), more)
	joined := m.newLine(g, m.bodyOf(more, unended.start == 0, g.holed), unended.start, end)
	joined.path, joined.number, joined.optional = unended.path, unended.number, true
	g.lines[len(g.lines)-1].joined = joined
	unended.optional, unended.owed = true, unended.overdue > 0
}
