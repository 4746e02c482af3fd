package check

// What a sink's refusal leaves owed depends only on what the sink did:
//
//   - A record that it [history.Refused] is owed as after any outage.
//   - One that it [history.Rejected] may be dropped by a subject that does not claim
//     KeepsRefused, since many are designed to. That excuses a loss and never a stall: a
//     record that arrives once the fault is over was not dropped, but held up.
//   - One that it [history.Discarded] is not owed, and no wait is for it. But one that is
//     found [history.Unkept] by a subject that claims DeadLetters is lost like any other.
//
// A record of the last two sorts may arrive out of order, since it can only be kept by
// letting others pass it. The sink cannot tell equal lines apart, so they share a fate.

import (
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// refusals has the bodies that were Rejected or Discarded. The latter prevails.
type refusals map[*body]history.Kind

func (m *DeliveryModel) refuse(e *history.Event) {
	m.restarts = append(m.restarts, m.tick)
	m.noteSinkFault()
	m.outage = true
	if e.Kind == history.Refused {
		return
	}
	if m.refusals == nil {
		m.refusals = refusals{}
	}
	for _, record := range e.Records {
		if m.fillsPiece(len(record)) {
			m.refusedPieces = append(m.refusedPieces, refusedPiece{string(record), e.Kind})
		}
		for _, b := range m.bodiesIn(string(record)) {
			if m.refusals[b] != history.Discarded {
				m.refusals[b] = e.Kind
			}
			if e.Kind == history.Discarded {
				m.stopWaitingFor(b)
			}
		}
	}
}

func (m *DeliveryModel) noteUnkept(e *history.Event) {
	if m.unkept == nil {
		m.unkept = map[*body]bool{}
	}
	for _, record := range e.Records {
		for _, b := range m.bodiesIn(string(record)) {
			m.unkept[b] = true
		}
	}
}

// nameLost says so if the line was to be a dead letter.
func (m *DeliveryModel) nameLost(ln *line) string {
	if m.unkept[ln.body] {
		return ln.name() + " (refused, and in no dead letter)"
	}
	return ln.name()
}

// A refusedPiece is one that a line which is written later may have too. The sink names it only once.
type refusedPiece struct {
	text string
	fate history.Kind
}

// shareFate gives a new long line the fate of the pieces that it has in common with earlier ones.
func (m *DeliveryModel) shareFate(b *body) {
	for _, piece := range m.refusedPieces {
		if m.refusals[b] != history.Discarded && strings.Contains(b.text, piece.text) {
			m.refusals[b] = piece.fate
		}
	}
}

// bodiesIn finds what a record stands for: its body, or the long lines that it is a piece of.
func (m *DeliveryModel) bodiesIn(record string) []*body {
	if b := m.arrivals.forms[record]; b != nil {
		return []*body{b}
	}
	return slices.DeleteFunc(slices.Clone(m.arrivals.long), func(b *body) bool { return !b.holds(record) })
}

func (b *body) holds(piece string) bool {
	return piece != "" && slices.ContainsFunc(b.forms, func(form string) bool { return strings.Contains(form, piece) })
}

func (m *DeliveryModel) stopWaitingFor(b *body) {
	m.wait.outstanding -= len(b.expected)
	b.expected = nil
	for _, ln := range b.lines {
		ln.expected, ln.arrived = false, true
	}
}

// owedIfMissing is how firmly a line that never arrived was owed, given its refusals.
func (m *DeliveryModel) owedIfMissing(ln *line, owed obligation) obligation {
	switch fate := m.refusals[ln.body]; {
	case owed == notOwed || fate == history.Discarded && !m.unkept[ln.body]:
		return notOwed
	case m.mayDrop(ln):
		ln.lacking = union(ln.lacking, []spec.Claim{spec.ClaimKeepsRefused})
		return unclaimedObligation
	default:
		return owed
	}
}

func (m *DeliveryModel) mayDrop(ln *line) bool {
	return m.refusals[ln.body] == history.Rejected && !m.claims.KeepsRefused && !m.unkept[ln.body]
}

func (m *DeliveryModel) mayComeLate(ln *line) bool { return m.refusals[ln.body] != 0 }

// outlivesRefusedPiece reports whether the data is a piece of a long line that may lack another.
func (m *DeliveryModel) outlivesRefusedPiece(data []byte) bool {
	return len(m.refusals) > 0 && slices.ContainsFunc(m.arrivals.long, func(b *body) bool {
		return m.refusals[b] != 0 && b.holds(string(data))
	})
}
