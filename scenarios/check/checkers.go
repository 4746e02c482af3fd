package check

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The built-in checkers.
var (
	// Delivery holds a shipper to what was written to its files.
	Delivery Checker = delivery{}
	// Log is for a log, and for each partition of a broker.
	Log Checker = Store(func(events history.History, claims spec.Claims, r *Result) { readCalls(events).checkLogs(r, claims) })
	// Queues is for transactional queues.
	Queues Checker = Store(func(events history.History, _ spec.Claims, r *Result) {
		readCalls(events).checkQueues(r, searchTimeout)
	})
)

type delivery struct{}

func (delivery) Check(events history.History, claims spec.Claims) (r Result) {
	model := replay(events, claims, nil)
	model.checkDelivery(&r)
	model.checkOrder(&r)
	r.Finish(events)
	weighDamage(events, claims, &r)
	for i := range r.Violations {
		r.Violations[i].Needs = union(r.Violations[i].Needs, model.lacking)
	}
	r.BadRecords = func() (spec.Damage, []spec.BadRecord) { return findBadRecords(events, claims) }
	r.Trace = func() Trace { return trace(events, claims) }
	return r
}

// Certain takes a record that is missing for one that is late, unless a wait for it was
// given up.
func (d delivery) Certain(start history.History, claims spec.Claims, whole []Violation) []Violation {
	only := func(events history.History, clauses ...spec.Clause) []Violation {
		return slices.DeleteFunc(d.Check(events, claims).Violations, func(v Violation) bool { return !slices.Contains(clauses, v.Clause) })
	}
	certain := only(start, spec.Intact, spec.NoRepeat, spec.ExactlyOnce, spec.Linearizable)
	for i, e := range slices.Backward(start) {
		if e.Kind == history.Died {
			return append(certain, only(start[:i+1], spec.Live)...)
		}
		if e.Kind != history.Overdue {
			continue
		}
		for _, v := range only(start[:i+1], spec.Live, spec.NoLoss) {
			if v.Clause == spec.NoLoss && !Violates(whole, spec.NoLoss) {
				v.Clause, v.Detail = spec.Live, "it stalled: "+v.Detail
			}
			certain = append(certain, v)
		}
		break
	}
	return certain
}

// A Store is a [Checker] of calls and their answers. The function adds what it finds to r.
type Store func(events history.History, claims spec.Claims, r *Result)

// Check runs the function, and finishes its result.
func (check Store) Check(events history.History, claims spec.Claims) (r Result) {
	check(events, claims, &r)
	r.Finish(events)
	return r
}

// Certain holds a store to all that it had answered.
func (check Store) Certain(start history.History, claims spec.Claims, whole []Violation) []Violation {
	// The test of liveness may have been cut short.
	start = slices.DeleteFunc(slices.Clone(start), func(e history.Event) bool { return e.Kind == history.Settling })
	// Only the whole history tells a lost record from a stale read.
	return slices.DeleteFunc(check.Check(start, claims).Violations, func(v Violation) bool { return !Violates(whole, v.Clause) })
}
