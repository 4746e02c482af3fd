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
	case t.state == nil || t.midCall:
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

const (
	block = 4096
	// mostTornInSectors bounds what may be pending for writes to tear inside blocks too. Those
	// states take eight times the work and memory, and a smaller write shows the same.
	mostTornInSectors = 16 << 20
)

// tearsBlock reports whether the target comes from a view in which writes tear inside a block. Drives
// do that, but a real ext4 has been cut only between blocks, so an example without it is the better one.
func (t target) tearsBlock() bool { return t.state != nil && t.state.Crash().Profile().Sector < block }

// views returns the crash of a moment on each disk that the search uses, mildest first. Each has
// all the states of those before it. The last is the recording's own, unless too much is pending.
func (m moment) views() (views []*faults.Crash) {
	own := m.crash().Profile()
	profiles := []faults.Profile{own}
	if own.Order == faults.OrderNone {
		profiles = []faults.Profile{faults.Ext4, own}
	}
	profiles = slices.Insert(profiles, 0, profiles[0])
	profiles[0].Sector = block
	if m.crash().PendingBytes() > mostTornInSectors {
		for i := range profiles {
			profiles[i].Sector = block
		}
	}
	for _, profile := range slices.Compact(profiles) {
		views = append(views, m.crash().Under(profile))
	}
	return views
}

// like returns the target at a moment that loses what t does, on the same disk, had the program
// also made these syncs.
func (t target) like(m moment, added ...faults.AddedSync) target {
	crash := t.state.Crash()
	if m.crash() != t.crash() {
		crash = m.crash().Under(crash.Profile())
	}
	return target{moment: m, state: crash.Like(t.state, added...)}
}
