package check

import (
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An obligation is how firmly a record is owed.
type obligation uint8

const (
	notOwed obligation = iota
	// unclaimedObligation is owed by the spec, in circumstances that the subject does
	// not claim to handle.
	unclaimedObligation
	claimedObligation
)

// needsOf lists the claims that the subject lacks for an owed line to be promised. The
// most specific circumstance decides.
func (m *DeliveryModel) needsOf(ln *line) (lacking []spec.Claim) {
	c, g := m.claims, ln.generation
	specific := false
	needs := func(applies, made bool, claim spec.Claim) {
		if applies {
			lacking, specific = union(lacking, unless(made, claim)), true
		}
	}
	needs(g.outOfGlobAtStart, c.FindsRotated, spec.ClaimFindsRotated)
	needs(g.endedInOutage, c.Buffers || m.heldThroughOutage(g), spec.ClaimBuffers)
	// To find a line, or to keep reading, is no promise to keep what has been read.
	needs(ln.tick < m.mayHaveDropped || g.endedInOutage && ln.tick < m.lastRestart, c.Delivery.KeepsRecords(), spec.ClaimDelivery)
	needs(g.endedInOutage && m.process.bounded || g.madeWhileFull && g.place != history.Watched, c.HoldsFiles, spec.ClaimHoldsFiles)
	needs(ln.fromCopy && g.place != history.Watched && g.read == 0, c.FindsCopies, spec.ClaimFindsCopies)
	needs(g.everFindable && !g.noticed && !ln.fromCopy, c.FindsMissed || c.FindsEmpty && g.emptyAtStop, spec.ClaimFindsMissed)
	needs(ln.afterRemoval(), c.ReadsRemoved || m.inRenewedGrace(ln), spec.ClaimReadsRemoved)
	needs(ln.last, c.ShipsLastLine, spec.ClaimShipsLastLine)
	// A subject that has just come back may need a scan to find its files again.
	needs(!specific && m.interrupted && ln.at < max(m.restarted, m.hungUntil)+c.Scan(), c.Delivery.KeepsRecords(), spec.ClaimDelivery)
	needs(ln.sameStartAs != nil && len(ln.body.arrivals) > 0, c.ShipsEqualFiles, spec.ClaimShipsEqualFiles)
	needs(ln.late || g.place == history.Elsewhere, c.RotateGrace > 0 && (!ln.late || ln.lateBy <= c.RotateGrace || m.inRenewedGrace(ln)), spec.ClaimRotateGrace)
	return lacking
}

// obligationOf applies the claims to one line, and notes on its record those that are lacking.
func (m *DeliveryModel) obligationOf(ln *line) obligation {
	if !ln.owed || ln.lostInPowerLoss {
		return notOwed
	}
	lacking := m.needsOf(ln)
	if len(lacking) == 0 {
		return claimedObligation
	}
	record := ln.record()
	record.lacking = union(record.lacking, lacking)
	return unclaimedObligation
}

// A deliveryCheck is the state of one check of delivery, with what it has found so far.
type deliveryCheck struct {
	// obligations and matched are by the index of a line. The latter is the tick of the arrival
	// that it was given, or zero.
	obligations []obligation
	matched     []int
	// scratch saves the usual body, which has one line, an allocation.
	scratch [1]*line

	lost, stalled         [claimedObligation + 1]missing
	lastLoss              int
	retiredEarly          examples
	probes                examples
	repeats, afterRestart examples
	afterCrash            examples
	perCrash              map[int]int
}

// missing are lines that did not arrive in time, with the claims that would promise them.
type missing struct {
	examples
	needs []spec.Claim
}

func (m *missing) addLine(ln *line, owed obligation, describe func() string) {
	if m.add(describe); owed == unclaimedObligation {
		m.needs = union(m.needs, ln.lacking)
	}
}

func (m *DeliveryModel) checkDelivery(result *Result) {
	dc := deliveryCheck{obligations: make([]obligation, len(m.lines)), matched: make([]int, len(m.lines)), perCrash: map[int]int{}}
	for _, g := range m.generations {
		m.updateOwed(g)
		m.allowCutRecords(g)
	}
	for _, data := range m.overtaking.ahead {
		// Another line may have had the same piece as one that cannot be joined any more.
		if m.arrivals.pieces[string(data)] && !m.outlivesRefusedPiece(data) {
			m.arrivals.repeatedPieces = append(m.arrivals.repeatedPieces, m.tick)
		} else {
			m.corrupted(data)
		}
	}
	for _, data := range m.arrivals.early {
		m.corrupted(data)
	}
	m.arrivals.early, m.overtaking.ahead = nil, nil
	for _, ln := range m.lines {
		record := ln.record()
		if owed := m.obligationOf(ln); owed > notOwed {
			dc.obligations[record.index] = max(dc.obligations[record.index], owed, record.whenOverdue)
		}
	}
	for _, b := range m.arrivals.bodies {
		m.match(b, &dc)
	}
	m.tracer.place(dc.matched)
	m.tracer.corrupt(&m.arrivals.corrupt, dc.matched)
	for _, tick := range m.arrivals.repeatedPieces {
		// A subject that has lost its state may send any line again, from any piece on.
		if m.stateLost == 0 || tick < m.stateLost {
			m.repeat(&dc, 0, tick, nil)
		}
	}
	for _, ln := range m.lines {
		if ln.copyOf == nil {
			m.countLine(ln, &dc, result)
		}
	}
	result.Corrupt = m.arrivals.corrupt.count
	result.Repeated = dc.repeats.count + dc.afterRestart.count + dc.afterCrash.count
	m.reportLoss(&dc, result)
	m.reportRepeats(&dc, result)
	if result.Corrupt > 0 {
		result.addAll(spec.Intact, &m.arrivals.corrupt, fmt.Sprintf("%s arrived that no watched file held: %s", plural(result.Corrupt, "record"), &m.arrivals.corrupt))
	}
	m.reportLeftovers(&dc, result)
}

// match gives each arrival of a body to a line that was written before it. The
// strongest obligation goes first, so equal lines never make a subject look worse than
// some reading of its output would.
func (m *DeliveryModel) match(b *body, dc *deliveryCheck) {
	var open [claimedObligation + 1][]*line
	open[claimedObligation] = dc.scratch[:0]
	var first *line
	rest := b.lines
	for _, tick := range b.arrivals {
		for ; len(rest) > 0 && rest[0].tick < tick; rest = rest[1:] {
			ln := rest[0]
			if owed := dc.obligations[ln.index]; owed > notOwed || ln.generation.mayArrive && !ln.skipped {
				open[owed] = append(open[owed], ln)
				for range ln.returns {
					open[notOwed] = append(open[notOwed], ln)
				}
				if first == nil {
					first = ln
				}
			}
		}
		owed := claimedObligation
		for owed > notOwed && len(open[owed]) == 0 {
			owed--
		}
		switch {
		case len(open[owed]) > 0:
			dc.matched[open[owed][0].index], open[owed] = tick, open[owed][1:]
		case first != nil:
			m.repeat(dc, first.tick, tick, first)
		default:
			m.arrivals.collector.note(spec.RecordStray, b.lines[0])
			m.arrivals.corrupt.add(func() string { return b.lines[0].name() + " (not to be shipped)" })
			m.tracer.arrived(&m.arrivals.corrupt, b.lines[0], tick)
		}
	}
	for _, tick := range b.deduplicated {
		// The sink dropped it, so it is a fault only where nothing called for it.
		if between(m.crashes, 0, tick) < 0 {
			m.repeat(dc, b.lines[0].tick, tick, b.lines[0])
		}
	}
}

// between returns the last of the sorted ticks that lies in (from, to), or -1.
func between(ticks []int, from, to int) int {
	if i := sort.SearchInts(ticks, to); i > 0 && ticks[i-1] > from {
		return ticks[i-1]
	}
	return -1
}

// faultDuring returns the tick of a disk fault that was still active at both ticks, or -1.
func (m *DeliveryModel) faultDuring(from, to int) int {
	began := between(m.impairments, -1, from)
	if began < 0 || between(m.healings, began, to) >= 0 {
		return -1
	}
	return began
}

// repeat counts a repeat of a line or, if that is nil, of a piece of a long one.
func (m *DeliveryModel) repeat(dc *deliveryCheck, written, tick int, ln *line) {
	describe := func() string { return "a piece of a long line" }
	if ln != nil {
		describe = ln.name
		m.arrivals.collector.note(spec.RecordRepeated, ln)
	}
	list := &dc.repeats
	if crash := max(between(m.crashes, written, tick), m.faultDuring(written, tick)); crash >= 0 {
		dc.perCrash[crash]++
		list = &dc.afterCrash
	} else if between(m.restarts, written, tick) >= 0 {
		list = &dc.afterRestart
	}
	list.add(describe)
	m.tracer.arrived(list, ln, tick)
}

func (m *DeliveryModel) countLine(ln *line, dc *deliveryCheck, result *Result) {
	owed := dc.obligations[ln.index]
	arrival := dc.matched[ln.index]
	arrived := arrival > 0
	if !arrived {
		owed = m.owedIfMissing(ln, owed)
	}
	switch {
	case ln.probe && (arrived || owed != unclaimedObligation):
		// A probe that a crash may take is lost like any line, and proves no stall.
		if owed > notOwed && !arrived {
			dc.probes.add(func() string { return ln.name() + within(ln) })
			m.tracer.missed(&dc.probes, ln)
		}
	case owed == notOwed:
		if ln.generation.mayArrive && !ln.garbage && !ln.skipped && !ln.last {
			if result.Excused++; !arrived {
				m.tracer.excused(ln)
			}
		}
	case !arrived:
		result.Owed++
		result.Lost++
		m.arrivals.collector.note(spec.RecordLost, ln)
		dc.lost[owed].addLine(ln, owed, func() string { return m.nameLost(ln) })
		m.tracer.missed(&dc.lost[owed].examples, ln)
		dc.lastLoss = max(dc.lastLoss, ln.tick)
		if _, left := m.leftover[ln.generation.file]; ln.generation.spooled && !left && !m.files[ln.generation.file].undisturbed && !m.mayDrop(ln) {
			dc.retiredEarly.add(ln.name)
		}
	default:
		result.Owed++
		if ln.overdue > 0 && arrival > ln.overdue && ln.equalsOnlyCopies() {
			dc.stalled[owed].addLine(ln, owed, func() string { return ln.name() + within(ln) })
			m.tracer.missed(&dc.stalled[owed].examples, ln)
		}
	}
}

// equalsOnlyCopies reports whether any arrival of the line's text is one of this record.
func (ln *line) equalsOnlyCopies() bool {
	return !slices.ContainsFunc(ln.body.lines, func(other *line) bool {
		return other != ln && (other.generation.copyOf == nil || other.record() != ln)
	})
}

func within(ln *line) string {
	if ln.timeout == "" {
		return ""
	}
	return " within " + ln.timeout
}

func (m *DeliveryModel) reportLoss(dc *deliveryCheck, result *Result) {
	for _, owed := range []obligation{claimedObligation, unclaimedObligation} {
		if lost := &dc.lost[owed]; lost.count > 0 {
			result.addAll(spec.NoLoss, &lost.examples, fmt.Sprintf("%d of %s never arrived: %s%s",
				lost.count, plural(result.Owed, "owed record"), lost, m.circumstances(dc)), lost.needs...)
		}
		if stalled := &dc.stalled[owed]; stalled.count > 0 {
			result.addAll(spec.Live, &stalled.examples, fmt.Sprintf("it stalled until a later step: it did not deliver %s", stalled), stalled.needs...)
		}
	}
	if dc.probes.count > 0 {
		result.addAll(spec.Live, &examples{count: 1, spans: dc.probes.spans}, fmt.Sprintf("with every fault healed, it did not deliver the fresh record %s", &dc.probes))
	}
}

// circumstances helps to tell a lossy subject from a slow one.
func (m *DeliveryModel) circumstances(dc *deliveryCheck) string {
	var timeout string
	later := "no later record arrived"
	for _, ln := range m.lines {
		if arrived := dc.matched[ln.index] > 0; arrived && ln.tick > dc.lastLoss {
			later = "later records did arrive"
		} else if !arrived && ln.timeout != "" {
			timeout = "not delivered" + within(ln) + "; "
		}
	}
	return " (" + timeout + later + ")"
}

func (m *DeliveryModel) reportRepeats(dc *deliveryCheck, result *Result) {
	needs := func(repeats int) []spec.Claim {
		if bound := m.claims.MaxRepeats; m.claims.Delivery != spec.ExactlyOnceDelivery && bound != nil {
			return unless(repeats > *bound, spec.ClaimMaxRepeats)
		}
		return unless(m.claims.Delivery == spec.ExactlyOnceDelivery, spec.ClaimDelivery)
	}
	if n := dc.repeats.count; n > 0 {
		result.addAll(spec.NoRepeat, &dc.repeats, fmt.Sprintf("%s with no fault to explain it: %s", plural(n, "repeat"), &dc.repeats))
	}
	if n := dc.afterRestart.count; n > 0 {
		result.addAll(spec.NoRepeat, &dc.afterRestart, fmt.Sprintf("%s after a clean restart or a refusal: %s", plural(n, "repeat"), &dc.afterRestart), needs(n)...)
	}
	if n := dc.afterCrash.count; n > 0 {
		worst := slices.Max(slices.Collect(maps.Values(dc.perCrash)))
		result.addAll(spec.ExactlyOnce, &dc.afterCrash, fmt.Sprintf("%s took effect after a crash or fault: %s", plural(n, "repeat"), &dc.afterCrash), needs(worst)...)
	}
}

func (m *DeliveryModel) reportLeftovers(dc *deliveryCheck, result *Result) {
	if dc.retiredEarly.count > 0 {
		result.Add(spec.Retires, dc.retiredEarly.count, fmt.Sprintf("a file was retired without %s", &dc.retiredEarly))
	}
	if len(m.leftover) > 0 {
		var left examples
		for _, path := range slices.Sorted(maps.Values(m.leftover)) {
			left.add(func() string { return path })
		}
		result.Add(spec.Retires, left.count, fmt.Sprintf("never retired: %s", &left))
	}
	if m.held.count > 0 {
		result.Add(spec.Releases, m.held.count, fmt.Sprintf("deleted and still open: %s", &m.held))
	}
}
