// Package wal is a segmented, checksummed write-ahead log with group commit.
//
// Append gives a batch its offsets and Wait makes it durable. Once Wait has
// returned nil, the batch and all before it survive any kill or power loss. A
// batch that was not waited for, or whose Wait failed, comes back whole or not
// at all, and never without those before it. Readers see only durable records.
//
// After a failed write or sync the log refuses to write until it is opened
// again. It can still be read and trimmed, which is the way out of a full disk.
//
// Open verifies the last segment and readers verify the others as they go.
// Damage to synced bytes is a *DamageError, with these limits: damage to the
// last commit before an unclean stop is cut off as a torn tail (see Log.Cut),
// and the log cannot tell that whole segments are missing from its start, or
// whole frames or segments from its end.
//
// The package starts no goroutines and takes no lock on the directory: the
// caller must ensure that only one Log writes there.
package wal

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// DefaultSegmentBytes is used when Options.SegmentBytes is zero.
const DefaultSegmentBytes = 16 << 20

// ErrClosed is returned by a Log or a Reader that has been closed.
var ErrClosed = errors.New("the log is closed")

// Options tune a Log. They may differ from one Open to the next.
type Options struct {
	// SegmentBytes is the size from which a segment takes no further batch. A
	// batch is never split, so a segment can be larger.
	SegmentBytes int64
	// Rand supplies the segments' salts. Nil means crypto/rand.
	Rand io.Reader
}

// A Log is safe for concurrent use.
type Log struct {
	fs           afero.Fs
	dir          string
	entropy      io.Reader
	segmentBytes int64
	cut          *Cut

	// removal keeps a segment from vanishing between a reader's choosing it and
	// opening it. It is taken before mu.
	removal sync.Mutex
	// removalPending is true while a segment's removal has not been synced.
	removalPending bool

	// tail belongs to whoever has set committing.
	tail *segment

	mu         sync.Mutex
	progress   sync.Cond
	committing bool
	closed     bool
	failure    error
	// queue holds the frames that await a commit. spare is the other buffer, so
	// that appends go on while one is being written.
	queue, spare []byte
	assigned     uint64
	// bases, durableNext and durableSize describe what readers may see.
	// durableSize is the synced length of the last segment in bases.
	bases       []uint64
	durableNext uint64
	durableSize int64
}

// Open recovers the log in dir, or creates one. Every record that it finds is
// durable by the time it returns.
func Open(fs afero.Fs, dir string, options Options) (*Log, error) {
	if options.SegmentBytes < 0 {
		return nil, fmt.Errorf("open log %s: segment size %d is negative", dir, options.SegmentBytes)
	}
	l := &Log{fs: fs, dir: dir, entropy: options.Rand, segmentBytes: cmp.Or(options.SegmentBytes, DefaultSegmentBytes)}
	l.progress.L = &l.mu
	if l.entropy == nil {
		l.entropy = rand.Reader
	}
	err := durable.MkdirAll(fs, dir)
	if err == nil {
		err = l.recoverTail()
	}
	if err != nil {
		return nil, fmt.Errorf("open log %s: %w", dir, err)
	}
	l.assigned, l.durableNext, l.durableSize = l.tail.offset, l.tail.offset, l.tail.synced
	return l, nil
}

// Cut returns what Open removed from the end of the log, if anything.
func (l *Log) Cut() (Cut, bool) {
	if l.cut == nil {
		return Cut{}, false
	}
	return *l.cut, true
}

// Bounds returns the offset of the oldest record, and the one after the newest
// durable record. They are equal when there is none.
func (l *Log) Bounds() (first, next uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bases[0], l.durableNext
}

// Err returns the failed write or sync after which the log refuses to write, or
// nil if there has been none.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// Trim removes the segments whose records all lie below before. The segment
// with the newest durable record stays. After a crash, some of the removals of
// a Trim that had not returned may be undone, but never so as to leave a gap.
func (l *Log) Trim(before uint64) error {
	l.removal.Lock()
	defer l.removal.Unlock()
	for {
		if err := l.syncRemoval(); err != nil {
			return fmt.Errorf("trim log: %w", err)
		}
		l.mu.Lock()
		bases, closed := l.bases, l.closed
		l.mu.Unlock()
		if closed {
			return ErrClosed
		}
		if len(bases) < 2 || bases[1] > before {
			return nil
		}
		if err := l.fs.Remove(segmentPath(l.dir, bases[0])); err != nil && !errors.Is(err, afero.ErrFileNotFound) {
			return fmt.Errorf("trim log: %w", err)
		}
		l.removalPending = true
		err := l.syncRemoval()
		l.mu.Lock()
		l.bases = l.bases[1:]
		l.failure = cmp.Or(l.failure, err)
		l.mu.Unlock()
		if err != nil {
			return fmt.Errorf("trim log: %w", err)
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

// Close makes every appended batch durable and releases the log. If the log had
// failed, it writes nothing and returns that failure. Readers must be closed
// separately.
func (l *Log) Close() error {
	l.removal.Lock()
	defer l.removal.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	l.closed, l.removalPending = true, false
	err := l.await(l.assigned)
	for l.committing {
		l.progress.Wait()
	}
	if err = cmp.Or(err, l.failure); err == nil && !l.tail.vouched {
		_, err = l.tail.fill(appendFrame(nil, nil), math.MaxInt64)
	}
	if err = errors.Join(err, l.tail.file.Close()); err != nil {
		return fmt.Errorf("close log %s: %w", l.dir, err)
	}
	return nil
}
