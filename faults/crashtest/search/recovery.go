package search

import (
	"hash/maphash"

	"github.com/shipwreck/shipwreck/faults"
)

// A subject keeps the promises of each recorded recovery, and the search each one that it will
// crash, so both are bounded.
const (
	mostRecorded = 2000
	mostKept     = 400
	// recordEvery thins out the states that are not the first of their kind.
	recordEvery = 4
)

// nameRecovery returns the name under which to record the recovery from a job, or [NoRun].
func (s *searcher) nameRecovery(j job) RunID {
	s.mu.Lock()
	defer s.mu.Unlock()
	if j.run.depth() >= s.Depth || s.recorded == mostRecorded || s.kept == mostKept {
		return NoRun
	}
	if s.unrecorded++; !j.telling && s.unrecorded < recordEvery {
		return NoRun
	}
	progress := &j.run.progress[j.point()]
	progress.recovered = progress.recovered || j.state == nil
	s.unrecorded = 0
	s.recorded++
	s.lastRun++
	return s.lastRun
}

// A recoveryKind is what recoveries must share for some to stand for the others.
type recoveryKind struct {
	// calls digests the set of its kinds of point.
	calls uint64
	where Where
	// A kill leaves changes pending, which the recovery may rely on.
	killedAfter callClass
	afterFault  bool
	parent      uint64
	late        bool
}

var kindSeed = maphash.MakeSeed()

// adopt has the recovery from a good state crashed in its turn, unless one like it will be.
func (w worker) adopt(id RunID, recording faults.Recording, start target) error {
	if len(recording.Points) == 0 || len(recording.Points) == 1 && recording.Points[0].Mark == 0 {
		return nil
	}
	r := newRun(id, recording, &start)
	kind := recoveryKind{where: r.where, afterFault: r.fault != nil, parent: start.run.calls, late: start.isLate()}
	counted := map[pointKind]bool{}
	for _, k := range r.kinds() {
		if !counted[k] {
			counted[k] = true
			kind.calls += maphash.Comparable(kindSeed, k)
		}
	}
	if names, files := start.crash().Pending(1); start.state == nil && names+files > 0 {
		kind.killedAfter = start.run.classOf(start.run.call(start.point() - 1).Call)
	}
	r.calls = kind.calls
	w.mu.Lock()
	known := w.recoveries[kind]
	w.recoveries[kind] = true
	w.mu.Unlock()
	if known {
		return nil
	}
	// A check that uses up or spoils what it checks says nothing when it is run again. Where it does
	// so only at times, though, it is the recovery that has left a bad state.
	bad, err := w.isBad(r.last().killed())
	if err != nil {
		return err
	}
	if bad {
		if repeatable, err := w.repeatable(); err != nil || !repeatable {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.coverage.Unrepeatable++
			return err
		}
		if err := w.examine(job{target: r.last().killed()}); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kept++
	w.later = append(w.later, &laterRun{run: r})
	return nil
}
