package queues

import (
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/subject"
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
	return slices.Concat([]byte(queue+"/"+label+" "), content)
}

// A change is what a session does with one item.
type change struct {
	label   string
	content []byte
	// taken indexes the session's takes, and is -1 for a new item.
	taken int
}

func (w *workload) session(c *store.Client, plan session) {
	var tx subject.Transaction
	if !c.Unrecorded(func() error { tx = w.queues.Begin(); return nil }) {
		return
	}
	begunAfter := len(w.Acknowledged())
	changes, sound := w.take(c, tx, plan)
	for range plan.put {
		changes = append(changes, change{content: w.UniqueBody(plan.size), taken: -1})
	}
	var records [][]byte
	var adds []store.Record
	for i := range changes {
		ch := &changes[i]
		if ch.taken >= 0 && plan.rewrite {
			ch.content = w.UniqueBody(plan.size)
		}
		// A new label at every commit makes each stay in a queue an item of its own.
		ch.label = "item " + strconv.Itoa(w.Serial()) + "."
		for _, queue := range plan.to {
			records = append(records, itemRecord(queue, ch.label, ch.content))
		}
		adds = append(adds, store.Record{Label: []byte(ch.label), Body: ch.content})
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
	var answer history.Event
	switch {
	case !sound:
		c.Call(history.Event{Kind: history.RollbackCalled}, &answer, tx.Rollback)
	case plan.abort:
		c.Call(history.Event{Kind: history.RollbackCalled}, &answer, edit, tx.Rollback)
	case c.Call(history.Event{Kind: history.CommitCalled, Records: records}, &answer, edit, tx.Submit, tx.Wait) && len(records) > 0:
		w.Acknowledge(adds, begunAfter)
	}
	if answer.Kind == history.Failed {
		// Until then nobody can know whether it happened.
		w.Reopen()
	}
}

func (w *workload) take(c *store.Client, tx subject.Transaction, plan session) (changes []change, sound bool) {
	for taken := range plan.take {
		var answer history.Event
		if !c.Call(history.Event{Kind: history.TakeCalled, Name: plan.from}, &answer, func() error {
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

func (w *workload) ReadAll(c *store.Client) {
	request, answer := history.Event{Kind: history.ListCalled}, history.Event{}
	for _, queue := range w.Setup.Queues {
		request.Records = append(request.Records, []byte(queue))
	}
	c.Call(request, &answer, func() error {
		for _, queue := range w.Setup.Queues {
			if err := w.queues.List(queue, func(label string, content []byte) {
				answer.Records = append(answer.Records, itemRecord(queue, label, content))
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *workload) AnyCall(c *store.Client, s *script.Step) {
	queues, size := w.Setup.Queues, s.Number(script.Size)
	from := w.Choices.Pick("queue", len(queues))
	next := []string{queues[(from+1)%len(queues)]}
	move := session{from: queues[from], take: 2, to: next, size: size}
	plans := []session{
		{put: 2, to: next, size: size}, {put: 3, to: queues, size: size}, move, move, move, move, move,
	}
	plans[3].rewrite, plans[4].abort, plans[5].to, plans[6].to = true, true, nil, queues
	w.session(c, plans[w.Choices.Pick("session", len(plans))])
}

func (w *workload) StoreFresh(c *store.Client) { w.session(c, session{put: 1, to: w.Setup.Queues[:1]}) }

// transact does the sessions of a put, move, drop or abort step.
func (w *workload) transact(s *script.Step) error {
	for _, queue := range append([]string{s.Path}, s.Names...) {
		if queue != "" && !slices.Contains(w.Setup.Queues, queue) {
			return play.Inapplicablef("there is no queue %s", queue)
		}
	}
	plan := session{from: s.Path, to: s.Names, size: s.Number(script.Size), rewrite: s.Given(rewriteOption) || s.Is("abort"), abort: s.Is("abort")}
	if plan.abort {
		plan.to = []string{s.Path}
	}
	for left, each := s.Count, max(s.Number(store.Batch), 1); left > 0; left -= each {
		if plan.take = min(left, each); s.Is("put") {
			plan.put, plan.take = plan.take, 0
		}
		if err := w.Perform(func(c *store.Client) { w.session(c, plan) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) listStep(*script.Step) error {
	return w.Perform(w.ReadAll)
}
