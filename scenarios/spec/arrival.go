package spec

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// arrivals is what the sink has seen.
type arrivals struct {
	forms   map[string]*body
	bodies  []*body
	streams map[string]*keySet
	// corrupt are the deliveries that are no record.
	corrupt examples
	// inquest is nil unless the records behind the counts are wanted.
	inquest *inquest

	// long are the bodies over the declared limit, and unfinished the starts of
	// those whose remaining pieces are still to come.
	long       []*body
	unfinished []string
	pieces     map[string]bool
	// repeatedPieces are the ticks at which a piece came a second time.
	repeatedPieces []int
}

// A keySet is the sequence numbers that the sink has seen in one stream: a run of
// them from the first, which is nearly always all, and any others.
type keySet struct {
	first, run uint64
	others     map[uint64]bool
}

// add reports whether the number is new.
func (k *keySet) add(sequence uint64) bool {
	switch {
	case sequence-k.first < k.run || k.others[sequence]:
		return false
	case sequence-k.first == k.run:
		k.run++
	case k.others == nil:
		k.others = map[uint64]bool{sequence: true}
	default:
		k.others[sequence] = true
	}
	return true
}

func (l *Ledger) deliver(e *Event) {
	a := &l.arrivals
	b := a.forms[string(e.Data)]
	if e.Name != "" {
		keys := a.streams[e.Name]
		if keys == nil {
			keys = &keySet{first: e.Offset}
			a.streams[e.Name] = keys
		}
		if !keys.add(e.Offset) {
			if b != nil {
				b.echoes = append(b.echoes, l.tick)
			} else if l.claims.MaxLine.Bytes == 0 || !a.pieces[string(e.Data)] {
				l.corrupted(e.Data)
			}
			return
		}
	}
	switch {
	case len(a.unfinished) > 0 && l.continuePiece(string(e.Data)):
	case b != nil:
		l.arrive(b)
	case l.firstPiece(string(e.Data)):
	case a.pieces[string(e.Data)]:
		a.repeatedPieces = append(a.repeatedPieces, l.tick)
	default:
		l.corrupted(e.Data)
	}
}

func (l *Ledger) arrive(b *body) {
	b.arrivals = append(b.arrivals, l.tick)
	l.satisfyWait(b)
}

func (l *Ledger) corrupted(data []byte) {
	l.arrivals.inquest.reject(data)
	l.arrivals.corrupt.add(func() string { return quote(data) + l.resembles(data) })
}

// firstPiece takes the start of a line that is over the declared limit. It must
// be as long as the limit allows, give or take one character.
func (l *Ledger) firstPiece(piece string) bool {
	a, limit := &l.arrivals, l.claims.MaxLine
	if limit.Bytes == 0 || limit.Then == Skip || len(piece) <= limit.Bytes-utf8.UTFMax {
		return false
	}
	b, ok := l.startsLongLine(piece)
	switch {
	case !ok:
		return false
	case limit.Then == Cut && b != nil:
		l.arrive(b)
	case a.begunEnough(piece):
		a.repeatedPieces = append(a.repeatedPieces, l.tick)
	default:
		a.unfinished = append(a.unfinished, piece)
	}
	a.notePiece(piece)
	return true
}

// begunEnough reports whether every line that starts with a piece, and has yet to
// arrive, has got just that far. Equal lines of two files may be under way at once.
func (a *arrivals) begunEnough(piece string) bool {
	begun, awaited := 0, 0
	for _, start := range a.unfinished {
		if start == piece {
			begun++
		}
	}
	if begun == 0 {
		return false
	}
	for _, b := range a.long {
		if slices.ContainsFunc(b.forms, func(form string) bool { return dividesAt(form, piece) }) {
			awaited += max(0, len(b.lines)-len(b.arrivals))
		}
	}
	return begun >= awaited
}

// continuePiece joins a piece to the long line that it continues.
func (l *Ledger) continuePiece(piece string) bool {
	a := &l.arrivals
	if piece == "" || l.claims.MaxLine.Then != Split {
		return false
	}
	// A last piece can be so short that it would fit another line too, so it ends
	// a line if it can.
	if i := slices.IndexFunc(a.unfinished, func(start string) bool { return a.forms[start+piece] != nil }); i >= 0 {
		l.arrive(a.forms[a.unfinished[i]+piece])
		a.unfinished = slices.Delete(a.unfinished, i, i+1)
		a.notePiece(piece)
		return true
	}
	for i, start := range a.unfinished {
		if _, ok := l.startsLongLine(start + piece); ok {
			a.unfinished[i] = start + piece
			a.notePiece(piece)
			return true
		}
	}
	return false
}

func (a *arrivals) notePiece(piece string) {
	if a.pieces == nil {
		a.pieces = map[string]bool{}
	}
	a.pieces[piece] = true
}

// startsLongLine reports whether a long line begins with text and can be divided
// after it. The body is nil for a line that is still being written. Of several
// candidates it prefers one that has not arrived as often as it was written.
func (l *Ledger) startsLongLine(text string) (found *body, ok bool) {
	for _, b := range l.arrivals.long {
		if slices.ContainsFunc(b.forms, func(form string) bool { return dividesAt(form, text) }) {
			if found = b; len(b.arrivals) < len(b.lines) {
				break
			}
		}
	}
	if found != nil {
		return found, true
	}
	for _, g := range l.generations {
		if g.exposed && len(g.begun) >= len(text) && dividesAt(g.begun, text) {
			return nil, true
		}
		if rest := g.data[g.unterminated():]; g.exposed && !g.framed && len(rest) >= len(text) {
			rest = bytes.TrimPrefix(bytes.TrimLeft(rest, "\x00"), []byte(byteOrderMark))
			if dividesAt(string(rest[:min(len(rest), len(text)+utf8.UTFMax)]), text) {
				return nil, true
			}
		}
	}
	return nil, false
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
