package check

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A body gathers the lines that a sink cannot tell apart, and their arrivals.
type body struct {
	// text has every permitted change applied. forms are all the ways it may arrive.
	text  string
	forms []string
	// optional bodies are ones that the subject declares it skips.
	optional bool
	// afterGarbage: it is a line that was written behind one which a power loss had torn.
	afterGarbage bool
	lines        []*line
	// arrivals are the ticks at which it took effect; deduplicated, those at which the
	// sink dropped it because it had seen its key.
	arrivals, deduplicated []int

	expected  []*line
	unawaited []int

	// Nearly every body has one line, one form and one arrival, and these hold them.
	oneForm    [1]string
	oneLine    [1]*line
	oneArrival [1]int
}

// lacksArrivalsOf gives each line that counts an arrival which came after it, and reports whether they run out.
func (b *body) lacksArrivalsOf(counts func(*line) bool) bool {
	left := b.arrivals
	for _, ln := range b.lines {
		if !counts(ln) {
			continue
		}
		next, _ := slices.BinarySearch(left, ln.tick)
		if next == len(left) {
			return true
		}
		left = left[next+1:]
	}
	return false
}

const byteOrderMark = "\xef\xbb\xbf"

// bodyOf finds the body of a line. The NULs of a hole are not the writer's, so
// any subject may drop them.
func (m *DeliveryModel) bodyOf(raw []byte, startsFile, holed bool) *body {
	forms := m.forms(append(make([]string, 0, 4), string(raw)), startsFile, holed)
	text := forms[len(forms)-1]
	b := m.arrivals.forms[text]
	if b == nil {
		limit := m.claims.MaxLine
		long := limit.Bytes > 0 && len(raw) >= limit.Bytes
		b = &body{text: text, optional: text == "" && m.claims.Allows(spec.DropsEmpty) || long && limit.Then == spec.Skip}
		b.forms, b.lines, b.arrivals = b.oneForm[:0], b.oneLine[:0], b.oneArrival[:0]
		m.arrivals.bodies = append(m.arrivals.bodies, b)
		if long && limit.Then != spec.Skip {
			m.arrivals.long = append(m.arrivals.long, b)
			m.shareFate(b)
		}
	}
	if m.claims.Allows(spec.KeepsLF) {
		for _, form := range forms {
			forms = append(forms, form+"\n")
		}
	}
	for _, form := range forms {
		if m.arrivals.forms[form] == nil {
			m.arrivals.forms[form] = b
			b.forms = append(b.forms, form)
		}
	}
	return b
}

// forms extends a list of just a line, as it was written, with that line under every
// subset of the permitted changes. The last has them all.
func (m *DeliveryModel) forms(forms []string, startsFile, holed bool) []string {
	c, raw := &m.claims, forms[0]
	permit := func(change func(string) string) {
		last := change(forms[len(forms)-1])
		for _, form := range forms {
			if changed := change(form); !slices.Contains(forms, changed) {
				forms = append(forms, changed)
			}
		}
		if forms[len(forms)-1] != last {
			forms = append(forms, last)
		}
	}
	if holed && c.SkipsHoles {
		forms[0] = withoutHoles(raw)
	}
	if startsFile && c.Allows(spec.DropsBOM) {
		permit(func(s string) string { return strings.TrimPrefix(s, byteOrderMark) })
	}
	if c.Allows(spec.DropsCR) {
		permit(func(s string) string { return strings.TrimSuffix(s, "\r") })
	}
	if (holed || c.Allows(spec.DropsNUL)) && strings.IndexByte(raw, 0) >= 0 {
		permit(withoutHoles)
		permit(func(s string) string { return strings.TrimLeft(s, "\x00") })
		permit(func(s string) string { return strings.TrimRight(s, "\x00") })
		permit(func(s string) string { return strings.ReplaceAll(s, "\x00", "") })
	}
	if c.Allows(spec.Trims) {
		permit(func(s string) string { return strings.TrimRight(s, " \t\r\v\f") })
		permit(strings.TrimSpace)
	}
	if c.Allows(spec.RepairsUTF8) && !utf8.ValidString(raw) {
		// Decoders differ on whether a run of bad bytes is one mistake or several.
		permit(func(s string) string { return strings.ToValidUTF8(s, "\uFFFD") })
		permit(func(s string) string { return string([]rune(s)) })
	}
	return forms
}

// sector is the least that a disk leaves unwritten.
var sector = strings.Repeat("\x00", 512)

// withoutHoles drops each run of NULs that is as long as a sector.
func withoutHoles(s string) string {
	var kept strings.Builder
	for found := true; found; s = strings.TrimLeft(s, "\x00") {
		var before string
		before, s, found = strings.Cut(s, sector)
		kept.WriteString(before)
	}
	return kept.String()
}

// resembles names a line that the bytes are a part of, to help a reader of the
// failure. The search is bounded, since it is only a hint.
func (m *DeliveryModel) resembles(data []byte) string {
	const searched, shortest = 10_000, 2
	if len(data) < shortest {
		return ""
	}
	for _, ln := range m.lines[:min(len(m.lines), searched)] {
		if bytes.Contains([]byte(ln.body.text), data) {
			return " (a fragment of " + ln.name() + ")"
		}
	}
	return ""
}
