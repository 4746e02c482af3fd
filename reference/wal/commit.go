package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const (
	maxBatchBytes = 1 << 30
	// maxQueueBytes bounds the memory of callers that append and never wait.
	maxQueueBytes = 4 << 20
	// keptBufferBytes keeps one huge batch from pinning its buffer for good.
	keptBufferBytes = 8 << 20
)

// Append copies records into the log as one atomic batch, with the offsets
// first, first+1 and so on. A batch has at least one record and at most 1 GiB.
// Append leaves the disk alone unless megabytes are already awaiting a Wait.
// After an error the batch is not in the log.
func (l *Log) Append(records ...[]byte) (first uint64, err error) {
	var size int64
	for _, record := range records {
		size += int64(len(record)) + binary.MaxVarintLen32
	}
	switch {
	case len(records) == 0:
		return 0, errors.New("append to log: the batch has no records")
	case size > maxBatchBytes:
		return 0, fmt.Errorf("append to log: a batch of %d bytes is over the limit of %d", size, maxBatchBytes)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) >= maxQueueBytes && l.failure == nil {
		l.advance(l.commit)
	}
	switch {
	case l.closed:
		return 0, ErrClosed
	case l.failure != nil:
		return 0, fmt.Errorf("append to a log that has failed: %w", l.failure)
	}
	first = l.assigned
	l.assigned += uint64(len(records))
	l.queue = appendFrame(slices.Grow(l.queue, frameHeaderSize+int(size)), records)
	return first, nil
}

// Wait returns nil once the record at offset, and with it the rest of its batch,
// is as safe as the SyncPolicy promises: by default, durable. One waiter writes
// all that has been appended, on behalf of the others, so a single goroutine can
// play many clients. After an error, only the next Open can tell whether the
// batch survived.
func (l *Log) Wait(offset uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset >= l.assigned {
		return fmt.Errorf("wait for record %d: it has not been appended", offset)
	}
	if err := l.await(&l.acknowledged, offset+1, l.commit); err != nil {
		return fmt.Errorf("commit record %d: %w", offset, err)
	}
	return nil
}

// Sync makes every batch appended so far durable, and so visible to readers,
// whatever the SyncPolicy.
func (l *Log) Sync() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	if err := l.await(&l.durableNext, l.assigned, l.commitAndSync); err != nil {
		return fmt.Errorf("sync log: %w", err)
	}
	return nil
}

func (l *Log) commit(frames []byte) error { return l.commitAt(frames, l.options.now()) }

func (l *Log) commitAndSync(frames []byte) error {
	if err := l.commit(frames); err != nil {
		return err
	}
	return l.syncTail()
}

// commitAt writes the frames, and syncs if the policy asks for it.
func (l *Log) commitAt(frames []byte, now time.Time) (err error) {
	written := l.options.date(now)
	for len(frames) > 0 {
		if l.tail.full(l.options.SegmentBytes) || l.tail.olderThan(l.options.SegmentAge, written) {
			if err := l.roll(); err != nil {
				return err
			}
		}
		if !l.tail.dirty() {
			l.dirtySince = now
		}
		if frames, err = l.tail.fill(frames, written, &l.options); err != nil {
			// The log stops here, so this is the last chance for what a lazy policy
			// has acknowledged. No sync has failed, so this one can be believed.
			return errors.Join(err, l.syncTail())
		}
	}
	if l.options.Sync.due(l.tail.offset-l.durableNext, now.Sub(l.dirtySince)) {
		return l.syncTail()
	}
	return nil
}

// syncTail makes what has been written durable, and shows it to readers.
func (l *Log) syncTail() error {
	if !l.tail.dirty() {
		return nil
	}
	if err := l.tail.sync(); err != nil {
		return err
	}
	l.syncedFile.note(l.fs, l.dir, l.tail)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acknowledged, l.durableNext, l.durableSize = l.tail.offset, l.tail.offset, l.tail.synced
	return nil
}

func (l *Log) roll() error {
	old := l.tail
	if err := l.syncTail(); err != nil {
		return err
	}
	if old.padded() {
		if err := old.finish(); err != nil {
			return err
		}
	}
	next := &segmentInfo{base: old.offset}
	if err := l.startSegment(next, old.written); err != nil {
		return err
	}
	l.mu.Lock()
	last := l.segments[len(l.segments)-1]
	last.size, last.newest, last.measured = old.position, old.written, true
	l.segments, l.durableSize = append(l.segments, next), l.tail.synced
	l.mu.Unlock()
	if err := old.file.Close(); err != nil {
		return fmt.Errorf("close a full segment: %w", err)
	}
	return nil
}

// startSegment makes a new tail. The marker names it before it takes a record,
// so that the loss of the file cannot pass for a shorter log.
func (l *Log) startSegment(at *segmentInfo, written int64) error {
	created, err := createSegment(l.fs, l.dir, at, written, l.options.Rand)
	if err != nil {
		return err
	}
	if err = l.moveMarker(marker{base: at.base, next: at.base}); err == nil {
		err = durable.SyncDir(l.fs, l.dir)
	}
	if err != nil {
		_ = created.file.Close()
		return err
	}
	l.tail = created
	return nil
}
