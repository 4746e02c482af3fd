package search

import (
	"errors"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// A cause is a [Cause] with what it takes to recognise another case of it.
type cause struct {
	Cause
	// class is that of the lost change, of the call that opens a window, or of the one that failed.
	class callClass
	// closes is the kind of the call that ends a window.
	closes faults.Op
	// before are the kinds of event that a missing sync has been seen to belong before.
	before []eventClass
}

// An eventClass is a promise, or a kind of call on the same file as a change or on another.
type eventClass struct {
	op       faults.Op
	promise  bool
	sameFile bool
}

func classOfEvent(e Event, change faults.Change) eventClass {
	if e.Promise {
		return eventClass{promise: true}
	}
	return eventClass{op: e.Call.Op, sameFile: e.Call.Path == change.Path}
}

func (c *cause) same(other *cause) bool {
	if c.Kind == Unexplained && (c.Standing == Unproved) != (other.Standing == Unproved) {
		return false
	}
	if c.Kind == MishandledFault && (c.Where == NoCrash) != (other.Where == NoCrash) {
		return false
	}
	return c.Kind == other.Kind && c.class.alike(other.class) && c.closes == other.closes && c.Symptom == other.Symptom
}

// better reports whether c has the example to show.
func (c *cause) better(other *cause) bool {
	sameChange := c.Kind == MissingSync && c.Lost.Call == other.Lost.Call
	rank := func(c *cause) []int {
		ranks := []int{int(c.Standing), int(c.Where), oneIf(c.InsideBlock), oneIf(c.Fault != nil), len(c.Crashes)}
		if sameChange {
			// The advice must name the first event that needs the sync.
			ranks = append(ranks, c.Opens.Call.Number, oneIf(c.Opens.Promise))
		}
		return ranks
	}
	return slices.Compare(rank(c), rank(other)) < 0
}

func (s *searcher) setExample(c *cause, t target, failure string) {
	c.Crashes, c.Failure, c.Fault, c.Where = t.crashes(), failure, t.run.fault, t.where()
	c.InsideBlock = c.Where == OnExt4 && t.tearsBlock()
	c.Disk = t.boot(faults.Options{}).Crash()
	if c.Standing = Counts; c.Where > OnExt4 && s.Profile == (faults.Profile{}) {
		c.Standing = Excused
	}
}

// enter adds a cause to those that are known, and returns the one that stands for it.
func (s *searcher) enter(c *cause) *cause {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.causes, c.same)
	if i < 0 {
		s.causes = append(s.causes, c)
		return c
	}
	known := s.causes[i]
	if c.Tears |= known.Tears; c.better(known) {
		c.States, c.Cured, c.Paths = known.States, known.Cured, known.Paths
		known.Cause = c.Cause
	}
	known.Tears = c.Tears
	for _, before := range c.before {
		if !slices.Contains(known.before, before) {
			known.before = append(slices.Clip(known.before), before)
		}
	}
	return known
}

// found enters a cause with an example that is bad. An example that would be shown is first
// checked again.
func (w worker) found(c *cause, example target, path string) (*cause, error) {
	failure, _, err := w.check(example, NoRun)
	if err != nil {
		return nil, err
	}
	w.setExample(c, example, failure)
	w.mu.Lock()
	shown := !slices.ContainsFunc(w.causes, func(known *cause) bool { return c.same(known) && !c.better(known) })
	w.mu.Unlock()
	if shown {
		steady, err := w.steady(example)
		if err != nil {
			return nil, err
		}
		if !steady {
			c, path = &cause{Cause: Cause{Kind: Unexplained}}, ""
			w.setExample(c, example, failure)
			c.Standing = Unproved
		}
	}
	c = w.enter(c)
	w.notePath(c, path)
	return c, nil
}

func (s *searcher) notePath(c *cause, path string) {
	const mostPaths = 100
	s.mu.Lock()
	defer s.mu.Unlock()
	if path != "" && len(c.Paths) < mostPaths && !slices.Contains(c.Paths, path) {
		c.Paths = append(c.Paths, path)
	}
}

// explain finds the cause of a bad state, and counts the state towards it if it is new.
func (w worker) explain(t target, count bool) error {
	c, cured, err := w.attribute(t)
	if cured && t.event().Promise && slices.ContainsFunc(t.state.Lost(), isTorn) {
		// The added sync has a crash point of its own, ahead of the promise.
		early := target{t.at(t.position - 1), t.state}
		var bad bool
		if bad, err = w.isBad(early); bad {
			err = w.explain(early, false)
		}
	}
	if c == nil && errors.Is(err, errCut) {
		// The check did fail, and that must not be lost for want of a reason.
		failure, _, _ := w.check(t, NoRun)
		c = &cause{Cause: Cause{Kind: Unexplained}}
		w.setExample(c, t, failure)
		c = w.enter(c)
	}
	if c == nil {
		return err
	}
	where, k := t.where(), t.key()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resultOf(k).explainedAt = where
	c.States += oneIf(count)
	c.Cured += oneIf(count && cured && c.Kind == MissingSync)
	return err
}

// attribute puts the syncs of the known causes into the recording. If the state is then good, it is
// theirs. Otherwise what is left of it has a cause that they would have hidden, or one of its own.
func (w worker) attribute(t target) (c *cause, cured bool, err error) {
	if t.state == nil {
		c, err = w.diagnoseKill(t.moment)
		return c, false, err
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
					return nil, false, err
				}
				w.notePath(r.cause, r.onlyPath)
				return r.cause, true, nil
			}
		}
		// To save a part can make a state one that no real disk would leave.
		if left.where() > where {
			left = t
		}
		if c, err = w.diagnose(left); err != nil || c.Kind != MissingSync || c == first {
			return c, false, err
		}
		first = c
	}
	return first, false, nil
}

// A remedy is the syncs that would keep known causes from a state.
type remedy struct {
	syncs []faults.AddedSync
	// cause is the first of them. onlyPath is set if they all concern one cause and one file.
	cause    *cause
	onlyPath string
}

// remedyFor uses only causes that are as real as the state, so that it can show them to be more so.
func (s *searcher) remedyFor(t target, where Where) (r remedy) {
	symptom := s.symptomOf(t)
	s.mu.Lock()
	var known []cause
	var originals []*cause
	for _, c := range s.causes {
		asReal := c.Where < where || c.Where == where && (!c.InsideBlock || t.tearsBlock())
		if asReal && (c.Kind == MissingSync || c.Kind == TornWrite && c.Symptom == symptom) {
			known, originals = append(known, *c), append(originals, c)
		}
	}
	s.mu.Unlock()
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
				r.cause, r.onlyPath = originals[i], loss.Change.Path
			case r.cause != originals[i] || r.onlyPath != loss.Change.Path:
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
