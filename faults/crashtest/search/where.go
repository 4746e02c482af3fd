package search

import (
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/seen"
)

// where is what it takes to come to the target.
func (t target) where() Where {
	switch {
	case t.state == nil && t.moment == t.run.last() && t.run.start == nil:
		return NoCrash
	case t.state == nil:
		return max(t.run.where, AfterKill)
	case t.state.Crash().Profile().Order == faults.OrderNone:
		return NotOnExt4
	case slices.ContainsFunc(t.state.Kinds(), unseen):
		return max(t.run.where, AllowedOnExt4)
	default:
		return max(t.run.where, OnExt4)
	}
}

// unseen leaves out two kinds that calibration has no workload for. A mode is lost with the
// journal as a name is, and a sync fails only because the user asked for that.
func unseen(kind faults.Kind) bool {
	return !seen.OnExt4(kind) && kind != faults.LostAttributes && kind != faults.LostToFailedSync
}

// views returns the crash of a moment as each profile has it that the search uses, mildest first.
func (m moment) views() []*faults.Crash {
	own := m.crash().Clone()
	if own.Profile().Order == faults.OrderNone {
		return []*faults.Crash{own.OnExt4(), own}
	}
	return []*faults.Crash{own}
}

// like returns the target at a moment that loses what t does, under the same profile, had the
// program also made these syncs.
func (t target) like(m moment, added ...faults.AddedSync) target {
	if m == t.moment {
		return target{m, t.state.Crash().Like(t.state, added...)}
	}
	views := m.views()
	if t.state.Crash().Profile().Order != faults.OrderNone {
		views = views[:1]
	}
	return target{m, views[len(views)-1].Like(t.state, added...)}
}
