package check

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// writing is what the writer of a followed file is doing with it. It outlasts a truncation.
type writing struct {
	// heldByWriter: the file may grow whatever its names are, so its last line has not ended.
	heldByWriter bool
	// compressing: it is an archive that lacks its end, and so its checksum.
	compressing bool
}

// A removal is what a generation has if it lost its last name while its writer held it.
type removal struct {
	// stillOpen: the subject had it open then, and has had no cause to close it since.
	stillOpen bool
	// removedHeld stays set. owedThrough is the tick of the last line that was owed by then.
	removedHeld bool
	owedThrough int
}

// noteWriter takes in the events that say how a file is written.
func (m *DeliveryModel) noteWriter(e *history.Event) {
	g := m.file(e.File).current
	m.updateOwed(g)
	switch e.Kind {
	case history.Opened:
		g.heldByWriter = true
	case history.Compressing:
		if g.compressing = true; e.Framed {
			m.archives = append(m.archives, g)
		}
	case history.Released:
		if g.compressing {
			for _, other := range m.generations {
				m.updateOwed(other)
			}
			g.reachSince, m.archives = m.now, slices.DeleteFunc(m.archives, func(archive *generation) bool { return archive == g })
		}
		g.writing = writing{}
	case history.Sparse:
		m.lacking = union(m.lacking, unless(m.claims.SkipsHoles, spec.ClaimSkipsHoles))
	case history.Preallocated:
		m.lacking = union(m.lacking, unless(m.claims.ReadsPreallocated, spec.ClaimReadsPreallocated))
	default:
	}
}

// awaitsArchive reports whether a container's message may have begun in the generation before g, which
// now lies only in a half-written archive. No reader can know until that is finished.
func (m *DeliveryModel) awaitsArchive(g *generation) bool {
	return g.read == 0 && slices.ContainsFunc(m.archives, func(archive *generation) bool {
		return archive != g && archive.place != history.Gone && (archive.rotatesFrom(g) || g.log != "" && archive.log == g.log) && m.mayHoldEndedGeneration(archive)
	})
}

// mayHoldEndedGeneration reports whether an archive is of a destroyed generation, for all that a reader knows.
func (m *DeliveryModel) mayHoldEndedGeneration(archive *generation) bool {
	return archive.copyOf != nil && archive.copyOf.ended || slices.ContainsFunc(m.generations, func(g *generation) bool {
		return g.ended && g.read > 0 && archive.rotatesFrom(g)
	})
}

// removeHeld keeps a removed file within reach of a subject that is sure to have it open. One
// that has not read the file, or may have closed it as idle, can never get at it again.
func (m *DeliveryModel) removeHeld(g *generation) {
	g.removal = removal{removedHeld: true, stillOpen: m.up && !m.impaired && g.mayBeOpen && !g.mayBeClosed && m.now-g.grew <= heldOpen}
	for _, ln := range slices.Backward(g.lines) {
		if ln.owed {
			g.owedThrough = ln.tick
			break
		}
	}
}

// afterRemoval reports whether only a reader of the removed file could have got the line.
func (ln *line) afterRemoval() bool {
	return ln.generation.removedHeld && ln.generation.place == history.Gone && ln.tick > ln.generation.owedThrough
}
