package wal

import "sync"

// A turn is the work of the one goroutine that may touch the tail. It must write
// the frames that were queued.
type turn func(frames []byte) error

// A lobby is where goroutines wait for a turn to end. It needs the log's mu.
type lobby struct {
	progress sync.Cond
	// asleep counts those that have come since the last release, and stirring those
	// that were released but have yet to run.
	asleep, stirring int
	releases         uint64
}

// wait returns after the next release. One waiter also returns when nobody is left
// stirring, and must then see that a turn is taken.
func (w *lobby) wait() {
	releases := w.releases
	w.asleep++
	w.progress.Wait()
	if releases == w.releases {
		w.asleep--
	} else if w.stirring--; w.stirring == 0 {
		w.progress.Signal()
	}
}

func (w *lobby) release() {
	w.asleep, w.stirring = 0, w.stirring+w.asleep
	w.releases++
	w.progress.Broadcast()
}

// await needs mu, and takes turns until the counter has reached next.
func (l *Log) await(counter *uint64, next uint64, work turn) error {
	for *counter < next {
		// A commit under way may yet succeed, even though a Trim has failed.
		if l.failure != nil && !l.committing {
			return l.failure
		}
		l.advance(work)
	}
	return nil
}

// advance takes a turn or waits for one. It needs mu, and lets go of it meanwhile.
//
// No turn starts until those that the last one released have run, which takes far less
// than a sync. Otherwise the first to append again would sync without them, and busy
// writers would settle into two groups, each waiting out the other's sync.
func (l *Log) advance(work turn) {
	if l.committing || l.lobby.stirring > 0 {
		l.lobby.wait()
	} else {
		l.lead(work)
	}
}

// lead takes a turn, when none is under way. It needs mu, and lets go of it meanwhile.
func (l *Log) lead(work turn) {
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
	l.lobby.release()
}
