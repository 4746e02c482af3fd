package check

// A file that starts as another does may be its copy, and a reader need not ship a copy.

import (
	"bytes"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// A prefixStep is a line together with all that come before it in its file.
type prefixStep struct {
	before *line
	body   *body
}

// Past that many files with one start, any might be named after the next.
const compared = 64

// share lets later files that start with the line be compared with its own.
func (ln *line) share() {
	if first := ln.prefix; first != nil && len(first.sharers) <= compared {
		first.sharers = append(first.sharers, ln)
	}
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
	earlier := first.sharers
	ln.share()
	f := m.files[g.file]
	// A header that comes again after a truncation is new, whoever else has it.
	if first.generation.file == g.file || g.regrown && f.sharedPrefixes[first] {
		return
	}
	related := func(other *line) bool { return g.hasNameRelatedTo(other.generation) }
	if m.skips && first.optional {
		// In a copy of that file, it would be one of the lines to skip.
		ln.optional = ln.optional || slices.ContainsFunc(earlier, related)
		ln.sameStartAs, m.sameStartLines = first, append(m.sameStartLines, ln)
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

// treatAsCopies takes the lines that g has in common with other files for copies, since
// under a new name either may turn out to be the other's copy.
func (m *DeliveryModel) treatAsCopies(g *generation) {
	m.sameStartLines = slices.DeleteFunc(m.sameStartLines, func(ln *line) bool {
		first := ln.sameStartAs
		if ln.generation == g && ln.unsought() || first.generation == g && (ln.unsought() || first.unsought()) {
			ln.copyOf, ln.sameStartAs, ln.optional = first, nil, ln.optional || m.skips && first.optional
			first.arrived = first.arrived || ln.arrived
		}
		return ln.owed && (first.owed || first.optional) || ln.sameStartAs == nil
	})
}

func (ln *line) unsought() bool { return !ln.owed && !ln.expected }

// excuseIfCutFrom is for a file that looks like a copy of another, made between two lines of one
// record. Its last record is then only the start of the other's, and no reader need ship it.
func (g *generation) excuseIfCutFrom(other *generation) {
	n, known := len(g.lines), g.data
	if g.ended && g.due > 0 && g.due < n {
		// The rest may have been destroyed unread.
		n, known = g.due, g.data[:g.lines[g.due-1].end]
	}
	if n == 0 || len(other.lines) < n || len(other.data) <= len(known) || other.ended {
		return
	}
	last := g.lines[n-1]
	// A reader that still holds the record when its file goes will go on with it in the other.
	open := !last.owed || g.ended && len(last.body.arrivals) == 0 && last.overdue == 0
	if open && last.body != other.lines[n-1].body && bytes.HasPrefix(other.data, known) && g.hasNameRelatedTo(other) {
		last.optional, last.owed = true, false
	}
}

// linkToRemovedCopies follows the copying of a generation that may be destroyed unread. Its copy
// then looks like another form of an earlier copy of that file, which has gone and started the same.
func (m *DeliveryModel) linkToRemovedCopies(g *generation) {
	if !g.regrown || !g.copied || g.read > 0 {
		return
	}
	for _, old := range m.generations {
		if !old.removed || old.copyOf == nil || old.copyOf.file != g.file || old.copyOf == g || !bytes.HasPrefix(g.data, old.data) && !bytes.HasPrefix(old.data, g.data) {
			continue
		}
		for i, ln := range g.lines[:min(len(g.lines), len(old.lines))] {
			if same := old.lines[i]; ln.copyOf == nil && !ln.owed && ln.body == same.body && same.tick < ln.tick {
				ln.copyOf = same
			}
		}
	}
}

// indexByFirstLine is called whenever g's content has changed.
func (m *DeliveryModel) indexByFirstLine(g *generation) {
	if !g.framed || g.firstLine != nil && bytes.HasPrefix(g.data, g.firstLine) {
		return
	}
	if end := bytes.IndexByte(g.data, '\n'); end >= 0 {
		g.firstLine = g.data[:end+1]
		m.byFirstLine[string(g.firstLine)] = append(m.byFirstLine[string(g.firstLine)], g)
	}
}

// excuseCutCopies is for a framed file that has grown or ended. Only one with the same first line can
// have been cut from it, or it from that.
func (m *DeliveryModel) excuseCutCopies(g *generation) {
	for _, other := range m.byFirstLine[string(g.firstLine)] {
		other.excuseIfCutFrom(g)
		g.excuseIfCutFrom(other)
	}
}
