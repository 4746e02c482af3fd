package search

import (
	"iter"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// A job is a state to check or a fault to run the workload with. The zero job means that there is
// nothing to do just now.
type job struct {
	target
	fault *plannedFault
	// telling marks the first states of a kind of point, whose recoveries are all recorded.
	telling bool
}

func (j job) idle() bool { return j.run == nil && j.fault == nil }

// Each pass over some points takes growth times as many states of each as the one before.
const (
	fewStates  = 3
	moreStates = 8
	growth     = 4
	mostStates = 1 << 16
)

// schedule yields the jobs of a search, most telling first. After one of each kind it takes turns
// between going wide and going deep, so that any prefix of it is a fair search.
func (s *searcher) schedule(yield func(job) bool) {
	root := s.root
	kinds := root.kinds()
	firsts, all := representatives(kinds, 0), spread(0, len(root.points))
	s.kinds = kinds
	if firsts = slices.DeleteFunc(firsts, func(point int) bool { return s.Familiar.skips(kinds[point]) }); len(firsts) == 0 {
		return
	}
	telling := func(yield func(job) bool) func(job) bool {
		return func(j job) bool { j.telling = true; return yield(j) }
	}
	if !s.pass(root, firsts, fewStates, telling(yield)) || !s.pendingKills(firsts, telling(yield)) {
		return
	}
	s.triedEachKind = true
	deep := func(yield func(job) bool) {
		// The first point of a kind gives a short example, and the last has the most to lose.
		points := slices.Concat(latest(kinds), firsts)
		if s.pass(root, points, moreStates, telling(yield)) {
			s.passes(root, points, growth*moreStates)(yield)
		}
	}
	var lanes []func() (job, bool)
	for _, lane := range []iter.Seq[job]{s.passes(root, all, fewStates), s.laterRuns, deep, s.faults(kinds)} {
		next, stop := iter.Pull(lane)
		defer stop()
		lanes = append(lanes, next)
	}
	// The first two have the most ground to cover.
	lanes = append(lanes, lanes[:2]...)
	for {
		idle := true
		for _, next := range lanes {
			if j, _ := next(); !j.idle() {
				if idle = false; !yield(j) {
					return
				}
			}
		}
		if idle && !yield(job{}) {
			return
		}
	}
}

// passes goes over the points again and again, with more states each time.
func (s *searcher) passes(r *run, points []int, states int) iter.Seq[job] {
	return func(yield func(job) bool) {
		for states <= mostStates && s.pass(r, points, states, yield) {
			states *= growth
		}
	}
}

// pass yields, for each point, its kill and up to so many states of its power loss, less those
// that were handed out before. It reports whether to go on.
func (s *searcher) pass(r *run, points []int, states int, yield func(job) bool) bool {
	more := true
	offer := func(t target) bool {
		fresh, spent := s.claim(t)
		more = !spent && (!fresh || yield(job{target: t}))
		return more
	}
	for _, point := range points {
		m := r.atPoint(point)
		if s.progressAt(m).walked {
			continue
		}
		if s.handingOut.Err() != nil || !offer(m.killed()) {
			return false
		}
		for _, t := range r.interrupted(point) {
			if !offer(t) {
				return false
			}
		}
		if s.KillsOnly {
			s.noteProgress(m, func(p *pointProgress) { p.walked = true })
			continue
		}
		// Where a kill is bad already, a power loss can show nothing more.
		worthwhile := func() bool { return !s.progressAt(m).killIsBad }
		var exhaustive bool
		for _, crash := range m.views() {
			walked := worthwhile() && crash.Walk(s.handingOut, faults.Limit{States: states, Seed: s.Seed}, func(state *faults.State) bool {
				return offer(target{moment: m, state: state}) && worthwhile()
			})
			exhaustive = walked && crash.Profile() == m.crash().Profile()
			if !more {
				return false
			}
		}
		s.noteProgress(m, func(p *pointProgress) { p.walked = exhaustive })
	}
	return true
}

// pendingKills yields once more the kills that leave changes pending. A later point may have had
// the same disk with those changes synced, but a power loss in the recovery tells the two apart.
func (s *searcher) pendingKills(points []int, yield func(job) bool) bool {
	for _, point := range points {
		t := s.root.atPoint(point).killed()
		if names, files := t.crash().Pending(1); names+files > 0 && s.Depth > 1 && !s.KillsOnly && !s.progressAt(t.moment).recovered {
			if !yield(job{target: t}) {
				return false
			}
		}
	}
	return true
}

// A laterRun is a recovery or a run with a fault, and how far its search has got.
type laterRun struct {
	*run
	// from is the first point that is not one of the first run's as well.
	from  int
	stage stage
}

// A stage is the next pass of a later run. Those of earlier stages go first.
type stage int

const (
	// firstLook takes the end, which has every promise, and the kinds of point that no earlier run
	// had. Most recoveries make the same calls, so that is little.
	firstLook stage = iota
	// newPath and oldPath take one point of each kind. A run that had a new one goes first, since
	// the harm of its path may show anywhere after it.
	newPath
	oldPath
	// everyPoint and the stages after it take all points, with more states each time.
	everyPoint
)

func (s stage) states() int { return fewStates << (2 * (s - oldPath)) }

// laterRuns gives each of those runs a pass in turn. It never ends, since any check may add one.
func (s *searcher) laterRuns(yield func(job) bool) {
	type tried struct {
		pointKind
		late bool
	}
	known := map[tried]bool{}
	for more := true; more; {
		switch r := s.takeLaterRun(); {
		case r == nil:
			more = yield(job{})
		case r.stage == firstLook:
			r.stage = oldPath
			kinds, points := r.kinds(), []int{len(r.points) - 1}
			for _, point := range representatives(kinds, r.from) {
				if kind := (tried{kinds[point], r.start != nil && r.start.isLate()}); !known[kind] {
					known[kind], points, r.stage = true, append(points, point), newPath
				}
			}
			more = s.pass(r.run, slices.Compact(points), 2, yield)
		case r.stage < everyPoint:
			r.stage = everyPoint
			more = s.pass(r.run, representatives(r.kinds(), r.from), fewStates, yield)
		default:
			more = s.pass(r.run, spread(r.from, len(r.points)), r.stage.states(), yield)
			r.stage++
		}
	}
}

func (s *searcher) takeLaterRun() *laterRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.later = slices.DeleteFunc(s.later, func(r *laterRun) bool { return r.stage > everyPoint && r.stage.states() > mostStates })
	if len(s.later) == 0 {
		return nil
	}
	return slices.MinFunc(s.later, func(a, b *laterRun) int { return int(a.stage - b.stage) })
}
