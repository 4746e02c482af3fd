package check

import "github.com/shipwreck/shipwreck/scenarios/history"

// create notes that a producer is writing a file in place. A subject may wait for the
// file to be closed, so its lines are out of reach until then.
func (m *DeliveryModel) create(e *history.Event) {
	m.file(e.File).current.open, m.writtenInPlace = true, true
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
