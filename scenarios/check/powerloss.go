package check

import (
	"bytes"
	"path"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// losePower assumes the worst: every file is gone, with each line that the
// workload did not sync. The Found events that follow give back what survived.
func (m *DeliveryModel) losePower() {
	m.cancelWait()
	for _, ln := range m.lines {
		ln.lostInPowerLoss = ln.lostInPowerLoss || !ln.synced
	}
	for _, f := range m.files {
		f.current.place = history.Gone
	}
}

// found learns what a file really holds after a power loss.
func (m *DeliveryModel) found(e *history.Event) {
	f := m.file(e.File)
	g, last := f.current, f.current
	if len(f.undoable) > 0 && !bytes.HasPrefix(g.data, e.Data) {
		// The truncation was undone, wholly or in part.
		i := slices.IndexFunc(f.undoable, func(old *generation) bool { return bytes.Equal(old.data, e.Data) })
		if i >= 0 {
			g = f.undoable[i]
		} else {
			g = m.mixGenerations(f)
		}
	}
	for _, old := range f.undoable {
		// The same bytes are left if its truncation was undone and its last lines were lost.
		old.changedByPowerLoss = old.changedByPowerLoss || old != g && old.read > 0 && len(e.Data) >= old.read && len(e.Data) < len(old.data) && bytes.HasPrefix(old.data, e.Data)
	}
	f.current, f.undoable = g, nil
	g.ended, g.successor = false, nil
	changed := !bytes.Equal(last.data, e.Data)
	if !bytes.Equal(g.data, e.Data) {
		m.resplit(g, e.Data)
	}
	for _, ln := range g.lines {
		// Whatever a power loss leaves is durable.
		ln.lostInPowerLoss, ln.synced = false, true
	}
	elsewhere := func(name string) bool { return path.Dir(name) != path.Dir(e.Name) }
	if g.takeNames(last); last.removed && slices.ContainsFunc(last.names, elsewhere) {
		// A reader makes a removal durable before it forgets the file, but only in the directory where it saw that.
		for _, ln := range g.lines {
			ln.returns++
		}
	}
	if m.rename(g, e); changed || last.removed {
		m.change(g)
	}
	g.removed, g.renamed, g.ending.size = false, 0, 0
	m.noteEnding(g)
	m.move(g, e.Place)
}

// mixGenerations starts the generation of a file that holds parts of several. No reader
// can tell which of its lines are new, so all of them may arrive and none must.
func (m *DeliveryModel) mixGenerations(f *file) *generation {
	g := m.newGeneration(f.id)
	g.regrown, g.mayArrive, g.leftGlob = true, f.current.mayArrive, f.current.leftGlob
	// The file may have its earliest time back, and so seem to have been still for long.
	g.grew = f.undoable[0].grew
	for _, old := range f.undoable {
		old.changedByPowerLoss = true
		// A reader may still be at any of them, and take a later generation for it.
		g.replaces = append(append(g.replaces, old.replaces...), old)
	}
	return g
}

// resplit keeps the lines that are still whole and in their place.
func (m *DeliveryModel) resplit(g *generation, data []byte) {
	before, old := g.data, g.lines
	g.holed = g.holed || !bytes.HasPrefix(before, data)
	g.data, g.lines, g.changedByPowerLoss = bytes.Clone(data), nil, true
	g.due, g.waitedFor, g.read, g.tornAt = 0, 0, 0, 0
	g.mayBeDatedBack = true
	clean := true
	for start, end := range splitLines(g.data, 0, 0) {
		for len(old) > 0 && old[0].start < start {
			old = old[1:]
		}
		if len(old) == 0 || old[0].start != start || !bytes.Equal(before[start:old[0].end], data[start:end]) {
			ln := m.addLine(g, m.bodyOf(g.data[start:end-1], start == 0, true), start, end)
			ln.optional, ln.garbage, clean = true, true, false
			continue
		}
		g.lines = append(g.lines, old[0])
		if !clean {
			old[0].prefix = nil
		}
		if old[0].owed && g.noticed {
			g.read = end
		}
	}
	if start := g.unterminated(); !bytes.Equal(g.data[start:], before[min(start, len(before)):]) {
		g.tornAt = len(g.data)
	}
}

// alsoAs lets a line that begins with a power loss's garbage arrive as its writer
// wrote it, which is what a subject sees that had already passed the garbage.
func (m *DeliveryModel) alsoAs(joined *body, written []byte) *body {
	forms := m.forms([]string{string(written)}, false, false)
	if known := m.arrivals.forms[forms[len(forms)-1]]; known != nil && len(joined.lines) == 0 && !slices.Contains(m.arrivals.long, joined) {
		// Other lines have that text, so it is the joined line that is theirs too.
		for _, form := range joined.forms {
			m.arrivals.forms[form] = known
		}
		return known
	}
	joined.afterGarbage = true
	for _, form := range forms {
		if m.arrivals.forms[form] == nil {
			m.arrivals.forms[form], joined.forms = joined, append(joined.forms, form)
		}
	}
	return joined
}

// followsGarbage reports whether a delivery is the next piece of such a line, whose garbage has just
// arrived and filled a piece. It would pass for the line as it was written.
func (m *DeliveryModel) followsGarbage(data []byte) bool {
	a := &m.arrivals
	return len(a.fullSized) > 0 && slices.ContainsFunc(a.long, func(b *body) bool {
		return b.afterGarbage && b.startsWith(a.fullSized[len(a.fullSized)-1].text+string(data))
	})
}
