package check

import (
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A processModel is the part of a [DeliveryModel] that follows signals, damage to the
// subject's state, and a buffer that may be full.
type processModel struct {
	bounded bool
	// fewDescriptors says that the subject may have had to close any file, at any time.
	fewDescriptors bool
	// repairing lasts from damage until the subject has had a scan. Until then each line in
	// the files may be read again, and the first mayRepeat of them have been allowed that.
	repairing bool
	mayRepeat int
	// lastDamage is the tick at which the subject's state was last damaged or removed.
	lastDamage int
	// exposedStarts are the forms of the long lines that were unfinished at some damage.
	exposedStarts []string
}

// apply follows the model's own handling of each event.
func (p *processModel) apply(m *DeliveryModel, e *history.Event) {
	switch e.Kind {
	case history.Signalled:
		m.reload()
	case history.StateDamaged, history.StateBlanked, history.StateRemoved:
		reread := m.rereadAfter(e)
		if m.forgetState(m.spared(e)); e.Kind == history.StateDamaged {
			m.recallTruncated()
			m.forgetOldRotations()
		}
		if reread != nil {
			reread.noticed, reread.reread = true, true
		}
		m.exposeUnfinished()
		p.repairing, p.mayRepeat, p.lastDamage = true, 0, m.tick
	case history.Bounded:
		p.bounded = true
	case history.DescriptorsLimited:
		p.fewDescriptors = true
		m.lacking = union(m.lacking, unless(m.claims.BudgetsDescriptors, spec.ClaimBudgetsDescriptors))
	case history.Placed, history.Found, history.Truncated, history.Stopped, history.Killed, history.PowerLost, history.Died, history.Impaired:
		if p.bounded {
			m.excuseUnbuffered()
		}
	default:
	}
	for p.repairing = p.repairing && !m.scanned; p.repairing && p.mayRepeat < len(m.lines); p.mayRepeat++ {
		// What is left of a buffer may have it as often as it could come so far, and its file gives it once more.
		ln := m.lines[p.mayRepeat]
		ln.returns += ln.returns + 2
	}
	if p.repairing && m.up && (e.Kind == history.Started || e.Kind == history.Placed) {
		m.giveUpOnUnwatched()
	}
}

// giveUpOnUnwatched is for files that a repair could not read again. It may keep their positions,
// so their return to the glob does not bring back what the damage has excused.
func (m *DeliveryModel) giveUpOnUnwatched() {
	for _, g := range m.generations {
		for i := 0; g.mayArrive && g.place != history.Watched && (!g.reread || !g.inReach()) && i < len(g.lines); i++ {
			ln := g.lines[i]
			ln.optional = ln.optional || !ln.owed
		}
	}
}

// reload allows for a subject that stops and starts its work within one process. It has
// been told of no reason to close a rotated file that it promises to go on reading.
func (m *DeliveryModel) reload() {
	for _, g := range m.generations {
		if m.updateOwed(g); m.claims.RotateGrace == 0 {
			g.noteStart()
		}
	}
	m.readyAt = m.now + m.claims.Startup
	m.readingSince, m.restarted, m.interrupted = m.readyAt, m.readyAt, true
	m.restarts, m.mayHaveDropped = append(m.restarts, m.tick), m.tick
}

// spared tells the lines that are owed as they were, since the damage was to a record that
// was read at another time: one had been read before the other was written.
func (m *DeliveryModel) spared(e *history.Event) func(*line) bool {
	lines := m.byPath[e.Name]
	if e.Name == "" || e.Offset < 1 || int(e.Offset) > len(lines) {
		return func(*line) bool { return false }
	}
	hit := lines[e.Offset-1]
	// The text that was found may have come from a copy, or from a second reading, and so at any time.
	hitReadBy := hit.readBy
	if hitReadBy == 0 || hit.returns > 0 || len(hit.body.lines) > 1 {
		hitReadBy = math.MaxInt64
	}
	written := hit.body.lines[0].at
	return func(ln *line) bool { return ln.readBy > 0 && ln.readBy <= written || hitReadBy <= ln.record().at }
}

// forgetState leaves owed what a subject that has never run would owe: the lines that come
// within its reach from now on.
func (m *DeliveryModel) forgetState(spared func(*line) bool) {
	for _, ln := range m.lines {
		if !spared(ln) {
			ln.excuse()
		}
		ln.readBy = 0
	}
	for _, g := range m.generations {
		g.due, g.read, g.original, g.replaces = 0, 0, nil, nil
		g.noticed, g.unseen, g.findable, g.reread = false, false, false, false
	}
	m.scanned = false
	m.crashes = append(m.crashes, m.tick)
}

// mayBeForgotten reports whether a line has arrived only before damage to the subject's state.
func (p *processModel) mayBeForgotten(ln *line) bool {
	arrivals := ln.body.arrivals
	return len(arrivals) > 0 && arrivals[len(arrivals)-1] < p.lastDamage
}

// recallTruncated is for a repair, which may go back to a position from before a truncation. A file
// that has grown back with the same lines then seems to have been read.
func (m *DeliveryModel) recallTruncated() {
	for _, old := range m.generations {
		if now := m.files[old.file].current; old.successor != nil {
			now.replaces = append(now.replaces, old)
		}
	}
}

// forgetOldRotations is for damage too. It may leave the position of a log, and destroy what told
// the rotations that were there at the first start from later ones.
func (m *DeliveryModel) forgetOldRotations() {
	for _, g := range m.generations {
		g.changedLate = true
		m.allowIfRotation(g)
	}
}

// excuse takes back the obligation of a line, unless it has been met or broken. Among equal
// lines, an arrival proves nothing of this one until there is one for each.
func (ln *line) excuse() {
	b := ln.body
	met := len(b.arrivals) > 0 && !b.lacksArrivalsOfRecords() && b.arrivals[len(b.arrivals)-1] > ln.tick
	ln.owed = ln.owed && (met || ln.record().overdue > 0)
}

// lacksArrivalsOfRecords counts a line and its copies once.
func (b *body) lacksArrivalsOfRecords() bool {
	return b.lacksArrivalsOf(func(ln *line) bool { return ln.copyOf == nil })
}

// mayBeFull reports whether a small buffer has yet to give up all that an outage put into it.
func (m *DeliveryModel) mayBeFull() bool {
	if !m.process.bounded || !m.outage {
		return false
	}
	// A wait for one line has not counted the others that time has made owed.
	for _, g := range m.generations {
		m.updateOwed(g)
	}
	return slices.ContainsFunc(m.unsettled, func(ln *line) bool {
		return ln.owed && !ln.lostInPowerLoss && len(ln.body.arrivals) == 0 && m.refusals[ln.body] != history.Discarded
	})
}

// excuseUnbuffered is for a subject that may have had to stop reading. Of a file that was destroyed
// or taken to another directory meanwhile, it can only save what an open descriptor still gives.
func (m *DeliveryModel) excuseUnbuffered() {
	for _, g := range m.generations {
		destroyed := g.endedInOutage && (!g.removed || !g.mayBeOpen || g.mayBeClosed)
		if destroyed || m.outage && g.place == history.Elsewhere && !g.noticed {
			for _, ln := range slices.Concat(g.lines, g.ending.lines) {
				ln.excuse()
			}
			if unread := slices.IndexFunc(g.lines, func(ln *line) bool { return !ln.owed }); unread >= 0 {
				g.read = min(g.read, g.lines[unread].start)
			}
		}
	}
}

// weighDamage makes what goes wrong after damage to the subject's state a matter of its claim
// to repair that, except where the damage gave it no choice to make.
func weighDamage(events history.History, claims spec.Claims, r *Result) {
	first := slices.IndexFunc(events, func(e history.Event) bool { return e.Kind == history.StateDamaged || e.Kind == history.StateBlanked })
	if first < 0 {
		return
	}
	after := events[first:]
	// A report may have gone down with a process that crashed.
	silent := !slices.ContainsFunc(after, func(e history.Event) bool {
		return e.Kind == history.Reported || e.Kind == history.Killed || e.Kind == history.PowerLost || e.Kind == history.Died
	})
	// Blank files cannot be mistaken for sound ones. A subject may refuse to run on them, and say
	// so. If it does run, it has no position to go by, and must read its files from the start.
	evident := after.Index(history.StateDamaged) < 0
	stalled := Violates(r.Violations, spec.Live)
	unrepaired := unless(claims.RepairsState, spec.ClaimRepairsState)
	before := Delivery.Certain(events[:first], claims, r.Violations)
	// What is read again may come after lines that a buffer still had.
	r.Violations = slices.DeleteFunc(r.Violations, func(v Violation) bool { return v.Clause == spec.Linearizable && !Violates(before, v.Clause) })
	for i, v := range r.Violations {
		earlier := slices.ContainsFunc(before, func(b Violation) bool { return b.Clause == v.Clause && len(b.Needs) == 0 })
		if !earlier && (!evident || v.Clause == spec.Intact || stalled && !silent) {
			r.Violations[i].Needs = union(v.Needs, unrepaired)
		}
	}
	if lost := destroyed(events, first, claims); silent && lost > 0 {
		r.Add(spec.Detects, lost, "it reported nothing, though the damage to its state cost "+plural(lost, "owed record"), unrepaired...)
		slices.SortStableFunc(r.Violations, func(a, b Violation) int { return CompareClauses(a.Clause, b.Clause) })
	}
}

// destroyed counts the records that were promised until the damage, and that only it excuses.
func destroyed(events history.History, damage int, claims spec.Claims) (lost int) {
	before, whole := replay(events[:damage], claims, nil), replay(events, claims, nil)
	if events[damage:].Index(history.StateRemoved) >= 0 {
		return 0
	}
	for i, ln := range before.lines {
		if now := whole.lines[i]; before.owedIfMissing(ln, before.obligationOf(ln)) == claimedObligation && !now.owed && len(now.body.arrivals) == 0 {
			lost++
		}
	}
	return lost
}
