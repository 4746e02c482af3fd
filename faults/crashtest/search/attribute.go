package search

import "github.com/shipwreck/shipwreck/faults"

// A cure is what the syncs of known causes did for a bad state.
type cure uint8

const (
	notCured cure = iota
	curedAlone
	curedJointly
)

// attribute puts the syncs of the known causes into the recording. If the state is then good, it is
// theirs. Otherwise what is left of it has a cause that they would have hidden, or one of its own.
func (w worker) attribute(t target) (c *cause, _ cure, err error) {
	if t.state == nil {
		c, err = w.diagnoseKill(t.moment)
		return c, notCured, err
	}
	if t.midCall {
		c, err = w.diagnoseMidCall(t)
		return c, notCured, err
	}
	// A state may need several syncs. One that needs more than this has its first cause only.
	const mostCauses = 4
	var first *cause
	where, left := t.where(), t
	for range mostCauses {
		if r := w.remedyFor(t, where); r.cause != nil {
			left = t.like(t.moment, r.syncs...)
			if bad, err := w.isBad(left); err != nil || !bad {
				if err != nil {
					return nil, notCured, err
				}
				if w.notePath(r.cause, r.onlyPath); w.advisesTooLate(r, t.moment) {
					_, err = w.diagnose(t)
				}
				return r.cause, r.cure, err
			}
		}
		// To save a part can make a state one that no real disk would leave.
		if left.where() > where {
			left = t
		}
		if c, err = w.diagnose(left); err != nil || w.kindOf(c) != MissingSync || c == first {
			return c, notCured, err
		}
		first = c
	}
	return first, notCured, nil
}

// advisesTooLate reports whether a remedy has cured a state that comes before its cause's own sync.
func (s *searcher) advisesTooLate(r remedy, crash moment) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := r.cause
	return c.Kind == MissingSync && r.cure == curedAlone && r.onlyPath != "" && r.syncs[0].Inode == c.Lost.Inode &&
		crash.run == c.opens.run && crash.position < c.opens.position
}

func (s *searcher) kindOf(c *cause) Kind {
	s.mu.Lock()
	defer s.mu.Unlock()
	return c.Kind
}

// A remedy is the syncs that would keep known causes from a state.
type remedy struct {
	syncs []faults.AddedSync
	// cause is the first of them. onlyPath is set if they all concern one cause and one file.
	cause    *cause
	onlyPath string
	cure     cure
}

// remedyFor uses only causes that are as real as the state, so that it can show them to be more so. It leaves
// out those of later jobs, which a lone worker would not know yet.
func (w worker) remedyFor(t target, where Where) (r remedy) {
	symptom := w.symptomOf(t)
	w.mu.Lock()
	var known []cause
	var originals []*cause
	for _, c := range w.causes {
		asReal := c.Where < where || c.Where == where && (!c.InsideBlock || t.tearsBlock())
		if asReal && c.firstJob <= w.job && (c.Kind == MissingSync || c.Kind == TornWrite && c.Symptom == symptom) {
			known, originals = append(known, *c), append(originals, c)
		}
	}
	w.mu.Unlock()
	if len(known) == 0 {
		return r
	}
	losses, classes := t.state.Lost(), map[faults.Call]callClass{}
	for i := range known {
		next := map[eventAbout]moment{}
		for _, loss := range losses {
			if _, seen := classes[loss.Change.Call]; !seen {
				classes[loss.Change.Call] = t.run.classOfLoss(loss)
			}
			if loss.Reason == faults.SyncFailed || !known[i].class.alike(classes[loss.Change.Call]) {
				continue
			}
			before := known[i].syncFor(loss, t.moment, next)
			switch {
			case before == 0:
				continue
			case r.cause == nil:
				r.cause, r.onlyPath, r.cure = originals[i], loss.Change.Path, curedAlone
			case r.cause != originals[i]:
				r.onlyPath, r.cure = "", curedJointly
			case r.onlyPath != loss.Change.Path:
				r.onlyPath = ""
			}
			r.syncs = append(r.syncs, faults.AddedSync{Inode: loss.Inode, Before: before})
		}
	}
	return r
}

func isTorn(loss faults.Loss) bool { return tearOf(loss) != 0 }

// An eventAbout is a kind of event, with the path that it must concern if it has one.
type eventAbout struct {
	class eventClass
	path  string
}

// syncFor returns the call before which the cause's sync would follow a change like its own, or
// zero if the crash comes first. next remembers the events that were found for earlier changes.
func (c *cause) syncFor(loss faults.Loss, crash moment, next map[eventAbout]moment) (before int) {
	if c.Kind == TornWrite {
		// No sync would help, but this takes a tear that is known to do harm out of the state.
		if c.Tears&tearOf(loss) != 0 {
			return loss.Call + 1
		}
		return 0
	}
	made := crash.afterCall(loss.Call).position
	for _, class := range c.before {
		about := eventAbout{class: class}
		if class.sameFile {
			about.path = loss.Change.Path
		}
		if next[about].position <= made {
			position := made + 1
			for position <= crash.position && classOfEvent(crash.at(position).event(), loss.Change) != class {
				position++
			}
			next[about] = moment{crash.run, position}
		}
		if position := next[about].position; position <= crash.position {
			before = max(before, crash.at(position).syncBefore())
		}
	}
	return before
}
