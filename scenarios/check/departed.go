package check

import "github.com/shipwreck/shipwreck/scenarios/history"

// Some claims promise more of a file that has left the glob than any subject owes.

// A departure is what those claims need to know of a generation.
type departure struct {
	// fellQuiet is the tick of the first write that came more than a grace after the one before,
	// or after the file left the glob. It is zero if there has been none.
	fellQuiet int
	// emptyAtStop: it was an empty log that the subject knew of at a clean stop.
	emptyAtStop bool
	// reread: the repair of a damaged buffer is to read it again where it lies.
	reread bool
}

// noteQuiet comes before a write.
func (m *DeliveryModel) noteQuiet(e *history.Event) {
	g := m.file(e.File).current
	if g.place != history.Watched && g.fellQuiet == 0 && m.now-max(g.grew, g.leftGlob) > m.claims.RotateGrace {
		g.fellQuiet = m.tick
	}
}

// inRenewedGrace reports whether a line's file has not been quiet for a whole grace before it.
func (m *DeliveryModel) inRenewedGrace(ln *line) bool {
	quiet := ln.generation.fellQuiet
	return m.claims.RenewsGrace && m.claims.RotateGrace > 0 && (quiet == 0 || ln.tick < quiet)
}

// heldThroughOutage reports whether a subject that promises to keep its files open still has this
// removed one, so that it needs no buffer to ship it.
func (m *DeliveryModel) heldThroughOutage(g *generation) bool {
	return m.claims.HoldsFiles && m.claims.Delivery.KeepsRecords() && g.removed && g.mayBeOpen && !g.mayBeClosed
}

// noteCleanStop comes before the subject lets go of its files.
func (m *DeliveryModel) noteCleanStop(g *generation) {
	g.emptyAtStop = g.emptyAtStop || g.noticed && g.place == history.Watched && len(g.data) == 0
	// After any fault it may have closed the file, or have no room for the lines.
	open := g.removed && g.mayBeOpen && !g.mayBeClosed && len(m.crashes) == 0
	if !m.claims.DrainsRemoved || !open || g.endedInOutage || g.framed || g.holed || g.copyOf != nil {
		return
	}
	for _, ln := range g.lines {
		ln.owed = ln.owed || !ln.optional && ln.copyOf == nil
	}
}

// rereadAfter returns the generation that damage to the state leaves within reach, though it is out
// of the glob. That takes damage which is known to have hit one of its undelivered records, and no other before.
func (m *DeliveryModel) rereadAfter(e *history.Event) *generation {
	lines := m.byPath[e.Name]
	if !m.claims.RereadsRotated || m.process.lastDamage > 0 || e.Offset < 1 || int(e.Offset) > len(lines) {
		return nil
	}
	hit := lines[e.Offset-1]
	if g := hit.generation; len(hit.body.arrivals) == 0 && g.place == history.Beside && g.noticed && g.rotatesFrom(g) {
		return g
	}
	return nil
}
