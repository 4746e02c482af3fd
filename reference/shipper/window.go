package shipper

import (
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// A window takes no further source batch once it has reached either size.
// That bounds memory, a delivery, and the repeats after a crash.
const (
	deliveryBytes   = 1 << 20
	deliveryRecords = 4096
)

// A window is a stretch of the log's records in memory.
type window struct {
	// runs has the records from acked to loaded. While only some of a window's
	// records are gone, acked keeps its first entry and only its sequence moves.
	acked, loaded cursor
	// offered is true once the sink has seen some of runs. No more are added then.
	offered bool

	log    *wal.Log
	reader *wal.Reader

	// runs point into records and bodies but for the last few, which are borrowed
	// from an entryBuffer.
	runs     []feed.Run
	borrowed int
	records  []feed.Record
	bodies   []byte
}

func (w *window) count() int { return int(w.loaded.sequence - w.acked.sequence) }

// load gathers the next records, out of the entries that the logState has seen. While
// the sink keeps up they are all in the last commit, and the log is never read.
func (w *window) load(s *store, committed *entryBuffer) error {
	for !w.offered && w.loaded.offset < s.head.offset {
		full := w.loaded.volume-w.acked.volume >= deliveryBytes || w.count() >= deliveryRecords
		entry, runs, held := committed.holds(w.loaded.offset)
		// Entries with no records go with a full window, or the next would start in the log.
		if full && (!held || runs != nil) {
			return nil
		}
		if held {
			w.borrow(entry, runs)
			continue
		}
		if err := w.readEntry(s.log); err != nil {
			return err
		}
	}
	return nil
}

func (w *window) readEntry(log *wal.Log) error {
	entry, err := w.read(log)
	if err != nil {
		return err
	}
	if err := w.add(entry); err != nil {
		// The reader has moved on, and the entry must not be skipped.
		w.release()
		return badEntry(w.loaded.offset, err)
	}
	return nil
}

func (w *window) borrow(entry []byte, runs []feed.Run) {
	// The reader is left behind.
	w.release()
	for _, run := range runs {
		if len(run.Records) > 0 {
			w.runs, w.borrowed = append(w.runs, run), w.borrowed+1
		}
	}
	w.loaded.pass(entry, uint64(countRecords(runs)))
}

func (w *window) read(log *wal.Log) ([]byte, error) {
	if w.log != log {
		w.release()
		w.log, w.reader = log, log.NewReader(w.loaded.offset)
	}
	offset, entry, err := w.reader.Next()
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", flagDamage(err))
	}
	if offset != w.loaded.offset {
		w.release()
		return nil, badEntry(w.loaded.offset, fmt.Errorf("the log goes on at entry %d", offset))
	}
	return entry, nil
}

func (w *window) add(entry []byte) error {
	e, err := parseEntry(entry)
	if err != nil {
		return err
	}
	if e.kind != recordsEntry {
		w.loaded.pass(entry, 0)
		return nil
	}
	start := len(w.bodies)
	// The reader will reuse the entry's memory.
	fields, sequence, count := varint.NewReader(w.keep(e.fields.Rest())), e.sequence, e.count
	runs, records := w.runs, w.records
	for range fields.Count() {
		var run feed.Run
		if run, records = readRun(fields, records); len(run.Records) > 0 {
			runs = append(runs, run)
		}
	}
	// An earlier run may have stopped with some of these records acknowledged.
	resumed := w.count() == 0 && sequence < w.loaded.sequence
	if e.fields.Damaged() || fields.Finish() != nil {
		err = errFields
	} else if sequence != w.loaded.sequence && !resumed || count != uint64(len(records)-len(w.records)) {
		err = fmt.Errorf("it does not hold %d records from sequence %d", count, w.loaded.sequence)
	}
	if err != nil {
		w.bodies = w.bodies[:start]
		return err
	}
	acknowledged := min(w.loaded.sequence-sequence, count)
	w.runs, w.records = dropRecords(runs, int(acknowledged)), records
	w.loaded.pass(entry, count-acknowledged)
	return nil
}

func (w *window) keep(data []byte) []byte {
	start := len(w.bodies)
	w.bodies = append(w.bodies, data...)
	return slices.Clip(w.bodies[start:])
}

// detach lets the records outlive the entryBuffer that they came from.
func (w *window) detach() {
	for ; w.borrowed > 0; w.borrowed-- {
		run, start := &w.runs[len(w.runs)-w.borrowed], len(w.records)
		for _, record := range run.Records {
			w.records = append(w.records, feed.Record{Body: w.keep(record.Body), Offset: record.Offset})
		}
		run.Headers, run.Records = slices.Clone(run.Headers), slices.Clip(w.records[start:])
	}
}

// advance drops the first count records.
func (w *window) advance(count int) {
	if count == w.count() {
		w.restart(w.loaded)
		return
	}
	w.detach()
	w.runs = dropRecords(w.runs, count)
	w.acked.sequence += uint64(count)
}

func (w *window) restart(at cursor) {
	w.acked, w.loaded, w.offered, w.borrowed = at, at, false, 0
	clear(w.runs)
	w.runs, w.records, w.bodies = w.runs[:0], w.records[:0], w.bodies[:0]
}

// seek moves the window to the entry that holds a record, which is at or after from.
func (w *window) seek(log *wal.Log, from cursor, sequence uint64) error {
	if sequence < w.acked.sequence || w.acked.offset < from.offset {
		w.release()
		w.restart(from)
	}
	for sequence >= w.loaded.sequence {
		w.restart(w.loaded)
		if err := w.readEntry(log); err != nil {
			return err
		}
	}
	return nil
}

// record returns one of the window's records as a run of its own.
func (w *window) record(sequence uint64) []feed.Run {
	rest := dropRecords(slices.Clone(w.runs), int(sequence-w.acked.sequence))
	rest[0].Records = rest[0].Records[:1]
	return rest[:1]
}

func dropRecords(runs []feed.Run, count int) []feed.Run {
	emptied := 0
	for ; count > 0 && count >= len(runs[emptied].Records); emptied++ {
		count -= len(runs[emptied].Records)
	}
	if count > 0 {
		runs[emptied].Records = runs[emptied].Records[count:]
	}
	return slices.Delete(runs, 0, emptied)
}

func (w *window) release() {
	if w.reader != nil {
		// Closing a descriptor that was only read from loses nothing.
		_ = w.reader.Close()
	}
	w.log, w.reader = nil, nil
}
