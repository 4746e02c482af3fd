package check

import (
	"fmt"
	"slices"
	"sort"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A debt is how firmly a record is owed.
type debt uint8

const (
	notOwed debt = iota
	// unclaimedDebt is owed by the spec, in circumstances that the subject does
	// not claim to handle.
	unclaimedDebt
	claimedDebt
)

// needsOf lists the claims that the subject lacks for an owed line to be promised. The
// most specific circumstance decides.
func (l *DeliveryModel) needsOf(ln *line) (lacking []spec.Claim) {
	c, g := l.claims, ln.generation
	specific := false
	needs := func(applies, made bool, claim spec.Claim) {
		if applies {
			lacking, specific = union(lacking, unless(made, claim)), true
		}
	}
	needs(g.hidden, c.FindsRotated, spec.ClaimFindsRotated)
	needs(g.endedInOutage, c.Buffers, spec.ClaimBuffers)
	needs(ln.fromCopy && g.place != history.Watched && g.read == 0, c.FindsCopies, spec.ClaimFindsCopies)
	needs(g.everSought && !g.noticed && !ln.fromCopy, c.FindsMissed, spec.ClaimFindsMissed)
	needs(ln.last, c.ShipsLastLine, spec.ClaimShipsLastLine)
	// A subject that has just come back may need a scan to find its feet.
	needs(!specific && l.interrupted && ln.at < l.restarted+c.Scan(), c.Delivery.KeepsRecords(), spec.ClaimDelivery)
	needs(ln.lookalike != nil && len(ln.body.arrivals) > 0, c.ShipsEqualFiles, spec.ClaimShipsEqualFiles)
	needs(ln.late || g.place == history.Elsewhere, c.RotateGrace > 0 && (!ln.late || ln.lateBy <= c.RotateGrace), spec.ClaimRotateGrace)
	return lacking
}

// debtOf applies the claims to one line, and notes on its record those that are lacking.
func (l *DeliveryModel) debtOf(ln *line) debt {
	if !ln.owed || ln.lapsed {
		return notOwed
	}
	lacking := l.needsOf(ln)
	if len(lacking) == 0 {
		return claimedDebt
	}
	record := ln.record()
	record.lacking = union(record.lacking, lacking)
	return unclaimedDebt
}

// A tally sorts the findings of the delivery check.
type tally struct {
	// debts and matched are by the index of a line. The latter is the tick of the arrival
	// that it was given, or zero.
	debts   []debt
	matched []int
	// scratch saves the usual body, which has one line, an allocation.
	scratch [1]*line

	lost, stalled         [claimedDebt + 1]missing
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

func (m *missing) addLine(ln *line, d debt, describe func() string) {
	if m.add(describe); d == unclaimedDebt {
		m.needs = union(m.needs, ln.lacking)
	}
}

func (l *DeliveryModel) checkDelivery(j *Result) {
	t := tally{debts: make([]debt, len(l.lines)), matched: make([]int, len(l.lines))}
	for _, g := range l.generations {
		l.accrue(g)
	}
	for _, data := range l.arrivals.early {
		l.corrupted(data)
	}
	l.arrivals.early = nil
	for _, ln := range l.lines {
		record := ln.record()
		if d := l.debtOf(ln); d > notOwed {
			t.debts[record.index] = max(t.debts[record.index], d, record.firm)
		}
	}
	for _, b := range l.arrivals.bodies {
		l.match(b, &t)
	}
	for _, tick := range l.arrivals.repeatedPieces {
		l.repeat(&t, 0, tick, nil)
	}
	for _, ln := range l.lines {
		if ln.twin == nil {
			l.account(ln, &t, j)
		}
	}
	j.Corrupt = l.arrivals.corrupt.count
	j.Repeated = t.repeats.count + t.afterRestart.count + t.afterCrash.count
	l.reportLoss(&t, j)
	l.reportRepeats(&t, j)
	if j.Corrupt > 0 {
		j.Add(spec.Intact, j.Corrupt, fmt.Sprintf("%s arrived that no watched file held: %s", plural(j.Corrupt, "record"), &l.arrivals.corrupt))
	}
	l.reportLeftovers(&t, j)
}

// match gives each arrival of a body to a line that was written before it. The
// firmest debt goes first, so equal lines never make a subject look worse than
// some reading of its output would.
func (l *DeliveryModel) match(b *body, t *tally) {
	var open [claimedDebt + 1][]*line
	open[claimedDebt] = t.scratch[:0]
	var first *line
	rest := b.lines
	for _, tick := range b.arrivals {
		for ; len(rest) > 0 && rest[0].tick < tick; rest = rest[1:] {
			ln := rest[0]
			if d := t.debts[ln.index]; d > notOwed || ln.generation.exposed && !ln.skipped {
				open[d] = append(open[d], ln)
				for range ln.returns {
					open[notOwed] = append(open[notOwed], ln)
				}
				if first == nil {
					first = ln
				}
			}
		}
		d := claimedDebt
		for d > notOwed && len(open[d]) == 0 {
			d--
		}
		switch {
		case len(open[d]) > 0:
			t.matched[open[d][0].index], open[d] = tick, open[d][1:]
		case first != nil:
			l.repeat(t, first.tick, tick, first)
		default:
			l.arrivals.inquest.note(spec.RecordStray, b.lines[0])
			l.arrivals.corrupt.add(func() string { return b.lines[0].name() + " (not to be shipped)" })
		}
	}
	for _, tick := range b.echoes {
		// The sink dropped it, so it is a fault only where nothing called for it.
		if between(l.crashes, 0, tick) < 0 {
			l.repeat(t, b.lines[0].tick, tick, b.lines[0])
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

// repeat counts a repeat of a line or, if that is nil, of a piece of a long one.
func (l *DeliveryModel) repeat(t *tally, written, tick int, ln *line) {
	describe := func() string { return "a piece of a long line" }
	if ln != nil {
		describe = ln.name
		l.arrivals.inquest.note(spec.RecordRepeated, ln)
	}
	if crash := between(l.crashes, written, tick); crash >= 0 {
		if t.perCrash == nil {
			t.perCrash = map[int]int{}
		}
		t.perCrash[crash]++
		t.afterCrash.add(describe)
	} else if between(l.hiccups, written, tick) >= 0 {
		t.afterRestart.add(describe)
	} else {
		t.repeats.add(describe)
	}
}

func (l *DeliveryModel) account(ln *line, t *tally, j *Result) {
	d := t.debts[ln.index]
	arrival := t.matched[ln.index]
	arrived := arrival > 0
	switch {
	case ln.probe && (arrived || d != unclaimedDebt):
		// A probe that a crash may take is lost like any line, and proves no stall.
		if d > notOwed && !arrived {
			t.probes.add(func() string { return ln.name() + within(ln) })
		}
	case d == notOwed:
		if ln.generation.exposed && !ln.debris && !ln.skipped && !ln.last {
			j.Excused++
		}
	case !arrived:
		j.Owed++
		j.Lost++
		l.arrivals.inquest.note(spec.RecordLost, ln)
		t.lost[d].addLine(ln, d, ln.name)
		t.lastLoss = max(t.lastLoss, ln.tick)
		if _, left := l.leftover[ln.generation.file]; ln.generation.spooled && !left && !l.files[ln.generation.file].undisturbed {
			t.retiredEarly.add(ln.name)
		}
	default:
		j.Owed++
		if ln.overdue > 0 && arrival > ln.overdue && len(ln.body.lines) == 1 {
			t.stalled[d].addLine(ln, d, func() string { return ln.name() + within(ln) })
		}
	}
}

func within(ln *line) string {
	if ln.patience == "" {
		return ""
	}
	return " within " + ln.patience
}

func (l *DeliveryModel) reportLoss(t *tally, j *Result) {
	for _, d := range []debt{claimedDebt, unclaimedDebt} {
		if lost := &t.lost[d]; lost.count > 0 {
			j.Add(spec.NoLoss, lost.count, fmt.Sprintf("%d of %s never arrived: %s%s",
				lost.count, plural(j.Owed, "owed record"), lost, l.circumstances(t)), lost.needs...)
		}
		if stalled := &t.stalled[d]; stalled.count > 0 {
			j.Add(spec.Live, stalled.count, fmt.Sprintf("it stalled until a later step: it did not deliver %s", stalled), stalled.needs...)
		}
	}
	if t.probes.count > 0 {
		j.Add(spec.Live, 1, fmt.Sprintf("with every fault healed, it did not deliver the fresh record %s", &t.probes))
	}
}

// circumstances helps to tell a lossy subject from a slow one.
func (l *DeliveryModel) circumstances(t *tally) string {
	var patience string
	later := "no later record arrived"
	for _, ln := range l.lines {
		if arrived := t.matched[ln.index] > 0; arrived && ln.tick > t.lastLoss {
			later = "later records did arrive"
		} else if !arrived && ln.patience != "" {
			patience = "not delivered" + within(ln) + "; "
		}
	}
	return " (" + patience + later + ")"
}

func (l *DeliveryModel) reportRepeats(t *tally, j *Result) {
	needs := func(repeats int) []spec.Claim {
		if bound := l.claims.MaxRepeats; l.claims.Delivery != spec.ExactlyOnceDelivery && bound != nil {
			return unless(repeats > *bound, spec.ClaimMaxRepeats)
		}
		return unless(l.claims.Delivery == spec.ExactlyOnceDelivery, spec.ClaimDelivery)
	}
	if n := t.repeats.count; n > 0 {
		j.Add(spec.NoRepeat, n, fmt.Sprintf("%s with no fault to explain it: %s", plural(n, "repeat"), &t.repeats))
	}
	if n := t.afterRestart.count; n > 0 {
		j.Add(spec.NoRepeat, n, fmt.Sprintf("%s after a clean restart or a refusal: %s", plural(n, "repeat"), &t.afterRestart), needs(n)...)
	}
	if n := t.afterCrash.count; n > 0 {
		worst := 0
		for _, count := range t.perCrash {
			worst = max(worst, count)
		}
		j.Add(spec.ExactlyOnce, n, fmt.Sprintf("%s took effect after a crash or fault: %s", plural(n, "repeat"), &t.afterCrash), needs(worst)...)
	}
}

func (l *DeliveryModel) reportLeftovers(t *tally, j *Result) {
	if t.retiredEarly.count > 0 {
		j.Add(spec.Retires, t.retiredEarly.count, fmt.Sprintf("a file was retired without %s", &t.retiredEarly))
	}
	if len(l.leftover) > 0 {
		paths := make([]string, 0, len(l.leftover))
		for _, path := range l.leftover {
			paths = append(paths, path)
		}
		slices.Sort(paths)
		var left examples
		for _, path := range paths {
			left.add(func() string { return path })
		}
		j.Add(spec.Retires, left.count, fmt.Sprintf("never retired: %s", &left))
	}
	if l.held.count > 0 {
		j.Add(spec.Releases, l.held.count, fmt.Sprintf("deleted and still open: %s", &l.held))
	}
}
