package shipper

import (
	"context"
	"fmt"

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
	bodies  []byte
}

// load gathers the next delivery, out of the entries that the ledger has seen.
func (f *forwarder) load(s *store) error {
	if f.log != s.log {
		f.release()
		f.log, f.reader = s.log, s.log.NewReader(f.loaded.offset)
	}
	for !f.offered && f.loaded.offset < s.head.offset &&
		f.loaded.volume-f.acked.volume < deliveryBytes && len(f.records) < deliveryRecords {
		offset, entry, err := f.reader.Next()
		if err != nil {
			return fmt.Errorf("read the log: %w", flagDamage(err))
		}
		if offset != f.loaded.offset {
			err = fmt.Errorf("the log goes on at entry %d", offset)
		} else {
			err = f.add(entry)
		}
		if err != nil {
			// The reader has moved on, and the entry must not be skipped.
			f.release()
			return badEntry(f.loaded.offset, err)
		}
	}
	return nil
}

func (f *forwarder) add(entry []byte) error {
	kind, fields, err := openEntry(entry)
	if err != nil {
		return err
	}
	if kind != recordsEntry {
		f.loaded.pass(entry, 0)
		return nil
	}
	// The reader will reuse the entry's memory.
	start := len(f.bodies)
	f.bodies = append(f.bodies, fields.rest...)
	fields.rest = f.bodies[start:]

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

// deliver offers what has been loaded, and returns how many records the sink took.
func (f *forwarder) deliver(ctx context.Context, stream string) (int, error) {
	count := len(f.records)
	if count > 0 {
		f.offered = true
		if err := f.sink.Deliver(ctx, Delivery{Stream: stream, Sequence: f.acked.sequence, Runs: f.runs}); err != nil {
			return 0, fmt.Errorf("deliver records %d to %d: %w", f.acked.sequence, f.loaded.sequence-1, err)
		}
	}
	f.acked, f.offered = f.loaded, false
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
