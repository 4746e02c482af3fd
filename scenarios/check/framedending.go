package check

// The oracle has no decoder, so it cannot say which record a framed file's unfinished bytes
// make. It lets any start of the record that they were to become arrive, and owes none.

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A cut is a framed file as it was when a reader could take it for ended. What the reader made
// of that may lie in a buffer for long, so a later write or rename does not take it back.
type cut struct {
	begun string
	data  []byte
}

// noteCut is called while g may have ended.
func (g *generation) noteCut() {
	cuts := g.ending.cuts
	if n := len(cuts); g.begun != "" && (n == 0 || cuts[n-1].begun != g.begun || len(cuts[n-1].data) != len(g.data)) {
		g.ending.cuts = append(g.ending.cuts, cut{g.begun, g.data})
	}
}

// allowCutRecords is for the files that may have ended with all the text of a record. Such an end cannot
// be told from the record, once that is finished in the file or in a copy.
func (m *DeliveryModel) allowCutRecords(g *generation) {
	for _, c := range slices.CompactFunc(slices.Clone(g.ending.cuts), func(a, b cut) bool { return a.begun == b.begun }) {
		if b := m.arrivals.forms[c.begun]; g.mayArrive && b != nil && len(b.lines) > 0 {
			b.lines[0].returns++
		}
	}
}

// endsFramedFile reports whether data is the start of a record that a framed file ended
// in, or whose rest was destroyed unread, or is part of a torn line.
func (m *DeliveryModel) endsFramedFile(data []byte) bool {
	text := withoutHalfCharacter(string(data))
	// A piece can end within what is made of half a character.
	halfOfOne := utf8.RuneCount(data) < utf8.UTFMax && bytes.ContainsRune(data, utf8.RuneError) && len(bytes.Trim(data, "\uFFFD0123456789")) == 0
	if halfOfOne && m.claims.MaxLine.Then == spec.Split {
		text = ""
	}
	// It may follow the pieces of a long line.
	begins := func(record string) bool {
		return strings.HasPrefix(record, text) || slices.ContainsFunc(m.arrivals.unfinished, func(start string) bool {
			rest, begun := strings.CutPrefix(record, start)
			return begun && strings.HasPrefix(rest, text)
		})
	}
	// A container's line that is cut short is a record as it stands.
	endsAt := func(c cut) bool { return begins(c.begun) || bytes.HasSuffix(c.data, data) }
	// A read can stop between the writes of a record, or between its lines.
	halfRead := func(ln *line) bool {
		return !ln.owed && text != "" && (ln.generation.joins && begins(ln.body.text) || strings.HasPrefix(ln.body.text, string(data)+"\n"))
	}
	within := func(torn string) bool { return len(data) > 0 && strings.Contains(torn, string(data)) }
	return slices.ContainsFunc(m.generations, func(g *generation) bool {
		return g.framed && g.mayArrive && (slices.ContainsFunc(g.ending.cuts, endsAt) || slices.ContainsFunc(g.ending.torn, within) ||
			g.ended && slices.ContainsFunc(g.lines, halfRead))
	})
}

// noteFramedEnding takes a delivery that is no record, and is allowed as the end of a framed file. If
// it has all the text of a record, only the line's terminator was lacking, and that need not come again.
func (m *DeliveryModel) noteFramedEnding(data []byte) {
	text := strings.TrimSuffix(string(data), "\r")
	if b := m.arrivals.forms[text]; b != nil && b.lacksArrivals() {
		m.tick++
		m.arrive(b)
		return
	}
	for _, g := range m.generations {
		if strings.TrimSuffix(g.begun, "\r") == text && len(g.ending.cuts) > 0 {
			g.ending.shipped = text
		}
	}
}

// withoutHalfCharacter drops what a decoder makes of a character that lacks its end: U+FFFD for its
// first byte, and at most one character for each other. In GB18030 the second is a digit.
func withoutHalfCharacter(text string) string {
	text = strings.TrimRight(text, "\uFFFD\r\n")
	_, size := utf8.DecodeLastRuneInString(text)
	if before, half := strings.CutSuffix(text[:len(text)-size], "\uFFFD"); half {
		return before
	}
	return text
}
