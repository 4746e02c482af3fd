package check

// To a subject's buffer, each piece of a split line is a record of its own. Damage can destroy
// any of them, and a repair may put those that it reads again before or after the sound ones.

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// exposeUnfinished is called at damage. The full pieces of a line go out before it has ended.
func (m *DeliveryModel) exposeUnfinished() {
	p := &m.process
	for _, g := range m.generations {
		if !g.mayArrive || m.claims.MaxLine.Then != spec.Split {
			continue
		}
		if p.exposedStarts = append(p.exposedStarts, g.ending.starts...); !g.framed && m.fillsPiece(len(g.tail())) {
			p.exposedStarts = append(p.exposedStarts, m.forms([]string{string(g.tail())}, len(g.lines) == 0, g.holed)...)
		}
	}
}

// exposedToDamage reports whether pieces of a long line may have been in a buffer when that was damaged.
func (m *DeliveryModel) exposedToDamage(b *body) bool {
	p := &m.process
	return m.claims.MaxLine.Then == spec.Split && len(b.lines) > 0 && (b.lines[0].tick < p.lastDamage || slices.ContainsFunc(p.exposedStarts, b.startsWith))
}

// exposedPiece reports whether the text is a whole piece of such a line, among those that count.
func (m *DeliveryModel) exposedPiece(piece string, counts func(*body) bool) bool {
	return m.process.lastDamage > 0 && slices.ContainsFunc(m.arrivals.long, func(b *body) bool {
		return m.exposedToDamage(b) && counts(b) && m.splitsInto(b.forms, piece)
	})
}

func (m *DeliveryModel) exposedPieceOfUnfinished(piece string) bool {
	return m.fillsPiece(len(piece)) && m.splitsInto(m.process.exposedStarts, piece)
}

// outlivesDestroyedPiece reports whether the data may arrive without the rest of its line.
func (m *DeliveryModel) outlivesDestroyedPiece(data []byte) bool {
	return m.exposedPiece(string(data), func(*body) bool { return true }) || m.exposedPieceOfUnfinished(string(data))
}

// awaitedAfterDamage reports whether a piece may have come before its turn.
func (m *DeliveryModel) awaitedAfterDamage(piece string) bool {
	return m.exposedPiece(piece, (*body).lacksArrivals) || !m.arrivals.pieces[piece] && m.exposedPieceOfUnfinished(piece)
}

// keepSharedStart is for a start that the piece is about to be joined to. The piece's own may have been
// destroyed, so this one is also left for any other line that has it and goes on differently.
func (m *DeliveryModel) keepSharedStart(start, piece string) {
	other := func(b *body) bool { return b.lacksArrivals() && b.startsWith(start) && !b.startsWith(start+piece) }
	if a := &m.arrivals; m.awaitedAfterDamage(piece) && slices.ContainsFunc(a.long, other) {
		a.unfinished = append(a.unfinished, start)
	}
}

// splitsInto reports whether the piece begins where full ones can end, and is full itself or the last.
func (m *DeliveryModel) splitsInto(forms []string, piece string) bool {
	limit := m.claims.MaxLine.Bytes
	if piece == "" || len(piece) > limit {
		return false
	}
	for _, form := range forms {
		for at := 0; ; at++ {
			ahead := strings.Index(form[at:], piece)
			if at += ahead; ahead < 0 {
				break
			}
			before, end := (at+limit-1)/limit, at+len(piece)
			if before*(limit-utf8.UTFMax+1) <= at && (end == len(form) || m.fillsPiece(len(piece))) && dividesAt(form, form[:at]) && dividesAt(form, form[:end]) {
				return true
			}
		}
	}
	return false
}
