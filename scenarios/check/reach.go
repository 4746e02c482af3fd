package check

import (
	"bytes"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// inReach reports whether a conforming subject that is running can get at the
// generation.
func (g *generation) inReach() bool {
	if g.compressing {
		return false
	}
	switch g.place {
	case history.Watched, history.Spool:
		return !g.open
	case history.Beside:
		return g.noticed || g.substitutesOriginal() || g.findable && g.rotatesFrom(g)
	case history.Elsewhere:
		return g.noticed
	default:
		return g.stillOpen
	}
}

// inReach reports the same of a line. A copy is found for the sake of what it
// copied, and not for what is added to it.
func (ln *line) inReach() bool {
	g := ln.generation
	if ln.last {
		return ln.ends()
	}
	return g.inReach() && (g.place != history.Beside || g.noticed || g.findable || ln.fromCopy)
}

// substitutesOriginal reports whether the generation is a copy whose original is destroyed, and
// is named as its rotation.
func (g *generation) substitutesOriginal() bool {
	return g.original != nil && g.rotatesFrom(g.original) && g.original.ended && !g.original.changedByPowerLoss && !g.changedByPowerLoss && !g.missed &&
		!g.original.seemsIntact() && !g.firstOriginal().seemsIntact() && g.firstOriginal().showsItsLog()
}

// showsItsLog reports whether a reader can know which log g was when it ended.
func (g *generation) showsItsLog() bool {
	now := g.latest()
	return !g.homeUnseen || now.place == history.Watched && now.name() == g.home
}

// latest is the generation that g's file has now.
func (g *generation) latest() *generation {
	for g.successor != nil {
		g = g.successor
	}
	return g
}

// firstOriginal is the file that was written, of which g may be a copy's copy.
func (g *generation) firstOriginal() *generation {
	for g.original != nil {
		g = g.original
	}
	return g
}

// archiveWait is how long after it was begun a reader can be expected to wait for the end of an archive.
const archiveWait = 25 * time.Second

// lookedForAsCopy reports whether a reader that seeks a copy of g's original would come upon g,
// and not take it for the remains of a compressor that has died.
func (g *generation) lookedForAsCopy(now time.Duration) bool {
	abandoned := g.compressing && now-g.grew > archiveWait
	return !abandoned && (g.place == history.Watched || g.place == history.Beside && g.rotatesFrom(g.original))
}

// seemsIntact reports whether a truncated generation has grown back with all that
// was read of it, so that no reader has a reason to look for a copy.
func (g *generation) seemsIntact() bool {
	now := g.latest()
	return now != g && g.read > 0 && bytes.HasPrefix(now.data, g.data[:min(g.read, len(g.data))])
}

// loseReader applies what a subject forgets by going down. Without its open
// descriptor it can find a file again only by content that it has read, and only
// in the directory where it was.
func (g *generation) loseReader() {
	g.mayBeOpen, g.stillOpen = false, false
	if g.read == 0 || g.movedUnseen {
		g.noticed = false
	}
}

// noteStart notes that a subject which is coming up has to look for the generation.
func (g *generation) noteStart() {
	g.outOfGlobAtStart = g.outOfGlobAtStart || (g.watched || g.original != nil) && (g.place == history.Beside || g.place == history.Elsewhere)
}

// updateOwed makes those lines owed that have been in reach for a scan interval. It
// runs before anything changes the generation or the reader.
func (m *DeliveryModel) updateOwed(g *generation) {
	if m.up && g.original != nil && g.original.ended && !g.lookedForAsCopy(m.now) {
		g.missed = true
	}
	if m.awaitsArchive(g) {
		g.reachSince = m.now
	}
	scan := m.claims.Scan()
	if !m.reading() || !g.inReach() || m.now-max(m.readingSince, g.reachSince) < scan {
		return
	}
	g.noticed, g.unseen = g.noticed || g.place == history.Watched, g.unseen && g.place != history.Watched
	g.movedUnseen = g.movedUnseen && (g.place == history.Elsewhere || m.now-g.renamed < scan)
	g.homeUnseen = g.homeUnseen && (g.name() != g.home || m.now-g.renamed < scan)
	g.mayBeOpen = g.noticed && !m.process.fewDescriptors
	g.mayBeClosed = g.mayBeClosed && m.now-g.closedUntil < scan
	// Where it has been too short for a whole scan, the truncation was there to see.
	g.replaces = slices.DeleteFunc(g.replaces, func(old *generation) bool { return len(g.data) < old.read })
	for ; g.due < len(g.lines) && m.now-g.lines[g.due].at >= scan && g.lines[g.due].inReach(); g.due++ {
		ln := g.lines[g.due]
		// A full buffer leaves it in a removed file, whenever that was written.
		g.endedInOutage = g.endedInOutage || g.removedHeld && m.process.bounded && m.outage
		g.resolveRegrowth(ln)
		ln.readBy = max(ln.at, m.readingSince, g.reachSince) + scan
		if ln.owed = !ln.optional; ln.owed && g.noticed {
			g.read = max(g.read, ln.end)
		}
	}
}

// resolveRegrowth decides, when a line after a truncation falls due, whether a
// reader could have seen the truncation. It could not if the file grew back with
// the same bytes at least as far as the reader had come. Such lines count as copies of
// the old ones. After any other truncation the whole file is new.
func (g *generation) resolveRegrowth(ln *line) {
	g.replaces = slices.DeleteFunc(g.replaces, func(old *generation) bool {
		same := 0
		for same < len(g.data) && same < len(old.data) && g.data[same] == old.data[same] {
			same++
		}
		if same < old.read {
			return true
		}
		alike := true
		for i, later := range g.lines[:min(len(g.lines), len(old.lines))] {
			// The bounds of a framed line are those of its whole write, so its text has to decide.
			alike = alike && later.body == old.lines[i].body
			if later.copyOf != nil && later.copyOf.generation.file == g.file {
				continue // The earliest that it repeats is the one that a reader may still be at.
			}
			if (later.end <= same || g.framed && alike && later.start < same) && later.tick >= ln.tick && later.body == old.lines[i].body {
				later.copyOf, later.optional = old.lines[i], later.optional || old.lines[i].optional
			}
		}
		// If the two may go on being alike, the next line must ask again.
		return same < len(g.data) || same == len(old.data)
	})
}
