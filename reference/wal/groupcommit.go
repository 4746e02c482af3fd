package wal

import "sync"

// A commitFunc is the work of a group commit's leader, the one goroutine that may touch
// the tail. It must write the frames that were queued.
type commitFunc func(frames []byte) error

// waiters are the goroutines that wait for a group commit to end. They need the log's mu.
type waiters struct {
	progress sync.Cond
	// waiting counts those that have come since the last release, and waking those
	// that were released but have yet to run.
	waiting, waking int
	releases        uint64
}

// wait returns after the next release. One waiter also returns when nobody is left
// waking, and must then see that a commit is led.
func (w *waiters) wait() {
	releases := w.releases
	w.waiting++
	w.progress.Wait()
	if releases == w.releases {
		w.waiting--
	} else if w.waking--; w.waking == 0 {
		w.progress.Signal()
	}
}

func (w *waiters) release() {
	w.waiting, w.waking = 0, w.waking+w.waiting
	w.releases++
	w.progress.Broadcast()
}

// await needs mu, and leads or waits for commits until the counter has reached next.
func (l *Log) await(counter *uint64, next uint64, work commitFunc) error {
	for *counter < next {
		// A commit under way may yet succeed, even though a Trim has failed.
		if l.failure != nil && !l.committing {
			return l.failure
		}
		l.advance(work)
	}
	return nil
}

// advance leads a commit or waits for one. It needs mu, and lets go of it meanwhile.
//
// No commit starts until those that the last one released have run, which takes far less
// than a sync. Otherwise the first to append again would sync without them, and busy
// writers would settle into two groups, each waiting out the other's sync.
func (l *Log) advance(work commitFunc) {
	if l.committing || l.waiters.waking > 0 {
		l.waiters.wait()
	} else {
		l.lead(work)
	}
}

// lead runs a group commit, when none is under way. It needs mu, and lets go of it meanwhile.
func (l *Log) lead(work commitFunc) {
	frames := l.queue
	l.queue, l.spare, l.committing = l.spare[:0], nil, true
	l.mu.Unlock()
	err := work(frames)
	l.mu.Lock()
	if err != nil {
		l.failure = err
	} else {
		l.acknowledged = l.tail.offset
	}
	if cap(frames) <= keptBufferBytes {
		l.spare = frames
	}
	l.committing = false
	l.waiters.release()
}
