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
	findings
}

func (c *calls) queues() *queues {
	q := &queues{calls: c, items: map[string]*item{}, transactions: map[*call]*transaction{}, live: map[int]*item{}}
	for _, made := range c.all {
		if made.kind != history.CommitCalled && made.kind != history.RollbackCalled {
			continue
		}
		t := &transaction{call: made}
		q.transactions[made] = t
		for _, record := range c.request(made).Records {
			queue, _, _ := bytes.Cut(record, []byte("/"))
			added := &item{id: len(q.byID), record: record, queue: string(queue), addedBy: t}
			q.items[string(record)], q.byID, t.adds = added, append(q.byID, added), append(t.adds, added)
		}
	}
	for _, life := range c.lives() {
		held := map[int][]*item{}
		for _, made := range life {
			client := c.request(made).Client
			if t := q.transactions[made]; t != nil {
				t.taken, held[client] = held[client], nil
				for _, taken := range t.taken {
					taken.holders = append(taken.holders, t)
				}
			} else if taken := q.taken(made); taken != nil {
				held[client], taken.firstTaken = append(held[client], taken), cmp.Or(taken.firstTaken, made.returned)
			}
		}
	}
	return q
}

// lives divides the calls at each start of the subject. No call outlasts its life.
func (c *calls) lives() [][]*call {
	var lives [][]*call
	rest := c.all
	for _, start := range c.starts {
		n, _ := slices.BinarySearchFunc(rest, start, func(made *call, at int32) int { return cmp.Compare(made.called, at) })
		lives, rest = append(lives, rest[:n]), rest[n:]
	}
	return append(lives, rest)
}

// taken is the known item that a take gave, if it gave one.
func (q *queues) taken(take *call) *item {
	if got := q.answer(take).Records; take.kind == history.TakeCalled && take.succeeded && len(got) > 0 {
		return q.items[string(got[0])]
	}
	return nil
}

func (c *calls) checkQueues(j *Result, patience time.Duration) {
	q := c.queues()
	for _, life := range q.checkLives() {
		// Nothing forces the order of commits as offsets force that of appends, so
		// only porcupine's own search may accuse.
		order := life.propose()
		if life.verify(order) == nil {
			continue
		}
		switch result, view := life.search(patience); result {
		case porcupine.Illegal:
			j.notLinearizable(life.firstIllegal(order), view)
		case porcupine.Unknown:
			j.Undecided = &Timeout{Calls: len(life.calls), After: patience}
		case porcupine.Ok:
		}
	}
	for _, t := range q.transactions {
		if t.succeeded {
			j.Owed += len(t.adds)
		} else {
			j.Excused += len(t.adds)
		}
	}
	// To be atomic is what makes it a transaction, so no claim can waive that.
	c.report(&q.findings, j, spec.Claims{})
}

// checkLives checks delivery, and returns each life's calls with the items that it
// began with.
func (q *queues) checkLives() (lives []problem[queueState]) {
	var doubtful []*transaction
	for _, life := range q.lives() {
		if late := slices.IndexFunc(life, func(c *call) bool { return c.called > q.confessedAt }); late >= 0 {
			for _, made := range life[late:] {
				q.listing(made)
			}
			life = life[:late]
		}
		// A commit whose queues are all absent from this life stays in doubt for the next.
		var absent []*transaction
		if i := slices.IndexFunc(life, func(c *call) bool { return c.kind == history.ListCalled && c.succeeded }); i >= 0 {
			shown := q.listing(life[i])
			for _, t := range doubtful {
				if shown.covers(t) {
					q.resolve(t, shown, life[i].called)
				} else {
					absent = append(absent, t)
				}
			}
			doubtful = nil
		}
		// Without a list, what a doubtful commit did to this life is unknown.
		if len(doubtful) == 0 {
			lives = append(lives, q.problem(life))
		}
		for _, made := range life {
			switch t := q.transactions[made]; {
			case t != nil && t.commits():
				q.apply(t)
			case made.kind == history.CommitCalled:
				doubtful = append(doubtful, t)
			case made.kind == history.ListCalled && len(doubtful) == 0:
				q.checkList(made)
			case made.kind == history.TakeCalled && q.taken(made) == nil:
				q.listing(made)
			}
		}
		doubtful = append(absent, doubtful...)
	}
	return lives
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
			q.mishandled(&q.findings, &q.corrupt, record, list)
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
			q.mishandled(&q.findings, &q.lost, owed.record, list)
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
