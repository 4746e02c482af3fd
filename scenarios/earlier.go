package scenarios

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// withEarlierBreaks keeps a power loss from excusing what a shipper had done before it.
// Where no break is claimed, it puts in those that were claimed and plain by then.
func (t *trial) withEarlierBreaks(events history.History, breaks []spec.Violation) []spec.Violation {
	cut := slices.IndexFunc(events, func(e history.Event) bool { return e.Kind == history.PowerLost })
	if cut < 0 || t.Scenario.script.IsStore() || gravity(check.Result{Violations: breaks}) >= failing {
		return breaks
	}
	earlier := t.plainBreaks(events[:cut])
	neverArrived := slices.ContainsFunc(breaks, func(b spec.Violation) bool { return b.Clause == spec.NoLoss })
	for i := range earlier {
		if b := &earlier[i]; b.Clause == spec.NoLoss && !neverArrived {
			b.Clause, b.Detail = spec.Live, "it stalled: "+b.Detail
		}
	}
	t.disclaim(earlier)
	for _, b := range earlier {
		if b.Claimed {
			breaks = slices.DeleteFunc(breaks, func(same spec.Violation) bool {
				return same.Clause == b.Clause && strings.HasPrefix(same.Detail, b.Detail)
			})
			b.Detail = "before any power loss, " + b.Detail
			breaks = append(breaks, b)
		}
	}
	order := spec.Clauses()
	slices.SortStableFunc(breaks, func(a, b spec.Violation) int {
		return cmp.Compare(slices.Index(order, a.Clause), slices.Index(order, b.Clause))
	})
	return breaks
}

// plainBreaks are those that no continuation of a history could mend. A record that is
// missing may only be late, unless a wait for it was given up.
func (t *trial) plainBreaks(events history.History) []spec.Violation {
	only := func(events history.History, keep func(spec.Clause) bool) []spec.Violation {
		breaks := check.Check(events, t.Scenario.script.Claims(t.Subject.Claims)).Violations
		return slices.DeleteFunc(breaks, func(b spec.Violation) bool { return !keep(b.Clause) })
	}
	breaks := only(events, func(c spec.Clause) bool {
		return c == spec.Intact || c == spec.NoRepeat || c == spec.ExactlyOnce || c == spec.Linearizable
	})
	for i, e := range slices.Backward(events) {
		if e.Kind == history.Overdue || e.Kind == history.Died {
			return append(breaks, only(events[:i+1], func(c spec.Clause) bool {
				return c == spec.Live || c == spec.NoLoss && e.Kind == history.Overdue
			})...)
		}
	}
	return breaks
}
