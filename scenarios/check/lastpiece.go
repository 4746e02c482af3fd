package check

import "slices"

// endLongLine gives a last piece to the line that it ends. The piece can be so short that
// it fits several lines, or equals a record. As with equal lines, it then goes to one that
// is wanted, and the order in which they arrived is unknown.
func (m *DeliveryModel) endLongLine(piece string) bool {
	a := &m.arrivals
	var chosen *body
	var fits []*body
	at := -1
	consider := func(b *body, i int) {
		if fits = append(fits, b); chosen == nil || b.claimToPiece() >= chosen.claimToPiece() {
			chosen, at = b, i
		}
	}
	if record := a.forms[piece]; record != nil && record.lacksArrivals() {
		consider(record, -1)
	}
	// Of two that are wanted alike, the one that began last is the likelier.
	for i, start := range a.unfinished {
		if b := m.completed(start, piece); b != nil && (b.mayArrive() || !m.fillsPiece(len(piece))) {
			consider(b, i)
		}
	}
	ambiguous := slices.ContainsFunc(fits, func(b *body) bool { return b != chosen })
	if ambiguous {
		for _, b := range fits {
			a.unordered[b] = true
		}
	}
	if at < 0 {
		return false
	}
	if m.fillsPiece(len(piece)) {
		m.mayGoOn(chosen, a.unfinished[at]+piece)
	}
	m.keepSharedStart(a.unfinished[at], piece)
	m.arrive(chosen)
	// If the piece was another's after all, a line that has no line feed may still go on from its start.
	if !ambiguous || !slices.ContainsFunc(chosen.lines, func(ln *line) bool { return ln.last }) {
		a.unfinished = slices.Delete(a.unfinished, at, at+1)
	} else {
		a.doubtful[a.unfinished[at]] = true
	}
	a.pieces[piece] = true
	return true
}

// wantedClaim is the highest rank.
const wantedClaim = 3

// claimToPiece ranks the lines that one piece could end.
func (b *body) claimToPiece() int {
	switch {
	case b.wanted():
		return wantedClaim
	case b.lacksArrivals():
		return 2
	case b.arrivalsLeft() > 0:
		return 1
	}
	return 0
}

// wanted reports whether a line of b is owed or in reach, and has no arrival to show for it.
func (b *body) wanted() bool {
	return b.lacksArrivalsOf(func(ln *line) bool { return !ln.lostInPowerLoss && !ln.optional && (ln.owed || ln.inReach()) })
}

// mayArrive is false for a line of unwatched files only, such as a copy that was cut after a full piece.
func (b *body) mayArrive() bool {
	return slices.ContainsFunc(b.lines, func(ln *line) bool { return ln.generation.mayArrive })
}
