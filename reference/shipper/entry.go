package shipper

// Each record of the log is one entry: a version byte (1), a kind byte, and
// fields. Numbers are uvarints; a string is its length and its bytes; a list is
// its length and its items.
//
//	'R' records   sequence of the first, count, list of runs
//	              run: list of (name, value), offset header, list of (offset, body)
//	'M' marks     source name, list of marks
//	              mark: key, then 0 to forget it, or 1 and a value
//	'A' acked     cursor: offset, sequence, volume
//	'S' snapshot  stream id, its own cursor, the acked cursor,
//	              list of (source name, list of marks)
//
// The first entry ever is a snapshot. A snapshot restates all that came before
// it except the records, so that the log can be trimmed up to it.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const entryVersion = 1

type entryKind byte

const (
	recordsEntry  entryKind = 'R'
	marksEntry    entryKind = 'M'
	ackedEntry    entryKind = 'A'
	snapshotEntry entryKind = 'S'
)

// An entryBuffer is consecutive entries, in a buffer that is reused. Each commit appends
// those that are new.
type entryBuffer struct {
	buffer  varint.Writer
	starts  []int
	entries [][]byte
	// runs has the runs of each records entry. They point into buffer and the pools,
	// so they can be delivered while their source reads on.
	runs       [][]feed.Run
	runPool    []feed.Run
	recordPool []feed.Record
	headerPool []feed.Header
	// stored counts the entries that are durable, from the offset first on.
	stored int
	first  uint64
}

// holds returns the log's entry at an offset and its runs, if it is one of these.
func (d *entryBuffer) holds(offset uint64) (entry []byte, runs []feed.Run, ok bool) {
	if offset < d.first || offset-d.first >= uint64(d.stored) {
		return nil, nil, false
	}
	return d.entries[offset-d.first], d.runs[offset-d.first], true
}

func (d *entryBuffer) reset() {
	clear(d.runs)
	d.buffer, d.starts, d.runs, d.stored = d.buffer[:0], d.starts[:0], d.runs[:0], 0
	d.runPool, d.recordPool, d.headerPool = d.runPool[:0], d.recordPool[:0], d.headerPool[:0]
}

func (d *entryBuffer) empty() bool { return len(d.starts) == 0 }

func (d *entryBuffer) begin(kind entryKind) {
	d.starts, d.runs = append(d.starts, len(d.buffer)), append(d.runs, nil)
	d.buffer = append(d.buffer, entryVersion, byte(kind))
}

// finish returns the entries that have yet to be stored.
func (d *entryBuffer) finish() [][]byte {
	d.entries = d.entries[:0]
	for i, start := range d.starts {
		end := len(d.buffer)
		if i+1 < len(d.starts) {
			end = d.starts[i+1]
		}
		d.entries = append(d.entries, d.buffer[start:end])
	}
	return d.entries[d.stored:]
}

func (d *entryBuffer) cursor(c cursor) {
	d.buffer.Uint(c.offset)
	d.buffer.Uint(c.sequence)
	d.buffer.Uint(c.volume)
}

func (d *entryBuffer) mark(mark feed.Mark) {
	d.buffer.Text(mark.Key)
	if d.buffer.Bool(mark.Value != nil); mark.Value != nil {
		d.buffer.Bytes(mark.Value)
	}
}

// addBatch returns how many sequence numbers the batch took.
func (d *entryBuffer) addBatch(source string, sequence uint64, batch feed.Batch) uint64 {
	count := uint64(countRecords(batch.Runs))
	if count > 0 {
		d.begin(recordsEntry)
		d.buffer.Uint(sequence)
		d.buffer.Uint(count)
		d.buffer.Count(len(batch.Runs))
		d.buffer, d.recordPool = slices.Grow(d.buffer, roomFor(batch.Runs)), slices.Grow(d.recordPool, int(count))
		start := len(d.runPool)
		for _, run := range batch.Runs {
			d.runPool = append(d.runPool, d.run(run))
		}
		d.runs[len(d.runs)-1] = slices.Clip(d.runPool[start:])
	}
	if len(batch.Marks) > 0 {
		d.begin(marksEntry)
		d.buffer.Text(source)
		d.buffer.Count(len(batch.Marks))
		for _, mark := range batch.Marks {
			d.mark(mark)
		}
	}
	return count
}

// run encodes a run, and returns it in the entryBuffer's own memory.
func (d *entryBuffer) run(run feed.Run) feed.Run {
	d.buffer.Count(len(run.Headers))
	for _, header := range run.Headers {
		d.buffer.Text(header.Name)
		d.buffer.Text(header.Value)
	}
	d.buffer.Text(run.OffsetHeader)
	d.buffer.Count(len(run.Records))
	// This loop and its counterpart run for every line, so they keep to local variables.
	buffer, records := d.buffer, d.recordPool
	for _, record := range run.Records {
		buffer = binary.AppendUvarint(buffer, uint64(record.Offset))
		buffer = append(binary.AppendUvarint(buffer, uint64(len(record.Body))), record.Body...)
		records = append(records, feed.Record{Body: slices.Clip(buffer[len(buffer)-len(record.Body):]), Offset: record.Offset})
	}
	run.Records, d.buffer, d.recordPool = slices.Clip(records[len(d.recordPool):]), buffer, records
	if start := len(d.headerPool); len(run.Headers) > 0 {
		d.headerPool = append(d.headerPool, run.Headers...)
		run.Headers = slices.Clip(d.headerPool[start:])
	} else {
		run.Headers = nil
	}
	return run
}

// roomFor lets a buffer grow once, where appending would leave several times its size
// as garbage. It need not be enough.
func roomFor(runs []feed.Run) int {
	const usualLengths = 8
	return feed.Size(runs, usualLengths)
}

// A parsedEntry has had its leading fields read, and fields has the others.
type parsedEntry struct {
	kind entryKind
	// sequence is the number of the first record in or after the entry.
	sequence, count uint64
	// stream and own, its own cursor, are a snapshot's.
	stream     string
	own, acked cursor
	fields     varint.Reader
}

var errFields = errors.New("its fields do not match its length")

func parseEntry(entry []byte) (e parsedEntry, err error) {
	switch {
	case len(entry) < 2:
		return e, errors.New("it is too short")
	case entry[0] != entryVersion:
		return e, versionError(entry[0])
	}
	e.kind, e.fields = entryKind(entry[1]), *varint.NewReader(entry[2:])
	switch f := &e.fields; e.kind {
	case recordsEntry:
		e.sequence, e.count = f.Uint(), f.Uint()
	case ackedEntry:
		e.acked = readCursor(f)
	case snapshotEntry:
		e.stream, e.own, e.acked = f.Text(), readCursor(f), readCursor(f)
		e.sequence = e.own.sequence
	case marksEntry:
	default:
		return e, errors.New("its kind is unknown")
	}
	return e, nil
}

type versionError byte

func (v versionError) Error() string {
	return fmt.Sprintf("it has version %d, but this release reads only version %d", byte(v), entryVersion)
}

func readCursor(f *varint.Reader) cursor {
	return cursor{offset: f.Uint(), sequence: f.Uint(), volume: f.Uint()}
}

// readRun decodes one run, taking room for its records from the end of pool.
func readRun(f *varint.Reader, pool []feed.Record) (feed.Run, []feed.Record) {
	var run feed.Run
	for range f.Count() {
		run.Headers = append(run.Headers, feed.Header{Name: f.Text(), Value: f.Text()})
	}
	run.OffsetHeader = f.Text()
	start, count := len(pool), f.Count()
	rest := f.Rest()
	pool = slices.Grow(pool, min(count, deliveryRecords))
	for range count {
		offset, n := binary.Uvarint(rest)
		size, m := binary.Uvarint(rest[max(n, 0):])
		if n <= 0 || m <= 0 || size > uint64(len(rest)-n-m) {
			f.Require(false)
			return run, pool
		}
		end := n + m + int(size)
		pool, rest = append(pool, feed.Record{Offset: int64(offset), Body: rest[n+m : end : end]}), rest[end:]
	}
	f.Skip(len(f.Rest()) - len(rest))
	run.Records = slices.Clip(pool[start:])
	return run, pool
}
