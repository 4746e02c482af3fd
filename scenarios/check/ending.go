package check

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// writerGrace is how long the writer of a rotated file has, at least, to finish its line.
const writerGrace = 2 * time.Second

// An ending is what a file holds after its last record: a line with no line feed,
// or the fragments of a message. It is a record once the file cannot grow.
type ending struct {
	// fragments are the messages that the file leaves unfinished.
	fragments [][]byte
	// lines are the records that the ending makes, and size the length of the file then.
	lines []*line
	size  int
	// open is set while the generation is among the model's unended ones.
	open bool
	// heldSince is when the file was removed while every subject had it open, or negative.
	heldSince time.Duration
	// starts are the records over the limit on lines that a framed file has begun. A container's
	// other stream may write on before they end.
	starts []string
	// torn is the text of the lines that were written behind the start of another.
	torn []string
	// cuts are the places within a record at which a framed file could have been taken to end.
	cuts []cut
	// shipped is the record that a framed file had begun, if all its text has arrived as the file's end.
	shipped string
	// likeCutCopy: when a reader may first have seen it, it only repeated the start of its live log.
	likeCutCopy bool
}

// leaveUnfinished takes in what the writer says of a container's log.
func (m *DeliveryModel) leaveUnfinished(e *history.Event) {
	g := m.file(e.File).current
	if len(e.Data) > 0 {
		g.ending.torn = append(g.ending.torn, string(e.Data), e.Text+"\n")
		return
	}
	g.ending.fragments = e.Records
	m.noteEnding(g)
}

func (g *generation) tail() []byte { return g.data[g.unterminated():] }

func (g *generation) endsUnfinished() bool {
	return len(g.tail()) > 0 || len(g.ending.fragments) > 0 || g.begun != ""
}

// noteEnding is called whenever g's content has changed.
func (m *DeliveryModel) noteEnding(g *generation) {
	if e := &g.ending; m.fillsPiece(len(g.begun)) {
		e.starts = append(slices.DeleteFunc(e.starts, func(start string) bool { return strings.HasPrefix(g.begun, start) }), g.begun)
	}
	if !g.ending.open && !g.spooled && g.endsUnfinished() {
		g.ending.open, m.unended = true, append(m.unended, g)
	}
}

// mayHaveEnded reports whether a reader could take g for a file that cannot grow.
func (m *DeliveryModel) mayHaveEnded(g *generation) bool {
	rotated := g.place == history.Beside || g.place == history.Elsewhere || g.log != "" || len(g.names) > 1
	return g.removed || g.copyOf != nil || rotated && (g.mayBeDatedBack || m.now-max(g.grew, g.renamed) >= writerGrace)
}

// closeEndings makes records of the endings of such files. They may arrive from now on.
func (m *DeliveryModel) closeEndings() {
	m.unended = slices.DeleteFunc(m.unended, func(g *generation) bool {
		if m.mayHaveEnded(g) {
			m.closeEnding(g)
			g.noteCut()
		}
		if held := g.ending.heldSince; held >= 0 && len(m.crashes) == 0 && m.reading() && m.readingSince <= held {
			// A full buffer leaves it in the removed file.
			g.endedInOutage = g.endedInOutage || m.process.bounded && m.outage
			if m.now-held < m.claims.Scan() {
				return false
			}
			for _, ln := range g.ending.lines {
				ln.owed = !ln.optional
			}
		}
		g.ending.open = g.endsUnfinished() && !g.removed
		return !g.ending.open
	})
}

func (m *DeliveryModel) closeEnding(g *generation) {
	e := &g.ending
	texts := slices.Clip(e.fragments)
	if tail := g.tail(); len(tail) > 0 && !g.framed && e.size != len(g.data) {
		texts = append(texts, tail)
	}
	if len(texts) == 0 {
		return
	}
	e.lines, e.size, e.fragments = nil, len(g.data), nil
	for _, text := range texts {
		ln := m.newLine(g, m.bodyOf(text, len(g.lines) == 0, g.holed), g.unterminated(), len(g.data))
		ln.path, ln.last = g.path, true
		ln.optional, ln.garbage = ln.optional || g.holed || g.changedByPowerLoss || m.skips, g.changedByPowerLoss
		// A copy ends as its original does.
		if i := slices.IndexFunc(ln.body.lines, func(other *line) bool { return other.last }); ln.body.lines[i] != ln {
			ln.copyOf = ln.body.lines[i]
		}
		e.lines = append(e.lines, ln)
		m.arrivals.early = slices.DeleteFunc(m.arrivals.early, func(data []byte) bool {
			whole := m.arrivals.forms[string(data)] == ln.body
			if whole {
				m.tick++
				m.arrive(ln.body)
			}
			return whole
		})
	}
}

// noteCutCopyLookalikes follows a change of content or names. A rotation that no reader need know yet, and
// that its live log starts with, looks like a copy made in the middle of a line. To ship its end would mangle that line.
func (m *DeliveryModel) noteCutCopyLookalikes() {
	for _, g := range m.unended {
		if g.noticed || g.copyOf != nil || !g.rotatesFrom(g) {
			continue
		}
		repeats := func(live *generation) bool {
			return live.place == history.Watched && live.name() == g.log && bytes.HasPrefix(live.data, g.data)
		}
		if slices.ContainsFunc(m.generations, repeats) {
			m.updateOwed(g)
			g.ending.likeCutCopy = g.ending.likeCutCopy || !g.noticed
		}
	}
}

// linkToEnding is for a line that had lacked only its line feed when its file seemed to end. A
// subject that shipped it then need not do so again.
func (g *generation) linkToEnding(ln *line) {
	for _, last := range g.ending.lines {
		if ln.copyOf == nil && last.body == ln.body && last.start == ln.start {
			ln.copyOf = last
		}
	}
	ln.optional = ln.optional || g.ending.shipped != "" && slices.Contains(ln.body.forms, g.ending.shipped)
	g.ending.shipped = ""
}

// isUnended reports whether data is all that some file holds after its last line feed, or
// may be. Which messages a container leaves unfinished is told only when its file ends.
func (m *DeliveryModel) isUnended(data []byte) bool {
	if slices.ContainsFunc(m.generations, func(g *generation) bool { return g.joins && !g.removed }) && !m.endsFramedFile(data) {
		return true
	}
	return slices.ContainsFunc(m.unended, func(g *generation) bool { return !g.framed && len(data) > 0 && bytes.Equal(g.tail(), data) })
}

// remove notes that g has lost its last name. Its ending is owed if the subject had
// seen it in the open file, and nothing could make it look for the rest elsewhere.
func (m *DeliveryModel) remove(g *generation) {
	if g.removed = true; g.heldByWriter {
		m.removeHeld(g)
		return
	}
	seen := m.reading() && g.mayBeOpen && m.now-max(g.grew, m.readingSince) >= m.claims.Scan()
	if seen && !g.copied && g.place == history.Watched && g.name() == g.home && (!g.framed || m.now-g.grew <= heldOpen) {
		g.ending.heldSince = m.now
	}
}

// longestTimer bounds the graces that a last line may be waiting out. A longer one is a promise to
// follow a file for good, and a subject that makes it has to tell a file's end in some other way.
const longestTimer = time.Hour

// excuseEndingInGrace is for a crash. A subject that promises to go on reading a file for a grace
// may not take its last line for ended before that is over, and a removed file goes with the process.
func (m *DeliveryModel) excuseEndingInGrace(g *generation) {
	grace := m.claims.RotateGrace
	if held := g.ending.heldSince; held >= 0 && grace < longestTimer && m.now-held < grace+m.claims.Scan() {
		for _, ln := range g.ending.lines {
			ln.excuse()
		}
	}
}

// ends reports whether a last line is one that a subject must come to ship: that of a
// rotation which has not been written to since.
func (ln *line) ends() bool {
	g := ln.generation
	if g.framed || g.heldByWriter || g.compressing || ln.end != len(g.data) || g.changedByPowerLoss || g.place != history.Watched && g.place != history.Beside {
		return false
	}
	if g.copyOf != nil {
		// If the file that was written or another copy went on, or still may, this copy only ends in half of its line.
		written := g.firstOriginal()
		longer := func(other *generation) bool { return len(other.data) > len(g.data) }
		return g.substitutesOriginal() && written.ended && len(written.data) == len(g.data) && !slices.ContainsFunc(written.copies, longer)
	}
	return g.noticed && g.rotatesFrom(g) && !g.ending.likeCutCopy
}
