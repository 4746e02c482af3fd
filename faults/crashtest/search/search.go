package search

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
)

// errCut ends a job whose time ran out, or whose check did not end.
var errCut = errors.New("the check was cut short")

// A searcher is one search.
type searcher struct {
	Options
	subject Subject
	root    *run
	// handingOut ends a little before checking does, so that the last bad state can be explained.
	handingOut, checking context.Context
	stop                 context.CancelFunc
	ending               sync.Once
	ended                Ending
	// usual is the time of a check with no crash.
	usual time.Duration
	// afterControl is the recording of that check, or nil.
	afterControl *run
	// alone is held for reading by each trial, and for writing by one that must have no other beside it.
	alone sync.RWMutex

	// turn lets one worker at a time take a job, and guards what only the schedule uses.
	turn            sync.Mutex
	jobDone         sync.Cond
	busy, handedOut int
	kinds           []pointKind
	planned         int
	// triedEachKind is set after the first pass.
	triedEachKind bool

	// mu guards the rest, and the runs' progress.
	mu       sync.Mutex
	results  map[key]*result
	causes   []*cause
	coverage Coverage
	claimed  int
	hangs    int
	// uncrashed counts the states in the coverage that the controls had checked already.
	uncrashed int

	lastRun                                RunID
	later                                  []*laterRun
	recoveries                             map[recoveryKind]bool
	recorded, unrecorded, kept, keptFaulty int
}

// A worker runs one trial at a time.
type worker struct {
	*searcher
	number int
	// job is the place in the schedule of the job at hand.
	job int
}

// Run searches a recording whose first point is the durable set-up. With an error it also returns
// what it had found by then.
func Run(ctx context.Context, recording faults.Recording, subject Subject, o Options) (*Report, error) {
	if len(recording.Points) == 0 || subject.Check == nil || len(o.Faults) > 0 && subject.Rerun == nil {
		return &Report{}, errors.New("a search needs a recording, a check, and for faults a way to run the workload again")
	}
	o.Workers, o.Depth = max(1, o.Workers), cmp.Or(o.Depth, 2)
	s := &searcher{
		Options: o, subject: subject, root: newRun(FirstRun, recording, nil), lastRun: FirstRun,
		results: map[key]*result{}, recoveries: map[recoveryKind]bool{},
	}
	s.jobDone.L = &s.turn
	group, groupCtx := errgroup.WithContext(ctx)
	s.checking, s.handingOut = groupCtx, groupCtx
	if !o.Deadline.IsZero() {
		const reserve = 10 // The last tenth of the time starts nothing new.
		var cancel context.CancelFunc
		s.checking, cancel = context.WithDeadline(groupCtx, o.Deadline)
		defer cancel()
		s.handingOut, cancel = context.WithDeadline(groupCtx, o.Deadline.Add(-time.Until(o.Deadline)/reserve))
		defer cancel()
	}
	s.handingOut, s.stop = context.WithCancel(s.handingOut)
	defer s.stop()

	control, err := worker{searcher: s}.control()
	if control == nil && err == nil {
		next, stop := iter.Pull(s.schedule)
		defer stop()
		for number := range o.Workers {
			group.Go(func() error { return worker{searcher: s, number: number}.work(next) })
		}
	}
	err = cmp.Or(err, group.Wait(), ctx.Err())
	return s.report(control), err
}

func (w worker) work(next func() (job, bool)) error {
	for {
		j, place := w.take(next)
		if w.job = place; j.idle() {
			return nil
		}
		var err error
		if j.fault != nil {
			err = w.rerun(j.fault)
		} else {
			err = w.examine(j)
		}
		w.turn.Lock()
		w.busy--
		w.jobDone.Broadcast()
		w.turn.Unlock()
		if err != nil && !errors.Is(err, errCut) {
			return err
		}
	}
}

// take returns the next job and its place in the schedule, or the idle one once the search is over.
func (w worker) take(next func() (job, bool)) (_ job, place int) {
	w.turn.Lock()
	defer w.turn.Unlock()
	for w.handingOut.Err() == nil {
		j, _ := next()
		switch {
		case !j.idle():
			w.busy++
			w.handedOut++
			return j, w.handedOut
		case w.busy == 0:
			w.end(Finished)
		default:
			// A job that is under way may add a run.
			w.jobDone.Wait()
		}
	}
	w.end(OutOfTime)
	return job{}, 0
}

// end stops the handing out of jobs. The first reason stands.
func (s *searcher) end(why Ending) {
	s.ending.Do(func() {
		switch err := s.handingOut.Err(); {
		case err == nil:
			s.ended = why
		case errors.Is(err, context.DeadlineExceeded):
			s.ended = OutOfTime
		default:
			s.ended = Interrupted
		}
	})
	s.stop()
}

// claim reports whether a target is new, and counts it against the budget if so. It ends the
// search if the budget is spent.
func (s *searcher) claim(t target) (fresh, spent bool) {
	k := t.key()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.resultOf(k)
	switch {
	case !r.claimed && s.States > 0 && s.claimed >= s.States && (s.triedEachKind || !s.EachKind):
		s.end(OutOfStates)
		return false, true
	case !r.claimed:
		r.claimed = true
		s.claimed++
		return true, false
	case r.answered:
		s.reach(t, r)
	}
	// A bad disk may turn up again in a way that is more real, even while it is being checked.
	if !r.counted || r.bad() && r.explainedAt == 0 {
		r.waiting = append(r.waiting, t)
	}
	return (r.explainedAt > OnExt4 || t.midCall) && t.where() < r.explainedAt, false
}

// examine checks a state, and then explains it or sees to its recovery.
func (w worker) examine(j job) error {
	id := w.nameRecovery(j)
	failure, recording, err := w.check(j.target, id)
	if err != nil {
		w.noteProgress(j.moment, func(p *pointProgress) { p.cut = true })
		return err
	}
	first := w.count(j.target)
	if failure == "" {
		err = w.adopt(id, recording, j.target)
	} else {
		err = w.explain(j.target, first)
	}
	for _, twin := range w.takeWaiting(j.target) {
		if err == nil && failure != "" && twin.where() < j.where() && j.where() > OnExt4 {
			err = w.explain(twin, false)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Progress != nil {
		w.Progress(Progress{States: w.coverage.States, Causes: len(w.causes), Points: len(w.root.points), Reached: w.coverage.Reached})
	}
	return err
}

// takeWaiting returns the targets that came to the same disk while it was being checked.
func (s *searcher) takeWaiting(t target) (twins []target) {
	k := t.key()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.resultOf(k)
	twins, r.waiting = r.waiting, nil
	for _, twin := range twins {
		s.reach(twin, r)
	}
	return twins
}

// count enters a checked state in the coverage, and reports whether it is new there.
func (s *searcher) count(t target) bool {
	k := t.key()
	s.mu.Lock()
	defer s.mu.Unlock()
	r, c := s.resultOf(k), &s.coverage
	s.reach(t, r)
	if r.counted {
		return false
	}
	r.counted = true
	c.States++
	s.uncrashed += oneIf(k == s.root.first().killed().key() || k == s.root.last().killed().key())
	c.Bad += oneIf(r.bad())
	c.Kills += oneIf(t.state == nil)
	c.InRecovery += oneIf(t.run.start != nil)
	c.AfterFault += oneIf(t.run.fault != nil)
	return true
}

// reach notes that a state of the target's point has its result. Its caller holds the lock.
func (s *searcher) reach(t target, r *result) {
	p := &t.run.progress[t.point()]
	s.coverage.Reached += oneIf(t.run == s.root && !p.reached)
	p.reached, p.killIsBad = true, p.killIsBad || t.state == nil && r.bad()
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (s *searcher) progressAt(m moment) pointProgress {
	s.mu.Lock()
	defer s.mu.Unlock()
	return m.run.progress[m.point()]
}

func (s *searcher) noteProgress(m moment, change func(*pointProgress)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&m.run.progress[m.point()])
}

func (s *searcher) report(control *Control) *Report {
	root, c := s.root, s.coverage
	c.Profile = root.first().crash().Profile().Name
	c.FirstCall, c.Points, c.FaultsPlanned, c.Ended = root.first().crash().Calls()+1, len(root.points), s.planned, s.ended
	if c.Points > 1 && root.points[c.Points-2].Mark == 0 {
		c.PromisedAtEnd = root.last().mark()
	}
	kinds := map[pointKind]bool{}
	for i, kind := range s.kinds {
		p := root.progress[i]
		c.Exhausted += oneIf(p.walked && !p.cut)
		c.BadAfterKill += oneIf(p.killIsBad && (!p.walked || p.cut))
		c.KindsReached += oneIf(p.reached && !kinds[kind])
		kinds[kind] = kinds[kind] || p.reached
	}
	c.Kinds, c.KillsOnly = len(kinds), s.KillsOnly
	onlyControls := s.uncrashed == c.States && c.Exhausted < c.Points
	c.TooSmall = onlyControls || c.Ended == ChecksHang || (c.Ended == OutOfTime || c.Ended == Interrupted) && c.KindsReached < c.Kinds
	r := &Report{Control: control, Coverage: c}
	for _, c := range s.causes {
		r.Causes = append(r.Causes, &c.Cause)
	}
	// What time left unexplained is most likely one of the others.
	if slices.ContainsFunc(r.Causes, func(c *Cause) bool { return c.Standing == Counts && c.Kind != Unexplained }) {
		r.Causes = slices.DeleteFunc(r.Causes, func(c *Cause) bool { return c.Kind == Unexplained && c.Standing != Unproved })
	}
	slices.SortStableFunc(r.Causes, func(a, b *Cause) int {
		return cmp.Or(a.Compare(b), a.Crashes[0].After.Number-b.Crashes[0].After.Number)
	})
	return r
}
