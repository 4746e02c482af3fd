package check

import (
	"fmt"
	"math"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A call is one request of a client of a log, a broker or a set of queues. It
// points into the history, to stay small when there are millions.
type call struct {
	// called and returned index the history. A call of unknown outcome may take
	// effect until the subject has next started, and then no more.
	called, returned int32
	// outcome indexes its Returned or Failed event, and is 0 if there is none.
	outcome int32
	// rank is its place in the order that is proposed to porcupine, from 1.
	rank      int32
	kind      history.Kind
	succeeded bool
	// placed: the append is known to be at offset, by its return or by a read.
	// resent: it was called more than once.
	placed, resent bool
	// piece, counted from 1, narrows an append to that one of its records.
	piece  int32
	offset uint64
}

// calls are those of a whole history.
type calls struct {
	history history.History
	all     []*call
	// appends finds the append of a record.
	appends map[string]appended
	// starts index the Started events.
	starts []int32
	// damagedAt indexes the first damage to stored data, and damageReportedAt the first
	// error after it. From there on a subject may have cut the damage out, so it is
	// held only to returning nothing wrong.
	damagedAt, damageReportedAt int32
	// unexplained are the errors that no fault explains.
	unexplained examples
	// moved are the batches that were acknowledged at two offsets, and kept the
	// records that outstayed their retention.
	moved, kept examples
	// stuck says why the subject was of no use at the end, if it was not.
	stuck string
}

// appended is one record of an append.
type appended struct {
	call  *call
	index int32
}

func (c *calls) request(of *call) *history.Event { return &c.history[of.called] }

// records are those that an append stores.
func (c *calls) records(of *call) [][]byte {
	if of.piece > 0 {
		return c.request(of).Records[of.piece-1 : of.piece]
	}
	return c.request(of).Records
}

var noAnswer history.Event

func (c *calls) answer(of *call) *history.Event {
	if of.outcome == 0 {
		return &noAnswer
	}
	return &c.history[of.outcome]
}

func readCalls(events history.History) *calls {
	c := &calls{history: events, appends: map[string]appended{}, damagedAt: math.MaxInt32, damageReportedAt: math.MaxInt32}
	c.explainErrors()
	end := int32(len(events))
	open := map[int]*call{}
	// failed are the calls of unknown outcome that no client waits for any more.
	var failed []*call
	for i := range end {
		switch e := &events[i]; {
		case e.Kind.IsCall():
			if abandoned := open[e.Client]; abandoned != nil && abandoned.returned == end {
				failed = append(failed, abandoned)
			}
			open[e.Client] = c.begin(e, i)
		case (e.Kind == history.Returned || e.Kind == history.Failed) && open[e.Client] != nil:
			ended := open[e.Client]
			delete(open, e.Client)
			if ended.succeeded {
				if e.Kind == history.Returned && e.Offset != ended.offset && i < c.damageReportedAt {
					c.moved.add(func() string { return history.QuoteAll(c.request(ended).Records) })
				}
				continue
			}
			ended.outcome, ended.returned = i, i
			if ended.succeeded = e.Kind == history.Returned; !ended.succeeded {
				ended.returned, failed = end, append(failed, ended)
			} else if ended.kind == history.AppendCalled {
				ended.placed, ended.offset = true, e.Offset
			}
		case e.Kind == history.Held:
			c.kept.add(func() string { return e.Name })
		case e.Kind == history.Started:
			for _, interrupted := range open {
				interrupted.returned = min(interrupted.returned, i)
			}
			for _, unknown := range failed {
				unknown.returned = min(unknown.returned, i)
			}
			c.starts, failed = append(c.starts, i), failed[:0]
		}
	}
	if c.damagedAt == math.MaxInt32 {
		c.stuck = c.livenessError()
	}
	return c
}

// explainErrors finds the fault behind each error. A fault explains those up to the
// next clean start, since a subject may rightly refuse to go on until then. A crash
// explains those of the calls that it may have met.
func (c *calls) explainErrors() {
	faulty, afterFault, down := false, false, false
	crashes, crashesAtCall := 0, map[int]int{}
	for i := range int32(len(c.history)) {
		switch e := &c.history[i]; e.Kind {
		case history.Impaired, history.Healed:
			faulty, afterFault = e.Kind == history.Impaired, true
		case history.Started:
			afterFault, down = faulty, false
		case history.Killed, history.PowerLost, history.Died:
			crashes, down = crashes+1, true
		case history.Damaged:
			c.damagedAt = min(c.damagedAt, i)
		case history.Failed, history.Reported:
			if i > c.damagedAt {
				c.damageReportedAt = min(c.damageReportedAt, i)
			} else if !afterFault && (e.Kind == history.Reported || crashesAtCall[e.Client] == crashes) {
				c.unexplained.add(func() string { return e.Text })
			}
		default:
			if e.Kind.IsCall() {
				if crashesAtCall[e.Client] = crashes; down {
					crashesAtCall[e.Client]--
				}
			}
		}
	}
}

// begin enters a call. An append that is sent again is the same call, still open.
func (c *calls) begin(e *history.Event, i int32) *call {
	end := int32(len(c.history))
	if e.Kind == history.AppendCalled && len(e.Records) > 0 {
		if first := c.appends[string(e.Records[0])].call; first != nil {
			if first.resent = true; !first.succeeded {
				first.returned = end
			}
			return first
		}
	}
	begun := &call{kind: e.Kind, called: i, returned: end}
	if c.all = append(c.all, begun); e.Kind == history.AppendCalled {
		for n, record := range e.Records {
			c.appends[string(record)] = appended{begun, int32(n)}
		}
	}
	return begun
}

// livenessError looks at what followed the last Settling. The subject must have
// started, stored something and given it back, with no error.
func (c *calls) livenessError() string {
	settled := len(c.history) - 1
	for settled >= 0 && c.history[settled].Kind != history.Settling {
		settled--
	}
	if settled < 0 {
		return ""
	}
	lastError := ""
	for i := settled; i < len(c.history); i++ {
		switch e := &c.history[i]; e.Kind {
		case history.Started:
			lastError = ""
		case history.Failed, history.Reported:
			lastError = e.Text
		default:
		}
	}
	if lastError != "" {
		return lastError
	}
	wrote := false
	for _, op := range c.all {
		if op.succeeded && int(op.returned) > settled {
			if wrote && (op.kind == history.ReadCalled || op.kind == history.ListCalled) {
				return ""
			}
			wrote = wrote || op.kind == history.AppendCalled || op.kind == history.CommitCalled
		}
	}
	return "no error was given"
}

// readErrors are the records that some read got wrong, each counted once.
type readErrors struct {
	seen                        map[readError]bool
	lost, corrupt, torn         examples
	repeated, twice, undetected examples
}

type readError struct {
	list   *examples
	record string
}

func (errs *readErrors) add(list *examples, record []byte) {
	if errs.seen == nil {
		errs.seen = map[readError]bool{}
	}
	if key := (readError{list, string(record)}); !errs.seen[key] {
		errs.seen[key] = true
		list.add(func() string { return history.Quote(record) })
	}
}

// addReadError adds a record that a successful read lacked or got wrong. After
// damage that is also a failure to report it.
func (c *calls) addReadError(errs *readErrors, list *examples, record []byte, read *call) {
	if errs.add(list, record); read.called > c.damagedAt {
		errs.add(&errs.undetected, record)
	}
}

func (c *calls) report(errs *readErrors, result *Result, claims spec.Claims) {
	result.Lost, result.Corrupt, result.Repeated = errs.lost.count, errs.corrupt.count, errs.repeated.count+errs.twice.count
	if len(errs.seen) > 0 {
		result.BadRecords = errs.badRecords
	}
	report := func(clause spec.Clause, list *examples, what string, needs ...spec.Claim) {
		if list.count > 0 {
			result.Add(clause, list.count, fmt.Sprintf("%s: %s", what, list), needs...)
		}
	}
	if result.Lost > 0 {
		report(spec.NoLoss, &errs.lost, fmt.Sprintf("%d of %s missing from a later read", result.Lost, plural(result.Owed, "acknowledged record")))
	}
	report(spec.Intact, &errs.corrupt, "read back, and never stored there")
	report(spec.NoRepeat, &errs.repeated, "twice in one read")
	report(spec.ExactlyOnce, &errs.twice, "took effect twice")
	report(spec.ExactlyOnce, &c.moved, "sent again, and acknowledged at another offset")
	report(spec.Releases, &c.kept, "kept long past its retention", unless(!claims.KeepsExpired, spec.ClaimKeepsExpired)...)
	report(spec.Atomic, &errs.torn, "part of a batch or transaction that only half happened", unless(!claims.SplitsBatches, spec.ClaimSplitsBatches)...)
	report(spec.Detects, &errs.undetected, "damaged, and skipped or returned with no error")
	if c.stuck != "" {
		result.Add(spec.Live, 1, "with every fault healed, it could not store and return a fresh record: "+c.stuck)
	} else {
		report(spec.Live, &c.unexplained, "an error with no fault to explain it")
	}
}
