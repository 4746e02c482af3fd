package shipper

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// A cursor is a boundary between entries, counted three ways from the start of
// the stream: in entries, in records and in bytes of entries. Only an acknowledged
// position can have a sequence beyond its boundary, after a delivery in parts.
type cursor struct {
	offset, sequence, volume uint64
}

func (c *cursor) pass(entry []byte, records uint64) {
	c.offset++
	c.sequence += records
	c.volume += uint64(len(entry))
}

// A logState is what the durable entries add up to. Recovery and commits both go
// through apply, so the two cannot come to disagree.
type logState struct {
	// stream is empty until a snapshot has been seen.
	stream string
	ended  []endedStream
	head   cursor
	// acked is the acknowledged position that a restart would find.
	acked cursor
	marks map[string]map[string][]byte

	snapshot     cursor
	snapshotSize uint64
}

func (l *logState) apply(entry []byte) error {
	e, err := parseEntry(entry)
	switch {
	case err != nil:
		return err
	case e.kind == recordsEntry:
		if l.stream != "" && e.sequence != l.head.sequence {
			return fmt.Errorf("it starts at sequence %d, where %d was due", e.sequence, l.head.sequence)
		}
		// The runs are the forwarder's business.
		e.fields.Skip(len(e.fields.Rest()))
	case e.kind == snapshotEntry:
		if l.stream != "" && l.stream != e.stream {
			l.ended = append(l.ended, endedStream{name: l.stream, end: l.head.sequence, snapshot: l.snapshot.offset})
		}
		l.stream, l.snapshot, l.snapshotSize = e.stream, e.own, uint64(len(entry))
		if l.stream == "" {
			return errors.New("it names no stream")
		}
		if l.snapshot.offset != l.head.offset {
			return fmt.Errorf("it is the snapshot of entry %d", l.snapshot.offset)
		}
		l.head = l.snapshot
	}
	l.acknowledge(e.acked)
	if l.applyMarks(&e); e.fields.Finish() != nil {
		return errFields
	}
	l.head.pass(entry, e.count)
	return nil
}

func (l *logState) acknowledge(position cursor) {
	if position.offset > l.acked.offset || position.offset == l.acked.offset && position.sequence > l.acked.sequence {
		l.acked = position
	}
}

// applyMarks reports whether the entry is one that has marks.
func (l *logState) applyMarks(e *parsedEntry) bool {
	switch e.kind {
	case marksEntry:
		l.readMarks(&e.fields)
	case snapshotEntry:
		l.marks = nil
		for range e.fields.Count() {
			l.readMarks(&e.fields)
		}
	default:
		return false
	}
	return true
}

func (l *logState) readMarks(fields *varint.Reader) {
	source := fields.Text()
	if l.marks == nil {
		l.marks = map[string]map[string][]byte{}
	}
	marks := l.marks[source]
	if marks == nil {
		marks = map[string][]byte{}
		l.marks[source] = marks
	}
	for range fields.Count() {
		if key := fields.Text(); !fields.Bool() {
			delete(marks, key)
		} else {
			marks[key] = bytes.Clone(fields.Bytes())
		}
	}
}

// marksOf returns a copy that the source may keep and change.
func (l *logState) marksOf(source string) map[string][]byte {
	marks := make(map[string][]byte, len(l.marks[source]))
	for key, value := range l.marks[source] {
		marks[key] = bytes.Clone(value)
	}
	return marks
}

// snapshotDue spaces snapshots a segment apart, so that a segment can be trimmed
// soon after it is acknowledged, and at least their own size apart, so that they
// take at most half of the log however many files there are.
func (l *logState) snapshotDue(segmentBytes uint64) bool {
	return l.head.volume-l.snapshot.volume >= l.snapshotSize+max(segmentBytes, l.snapshotSize)
}

// addSnapshot must come first in the buffer. It keeps the marks of sources that
// are no longer configured, which may well come back.
func (l *logState) addSnapshot(d *entryBuffer, stream string) {
	d.begin(snapshotEntry)
	d.buffer.Text(stream)
	d.cursor(l.head)
	d.cursor(l.acked)
	d.buffer.Count(len(l.marks))
	for _, source := range slices.Sorted(maps.Keys(l.marks)) {
		marks := l.marks[source]
		d.buffer.Text(source)
		d.buffer.Count(len(marks))
		for _, key := range slices.Sorted(maps.Keys(marks)) {
			d.mark(feed.Mark{Key: key, Value: marks[key]})
		}
	}
}
