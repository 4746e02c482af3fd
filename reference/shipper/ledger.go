package shipper

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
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

// A ledger is what the durable entries add up to. Recovery and commits both go
// through apply, so the two cannot come to disagree.
type ledger struct {
	// stream is empty until a snapshot has been seen.
	stream string
	head   cursor
	// acked is the acknowledged position that a restart would find.
	acked cursor
	marks map[string]map[string][]byte

	snapshot     cursor
	snapshotSize uint64
}

func (l *ledger) apply(entry []byte) error {
	kind, fields, err := openEntry(entry)
	if err != nil {
		return err
	}
	var records uint64
	switch kind {
	case recordsEntry:
		sequence := fields.number()
		if records = fields.number(); l.stream != "" && sequence != l.head.sequence {
			return fmt.Errorf("it starts at sequence %d, where %d was due", sequence, l.head.sequence)
		}
		// The runs are the forwarder's business.
		fields.rest = nil
	case marksEntry:
		l.applyMarks(&fields)
	case ackedEntry:
		l.acknowledge(fields.cursor())
	case snapshotEntry:
		l.stream, l.snapshot, l.snapshotSize = fields.text(), fields.cursor(), uint64(len(entry))
		if l.stream == "" {
			return errors.New("it names no stream")
		}
		if l.snapshot.offset != l.head.offset {
			return fmt.Errorf("it is the snapshot of entry %d", l.snapshot.offset)
		}
		l.head, l.marks = l.snapshot, nil
		l.acknowledge(fields.cursor())
		for range fields.length() {
			l.applyMarks(&fields)
		}
	default:
		return errors.New("its kind is unknown")
	}
	if err := fields.close(); err != nil {
		return err
	}
	l.head.pass(entry, records)
	return nil
}

func (l *ledger) acknowledge(position cursor) {
	if position.offset > l.acked.offset || position.offset == l.acked.offset && position.sequence > l.acked.sequence {
		l.acked = position
	}
}

func (l *ledger) applyMarks(fields *fields) {
	source := fields.text()
	if l.marks == nil {
		l.marks = map[string]map[string][]byte{}
	}
	marks := l.marks[source]
	if marks == nil {
		marks = map[string][]byte{}
		l.marks[source] = marks
	}
	for range fields.length() {
		if key := fields.text(); !fields.flag() {
			delete(marks, key)
		} else {
			marks[key] = bytes.Clone(fields.bytes())
		}
	}
}

// marksOf returns a copy that the source may keep and change.
func (l *ledger) marksOf(source string) map[string][]byte {
	marks := make(map[string][]byte, len(l.marks[source]))
	for key, value := range l.marks[source] {
		marks[key] = bytes.Clone(value)
	}
	return marks
}

// snapshotDue spaces snapshots a segment apart, so that a segment can be trimmed
// soon after it is acknowledged, and at least their own size apart, so that they
// take at most half of the log however many files there are.
func (l *ledger) snapshotDue(segmentBytes uint64) bool {
	return l.head.volume-l.snapshot.volume >= l.snapshotSize+max(segmentBytes, l.snapshotSize)
}

// addSnapshot must come first in the draft. It keeps the marks of sources that
// are no longer configured, which may well come back.
func (l *ledger) addSnapshot(d *draft, stream string) {
	d.begin(snapshotEntry)
	d.text(stream)
	d.cursor(l.head)
	d.cursor(l.acked)
	d.length(len(l.marks))
	for _, source := range slices.Sorted(maps.Keys(l.marks)) {
		marks := l.marks[source]
		d.text(source)
		d.length(len(marks))
		for _, key := range slices.Sorted(maps.Keys(marks)) {
			d.mark(feed.Mark{Key: key, Value: marks[key]})
		}
	}
}
