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
	// turnAfter gives, for a take, the one before it of the same item. A session
	// ends after its take returns, so turns go in the order of those returns.
	turnAfter map[*call]*call
}

type standing uint8

const (
	available standing = iota + 1
	leased
	// adrift is an item whose session ended in an unknown way. It may be taken, and
	// need not be.
	adrift
)

// A queueState is changed only on a copy, which shares most of its memory.
type queueState struct {
	items *btree.Map[int, standing]
	// ready counts the available items of each queue.
	ready map[string]int
}

func (s queueState) with(to standing, items ...*item) queueState {
	if len(items) == 0 {
		return s
	}
	s = queueState{s.items.Copy(), maps.Clone(s.ready)}
	for _, changed := range items {
		var was standing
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

// problem is one life of the subject, which starts with every live item available.
func (q *queues) problem(life []*call) problem[queueState] {
	const degree = 4
	initial := queueState{btree.NewMap[int, standing](degree), map[string]int{}}
	// A take of unknown outcome may hold any item, and after a commit of unknown
	// outcome a list may show either side of it.
	doubtSince := map[string]int32{}
	var judged []*call
	// What a call answers after damage was reported may rest on calls that life leaves out.
	answered := func(made *call) bool { return made.succeeded && made.returned < q.confessedAt }
	for _, made := range life {
		if queue := q.request(made).Name; !answered(made) && made.kind != history.ListCalled && doubtSince[queue] == 0 {
			doubtSince[queue] = made.called
		}
	}
	for _, made := range life {
		since := doubtSince[q.request(made).Name]
		blind := since > 0 && since < made.returned && (made.kind == history.ListCalled || len(q.answer(made).Records) == 0)
		if q.transactions[made] != nil || answered(made) && !blind {
			judged = append(judged, made)
		}
	}
	m, lastTake := queuesModel{q, map[*call]*call{}}, map[*item]*call{}
	for _, made := range byReturn(judged) {
		if taken := q.taken(made); taken != nil {
			m.turnAfter[made], lastTake[taken] = lastTake[taken], made
		}
	}
	return problem[queueState]{
		model: m, initial: initial.with(available, slices.Collect(maps.Values(q.live))...), calls: judged, history: q.history,
	}
}

// commits reports whether a commit is known to have happened within its life.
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
		if was, _ := s.items.Get(taken.id); was != available && was != adrift {
			return false, s
		}
		return true, s.with(leased, taken)
	case t.commits():
		return true, s.with(0, t.taken...).with(available, t.adds...)
	case c.succeeded:
		return true, s.with(available, t.taken...)
	default:
		return true, s.with(adrift, t.taken...)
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
	s.items.Scan(func(id int, _ standing) bool {
		complete = shown[id] || !listed(m.byID[id])
		return complete
	})
	return complete
}

func (queuesModel) equal(a, b queueState) bool {
	aIDs, aStandings := a.items.KeyValues()
	bIDs, bStandings := b.items.KeyValues()
	return slices.Equal(aIDs, bIDs) && slices.Equal(aStandings, bStandings)
}

// eager are the calls that make nothing available, and take nothing out of turn.
func (m queuesModel) eager(c *call) bool {
	if t := m.transactions[c]; t != nil {
		return !t.succeeded && !t.commits()
	}
	return m.turnAfter[c] == nil || m.turnAfter[c].rank > 0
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
