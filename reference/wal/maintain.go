package wal

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// Maintain does what time has made due: it syncs under SyncPolicy.Interval, rolls
// under SegmentAge and applies Retention, rolling first if every record may go.
// It also marks how far the log has been synced, so that damage to the last commit
// cannot pass for a torn tail. That mark survives a kill, and after a further call that
// finds no new commit, a power loss. The owner calls it periodically. With nothing due it
// writes nothing.
//
// On a failed log it still removes what it can, and returns the failure.
func (l *Log) Maintain() error {
	keep := uint64(math.MaxUint64)
	if l.options.Keep != nil {
		keep = l.options.Keep()
	}
	// A marker that is behind only knows less, so this error does not stop the log.
	var unmarked error
	err := l.leadWhenFree(func(frames []byte) error {
		if err := l.commitAndRoll(frames, keep); err != nil {
			return err
		}
		unmarked = l.advanceMarker()
		return nil
	})
	if errors.Is(err, ErrClosed) {
		return err
	}
	if err = errors.Join(err, unmarked, l.retain(keep)); err != nil {
		return fmt.Errorf("maintain log: %w", err)
	}
	return nil
}

func (l *Log) leadWhenFree(work commitFunc) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.committing {
		l.waiters.Wait()
	}
	if l.closed {
		return ErrClosed
	}
	if l.failure == nil {
		l.lead(work)
	}
	return l.failure
}

func (l *Log) commitAndRoll(frames []byte, keep uint64) error {
	now := l.options.now()
	if err := l.commitAt(frames, now); err != nil {
		return err
	}
	tail, date := l.tail, l.options.date(now)
	expired := !tail.empty() && tail.offset <= keep && l.options.Retention.allows(l.age(tail.written, date), 0)
	if expired || tail.olderThan(l.options.SegmentAge, date) {
		return l.roll()
	}
	return nil
}

// age takes an undated record to be as young as it can be.
func (l *Log) age(written, now int64) time.Duration {
	if written == undated {
		written = l.opened
	}
	return time.Duration(now - written)
}

// retain removes the oldest segments for as long as the retention allows.
func (l *Log) retain(keep uint64) error {
	retention := l.options.Retention
	if retention.Age == 0 && retention.Bytes == 0 {
		return nil
	}
	now := l.options.date(l.options.now())
	l.removal.Lock()
	defer l.removal.Unlock()
	l.mu.Lock()
	segments, left := l.segments, l.durableSize
	l.mu.Unlock()
	finished := segments[:len(segments)-1]
	for i, s := range finished {
		if err := l.measure(s, segments[i+1].base); err != nil {
			return err
		}
		left += s.size
	}
	before := segments[0].base
	for i, s := range finished {
		if left -= s.size; segments[i+1].base > keep || !retention.allows(l.age(s.newest, now), left) {
			break
		}
		before = segments[i+1].base
	}
	return l.removeBelow(before)
}

// measure learns the size and age of a segment that was finished before Open.
// Damage must not stop retention and fill the disk, so a missing file counts as
// empty and a bad header as undated, both of which err towards keeping.
func (l *Log) measure(s *segmentInfo, successor uint64) error {
	if s.measured {
		return nil
	}
	if info, err := l.fs.Stat(segmentPath(l.dir, s.base)); err == nil {
		s.size = info.Size()
	} else if !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("measure segment: %w", err)
	}
	written, err := l.writtenBefore(successor)
	if err != nil && !isDamage(err) {
		return err
	}
	s.newest, s.measured = written, true
	return nil
}

// writtenBefore returns the time in a segment's header, or undated and an error.
func (l *Log) writtenBefore(base uint64) (int64, error) {
	path := segmentPath(l.dir, base)
	file, err := openSegment(l.fs, path, os.O_RDONLY, base)
	if err != nil {
		return undated, err
	}
	defer file.Close()
	header := scanner{file: file, path: path, limit: segmentHeaderSize}
	if err := header.start(base); err != nil {
		return undated, err
	}
	return header.written, nil
}

// Trim removes the segments whose records all lie below before. The segment
// with the newest durable record stays. After a crash, some of the removals of
// a Trim that had not returned may be undone, but never so as to leave a gap.
func (l *Log) Trim(before uint64) error {
	l.removal.Lock()
	defer l.removal.Unlock()
	_, next := l.Bounds()
	err := l.removeBelow(min(before, max(next, 1)-1))
	if err != nil && !errors.Is(err, ErrClosed) {
		return fmt.Errorf("trim log: %w", err)
	}
	return err
}

// removeBelow needs the removal lock, and never takes the last segment.
func (l *Log) removeBelow(before uint64) error {
	for {
		if err := l.syncRemoval(); err != nil {
			return err
		}
		l.mu.Lock()
		segments, closed := l.segments, l.closed
		l.mu.Unlock()
		if closed {
			return ErrClosed
		}
		if len(segments) < 2 || segments[1].base > before {
			return nil
		}
		if err := l.moveHead(segments, before); err != nil {
			return err
		}
		if err := l.fs.Remove(segmentPath(l.dir, segments[0].base)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		l.removalPending = true
		err := l.syncRemoval()
		l.mu.Lock()
		l.segments = l.segments[1:]
		l.readableFrom.Store(l.segments[0].base)
		if l.failure = cmp.Or(l.failure, err); err != nil {
			// Some may be waiting for a commit that nobody will now lead.
			l.waiters.Release()
		}
		l.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// syncRemoval runs between any two removals, or a power loss could keep the
// later and undo the earlier.
func (l *Log) syncRemoval() error {
	if !l.removalPending {
		return nil
	}
	err := durable.SyncDir(l.fs, l.dir)
	l.removalPending = err != nil
	return err
}
