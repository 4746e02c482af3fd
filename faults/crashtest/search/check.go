package search

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/faults"
)

// A result is what is known of one disk with one set of promises.
type result struct {
	// claimed says that the schedule has handed it out, and counted that it is in the coverage.
	claimed, counted bool
	answered         bool
	failure          string
	symptom          int
	// explainedAt is what it took to come to a bad disk in the way that was explained.
	explainedAt Where
	// waiting are the targets that came to the same disk before it had been dealt with.
	waiting []target
}

func (r *result) bad() bool { return r.failure != "" }

// resultOf is for a caller that holds the lock.
func (s *searcher) resultOf(k key) *result {
	if s.results[k] == nil {
		s.results[k] = &result{}
	}
	return s.results[k]
}

// A check with no limit of the user's gets the greater of these: a time, and a multiple of its usual time.
const (
	leastTimeout = 10 * time.Second
	slowdown     = 20
	// mostHangs ends a search that would spend its time waiting.
	mostHangs = 3
)

// An answer is what came of one run of the check.
type answer struct {
	Outcome
	took time.Duration
	// unended says that its time ran out.
	unended bool
}

// ask runs the check, for no longer than limit unless that is zero.
func (w worker) ask(t target, record RunID, limit time.Duration) (answer, error) {
	ctx, began := w.checking, time.Now()
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	if ctx.Err() != nil {
		return answer{unended: true}, nil
	}
	outcome, err := w.subject.Check(ctx, Trial{Worker: w.number, Disk: t.boot(faults.Options{Now: time.Now}), Crashes: t.crashes(), Record: record})
	a := answer{Outcome: outcome, took: time.Since(began), unended: ctx.Err() != nil}
	if err != nil && !a.unended {
		return a, fmt.Errorf("checking a crash state: %w", err)
	}
	return a, nil
}

func (s *searcher) timeout() time.Duration {
	return cmp.Or(s.Timeout, max(leastTimeout, slowdown*s.usual))
}

// check returns what is wrong with a target, and runs the check only if it has to.
func (w worker) check(t target, record RunID) (failure string, _ faults.Recording, err error) {
	k := t.key()
	w.mu.Lock()
	known := *w.resultOf(k)
	w.mu.Unlock()
	if known.answered && (known.bad() || record == NoRun) {
		return known.failure, faults.Recording{}, nil
	}
	w.alone.RLock()
	a, err := w.ask(t, record, w.timeout())
	if w.alone.RUnlock(); err == nil && a.unended && w.Timeout > 0 && w.checking.Err() == nil {
		// One stall of the machine must not accuse the program.
		a, err = w.askAlone(t)
	}
	if err != nil {
		return "", faults.Recording{}, err
	}
	if a.unended {
		w.noteUnended(t, a.took)
		return "", faults.Recording{}, errCut
	}
	w.remember(k, a.Outcome)
	return a.Failure, a.Recording, nil
}

// remember lets no later answer take back a failure.
func (s *searcher) remember(k key, o Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.resultOf(k); !r.bad() {
		r.answered, r.failure, r.symptom = true, o.Failure, o.Symptom
	}
}

// symptomOf is for a target that has been checked.
func (s *searcher) symptomOf(t target) int {
	k := t.key()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resultOf(k).symptom
}

func (w worker) isBad(t target) (bool, error) {
	failure, _, err := w.check(t, NoRun)
	return failure != "", err
}

func (w worker) askAlone(t target) (answer, error) {
	w.alone.Lock()
	defer w.alone.Unlock()
	return w.ask(t, NoRun, w.timeout())
}

// noteUnended reports a check that hung. One that the end of the search cut short counts only if
// it had plainly taken too long.
func (w worker) noteUnended(t target, took time.Duration) {
	cutShort := w.checking.Err() != nil
	if cutShort && (w.Deadline.IsZero() || time.Now().Before(w.Deadline) || took < max(time.Second, slowdown*w.usual)) {
		return
	}
	c := &cause{Cause: Cause{Kind: Hang}}
	w.setExample(c, t, fmt.Sprintf("the check had not ended after %s", took.Round(100*time.Millisecond)))
	if w.Timeout == 0 || cutShort {
		c.Standing = Unproved
	}
	c = w.enter(c)
	w.mu.Lock()
	c.States++
	w.hangs++
	enough := w.hangs >= mostHangs
	w.mu.Unlock()
	if enough {
		w.end(ChecksHang)
	}
}

// control checks the two disks that take no crash to come to.
func (w worker) control() (*Control, error) {
	for _, t := range []target{w.root.last().killed(), w.root.first().killed()} {
		finished, record := t.moment == w.root.last(), NoRun
		if finished && w.Depth > 1 {
			w.lastRun++
			record = w.lastRun
		}
		a, err := w.ask(t, record, w.Timeout)
		if err != nil {
			return nil, err
		}
		if a.unended || a.Failure != "" {
			return &Control{BeforeStart: !finished, TimedOut: a.unended, Failure: a.Failure}, nil
		}
		if w.remember(t.key(), a.Outcome); len(a.Recording.Points) > 0 {
			w.afterControl = newRun(record, a.Recording, &t)
		}
		w.usual = max(w.usual, a.took)
	}
	return nil, nil
}

// repeatable reports whether the check passes what it leaves of the finished run.
func (w worker) repeatable() (bool, error) {
	if w.afterControl == nil {
		return false, nil
	}
	bad, err := w.isBad(w.afterControl.last().killed())
	return !bad, err
}

// steady reports whether a bad state fails again with no other check beside it, while the finished
// run still passes. If not, the check may be tripping over itself.
func (w worker) steady(t target) (bool, error) {
	const tries = 3
	for range tries {
		a, err := w.askAlone(t)
		if err == nil && !a.unended && a.Failure != "" {
			a, err = w.askAlone(w.root.last().killed())
			if !a.unended {
				return a.Failure == "", err
			}
		}
		if err != nil || a.unended {
			return false, cmp.Or(err, errCut)
		}
	}
	return false, nil
}
