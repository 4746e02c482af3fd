package check

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// fillsPiece reports whether a delivery could be the start of a long line. It must be
// as long as the limit allows, give or take one character.
func (m *DeliveryModel) fillsPiece(size int) bool {
	limit := m.claims.MaxLine
	return limit.Bytes > 0 && limit.Then != spec.Skip && size > limit.Bytes-utf8.UTFMax
}

// A fullRecord is an arrival that may yet prove to be the start of a longer line.
type fullRecord struct {
	body *body
	text string
	tick int
}

// arriveWhole takes a delivery that equals a record. A long line that starts with that
// record looks the same once it is cut, or until its next piece comes.
func (m *DeliveryModel) arriveWhole(b *body, data []byte) {
	switch a := &m.arrivals; {
	case !m.fillsPiece(len(data)):
	case m.claims.MaxLine.Then == spec.Split:
		m.mayGoOn(b, string(data))
	case !b.lacksArrivals():
		if i := slices.IndexFunc(a.long, func(long *body) bool { return long.lacksArrivals() && long.startsWith(string(data)) }); i >= 0 {
			b = a.long[i]
		}
	}
	m.arrive(b)
}

// mayGoOn notes that the text which is arriving as b ends in a full piece.
func (m *DeliveryModel) mayGoOn(b *body, text string) {
	const remembered = 64
	a := &m.arrivals
	a.fullSized = append(a.fullSized[max(0, len(a.fullSized)+1-remembered):], fullRecord{b, text, m.tick})
}

// lacksArrivals does not count the lines that a power loss took.
func (b *body) lacksArrivals() bool {
	left := len(b.arrivals)
	return slices.ContainsFunc(b.lines, func(ln *line) bool {
		if !ln.lostInPowerLoss {
			left--
		}
		return left < 0
	})
}

// arrivalsLeft is how often b may still arrive without being a repeat.
func (b *body) arrivalsLeft() int {
	allowed := len(b.lines)
	for _, ln := range b.lines {
		allowed += ln.returns
	}
	return max(0, allowed-len(b.arrivals))
}

func (b *body) startsWith(piece string) bool {
	return slices.ContainsFunc(b.forms, func(form string) bool { return dividesAt(form, piece) })
}

// wantedMoreAfterFullRecord reports whether a piece is better taken to go on from such an arrival,
// though it may be a record or the start of one too.
func (m *DeliveryModel) wantedMoreAfterFullRecord(piece string) bool {
	a := &m.arrivals
	if len(a.fullSized) == 0 {
		return false
	}
	claim := func(start string) (best int) {
		for _, b := range a.long {
			if b.startsWith(start) {
				best = max(best, b.claimToPiece())
			}
		}
		return best
	}
	own := claim(piece)
	if record := a.forms[piece]; record != nil {
		own = max(own, record.claimToPiece())
	}
	return own < wantedClaim && slices.ContainsFunc(a.fullSized, func(full fullRecord) bool { return claim(full.text+piece) > own })
}

// continueRecord takes back an arrival, if the piece shows that it began a longer line.
func (m *DeliveryModel) continueRecord(piece string) bool {
	a := &m.arrivals
	for i, full := range slices.Backward(a.fullSized) {
		if _, _, starts := m.startsLongLine(full.text, piece); !starts || piece == "" || !dividesAt(full.text+piece, full.text) {
			continue
		}
		a.fullSized = slices.Delete(a.fullSized, i, i+1)
		if record := a.forms[piece]; record != nil {
			// An earlier arrival of it may have been this piece.
			a.unordered[record] = true
		}
		m.retract(full.body, full.tick)
		a.unfinished = append(a.unfinished, full.text)
		a.pieces[full.text] = true
		return m.continuePiece(piece)
	}
	return false
}

// firstPiece takes the start of a line that is over the declared limit.
func (m *DeliveryModel) firstPiece(piece string) bool {
	a, limit := &m.arrivals, m.claims.MaxLine
	if !m.fillsPiece(len(piece)) {
		return false
	}
	_, b, ok := m.startsLongLine("", piece)
	switch {
	case !ok:
		return false
	case limit.Then == spec.Cut && b != nil:
		m.arrive(b)
	case !m.begunEnough(piece):
		a.unfinished = append(a.unfinished, piece)
	case !a.doubtful[piece]:
		a.repeatedPieces = append(a.repeatedPieces, m.tick)
	default:
		// The earlier start had been ended after all, and this one takes its place.
	}
	delete(a.doubtful, piece)
	a.pieces[piece] = true
	return true
}

// begunEnough reports whether every line that starts with a piece, and may yet
// arrive, has got just that far. Equal lines of two files may be under way at once.
func (m *DeliveryModel) begunEnough(piece string) bool {
	a, begun, awaited := &m.arrivals, 0, 0
	for _, start := range a.unfinished {
		if start == piece {
			begun++
		}
	}
	if begun == 0 {
		return false
	}
	for _, b := range a.long {
		if b.startsWith(piece) {
			awaited += b.arrivalsLeft()
		}
	}
	for _, g := range m.generations {
		if g.mayArrive && g.ending.size != len(g.data) && (strings.HasPrefix(g.begun, piece) || !g.framed && bytes.HasPrefix(g.tail(), []byte(piece))) {
			awaited++
		}
	}
	return begun >= awaited
}

// continuePiece joins a piece to the long line that it continues.
func (m *DeliveryModel) continuePiece(piece string) bool {
	a := &m.arrivals
	if piece == "" || m.claims.MaxLine.Then != spec.Split {
		return false
	}
	if m.endLongLine(piece) {
		return true
	}
	if !m.fillsPiece(len(piece)) && (a.forms[piece] != nil || m.awaitedAfterDamage(piece)) {
		return false // It is too short for the middle of a line, and is a record or the end of another.
	}
	var fitting, joined []string
	for _, start := range a.unfinished {
		if slices.Contains(fitting, start) {
			continue
		}
		if longer, _, ok := m.startsLongLine(start, piece); ok {
			fitting, joined = append(fitting, start), append(joined, longer)
		}
	}
	if len(fitting) == 0 {
		return false
	}
	if _, _, begins := m.startsLongLine("", piece); begins && m.fillsPiece(len(piece)) && !m.begunEnough(piece) {
		joined = append(joined, piece)
	}
	// In a line that repeats itself, every piece fits everywhere.
	const mostStarts = 64
	if len(joined) == 1 && m.fillsPiece(len(piece)) || len(a.unfinished) >= mostStarts {
		m.keepSharedStart(fitting[0], piece)
		for i, start := range slices.Backward(fitting) {
			a.unfinished[slices.Index(a.unfinished, start)] = joined[i]
		}
	} else {
		// Only later pieces can tell whose it was, and a short one may fit by chance, so each start stays as well.
		for _, start := range fitting {
			a.doubtful[start] = true
		}
		a.unfinished = append(a.unfinished, slices.DeleteFunc(joined, func(start string) bool { return slices.Contains(a.unfinished, start) })...)
	}
	a.pieces[piece] = true
	return true
}

// completed returns the body that is start and then piece, or nil. Beyond a few pieces it does
// not join the two, which would take time in the square of a line's length.
func (m *DeliveryModel) completed(start, piece string) *body {
	size := len(start) + len(piece)
	fits := func(b *body) bool {
		return slices.ContainsFunc(b.forms, func(form string) bool { return len(form) == size })
	}
	// No normalisation makes a line this many times longer.
	if size > utf8.UTFMax*m.claims.MaxLine.Bytes && !slices.ContainsFunc(m.arrivals.long, fits) {
		return nil
	}
	return m.arrivals.forms[start+piece]
}

// startsLongLine reports whether a long line begins with start and piece, and can be divided
// after them. The body is nil for a line that is still being written. Of several candidates it
// prefers one that has not arrived as often as it was written. joined shares the line's
// memory, so that comparing the two again costs nothing.
func (m *DeliveryModel) startsLongLine(start, piece string) (joined string, found *body, ok bool) {
	size := len(start) + len(piece)
	begins := func(whole string) bool {
		if !strings.HasPrefix(whole, start) || !strings.HasPrefix(whole[len(start):], piece) || !dividesAt(whole, whole[:size]) {
			return false
		}
		joined = whole[:size]
		return true
	}
	for _, b := range m.arrivals.long {
		if slices.ContainsFunc(b.forms, begins) {
			if found = b; len(b.arrivals) < len(b.lines) {
				break
			}
		}
	}
	if found != nil {
		return joined, found, true
	}
	for _, g := range m.generations {
		if g.mayArrive && slices.ContainsFunc(g.ending.starts, begins) {
			return joined, nil, true
		}
		if rest := g.data[g.unterminated():]; g.mayArrive && !g.framed && len(rest) >= size {
			rest = bytes.TrimPrefix(bytes.TrimLeft(rest, "\x00"), []byte(byteOrderMark))
			if begins(string(rest[:min(len(rest), size+utf8.UTFMax)])) || g.holed && begins(withoutHoles(string(rest))) {
				return joined, nil, true
			}
		}
	}
	return "", nil, false
}

// dividesAt reports whether whole begins with start, and no valid character
// straddles the end of start.
func dividesAt(whole, start string) bool {
	if !strings.HasPrefix(whole, start) {
		return false
	}
	for back := 1; back < utf8.UTFMax && back <= len(start); back++ {
		if _, size := utf8.DecodeRuneInString(whole[len(start)-back:]); size > back {
			return false
		}
	}
	return true
}
