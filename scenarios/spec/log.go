package spec

import (
	"fmt"
	"math"
)

// A logCall is one append, read or trim, from its call to its outcome.
type logCall struct {
	kind   Kind
	client int
	// called and returned index the history. A call of unknown outcome may take
	// effect until the log has next been opened, and then no more.
	called, returned int
	succeeded        bool
	// argument is where a read starts or a trim ends.
	argument uint64
	// records are those appended, or those read at offsets.
	records [][]byte
	offsets []uint64

	// placed: the append is known to be at offset, by its return or by a read.
	placed bool
	offset uint64
}

// logCalls are the calls of a log's history.
type logCalls struct {
	calls   []*logCall
	appends map[string]appended
	// damagedAt indexes the first damage to stored data.
	damagedAt int
	// stuck says why the log was of no use at the end, if it was not.
	stuck string
}

// appended is one record of an append.
type appended struct {
	call  *logCall
	index int
}

func readCalls(history History) *logCalls {
	c := &logCalls{appends: map[string]appended{}, damagedAt: math.MaxInt}
	open := map[int]*logCall{}
	var unknown []*logCall
	var trouble string
	wrote, read := false, false
	for i := range history {
		e := &history[i]
		switch e.Kind {
		case AppendCalled, ReadCalled, TrimCalled:
			call := &logCall{kind: e.Kind, client: e.Client, called: i, returned: len(history), argument: e.Offset, records: e.Records}
			for n, record := range e.Records {
				c.appends[string(record)] = appended{call, n}
			}
			c.calls, unknown, open[e.Client] = append(c.calls, call), append(unknown, call), call
		case Returned, Failed:
			call := open[e.Client]
			if call == nil {
				continue
			}
			delete(open, e.Client)
			if call.kind == ReadCalled {
				call.records, call.offsets = e.Records, e.Offsets
			}
			if e.Kind == Failed {
				trouble = e.Text
				continue
			}
			call.returned, call.succeeded = i, true
			if call.kind == AppendCalled {
				call.placed, call.offset, wrote = true, e.Offset, true
			}
			read = read || wrote && call.kind == ReadCalled
		case Started:
			for _, call := range unknown {
				call.returned = min(call.returned, i)
			}
			unknown = unknown[:0]
			clear(open)
		case Reported:
			trouble = e.Text
		case Damaged:
			c.damagedAt = min(c.damagedAt, i)
		case Settling:
			wrote, read, trouble = false, false, "no error was given"
		default:
		}
	}
	if trouble != "" && !read && c.damagedAt == math.MaxInt && settled(history) {
		c.stuck = trouble
	}
	c.placeUnknownAppends()
	return c
}

func settled(history History) bool {
	for i := len(history) - 1; i >= 0; i-- {
		if history[i].Kind == Settling {
			return true
		}
	}
	return false
}

// placeUnknownAppends resolves each append of unknown outcome from the first read
// that shows it. One that no read shows is taken never to have happened, which
// is always legal, since the model lets offsets have gaps.
func (c *logCalls) placeUnknownAppends() {
	for _, read := range c.calls {
		for i, offset := range read.offsets {
			if a, ok := c.appends[string(read.records[i])]; ok && !a.call.placed && offset >= uint64(a.index) {
				a.call.placed, a.call.offset = true, offset-uint64(a.index)
			}
		}
	}
}

// logFindings are the records that some read got wrong, each counted once.
type logFindings struct {
	seen                          map[finding]bool
	lost, corrupt, repeated, torn examples
	undetected                    examples
}

type finding struct {
	list   *examples
	record string
}

func (f *logFindings) add(list *examples, record []byte) {
	if key := (finding{list, string(record)}); !f.seen[key] {
		f.seen[key] = true
		list.add(func() string { return quote(record) })
	}
}

// checkDelivery holds every read to the appends before it.
func (c *logCalls) checkDelivery(j *Judgement) {
	f := logFindings{seen: map[finding]bool{}}
	for _, call := range c.calls {
		switch {
		case call.kind == ReadCalled:
			c.checkRead(call, &f)
		case call.kind == AppendCalled && call.succeeded:
			j.Owed += len(call.records)
		case call.kind == AppendCalled:
			j.Excused += len(call.records)
		}
	}
	j.Lost, j.Corrupt, j.Repeated = f.lost.count, f.corrupt.count, f.repeated.count
	report := func(clause Clause, list *examples, what string) {
		if list.count > 0 {
			j.broke(clause, true, fmt.Sprintf("%s: %s", what, list))
		}
	}
	report(NoLoss, &f.lost, fmt.Sprintf("%d of %s missing from a later read", j.Lost, plural(j.Owed, "acknowledged record")))
	report(Intact, &f.corrupt, "read back, and never appended")
	report(NoRepeat, &f.repeated, "twice in one read")
	report(Atomic, &f.torn, "missing from a batch that is partly there")
	report(Detects, &f.undetected, "damaged, and skipped or returned with no error")
	if c.stuck != "" {
		j.broke(Live, true, "with every fault healed, it could not append and read a fresh record: "+c.stuck)
	}
}

func (c *logCalls) checkRead(read *logCall, f *logFindings) {
	damaged := read.called > c.damagedAt
	got := make(map[appended]bool, len(read.records))
	shown := map[*logCall]bool{}
	for _, record := range read.records {
		a, ok := c.appends[string(record)]
		switch {
		case !ok:
			f.add(&f.corrupt, record)
			if damaged {
				f.add(&f.undetected, record)
			}
		case got[a]:
			f.add(&f.repeated, record)
		default:
			got[a], shown[a.call] = true, true
		}
	}
	if !read.succeeded {
		return
	}
	from := read.argument
	for _, trim := range c.calls {
		if trim.kind == TrimCalled && trim.called < read.returned {
			from = max(from, trim.argument)
		}
	}
	for _, call := range c.calls {
		if call.kind != AppendCalled {
			continue
		}
		for i, record := range call.records {
			if got[appended{call, i}] || call.offset+uint64(i) < from {
				continue
			}
			if shown[call] {
				f.add(&f.torn, record)
			}
			if call.succeeded && call.returned < read.called {
				f.add(&f.lost, record)
				if damaged {
					f.add(&f.undetected, record)
				}
			}
		}
	}
}
