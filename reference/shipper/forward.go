package shipper

import (
	"context"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/reference/wal"
)

// A delivery takes no further source batch once it has reached either size.
// That bounds memory, and the repeats after a crash.
const (
	deliveryBytes   = 1 << 20
	deliveryRecords = 4096
)

// A forwarder carries records from the log to the sink.
type forwarder struct {
	sink  Sink
	retry backoff
	// acked is what the sink has; the store learns of it with the next commit.
	// The entries from there to loaded are in runs.
	acked, loaded cursor
	// offered is true once the sink has seen runs, which must then stay as they are.
	offered bool

	log    *wal.Log
	reader *wal.Reader

	runs    []Run
	records []Record
	// Records point into bodies or, if borrowed is set, some into the last commit.
	bodies   []byte
	borrowed bool
}

// load gathers the next delivery, out of the entries that the ledger has seen. While
// the sink keeps up they are all in the last commit, and the log is never read.
func (f *forwarder) load(s *store, committed *draft) error {
	for !f.offered && f.loaded.offset < s.head.offset {
		full := f.loaded.volume-f.acked.volume >= deliveryBytes || len(f.records) >= deliveryRecords
		entry, held := committed.holds(f.loaded.offset)
		var err error
		switch {
		// Entries with no records go with a full delivery, or the next would start in the log.
		case full && (!held || kindOf(entry) == recordsEntry):
			return nil
		case held:
			f.release()
			f.borrowed = true
		default:
			if entry, err = f.read(s.log); err != nil {
				return err
			}
		}
		if err := f.add(entry, held); err != nil {
			// The reader has moved on, and the entry must not be skipped.
			f.release()
			return badEntry(f.loaded.offset, err)
		}
	}
	return nil
}

func (f *forwarder) read(log *wal.Log) ([]byte, error) {
	if f.log != log {
		f.release()
		f.log, f.reader = log, log.NewReader(f.loaded.offset)
	}
	offset, entry, err := f.reader.Next()
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", flagDamage(err))
	}
	if offset != f.loaded.offset {
		f.release()
		return nil, badEntry(f.loaded.offset, fmt.Errorf("the log goes on at entry %d", offset))
	}
	return entry, nil
}

func (f *forwarder) add(entry []byte, borrowed bool) error {
	kind, fields, err := openEntry(entry)
	if err != nil {
		return err
	}
	if kind != recordsEntry {
		f.loaded.pass(entry, 0)
		return nil
	}
	start := len(f.bodies)
	if !borrowed {
		// The reader will reuse the entry's memory.
		fields.rest = f.keep(fields.rest)
	}

	sequence, count := fields.number(), fields.number()
	runs, records := f.runs, f.records
	for range fields.length() {
		var run Run
		if run, records = fields.run(records); len(run.Records) > 0 {
			runs = append(runs, run)
		}
	}
	if err = fields.close(); err == nil && (sequence != f.loaded.sequence || count != uint64(len(records)-len(f.records))) {
		err = fmt.Errorf("it does not hold %d records from sequence %d", count, f.loaded.sequence)
	}
	if err != nil {
		f.bodies = f.bodies[:start]
		return err
	}
	f.runs, f.records = runs, records
	f.loaded.pass(entry, count)
	return nil
}

func (f *forwarder) keep(data []byte) []byte {
	start := len(f.bodies)
	f.bodies = append(f.bodies, data...)
	return slices.Clip(f.bodies[start:])
}

// detach lets a refused delivery outlive the commit that it came from.
func (f *forwarder) detach() {
	if !f.borrowed {
		return
	}
	f.borrowed = false
	for _, run := range f.runs {
		for i := range run.Records {
			run.Records[i].Body = f.keep(run.Records[i].Body)
		}
	}
}

// deliver offers what has been loaded, and returns how many records the sink took.
func (f *forwarder) deliver(ctx context.Context, stream string) (int, error) {
	count := len(f.records)
	if count > 0 {
		f.offered = true
		if err := f.sink.Deliver(ctx, Delivery{Stream: stream, Sequence: f.acked.sequence, Runs: f.runs}); err != nil {
			f.detach()
			return 0, fmt.Errorf("deliver records %d to %d: %w", f.acked.sequence, f.loaded.sequence-1, err)
		}
	}
	f.acked, f.offered, f.borrowed = f.loaded, false, false
	f.runs, f.records, f.bodies = f.runs[:0], f.records[:0], f.bodies[:0]
	return count, nil
}

func (f *forwarder) release() {
	if f.reader != nil {
		// Closing a descriptor that was only read from loses nothing.
		_ = f.reader.Close()
	}
	f.log, f.reader = nil, nil
}
