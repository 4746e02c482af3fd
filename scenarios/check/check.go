package check

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Result is what the checkers make of one history.
type Result struct {
	spec.Counts
	// Violations are in the order of [Clauses].
	Violations []spec.Violation
	// Undecided, when set, says why the absence of a break proves nothing.
	Undecided string

	view func() []byte
	// wrong are the records that a store's reads got wrong, if there are any.
	wrong *findings
}

// View is porcupine's HTML view of the calls that could not be linearized, or nil.
func (j Result) View() []byte {
	if j.view == nil {
		return nil
	}
	return j.view()
}

// Check judges a history for delivery and for linearizability.
func Check(events history.History, claims spec.Claims) Result {
	var j Result
	first, isStore, disclaimed := 0, true, false
	for first < len(events) && !events[first].Kind.IsCall() {
		first++
	}
	switch {
	case first < len(events) && events[first].Kind >= history.TakeCalled:
		readCalls(events).checkQueues(&j, searchPatience)
	case first < len(events) || slices.ContainsFunc(events, func(e history.Event) bool { return e.Kind == history.Opening }):
		readCalls(events).checkLogs(&j, claims)
	default:
		isStore = false
		ledger := NewLedger(claims)
		for i := range events {
			ledger.Apply(&events[i])
		}
		ledger.checkDelivery(&j)
		ledger.checkOrder(&j)
		disclaimed = ledger.writtenInPlace && !claims.ReadsInPlace
	}
	firstCut := len(events)
	for i := range events {
		switch events[i].Kind {
		case history.Died:
			j.broke(spec.Live, "the subject died: "+events[i].Text)
		case history.PowerLost:
			firstCut = min(firstCut, i)
		default:
		}
	}
	for i := range j.Violations {
		j.Violations[i].Claimed = j.Violations[i].Claimed && !disclaimed
	}
	if firstCut < len(events) && !claims.PowerLoss && len(j.Violations) > 0 {
		for i := range j.Violations {
			j.Violations[i].Claimed = false
		}
		if isStore {
			j.claimEarlierBreaks(events[:firstCut], claims)
		}
	}
	if len(j.Violations) > 1 {
		order := spec.Clauses()
		slices.SortStableFunc(j.Violations, func(a, b spec.Violation) int {
			return cmp.Compare(slices.Index(order, a.Clause), slices.Index(order, b.Clause))
		})
	}
	return j
}

// broke is for a break that is a fail for everyone.
func (j *Result) broke(clause spec.Clause, detail string) {
	j.brokeFor(1, clause, true, detail)
}

// brokeFor is for a break that can be larger or smaller, so that the gate sees it grow.
func (j *Result) brokeFor(count int, clause spec.Clause, claimed bool, detail string) {
	if b := (spec.Violation{Clause: clause, Claimed: claimed, Detail: detail, Count: count}); !slices.Contains(j.Violations, b) {
		j.Violations = append(j.Violations, b)
	}
}

// Verdict sums the judgement up. A history that owed nothing is no pass.
func (j Result) Verdict() spec.Verdict {
	switch {
	case slices.ContainsFunc(j.Violations, func(b spec.Violation) bool { return b.Claimed }):
		return spec.Fail
	case j.Undecided != "":
		return spec.Inconclusive
	case len(j.Violations) > 0:
		return spec.Limit
	case j.Owed == 0:
		return spec.Inconclusive
	default:
		return spec.Pass
	}
}

// Broken lists the clauses that broke, each once. It is never nil.
func (j Result) Broken() []spec.Clause {
	broken := make([]spec.Clause, len(j.Violations))
	for i, b := range j.Violations {
		broken[i] = b.Clause
	}
	return slices.Compact(broken)
}
