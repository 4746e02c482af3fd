package script

import (
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// A session is the plan of one transaction.
type session struct {
	// It takes up to take items from a queue, and makes put new ones.
	from      string
	take, put int
	// to are the queues that each of them goes to. With none, it is dropped.
	to      []string
	size    int
	rewrite bool
	abort   bool
}

func itemRecord(queue, label string, content []byte) []byte {
	record := make([]byte, 0, len(queue)+len(label)+len(content)+2)
	record = append(append(record, queue...), '/')
	record = append(append(record, label...), ' ')
	return append(record, content...)
}

// A change is what a session does with one item.
type change struct {
	label   string
	content []byte
	// taken indexes the session's takes, and is -1 for a new item.
	taken int
}

func (c *client) session(plan session) {
	var tx Transaction
	if !c.store.Alive() || c.store.Guard(func() error { tx = c.store.Begin(); return nil }) != nil {
		return
	}
	begunAfter := c.acknowledgedSoFar()
	changes, sound := c.take(tx, plan)
	for range plan.put {
		changes = append(changes, change{content: c.uniqueBody(plan.size), taken: -1})
	}
	var records [][]byte
	var adds []stored
	for i := range changes {
		ch := &changes[i]
		if ch.taken >= 0 && plan.rewrite {
			ch.content = c.uniqueBody(plan.size)
		}
		// A new label at every commit makes each stay in a queue an item of its own.
		c.locked(func() {
			c.serial++
			ch.label = "item " + strconv.Itoa(c.serial) + "."
		})
		for _, queue := range plan.to {
			records = append(records, itemRecord(queue, ch.label, ch.content))
		}
		adds = append(adds, stored{label: []byte(ch.label), body: ch.content})
	}
	edit := func() error {
		for _, ch := range changes {
			content := slices.Clone(ch.content)
			var err error
			switch {
			case ch.taken < 0:
				err = tx.Put(ch.label, content, plan.to)
			case plan.rewrite:
				err = tx.Forward(ch.taken, ch.label, content, plan.to)
			default:
				err = tx.Forward(ch.taken, ch.label, nil, plan.to)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	switch {
	case !sound:
		c.call(history.Event{Kind: history.RollbackCalled}, &history.Event{}, tx.Rollback)
	case plan.abort:
		c.call(history.Event{Kind: history.RollbackCalled}, &history.Event{}, edit, tx.Rollback)
	case c.call(history.Event{Kind: history.CommitCalled, Records: records}, &history.Event{}, edit, tx.Submit, tx.Wait) && len(records) > 0:
		c.acknowledge(adds, begunAfter)
	}
}

func (c *client) take(tx Transaction, plan session) (changes []change, sound bool) {
	for taken := range plan.take {
		var answer history.Event
		if !c.call(history.Event{Kind: history.TakeCalled, Name: plan.from}, &answer, func() error {
			label, content, ok, err := tx.Take(plan.from)
			if ok && err == nil {
				answer.Records = [][]byte{itemRecord(plan.from, label, content)}
				changes = append(changes, change{content: slices.Clone(content), taken: taken})
			}
			return err
		}) {
			return nil, false
		}
		if answer.Records == nil {
			break
		}
	}
	return changes, true
}

func (c *client) list() {
	request, answer := history.Event{Kind: history.ListCalled}, history.Event{}
	for _, queue := range c.setup.Queues {
		request.Records = append(request.Records, []byte(queue))
	}
	c.call(request, &answer, func() error {
		for _, queue := range c.setup.Queues {
			if err := c.store.List(queue, func(label string, content []byte) {
				answer.Records = append(answer.Records, itemRecord(queue, label, content))
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *client) anySession(size int) {
	queues := c.setup.Queues
	from := c.Choices.Pick("queue", len(queues))
	next := []string{queues[(from+1)%len(queues)]}
	move := session{from: queues[from], take: 2, to: next, size: size}
	plans := []session{
		{put: 2, to: next, size: size}, {put: 3, to: queues, size: size}, move, move, move, move, move,
	}
	plans[3].rewrite, plans[4].abort, plans[5].to, plans[6].to = true, true, nil, queues
	c.session(plans[c.Choices.Pick("session", len(plans))])
}

// transact does the sessions of a put, move, drop or abort step.
func (r *run) transact(s *Step) error {
	for _, queue := range append([]string{s.path}, s.queues...) {
		if queue != "" && !slices.Contains(r.setup.Queues, queue) {
			return misfitf("there is no queue %s", queue)
		}
	}
	plan := session{from: s.path, to: s.queues, size: s.size, rewrite: s.rewrite || s.is("abort"), abort: s.is("abort")}
	if plan.abort {
		plan.to = []string{s.path}
	}
	for left, each := s.count, max(s.batch, 1); left > 0; left -= each {
		if plan.take = min(left, each); s.is("put") {
			plan.put, plan.take = plan.take, 0
		}
		if _, err := r.perform(func(c *client) { c.session(plan) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) list(*Step) error {
	_, err := r.perform((*client).list)
	return err
}
