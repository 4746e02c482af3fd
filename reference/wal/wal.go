// Package wal is a segmented, checksummed write-ahead log with group commit.
//
// Append gives a batch its offsets and Wait makes it durable. Once Wait has
// returned nil, the batch and all before it survive any kill or power loss,
// unless a SyncPolicy promises less. Any other batch comes back whole or not at
// all, and never without those before it. Readers see only durable records.
//
// After a failed write or sync the log refuses to write until it is opened
// again. It can still be read and trimmed, which is the way out of a full disk.
//
// Open verifies the last segment, unless it is as Close left it. Readers verify
// all that they return, and Verify checks a whole directory. Damage to synced
// bytes is a *DamageError, and Salvage gives up what it has destroyed and keeps the
// rest. Only the last commit can be in doubt. It is known to have been synced once
// Maintain has run, and on a real filesystem also as soon as it is acknowledged,
// unless the power fails. Before that, damage to it is cut off as a torn tail (see
// Log.Cut).
//
// The package starts no goroutines, so what depends on time happens in Maintain.
// It takes no lock on the directory: the caller must ensure that only one Log
// writes there.
package wal

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/groupcommit"
)

// ErrClosed is returned by a Log or a Reader that has been closed.
var ErrClosed = errors.New("the log is closed")

// A segmentInfo is what the log remembers of one segment.
type segmentInfo struct {
	base  uint64
	index index
	// size and newest, the time of the last frame, are for retention. A roll sets
	// them under mu; after that they belong to the holder of the removal lock.
	size, newest int64
	measured     bool
}

// A Log is safe for concurrent use.
type Log struct {
	fs           afero.Fs
	dir          string
	options      Options
	cut, padding *Cut
	created      bool
	// opened is a time after that of every record that Open found.
	opened int64

	// removal keeps a segment from vanishing between a reader's choosing it and
	// opening it. It is taken before mu.
	removal sync.Mutex
	// removalPending is true while a removal or a move of the head has not been synced.
	removalPending bool
	// head is nil if the log has none.
	head *uint64

	// These belong to whoever has set committing.
	tail       *segment
	marker     *marker
	syncedFile syncedFile
	dirtySince time.Time
	// markerPending is true while a move of the marker by Maintain has not been synced.
	markerPending bool

	mu         sync.Mutex
	waiters    groupcommit.Waiters
	committing bool
	closed     bool
	failure    error
	// queue holds the frames that await a commit. spare is the other buffer, so
	// that appends go on while one is being written.
	queue, spare []byte
	// Offsets below assigned have been given out, and Wait accepts those below
	// acknowledged.
	assigned, acknowledged uint64
	// segments, durableNext and durableSize describe what readers may see.
	// durableSize is the synced length of the last segment.
	segments    []*segmentInfo
	durableNext uint64
	durableSize int64
	// readableFrom rises with each trim, and past every offset at Close. It is set under
	// mu, and spares a reader that lock for as long as its extent is still good.
	readableFrom atomic.Uint64
}

// Open recovers the log in dir, or creates one. Every record that it finds is
// durable by the time it returns.
func Open(fs afero.Fs, dir string, options Options) (*Log, error) {
	l := &Log{fs: fs, dir: dir, options: options}
	l.waiters.Init(&l.mu)
	err := l.options.complete()
	if err == nil {
		err = durable.MkdirAll(fs, dir)
	}
	if err == nil {
		err = l.recoverTail()
	}
	if err != nil {
		return nil, fmt.Errorf("open log %s: %w", dir, err)
	}
	tail := l.tail
	l.assigned, l.acknowledged, l.durableNext, l.durableSize = tail.offset, tail.offset, tail.offset, tail.synced
	l.opened = max(l.options.date(l.options.now()), tail.written)
	if tail.oldest == undated {
		tail.oldest = l.opened
	}
	return l, nil
}

// Cut returns what Open removed from the end of the log, if anything. With
// Preallocate, a tail of nothing but NULs does not count.
func (l *Log) Cut() (Cut, bool) {
	if l.cut == nil {
		return Cut{}, false
	}
	return *l.cut, true
}

// Padding returns the tail of NULs that Cut leaves out. After a power loss it may hide a commit that was damaged.
func (l *Log) Padding() (Cut, bool) {
	if l.padding == nil {
		return Cut{}, false
	}
	return *l.padding, true
}

// Created reports whether Open found no trace of a log, and so began a new one.
func (l *Log) Created() bool { return l.created }

// Bounds returns the offset of the oldest record, and the one after the newest
// durable record. They are equal when there is none.
func (l *Log) Bounds() (first, next uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.segments[0].base, l.durableNext
}

// Err returns the failed write or sync after which the log refuses to write, or
// nil if there has been none.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// Close makes every appended batch durable, marks the shutdown as clean and
// releases the log. If the log had failed, it writes nothing and returns that
// failure. Readers must be closed separately.
func (l *Log) Close() error {
	l.removal.Lock()
	defer l.removal.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	l.closed, l.removalPending = true, false
	l.readableFrom.Store(math.MaxUint64)
	err := l.await(&l.durableNext, l.assigned, l.commitAndSync)
	for l.committing {
		l.waiters.Wait()
	}
	if err = cmp.Or(err, l.failure); err == nil {
		err = l.markClean()
	}
	l.syncedFile.release()
	if err = errors.Join(err, l.tail.file.Close()); err != nil {
		return fmt.Errorf("close log %s: %w", l.dir, err)
	}
	return nil
}

// markClean does not sync the marker, whose loss would cost only a scan.
func (l *Log) markClean() error {
	tail := l.tail
	if !tail.syncRecorded {
		if err := tail.seal(); err != nil {
			return err
		}
		if err := tail.finish(); err != nil {
			return err
		}
	}
	info, err := tail.file.Stat()
	if err != nil {
		return fmt.Errorf("measure segment: %w", err)
	}
	return l.moveMarker(marker{base: tail.base, next: tail.offset, size: tail.position, modified: info.ModTime().UnixNano()})
}
