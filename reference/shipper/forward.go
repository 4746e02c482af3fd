package shipper

import (
	"context"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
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
	// underway is true from an offer until its answer has been collected.
	underway bool
	answer   chan error

	log    *wal.Log
	reader *wal.Reader

	// runs point into records and bodies but for the last few, which are borrowed
	// from a draft.
	runs     []feed.Run
	borrowed int
	records  []feed.Record
	bodies   []byte
}

func (f *forwarder) count() int { return int(f.loaded.sequence - f.acked.sequence) }

// load gathers the next delivery, out of the entries that the ledger has seen. While
// the sink keeps up they are all in the last commit, and the log is never read.
func (f *forwarder) load(s *store, committed *draft) error {
	for !f.offered && f.loaded.offset < s.head.offset {
		full := f.loaded.volume-f.acked.volume >= deliveryBytes || f.count() >= deliveryRecords
		entry, runs, held := committed.holds(f.loaded.offset)
		// Entries with no records go with a full delivery, or the next would start in the log.
		if full && (!held || runs != nil) {
			return nil
		}
		if held {
			f.borrow(entry, runs)
			continue
		}
		entry, err := f.read(s.log)
		if err != nil {
			return err
		}
		if err := f.add(entry); err != nil {
			// The reader has moved on, and the entry must not be skipped.
			f.release()
			return badEntry(f.loaded.offset, err)
		}
	}
	return nil
}

func (f *forwarder) borrow(entry []byte, runs []feed.Run) {
	// The reader is left behind.
	f.release()
	for _, run := range runs {
		if len(run.Records) > 0 {
			f.runs, f.borrowed = append(f.runs, run), f.borrowed+1
		}
	}
	f.loaded.pass(entry, uint64(countRecords(runs)))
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

func (f *forwarder) add(entry []byte) error {
	kind, fields, err := openEntry(entry)
	if err != nil {
		return err
	}
	if kind != recordsEntry {
		f.loaded.pass(entry, 0)
		return nil
	}
	start := len(f.bodies)
	// The reader will reuse the entry's memory.
	fields.rest = f.keep(fields.rest)

	sequence, count := fields.number(), fields.number()
	runs, records := f.runs, f.records
	for range fields.length() {
		var run feed.Run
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

// detach lets a refused delivery outlive the draft that it came from.
func (f *forwarder) detach() {
	for ; f.borrowed > 0; f.borrowed-- {
		run, start := &f.runs[len(f.runs)-f.borrowed], len(f.records)
		for _, record := range run.Records {
			f.records = append(f.records, feed.Record{Body: f.keep(record.Body), Offset: record.Offset})
		}
		run.Headers, run.Records = slices.Clone(run.Headers), slices.Clip(f.records[start:])
	}
}

// offer hands what has been loaded to the sink, on a goroutine if aside is set.
// Nothing that it points into may change before collect.
func (f *forwarder) offer(ctx context.Context, stream string, aside bool) {
	if f.count() == 0 {
		return
	}
	f.offered = true
	if delivery := (Delivery{Stream: stream, Sequence: f.acked.sequence, Runs: f.runs}); aside {
		go f.deliver(ctx, delivery)
	} else {
		f.deliver(ctx, delivery)
	}
	f.underway = true
}

func (f *forwarder) deliver(ctx context.Context, d Delivery) { f.answer <- f.sink.Deliver(ctx, d) }

// collect waits for the answer to an offer, and returns how many records the sink took.
func (f *forwarder) collect() (int, error) {
	count := f.count()
	if f.underway {
		f.underway = false
		if err := <-f.answer; err != nil {
			f.detach()
			return 0, fmt.Errorf("deliver records %d to %d: %w", f.acked.sequence, f.loaded.sequence-1, err)
		}
	}
	f.acked, f.offered, f.borrowed = f.loaded, false, 0
	clear(f.runs)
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
