package search

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// diagnose finds the cause of a bad power loss. It asks which lost change did the harm, and then
// from which moment on its loss is harmful. A sync belongs between the two. If there is no room
// between them, no sync can help.
func (w worker) diagnose(t target) (*cause, error) {
	switch bad, err := w.isBad(t.killed()); {
	case err != nil:
		return nil, err
	case bad:
		return w.diagnoseKill(t.moment)
	}
	small, lost, err := w.harmfulLoss(t)
	switch {
	case err != nil:
		return nil, err
	case lost.Inode == 0 || t.run.fault.wouldHaveSaved(lost):
		// Either it is bad with everything synced, since a failed sync has dropped its pages, or the
		// sync is not missing but has failed.
		return w.blameFault(small)
	}
	made := t.afterCall(lost.Call)
	opens, err := w.opening(small, made, lost)
	if err != nil {
		return nil, err
	}
	if opens != made {
		return w.blameLoss(small, lost, opens)
	}
	inside, inWindow, err := w.windowAround(made)
	if err != nil {
		return nil, err
	}
	if !inWindow {
		return w.blameLoss(small, lost, made)
	}
	// A state that goes back to before the window is bad only for a promise, which wants a sync too.
	if earliest := t.state.Lost()[0]; earliest.Inode != 0 && earliest.Call < lost.Call {
		if opens, err = w.opening(t, t.afterCall(earliest.Call), earliest); err != nil {
			return nil, err
		}
		if opens.event().Promise {
			if bad, err := w.isBad(t.like(opens.at(opens.position - 1))); err == nil && !bad {
				return w.blameLoss(t, earliest, opens)
			}
		}
	}
	return w.diagnoseKill(inside)
}

// blameLoss enters the cause of a state whose loss of one change is harmful from a moment on.
func (w worker) blameLoss(t target, lost faults.Loss, opens moment) (*cause, error) {
	made := t.afterCall(lost.Call)
	c := &cause{Cause: Cause{Kind: MissingSync, Lost: lost, Opens: opens.event()}, class: made.run.classOfLoss(lost)}
	c.opens = opens
	c.Mapped = made.run.points[made.point()-1].Stores
	if renames(c.Opens, lost) {
		_, c.Replaces = opens.at(opens.position - 1).crash().File(c.Opens.Call.NewPath)
	}
	if opens == made {
		c.Kind = TornWrite
	} else {
		c.before = []eventClass{classOfEvent(c.Opens, lost.Change)}
	}
	example, err := w.mostReal(t, t.like(opens))
	if err != nil {
		return nil, err
	}
	// The example may lose another part of the same write.
	c.SyncAfter = lost.Call
	for _, l := range example.state.Lost() {
		if l.Inode == lost.Inode && l.Call == lost.Call {
			c.Lost = l
		} else if l.Inode == lost.Inode && l.Call < opens.syncBefore() {
			c.SyncAfter = max(c.SyncAfter, l.Call)
		}
	}
	if c.Kind == TornWrite {
		c.Tears = tearOf(c.Lost)
	} else {
		bad, err := w.isBad(example.like(example.moment, faults.AddedSync{Inode: lost.Inode, Before: opens.syncBefore()}))
		if err != nil {
			return nil, err
		}
		c.Mended = !bad
	}
	return w.found(c, example, lost.Change.Path)
}

// opening returns the moment from which on a loss is harmful. That is the one at which the change
// was made, if no sync could help.
func (w worker) opening(t target, made moment, lost faults.Loss) (moment, error) {
	harmful := func(position int) (bool, error) {
		bad, err := w.isBad(t.like(t.at(position)))
		if bad {
			killIsBad, err := w.isBad(t.at(position).killed())
			return !killIsBad, err
		}
		return false, err
	}
	bad, err := w.isBad(t.like(made))
	if err == nil && !bad {
		position, err := bisect(made.position, t.position, harmful)
		return t.at(position), err
	}
	if _, inWindow, windowErr := w.windowAround(made); err != nil || !inWindow {
		return made, cmp.Or(err, windowErr)
	}
	if symptom := w.symptomOf(t); symptom != w.symptomOf(t.like(made)) {
		// The window does one harm, and the loss goes on to do another.
		position, err := bisect(made.position, t.position, func(position int) (bool, error) {
			earlier := t.like(t.at(position))
			bad, err := w.isBad(earlier)
			return bad && w.symptomOf(earlier) == symptom, err
		})
		return t.at(position), err
	}
	// The loss leads back to where a kill is bad too. Whatever mends that, the data will still need
	// a sync if the program goes on to rename its file.
	for position := made.position + 1; position <= t.position; position++ {
		if renames(t.at(position).event(), lost) {
			if bad, err := harmful(position); err != nil || bad {
				return t.at(position), err
			}
			break
		}
	}
	return made, nil
}

// renames reports whether an event is the rename of the file that a lost write went to.
func renames(e Event, lost faults.Loss) bool {
	return !e.Promise && e.Call.Op == faults.OpRename && e.Call.Path == lost.Change.Path && lost.Change.Op == faults.OpWrite
}

// harmfulLoss shrinks a bad state, and returns the latest change whose loss is enough to keep it
// bad. That is zero if the state is bad with nothing lost.
func (w worker) harmfulLoss(t target) (target, faults.Loss, error) {
	losses := slices.DeleteFunc(t.state.Lost(), func(l faults.Loss) bool { return l.Reason == faults.SyncFailed })
	end := t.crash().Calls() + 1
	// losing saves all that came before the last n losses.
	losing := func(n int) target {
		if n == 0 {
			return t.like(t.moment, faults.AddedSync{Before: end})
		}
		return t.like(t.moment, faults.AddedSync{Before: losses[len(losses)-n].Call})
	}
	n, err := gallop(len(losses)-1, 1, func(n int) (bool, error) { return w.isBad(losing(n)) })
	if err != nil || n == 0 {
		return losing(0), faults.Loss{}, err
	}
	small, where, lost := losing(n), t.where(), losses[len(losses)-n]
	// One call can change several files, as the stores to mappings do.
	for _, candidate := range losses {
		if candidate.Call != lost.Call {
			continue
		}
		var others []faults.AddedSync
		for _, l := range losses {
			if l.Inode != candidate.Inode {
				others = append(others, faults.AddedSync{Inode: l.Inode, Before: end})
			}
		}
		alone := small.like(t.moment, others...)
		switch bad, err := w.isBad(alone); {
		case err != nil || bad && alone.where() <= where:
			return alone, candidate, err
		case bad:
			lost = candidate
		}
	}
	if bad, err := w.isBad(small); err != nil || bad && small.where() <= where {
		return small, lost, err
	}
	return t, lost, nil
}

// mostReal picks the example of a cause from a bad state and one like it at an earlier moment.
// It tries both on the milder disks too, since their own states are only sampled.
func (w worker) mostReal(late, early target) (target, error) {
	var candidates []target
	for _, t := range []target{early, late} {
		for _, view := range t.views() {
			if own := t.state.Crash().Profile(); view.Profile().Order == own.Order && view.Profile().Sector <= own.Sector {
				break
			}
			// ext4 loses every later name with an earlier one, and one of those may be what does the harm.
			if milder := view.Like(t.state); len(milder.Lost()) <= len(t.state.Lost()) {
				candidates = append(candidates, target{moment: t.moment, state: milder})
			}
		}
		candidates = append(candidates, t)
	}
	slices.SortStableFunc(candidates, func(a, b target) int {
		return cmp.Or(cmp.Compare(a.where(), b.where()), oneIf(a.tearsBlock())-oneIf(b.tearsBlock()))
	})
	for _, t := range candidates {
		if bad, err := w.isBad(t); err != nil || bad {
			return t, err
		}
	}
	return late, nil
}

func (w worker) blameFault(t target) (*cause, error) {
	fault := t.run.fault
	if fault == nil {
		return w.found(&cause{Cause: Cause{Kind: Unexplained}}, t, "")
	}
	// One path of the code usually handles the errors of all the calls on a file.
	class := t.run.classOf(faults.Call{Path: fault.At.Path})
	return w.found(&cause{Cause: Cause{Kind: MishandledFault}, class: class}, t, fault.At.Path)
}
