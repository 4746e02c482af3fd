package verdict

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// widen takes one more run of a subject that is not racy into the extents. Each is the
// largest of any run, and a claimed violation is kept apart from one that is not.
func widen(extents []spec.Extent, j *Judged) []spec.Extent {
	for _, v := range j.Violations {
		size := j.sizeOf(func(other Violation) bool { return other.Clause == v.Clause && other.Claimed() == v.Claimed() })
		i := slices.IndexFunc(extents, func(e spec.Extent) bool { return e.Clause == v.Clause && e.Claimed == v.Claimed() })
		if i < 0 {
			i, extents = len(extents), append(extents, spec.Extent{Clause: v.Clause, Claimed: v.Claimed()})
		}
		extents[i].Most = max(extents[i].Most, size)
		extents[i].Least = extents[i].Most
	}
	return extents
}

func (j *Judged) sizeOf(counts func(Violation) bool) (size int) {
	for _, v := range j.Violations {
		if counts(v) {
			size += v.Count
		}
	}
	return size
}

// spread gives the extents of the clauses that a racy subject's deciding run violated, over
// the runs that violated each. Whether a record is claimed depends on timing, so all count alike.
func spread(deciding *Judged, runs []*Judged) (extents []spec.Extent) {
	for _, clause := range spec.Clauses() {
		if !deciding.violates(clause) {
			continue
		}
		e := spec.Extent{Clause: clause, Claimed: slices.ContainsFunc(deciding.Violations, func(v Violation) bool { return v.Clause == clause && v.Claimed() })}
		for _, j := range runs {
			e.Interrupted = e.Interrupted || interrupts(j.Run.History)
			if size := j.sizeOf(func(v Violation) bool { return v.Clause == clause }); size > 0 {
				e.Least, e.Most = min(cmp.Or(e.Least, size), size), max(e.Most, size)
			}
		}
		extents = append(extents, e)
	}
	return extents
}

func interrupts(events history.History) bool {
	faults := []history.Kind{history.Killed, history.PowerLost, history.AckLost, history.SinkDown, history.Hung, history.Impaired, history.Paused}
	return events.Count(history.Started) > 1 || slices.ContainsFunc(faults, func(kind history.Kind) bool { return events.Index(kind) >= 0 })
}
