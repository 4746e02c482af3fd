package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// queuesModel is a set of transactional queues. A take leases any available item
// of its queue, and comes back empty only if there is none. A commit removes what
// its session leased and adds its items, all at once. A rollback frees the leases.
// A list shows every item, leased or not. The order within a queue is free.
type queuesModel struct {
	*queues
	// previousTake gives, for a take, the one before it of the same item. A session
	// ends after its take returns, so the takes go in the order of those returns.
	previousTake map[*call]*call
}

type itemState uint8

const (
	available itemState = iota + 1
	leased
	// maybeAvailable is an item whose session ended in an unknown way. It may be taken, and
	// need not be.
	maybeAvailable
)

// A queueState is changed only on a copy, which shares most of its memory.
type queueState struct {
	items *btree.Map[int, itemState]
	// ready counts the available items of each queue.
	ready map[string]int
}

func (s queueState) with(to itemState, items ...*item) queueState {
	if len(items) == 0 {
		return s
	}
	s = queueState{s.items.Copy(), maps.Clone(s.ready)}
	for _, changed := range items {
		var was itemState
		if to == 0 {
			was, _ = s.items.Delete(changed.id)
		} else {
			was, _ = s.items.Set(changed.id, to)
		}
		if was == available {
			s.ready[changed.queue]--
		}
		if to == available {
			s.ready[changed.queue]++
		}
	}
	return s
}

// problem is one incarnation of the subject, which starts with every live item available.
func (q *queues) problem(incarnation []*call) problem[queueState] {
	const degree = 4
	initial := queueState{btree.NewMap[int, itemState](degree), map[string]int{}}
	// A take of unknown outcome may hold any item, and after a commit of unknown
	// outcome a list may show either side of it.
	inDoubtSince := map[string]int32{}
	var checked []*call
	// What a call answers after damage was reported may rest on calls that are left out.
	answered := func(op *call) bool { return op.succeeded && op.returned < q.damageReportedAt }
	for _, op := range incarnation {
		if queue := q.request(op).Name; !answered(op) && op.kind != history.ListCalled && inDoubtSince[queue] == 0 {
			inDoubtSince[queue] = op.called
		}
	}
	for _, op := range incarnation {
		since := inDoubtSince[q.request(op).Name]
		ambiguous := since > 0 && since < op.returned && (op.kind == history.ListCalled || len(q.answer(op).Records) == 0)
		if q.transactions[op] != nil || answered(op) && !ambiguous {
			checked = append(checked, op)
		}
	}
	m, lastTake := queuesModel{q, map[*call]*call{}}, map[*item]*call{}
	for _, op := range byReturn(checked) {
		if taken := q.taken(op); taken != nil {
			m.previousTake[op], lastTake[taken] = lastTake[taken], op
		}
	}
	return problem[queueState]{
		model: m, initial: initial.with(available, slices.Collect(maps.Values(q.live))...), calls: checked, history: q.history,
	}
}

// commits reports whether a commit is known to have happened within its incarnation.
func (t *transaction) commits() bool {
	return t.kind == history.CommitCalled && (t.succeeded || t.confirmed || t.seenBefore(t.returned))
}

func (m queuesModel) step(s queueState, c *call) (bool, queueState) {
	switch t := m.transactions[c]; {
	case c.kind == history.ListCalled:
		return m.shows(s, c), s
	case t == nil && len(m.answer(c).Records) == 0:
		return s.ready[m.request(c).Name] == 0, s
	case t == nil:
		taken := m.taken(c)
		if taken == nil || taken.queue != m.request(c).Name {
			return false, s
		}
		if was, _ := s.items.Get(taken.id); was != available && was != maybeAvailable {
			return false, s
		}
		return true, s.with(leased, taken)
	case t.commits():
		return true, s.with(0, t.taken...).with(available, t.adds...)
	case c.succeeded:
		return true, s.with(available, t.taken...)
	default:
		return true, s.with(maybeAvailable, t.taken...)
	}
}

func (m queuesModel) shows(s queueState, list *call) bool {
	records := m.answer(list).Records
	listed := func(of *item) bool {
		return slices.ContainsFunc(m.request(list).Records, func(queue []byte) bool { return string(queue) == of.queue })
	}
	shown := make(map[int]bool, len(records))
	for _, record := range records {
		known := m.items[string(record)]
		if known == nil || shown[known.id] || !listed(known) {
			return false
		}
		if _, held := s.items.Get(known.id); !held {
			return false
		}
		shown[known.id] = true
	}
	complete := true
	s.items.Scan(func(id int, _ itemState) bool {
		complete = shown[id] || !listed(m.byID[id])
		return complete
	})
	return complete
}

func (queuesModel) equal(a, b queueState) bool {
	aIDs, aStates := a.items.KeyValues()
	bIDs, bStates := b.items.KeyValues()
	return slices.Equal(aIDs, bIDs) && slices.Equal(aStates, bStates)
}

// eager are the calls that make nothing available, and take no item before its previous take.
func (m queuesModel) eager(c *call) bool {
	if t := m.transactions[c]; t != nil {
		return !t.succeeded && !t.commits()
	}
	return m.previousTake[c] == nil || m.previousTake[c].rank > 0
}

// awaits gives the pending commit or rollback that would make a taken item available.
func (m queuesModel) awaits(_ queueState, c *call, pending []*call) *call {
	wanted := m.taken(c)
	for _, other := range pending {
		if t := m.transactions[other]; wanted != nil && t != nil && (wanted.addedBy == t || !t.commits() && slices.Contains(t.taken, wanted)) {
			return other
		}
	}
	return nil
}

func (m queuesModel) contradicted(_ queueState, c *call) *call { return m.previousTake[c] }

func (queuesModel) describeState(s queueState) string {
	counts := map[itemState]int{}
	s.items.Scan(func(_ int, state itemState) bool {
		counts[state]++
		return true
	})
	text := plural(counts[available], "item") + " available"
	for _, queue := range slices.Sorted(maps.Keys(s.ready)) {
		text += fmt.Sprintf(", %d of them in %q", s.ready[queue], queue)
	}
	text += fmt.Sprintf("; %d taken and not committed", counts[leased])
	if n := counts[maybeAvailable]; n > 0 {
		text += fmt.Sprintf("; %d that may be either", n)
	}
	return text
}

func (m queuesModel) describe(c *call) string {
	switch t, got := m.transactions[c], m.answer(c).Records; {
	case c.kind == history.CommitCalled:
		return fmt.Sprintf("commit of %s, which removes %d", plural(len(t.adds), "item"), len(t.taken))
	case c.kind == history.RollbackCalled:
		return "rollback of " + plural(len(t.taken), "item")
	case c.kind == history.ListCalled:
		return "list of " + plural(len(got), "item")
	case len(got) == 0:
		return "take from " + m.request(c).Name + ", which found it empty"
	default:
		return "take of " + history.Quote(got[0])
	}
}
