package wal

// A commitFunc is the work of a group commit's leader, the one goroutine that may touch
// the tail. It must write the frames that were queued.
type commitFunc func(frames []byte) error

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
func (l *Log) advance(work commitFunc) {
	if l.committing || l.waiters.Waking() {
		l.waiters.Wait()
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
	l.waiters.Release()
}
