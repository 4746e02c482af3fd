package search

import (
	"cmp"
	"errors"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// A cause is a [Cause] with what it takes to recognise another case of it.
type cause struct {
	Cause
	// class is that of the lost change, of the call that opens a window, or of the one that failed.
	class callClass
	// opens is the moment of Opens, for a lost change.
	opens moment
	// before are the kinds of event that a missing sync has been seen to belong before.
	before []eventClass
	// job found the example, and firstJob is the earliest that has found any.
	job, firstJob int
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
	if (c.Standing == Unproved) != (other.Standing == Unproved) {
		return false
	}
	if c.Kind == MishandledFault && (c.Where == NoCrash) != (other.Where == NoCrash) {
		return false
	}
	return c.Kind == other.Kind && c.class.alike(other.class) && c.Closes.Op == other.Closes.Op && (c.Kind != TornWrite || c.Symptom == other.Symptom)
}

// better reports whether c has the example to show.
func (c *cause) better(other *cause) bool {
	order := c.Compare(&other.Cause)
	if c.Kind == MissingSync && c.Lost.Inode == other.Lost.Inode {
		// The advice must name the first event that needs the sync.
		order = cmp.Or(order, c.Opens.Call.Number-other.Opens.Call.Number, oneIf(c.Opens.Promise)-oneIf(other.Opens.Promise))
	}
	// Which worker was the faster must not decide what the report shows.
	return cmp.Or(order, c.job-other.job) < 0
}

func (w worker) setExample(c *cause, t target, failure string) {
	c.job, c.firstJob = w.job, w.job
	c.Crashes, c.Failure, c.Fault, c.Where = t.crashes(), failure, t.run.fault, t.where()
	c.Symptom = w.symptomOf(t)
	c.InsideBlock = c.Where == OnExt4 && t.tearsBlock()
	c.Disk = t.boot(faults.Options{}).Crash()
	if c.Standing = Counts; c.Where > OnExt4 && w.Profile == (faults.Profile{}) {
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
		c.States, c.Cured, c.Jointly, c.Paths = known.States, known.Cured, known.Jointly, known.Paths
		known.Cause, known.opens, known.job = c.Cause, c.opens, c.job
	}
	known.Tears, known.firstJob = c.Tears, min(known.firstJob, c.firstJob)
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
	if cured != notCured && t.event().Promise && slices.ContainsFunc(t.state.Lost(), isTorn) {
		// The added sync has a crash point of its own, ahead of the promise.
		early := target{moment: t.at(t.position - 1), state: t.state}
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
	c.Cured += oneIf(count && cured != notCured && c.Kind == MissingSync)
	c.Jointly += oneIf(count && cured == curedJointly && c.Kind == MissingSync)
	return err
}
