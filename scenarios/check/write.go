package check

import (
	"bytes"
	"iter"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// write adds the bytes of a Wrote or Probed event to their file, with the lines that they complete.
func (m *DeliveryModel) write(e *history.Event) {
	g := m.file(e.File).current
	m.updateOwed(g)
	tampered := m.mayMiss(g, e)
	if gap := int(e.Offset) - len(g.data); gap > 0 {
		g.data, g.holed = append(g.data, make([]byte, gap)...), true
	}
	searched := len(g.data)
	if m.now-g.grew > heldOpen && g.place != history.Elsewhere {
		g.closedUntil, g.mayBeClosed = m.now, true
	}
	g.grew, g.path, g.unseen = m.now, e.Name, g.unseen && !m.up
	g.mayBeDatedBack = false
	unended := g.unendedSpoolLine()
	g.data, g.framed = append(g.data, e.Data...), g.framed || e.Framed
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
		if g.namedForAnother {
			ln.returns++
		}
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
		g.begun = e.Text
		for _, record := range e.Records {
			complete(record, searched, len(g.data))
		}
		m.excuseCutCopies(g)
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
