package scenarios

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// widen takes the breaks of one more simulated run into the extents. Each is the largest
// of any run, and a claimed break is kept apart from one that is not.
func widen(extents []spec.Extent, breaks []spec.Violation) []spec.Extent {
	for _, b := range breaks {
		size := sizeOf(breaks, func(other spec.Violation) bool { return other.Clause == b.Clause && other.Claimed == b.Claimed })
		i := slices.IndexFunc(extents, func(e spec.Extent) bool { return e.Clause == b.Clause && e.Claimed == b.Claimed })
		if i < 0 {
			i, extents = len(extents), append(extents, spec.Extent{Clause: b.Clause, Claimed: b.Claimed})
		}
		extents[i].Most = max(extents[i].Most, size)
		extents[i].Least = extents[i].Most
	}
	return extents
}

func sizeOf(breaks []spec.Violation, counts func(spec.Violation) bool) (size int) {
	for _, b := range breaks {
		if counts(b) {
			size += b.Count
		}
	}
	return size
}

// extents are those of the clauses that the deciding run of a program broke, over the runs
// that broke each. Whether a record is claimed depends on timing, so all count alike.
func (s series) extents(decided check.Result) (extents []spec.Extent) {
	for _, clause := range decided.Broken() {
		e := spec.Extent{Clause: clause, Claimed: slices.ContainsFunc(decided.Violations, func(b spec.Violation) bool { return b.Clause == clause && b.Claimed })}
		for _, a := range s {
			e.Interrupted = e.Interrupted || interrupts(a.run.History)
			if size := sizeOf(a.judgement.Violations, func(b spec.Violation) bool { return b.Clause == clause }); size > 0 {
				e.Least, e.Most = min(cmp.Or(e.Least, size), size), max(e.Most, size)
			}
		}
		extents = append(extents, e)
	}
	return extents
}

func interrupts(events history.History) bool {
	starts := 0
	for i := range events {
		switch events[i].Kind {
		case history.Killed, history.PowerLost, history.AckLost, history.SinkDown, history.Impaired, history.Paused:
			return true
		case history.Started:
			starts++
		default:
		}
	}
	return starts > 1
}
