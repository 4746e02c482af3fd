package program

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A recorded is a run of a scenario with the disk at each of its crash points.
type recorded struct {
	stretches []*stretch
	// lifeEnds are the lengths of the history as each life of the program ended.
	lifeEnds []int
	dir      string
	// reuses says that one process of the program can serve for many recoveries.
	reuses bool
	// err is set if the run was too long to record.
	err error
}

// A stretch is a part of a run in which only the program changes the disk. It spans kills and
// restarts, and ends where the scenario cuts the power or changes a file. Each is searched by
// itself, since no state of it can be explained by a call of another.
type stretch struct {
	faults.Recording
	// began is the length of the history as it began. Its marks count from there.
	began int
	// callsBefore is the disk's count of calls by then.
	callsBefore int
}

// lives records a run, one life of the program at a time.
type lives struct {
	world *world
	mark  func() int
	all   []life
	// open says that the last is still being recorded.
	open bool
	err  error
}

type life struct {
	stretch
	// found and left are digests of the disk.
	found, left uint64
}

// recordLives takes the length of the history from mark, which is as for [faults.Recorder.Start].
func (w *world) recordLives(mark func() int) *lives {
	l := &lives{world: w, mark: mark}
	w.gone = l.end
	return l
}

// begin comes before each start of the program.
func (l *lives) begin() {
	w := l.world
	l.all, l.open = append(l.all, life{stretch: stretch{began: len(w.recorder.History()), callsBefore: w.Disk().Calls()}, found: w.Disk().Digest()}), true
	w.machine.Record(l.mark)
}

func (l *lives) end() {
	if !l.open {
		return
	}
	last := &l.all[len(l.all)-1]
	recording, err := l.world.machine.StopRecording()
	last.Recording, last.left, l.open, l.err = recording, l.world.Disk().Digest(), false, cmp.Or(l.err, err)
}

// lifeEnd is the length of the history at the end of the life that was going on after so many events.
func (r *recorded) lifeEnd(events int) int {
	life, _ := slices.BinarySearch(r.lifeEnds, events)
	return r.lifeEnds[life]
}

func endsALife(e history.Event) bool {
	return e.Kind == history.Stopped || e.Kind == history.Killed || e.Kind == history.PowerLost || e.Kind == history.Opening
}

func (l *lives) finish(events history.History) *recorded {
	r := &recorded{dir: l.world.workDir.dir, err: l.err}
	if l.err != nil {
		return r
	}
	for i, life := range l.all {
		// What a program wrote before it was killed counts, and may have been heard only afterwards.
		end := &life.Points[len(life.Points)-1].Mark
		for *end < len(events) && !endsALife(events[*end]) {
			*end++
		}
		r.lifeEnds = append(r.lifeEnds, *end)
		if i == 0 || life.found != l.all[i-1].left {
			r.stretches = append(r.stretches, &stretch{began: life.began, callsBefore: life.callsBefore})
		}
		s := r.stretches[len(r.stretches)-1]
		// The first point of a life has the disk of the last point before it, and more promises.
		s.Points = s.Points[:max(0, len(s.Points)-1)]
		for _, point := range life.Points {
			point.Mark = max(point.Mark, life.began) - s.began
			s.Points = append(s.Points, point)
		}
	}
	return r
}

// prefix is a run as it was after so many events. It shares its slices, and has no room to grow in them.
func prefix(run *verdict.Run, events int) *verdict.Run {
	start := *run
	start.History = slices.Clip(run.History[:events])
	steps, _ := slices.BinarySearchFunc(run.Steps, events, func(s history.Step, events int) int { return s.Began - events })
	start.Steps = run.Steps[:steps]
	// Two crashes in a row are one event. All are then kept, since any may excuse what follows.
	crashes := func(h history.History) int { return h.Count(history.Killed) + h.Count(history.PowerLost) }
	if start.Crashes = slices.Clip(run.Crashes); len(run.Crashes) == crashes(run.History) {
		start.Crashes = slices.Clip(run.Crashes[:crashes(start.History)])
	}
	return &start
}

// startOf is the part of a run that came before its recovery.
func startOf(run *verdict.Run) *verdict.Run { return prefix(run, run.Recovery.Began) }

// A recordedRun is a run whose events from began on were recorded.
type recordedRun struct {
	run   *verdict.Run
	began int
	// mapped has its points if it stored to a shared mapping, and is otherwise nil.
	mapped []faults.Point
	// kills has the call before which a kill leaves each disk with each mark.
	kills map[killKey]search.Call
}

type killKey struct {
	digest uint64
	mark   int
}

func newRecordedRun(run *verdict.Run, s *stretch) *recordedRun {
	r := &recordedRun{run: run, began: s.began, kills: map[killKey]search.Call{}}
	for i, p := range s.Points {
		r.kills[killKey{p.Crash.Digest(), p.Mark}] = search.Call{Call: p.Next, Number: p.Crash.Calls() + 1}
		// The stores that a kill hands to the disk count as calls, and have no point.
		if p.Stores || p.Crash.Calls() > s.callsBefore+i {
			r.mapped = s.Points
		}
	}
	return r
}

// mayHaveStored lists the requests past a mark that the disk may show after so many calls. A store
// to a mapping is no call, so the mount cannot hold it back, and finds it only at the next point.
func (r *recordedRun) mayHaveStored(mark, calls int) (requests []history.Event) {
	if r.mapped == nil {
		return nil
	}
	next, _ := slices.BinarySearchFunc(r.mapped, calls+1, func(p faults.Point, calls int) int { return p.Crash.Calls() - calls })
	for next < len(r.mapped) && r.mapped[next].Stores {
		next++
	}
	for _, e := range r.run.History[r.began+mark : r.began+max(mark, r.mapped[min(next, len(r.mapped)-1)].Mark)] {
		if e.Kind == history.AppendCalled || e.Kind == history.TrimCalled {
			requests = append(requests, e)
		}
	}
	return requests
}

// crashed is the run up to a mark and so many calls, and then a crash.
func (r *recordedRun) crashed(mark, calls int, crash verdict.Crash) *verdict.Run {
	start := prefix(r.run, r.began+mark)
	start.History = append(start.History, r.mayHaveStored(mark, calls)...)
	addCrash(start, crash)
	return start
}

// endings have, for each event that begins something which no crash outlasts, the one that ends it.
var endings = [...][2]history.Kind{{history.Impaired, history.Healed}, {history.Paused, history.Resumed}, {history.SinkDown, history.SinkUp}}

// addCrash ends a run with a crash, and with the end of every fault.
func addCrash(start *verdict.Run, crash verdict.Crash) {
	if crash.State != nil {
		crash.Unobserved = machine.Unseen(crash.State)
	}
	start.Crashes, start.AddedCrash = append(start.Crashes, crash), true
	note := func(kind history.Kind) {
		start.History = append(start.History, history.Event{Kind: kind, At: lastTime(start.History)})
	}
	if crash.State == nil {
		note(history.Killed)
	} else {
		note(history.PowerLost)
	}
	for _, pair := range endings {
		for _, e := range slices.Backward(start.History) {
			if e.Kind == pair[0] {
				note(pair[1])
			}
			if slices.Contains(pair[:], e.Kind) {
				break
			}
		}
	}
}

func lastTime(events history.History) time.Duration {
	if len(events) == 0 {
		return 0
	}
	return events[len(events)-1].At
}

// playRecovery serves the disk of start, and joins to start what act records there.
func (w *world) playRecovery(start *verdict.Run, records bool, mark func() int, act func() error) (*verdict.Run, faults.Recording, error) {
	err := w.machine.Swap(start.Recovery.Disk.AfterKill(faults.Options{Now: time.Now}))
	if err == nil && len(start.Process.OutsideMount) > 0 {
		// What an earlier recovery left there belongs to another disk.
		err = w.workDir.emptyOffTheMount()
	}
	if err != nil {
		return nil, faults.Recording{}, err
	}
	if w.begin(); records {
		w.machine.Record(mark)
	}
	err = act()
	recording, tooLong := w.machine.StopRecording()
	if err = errors.Join(err, tooLong); err != nil {
		return nil, faults.Recording{}, err
	}
	run := *start
	run.History, run.Invalid, run.Process.Stderr = slices.Concat(start.History, w.run.History), w.run.Invalid, w.stderr.String()
	for i := len(start.History); i < len(run.History); i++ {
		run.History[i].At += lastTime(start.History)
	}
	if p := &w.run.Process; p.Args != nil {
		run.Process.Args, run.Process.Env, run.Process.Config = p.Args, p.Env, p.Config
	}
	w.workDir.hide(&run)
	return &run, recording, nil
}
