package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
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
		l.advance()
	}
	switch {
	case l.closed:
		return 0, ErrClosed
	case l.failure != nil:
		return 0, fmt.Errorf("append to a log that has failed: %w", l.failure)
	}
	first = l.assigned
	l.assigned += uint64(len(records))
	l.queue = appendFrame(l.queue, records)
	return first, nil
}

// Wait returns nil once the record at offset is durable, and with it the rest
// of its batch. One waiter writes and syncs all that has been appended, on
// behalf of the others, so a single goroutine can play many clients. After an
// error, only the next Open can tell whether the batch survived.
func (l *Log) Wait(offset uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if offset >= l.assigned {
		return fmt.Errorf("wait for record %d: it has not been appended", offset)
	}
	if err := l.await(offset + 1); err != nil {
		return fmt.Errorf("commit record %d: %w", offset, err)
	}
	return nil
}

// await needs mu, and returns when all records below next are durable.
func (l *Log) await(next uint64) error {
	for l.durableNext < next {
		// A commit under way may yet succeed, even though a Trim has failed.
		if l.failure != nil && !l.committing {
			return l.failure
		}
		l.advance()
	}
	return nil
}

// advance commits the queue, or waits for the commit that is under way. It
// needs mu, and lets go of it meanwhile.
func (l *Log) advance() {
	if l.committing {
		l.progress.Wait()
		return
	}
	frames := l.queue
	l.queue, l.spare, l.committing = l.spare[:0], nil, true
	l.mu.Unlock()
	err := l.commit(frames)
	l.mu.Lock()
	if err != nil {
		l.failure = err
	}
	if cap(frames) <= keptBufferBytes {
		l.spare = frames
	}
	l.committing = false
	l.progress.Broadcast()
}

func (l *Log) commit(frames []byte) (err error) {
	for len(frames) > 0 {
		if l.tail.full(l.segmentBytes) {
			if err := l.roll(); err != nil {
				return err
			}
		}
		if frames, err = l.tail.fill(frames, l.segmentBytes); err != nil {
			return err
		}
		l.publish()
	}
	return nil
}

// roll relies on fill having synced the old segment.
func (l *Log) roll() error {
	next, err := createSegment(l.fs, l.dir, l.tail.offset, l.entropy)
	if err != nil {
		return err
	}
	old := l.tail
	l.tail = next
	if err := old.file.Close(); err != nil {
		return fmt.Errorf("close a full segment: %w", err)
	}
	return nil
}

// publish shows the tail's records to readers. Only now does a new segment let
// Trim take its predecessor, which recovery needs if the new one is empty.
func (l *Log) publish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bases[len(l.bases)-1] != l.tail.base {
		l.bases = append(l.bases, l.tail.base)
	}
	l.durableNext, l.durableSize = l.tail.offset, l.tail.synced
}
