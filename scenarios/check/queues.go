package check

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An item is something that a commit put on a queue. Every commit gives new names
// to what it puts, so an item is added once and removed at most once.
type item struct {
	id      int
	record  []byte
	queue   string
	addedBy *transaction
	// firstTaken indexes the history, and is 0 if it never was.
	firstTaken int32
	// removals counts the commits that are known to have removed it.
	removals  int
	removedBy *transaction
	// holders are the transactions that took it, in order.
	holders []*transaction
}

// A transaction is the end of a session: a commit or a rollback.
type transaction struct {
	*call
	taken, adds []*item
	// confirmed: a crash interrupted the commit, and a later list shows that it happened.
	confirmed bool
}

// queues is the calls to a set of transactional queues.
type queues struct {
	*calls
	items        map[string]*item
	byID         []*item
	transactions map[*call]*transaction
	// live are the items that the commits so far have added and not removed.
	live map[int]*item
	readErrors
}

func (c *calls) queues() *queues {
	q := &queues{calls: c, items: map[string]*item{}, transactions: map[*call]*transaction{}, live: map[int]*item{}}
	for _, op := range c.all {
		if op.kind != history.CommitCalled && op.kind != history.RollbackCalled {
			continue
		}
		t := &transaction{call: op}
		q.transactions[op] = t
		for _, record := range c.request(op).Records {
			queue, _, _ := bytes.Cut(record, []byte("/"))
			added := &item{id: len(q.byID), record: record, queue: string(queue), addedBy: t}
			q.items[string(record)], q.byID, t.adds = added, append(q.byID, added), append(t.adds, added)
		}
	}
	for _, incarnation := range c.incarnations() {
		held := map[int][]*item{}
		for _, op := range incarnation {
			client := c.request(op).Client
			if t := q.transactions[op]; t != nil {
				t.taken, held[client] = held[client], nil
				for _, taken := range t.taken {
					taken.holders = append(taken.holders, t)
				}
			} else if taken := q.taken(op); taken != nil {
				held[client], taken.firstTaken = append(held[client], taken), cmp.Or(taken.firstTaken, op.returned)
			}
		}
	}
	return q
}

// incarnations divides the calls at each start of the subject. No call outlasts its incarnation.
func (c *calls) incarnations() [][]*call {
	var all [][]*call
	rest := c.all
	for _, start := range c.starts {
		n, _ := slices.BinarySearchFunc(rest, start, func(op *call, at int32) int { return cmp.Compare(op.called, at) })
		all, rest = append(all, rest[:n]), rest[n:]
	}
	return append(all, rest)
}

// taken is the known item that a take gave, if it gave one.
func (q *queues) taken(take *call) *item {
	if got := q.answer(take).Records; take.kind == history.TakeCalled && take.succeeded && len(got) > 0 {
		return q.items[string(got[0])]
	}
	return nil
}

func (c *calls) checkQueues(result *Result, timeout time.Duration) {
	q := c.queues()
	for _, incarnation := range q.checkIncarnations() {
		// Nothing forces the order of commits as offsets force that of appends, so
		// only porcupine's own search may find a violation.
		order := incarnation.propose()
		if incarnation.verify(order) == nil {
			continue
		}
		switch outcome, view := incarnation.search(timeout); outcome {
		case porcupine.Illegal:
			result.notLinearizable(incarnation.firstIllegal(order), view)
		case porcupine.Unknown:
			result.Undecided = &Timeout{Calls: len(incarnation.calls), After: timeout}
		case porcupine.Ok:
		}
	}
	for _, t := range q.transactions {
		if t.succeeded {
			result.Owed += len(t.adds)
		} else {
			result.Excused += len(t.adds)
		}
	}
	// To be atomic is what makes it a transaction, so no claim can waive that.
	c.report(&q.readErrors, result, spec.Claims{})
}

// checkIncarnations checks delivery, and returns each incarnation's calls with the items
// that it began with.
func (q *queues) checkIncarnations() (problems []problem[queueState]) {
	var inDoubt []*transaction
	for _, incarnation := range q.incarnations() {
		if late := slices.IndexFunc(incarnation, func(c *call) bool { return c.called > q.damageReportedAt }); late >= 0 {
			for _, op := range incarnation[late:] {
				q.listing(op)
			}
			incarnation = incarnation[:late]
		}
		// A commit whose queues are all absent from this incarnation stays in doubt for the next.
		var absent []*transaction
		if i := slices.IndexFunc(incarnation, func(c *call) bool { return c.kind == history.ListCalled && c.succeeded }); i >= 0 {
			shown := q.listing(incarnation[i])
			for _, t := range inDoubt {
				if shown.covers(t) {
					q.resolve(t, shown, incarnation[i].called)
				} else {
					absent = append(absent, t)
				}
			}
			inDoubt = nil
		}
		// Without a list, what a commit in doubt did to this incarnation is unknown.
		if len(inDoubt) == 0 {
			problems = append(problems, q.problem(incarnation))
		}
		for _, op := range incarnation {
			switch t := q.transactions[op]; {
			case t != nil && t.commits():
				q.apply(t)
			case op.kind == history.CommitCalled:
				inDoubt = append(inDoubt, t)
			case op.kind == history.ListCalled && len(inDoubt) == 0:
				q.checkList(op)
			case op.kind == history.TakeCalled && q.taken(op) == nil:
				q.listing(op)
			}
		}
		inDoubt = append(absent, inDoubt...)
	}
	return problems
}

// seenBefore reports whether something that the commit added had been taken.
func (t *transaction) seenBefore(at int32) bool {
	return slices.ContainsFunc(t.adds, func(added *item) bool { return added.firstTaken > 0 && added.firstTaken < at })
}

func (q *queues) apply(t *transaction) {
	for _, added := range t.adds {
		if added.removals == 0 {
			q.live[added.id] = added
		}
	}
	for _, removed := range t.taken {
		delete(q.live, removed.id)
		if removed.removals++; removed.removals > 1 {
			q.add(&q.twice, removed.record)
		}
		removed.removedBy = t
	}
}

// A listing is what one list showed.
type listing struct {
	queues map[string]bool
	shown  map[*item]bool
}

// listing also finds what a list, or a take, made up or showed twice.
func (q *queues) listing(list *call) listing {
	l := listing{map[string]bool{}, map[*item]bool{}}
	for _, queue := range q.request(list).Records {
		l.queues[string(queue)] = true
	}
	for _, record := range q.answer(list).Records {
		switch known := q.items[string(record)]; {
		case known == nil:
			q.addReadError(&q.readErrors, &q.corrupt, record, list)
		case l.shown[known]:
			q.add(&q.repeated, record)
		default:
			l.shown[known] = true
		}
	}
	return l
}

// covers reports whether the list has a queue that the commit would have changed.
func (l listing) covers(t *transaction) bool {
	listed := func(changed *item) bool { return l.queues[changed.queue] }
	return slices.ContainsFunc(t.adds, listed) || slices.ContainsFunc(t.taken, listed) || len(t.adds)+len(t.taken) == 0
}

// resolve decides from the first list after a restart whether a commit of unknown
// outcome happened.
func (q *queues) resolve(t *transaction, l listing, listedAt int32) {
	// An item that a commit gave back by failing may have been removed by a later one.
	removedByIt := func(gone *item) bool {
		return l.queues[gone.queue] && !l.shown[gone] && gone.removals == 0 && !slices.ContainsFunc(gone.holders, func(later *transaction) bool {
			return later.kind == history.CommitCalled && later.called > t.called && len(l.undone(later)) == 0
		})
	}
	if !t.seenBefore(listedAt) && !slices.ContainsFunc(t.adds, func(added *item) bool { return l.shown[added] }) &&
		!slices.ContainsFunc(t.taken, removedByIt) {
		return
	}
	for _, half := range l.undone(t) {
		q.add(&q.torn, half.record)
	}
	q.apply(t)
	// A commit that failed may have given its items back meanwhile. This one cannot.
	t.confirmed = t.outcome == 0
}

// undone are the items which show that a commit did not wholly happen.
func (l listing) undone(t *transaction) (items []*item) {
	for _, added := range t.adds {
		if l.queues[added.queue] && !l.shown[added] && len(added.holders) == 0 {
			items = append(items, added)
		}
	}
	for _, removed := range t.taken {
		if l.shown[removed] {
			items = append(items, removed)
		}
	}
	return items
}

// checkList holds a list, which no session overlaps, to the commits before it.
func (q *queues) checkList(list *call) {
	l := q.listing(list)
	if !list.succeeded {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(q.live)) {
		if owed := q.live[id]; l.queues[owed.queue] && !l.shown[owed] && owed.addedBy.succeeded {
			q.addReadError(&q.readErrors, &q.lost, owed.record, list)
		}
	}
	for _, record := range q.answer(list).Records {
		back := q.items[string(record)]
		if back == nil || back.removals == 0 {
			continue
		}
		// If all that its remover added is gone too, that commit is simply lost.
		adds := back.removedBy.adds
		if slices.ContainsFunc(adds, func(added *item) bool { return l.shown[added] }) {
			q.add(&q.torn, record)
			q.add(&q.twice, record)
		} else if len(adds) == 0 {
			q.add(&q.twice, record)
		}
	}
}
