package check

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A wait is the workload standing still until some records have arrived. It is
// as good as a scan interval: a subject that ignores them is waited out.
type wait struct {
	lines []*line
	// last is the line that an await names.
	last        *line
	outstanding int
}

// awaited is a record's part in waits. The arrival that ends a wait is always
// one that the final matching could give to the record, so a wait never ends
// too early.
type awaited struct {
	expected, arrived bool
	// overdue is the tick at which a wait for it was given up, after timeout.
	overdue int
	timeout string
	// whenOverdue is its obligation at that moment, which no later fault can soften.
	whenOverdue obligation
	// lacking are the claims that have kept its obligation from being a claimed one.
	lacking []spec.Claim
}

func (m *DeliveryModel) await(path string, number int) {
	m.cancelWait()
	lines := m.byPath[path]
	if number < 1 || number > len(lines) {
		return
	}
	last := lines[number-1]
	if last.lostInPowerLoss || !last.inReach() {
		return
	}
	m.wait.last = last
	g := last.generation
	for g.waitedFor < len(g.lines) && g.lines[g.waitedFor].pastWaiting() {
		g.waitedFor++
	}
	for _, ln := range g.lines[g.waitedFor:] {
		if ln.tick <= last.tick {
			m.expect(ln)
		} else if !g.changedByPowerLoss {
			// Only a power loss puts later lines before earlier ones.
			break
		}
	}
}

func (m *DeliveryModel) settle() {
	m.cancelWait()
	for _, g := range m.generations {
		m.updateOwed(g)
	}
	m.unsettled = slices.DeleteFunc(m.unsettled, (*line).pastWaiting)
	for _, ln := range m.unsettled {
		if !ln.lostInPowerLoss && (ln.owed || ln.inReach()) {
			m.expect(ln)
		}
	}
}

// pastWaiting reports whether no wait can ever change anything about the line. Waits
// pass over such lines, so that each costs what it waits for and not the whole history.
func (ln *line) pastWaiting() bool {
	return len(ln.generation.replaces) == 0 && (ln.optional || ln.copyOf == nil && ln.owed && ln.arrived)
}

func (m *DeliveryModel) expect(ln *line) {
	if ln.generation.resolveRegrowth(ln); ln.optional {
		return
	}
	m.wait.lines = append(m.wait.lines, ln)
	record, b := ln.record(), ln.body
	if record.expected || record.arrived || record.overdue > 0 {
		return
	}
	for len(b.unawaited) > 0 && !record.arrived {
		record.arrived = b.unawaited[0] > record.tick
		b.unawaited = b.unawaited[1:]
	}
	if !record.arrived {
		record.expected = true
		b.expected = append(b.expected, record)
		m.wait.outstanding++
	}
}

func (m *DeliveryModel) satisfyWait(b *body) {
	if len(b.expected) == 0 {
		b.unawaited = append(b.unawaited, m.tick)
		return
	}
	b.expected[0].expected, b.expected[0].arrived = false, true
	b.expected = b.expected[1:]
	m.wait.outstanding--
}

func (m *DeliveryModel) endWait(e *history.Event) {
	// An await can be ended by the equal line of another file.
	ambiguous := map[*body]bool{}
	for _, ln := range m.wait.lines {
		if _, known := ambiguous[ln.body]; !known && len(ln.body.lines) > 1 {
			ambiguous[ln.body] = e.Kind != history.Overdue && m.wait.last != nil && ln.body.lacksArrivalsOfRecords()
		}
		ln.owed = ln.owed || !ambiguous[ln.body]
		if record := ln.record(); record.expected && e.Kind == history.Overdue {
			record.overdue, record.timeout, record.whenOverdue = m.tick, e.Text, max(record.whenOverdue, m.obligationOf(ln))
		}
	}
	// The arrival of a line proves that its file was read only if no other line
	// could have been the one.
	if last := m.wait.last; last != nil && !last.optional && len(last.body.lines) == 1 && !m.process.mayBeForgotten(last) {
		g := last.generation
		g.noticed, g.read = true, max(g.read, last.end)
		if g.place == history.Watched && last.path == g.name() {
			g.movedUnseen, g.homeUnseen = false, false
		}
		g.mayBeClosed = g.mayBeClosed && last.at < g.closedUntil
		g.mayBeOpen = g.mayBeOpen || between(m.restarts, last.tick, m.tick) < 0 && !m.process.fewDescriptors
	}
	m.outage = m.sinkDown || m.now < m.hungUntil || m.mayBeFull()
	m.cancelWait()
}

func (m *DeliveryModel) cancelWait() {
	for _, ln := range m.wait.lines {
		ln.record().expected, ln.body.expected = false, nil
	}
	m.wait = wait{lines: m.wait.lines[:0]}
}
