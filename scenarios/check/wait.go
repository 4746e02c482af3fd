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
	// overdue is the tick at which a wait for it was given up, after patience.
	overdue  int
	patience string
	// firm is its debt at that moment, which no later fault can soften.
	firm debt
	// lacking are the claims that have kept its debt from being a claimed one.
	lacking []spec.Claim
}

func (l *DeliveryModel) await(path string, number int) {
	l.cancelWait()
	lines := l.byPath[path]
	if number < 1 || number > len(lines) {
		return
	}
	last := lines[number-1]
	if last.lapsed || !last.inReach() {
		return
	}
	l.wait.last = last
	g := last.generation
	for g.waitedFor < len(g.lines) && g.lines[g.waitedFor].pastWaiting() {
		g.waitedFor++
	}
	for _, ln := range g.lines[g.waitedFor:] {
		if ln.tick <= last.tick {
			l.expect(ln)
		} else if !g.severed {
			// Only a power loss puts later lines before earlier ones.
			break
		}
	}
}

func (l *DeliveryModel) settle() {
	l.cancelWait()
	for _, g := range l.generations {
		l.accrue(g)
	}
	l.unsettled = slices.DeleteFunc(l.unsettled, (*line).pastWaiting)
	for _, ln := range l.unsettled {
		if !ln.lapsed && (ln.owed || ln.inReach()) {
			l.expect(ln)
		}
	}
}

// pastWaiting reports whether no wait can ever change anything about the line. Waits
// pass over such lines, so that each costs what it waits for and not the whole history.
func (ln *line) pastWaiting() bool {
	return len(ln.generation.replaces) == 0 && (ln.optional || ln.twin == nil && ln.owed && ln.arrived)
}

func (l *DeliveryModel) expect(ln *line) {
	if ln.generation.resolveRegrowth(ln); ln.optional {
		return
	}
	l.wait.lines = append(l.wait.lines, ln)
	record, b := ln.record(), ln.body
	if record.expected || record.arrived || record.overdue > 0 {
		return
	}
	for len(b.unclaimed) > 0 && !record.arrived {
		record.arrived = b.unclaimed[0] > record.tick
		b.unclaimed = b.unclaimed[1:]
	}
	if !record.arrived {
		record.expected = true
		b.expected = append(b.expected, record)
		l.wait.outstanding++
	}
}

func (l *DeliveryModel) satisfyWait(b *body) {
	if len(b.expected) == 0 {
		b.unclaimed = append(b.unclaimed, l.tick)
		return
	}
	b.expected[0].expected, b.expected[0].arrived = false, true
	b.expected = b.expected[1:]
	l.wait.outstanding--
}

func (l *DeliveryModel) endWait(e *history.Event) {
	for _, ln := range l.wait.lines {
		ln.owed = true
		if record := ln.record(); record.expected && e.Kind == history.Overdue {
			record.overdue, record.patience, record.firm = l.tick, e.Text, max(record.firm, l.debtOf(ln))
		}
	}
	// The arrival of a line proves that its file was read only if no other line
	// could have been the one.
	if last := l.wait.last; last != nil && !last.optional && len(last.body.lines) == 1 {
		g := last.generation
		g.noticed, g.read = true, max(g.read, last.end)
		g.shut = g.shut && last.at < g.woke
		g.met = g.met || between(l.hiccups, last.tick, l.tick) < 0
	}
	l.outage = l.sinkDown
	l.cancelWait()
}

func (l *DeliveryModel) cancelWait() {
	for _, ln := range l.wait.lines {
		ln.record().expected, ln.body.expected = false, nil
	}
	l.wait = wait{lines: l.wait.lines[:0]}
}
