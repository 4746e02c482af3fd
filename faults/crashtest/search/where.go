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

// tearsBlock reports whether the target comes from a view in which writes tear inside a block. Drives
// do that, but a real ext4 has been cut only between blocks, so an example without it is the better one.
func (t target) tearsBlock() bool {
	const block = 4096
	return t.state != nil && t.state.Crash().Profile().Sector < block
}

// views returns the crash of a moment on each disk that the search uses, mildest first. The last
// is that of the recording, and has all the states of the others.
func (m moment) views() []*faults.Crash {
	own := m.crash().Clone()
	switch own.Profile().Order {
	case faults.OrderAll:
		return []*faults.Crash{own}
	case faults.OrderNames:
		return []*faults.Crash{own.InBlocks(), own}
	default:
		ext4 := own.OnExt4()
		return []*faults.Crash{ext4.InBlocks(), ext4, own}
	}
}

// like returns the target at a moment that loses what t does, on the same disk, had the program
// also made these syncs.
func (t target) like(m moment, added ...faults.AddedSync) target {
	crash := t.state.Crash()
	if m != t.moment {
		views := m.views()
		crash = views[slices.IndexFunc(views, func(c *faults.Crash) bool { return c.Profile() == crash.Profile() })]
	}
	return target{moment: m, state: crash.Like(t.state, added...)}
}
