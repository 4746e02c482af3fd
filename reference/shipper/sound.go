package shipper

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// A soundState is what the sound entries of a log with gaps add up to. It goes by the
// records' numbers, since a salvage can move entries to other offsets.
type soundState struct {
	stream string
	// acked is the number of the first record that the sink is not known to have.
	acked uint64
	marks map[string]map[string][]byte
	gaps  []gap
	// firstLoss is the offset of the first gap that may have held undelivered records.
	firstLoss uint64
	// lastMarks is the offset of the last entry with marks.
	lastMarks uint64
}

// A gap is destroyed entries, and the numbers of the records that they held.
type gap struct {
	offset, resume uint64
	before, after  uint64
	// open is true if no later entry tells after.
	open bool
}

func (g gap) undelivered(acked uint64) uint64 { return g.after - min(g.after, max(g.before, acked)) }

func (r *soundState) lost() (count uint64) {
	for _, g := range r.gaps {
		count += g.undelivered(r.acked)
	}
	return count
}

// destroyed counts the records of the gaps from the first loss on, delivered or not.
func (r *soundState) destroyed() (count uint64) {
	for _, g := range r.gaps {
		if g.offset >= r.firstLoss {
			count += g.undelivered(0)
		}
	}
	return count
}

func (r *soundState) endLost() bool { return len(r.gaps) > 0 && r.gaps[len(r.gaps)-1].open }

// scanSound needs the log, unless there is none.
func (s *store) scanSound() (*soundState, error) {
	_, bookmarked, err := s.findBookmark()
	if err != nil {
		return nil, err
	}
	shrunk := s.log == nil
	if !shrunk {
		_, end := s.log.Bounds()
		shrunk = bookmarked.offset > end
	}
	if shrunk {
		// The bookmark has no checksum, so it may be what is wrong.
		bookmarked = cursor{}
	}
	r := &soundState{acked: bookmarked.sequence, firstLoss: math.MaxUint64}
	var positions logState
	var next uint64
	reach := func(sequence uint64) {
		if next = sequence; r.endLost() {
			last := &r.gaps[len(r.gaps)-1]
			last.after, last.open = max(last.before, sequence), false
		}
	}
	err = s.walk(func(offset uint64, e *walked) error {
		switch {
		case e.gap && r.endLost():
			r.gaps[len(r.gaps)-1].resume = e.resume
		case e.gap:
			r.gaps = append(r.gaps, gap{offset: offset, resume: e.resume, before: next, open: true})
		case e.kind == recordsEntry:
			reach(e.sequence)
			next += e.count
		case e.kind == snapshotEntry:
			r.stream = e.stream
			reach(e.sequence)
		case e.kind == ackedEntry && r.endLost() && e.acked.offset >= r.gaps[len(r.gaps)-1].resume:
			reach(e.acked.sequence)
		}
		if r.acked = max(r.acked, e.acked.sequence); positions.applyMarks(&e.parsedEntry) {
			r.lastMarks = offset
		}
		return nil
	})
	if shrunk && !r.endLost() {
		r.gaps = append(r.gaps, gap{offset: math.MaxUint64, before: next, open: true})
	}
	if i := slices.IndexFunc(r.gaps, func(g gap) bool { return g.open || g.undelivered(r.acked) > 0 }); i >= 0 {
		r.firstLoss = r.gaps[i].offset
	}
	r.marks = positions.marks
	return r, err
}

// A walked entry is a parsed one, or a gap after which the log goes on at resume.
type walked struct {
	parsedEntry
	gap    bool
	resume uint64
}

// walk shows each entry and each gap of the log, in order.
func (s *store) walk(visit func(offset uint64, e *walked) error) error {
	if s.log == nil {
		return nil
	}
	reader := s.log.NewReader(0)
	defer func() { _ = reader.Close() }()
	for {
		var e walked
		offset, entry, err := reader.Next()
		if damage, ok := errors.AsType[*wal.DamageError](err); ok && damage.Resume > 0 {
			// Closing a descriptor that was only read from loses nothing.
			_ = reader.Close()
			reader, offset, e = s.log.NewReader(damage.Resume), damage.Offset, walked{gap: true, resume: damage.Resume}
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if e.parsedEntry, err = parseEntry(entry); err != nil {
			return badEntry(offset, err)
		}
		if err := visit(offset, &e); err != nil {
			return err
		}
		if e.fields.Damaged() {
			return badEntry(offset, errFields)
		}
	}
}

// runsFrom returns the entry's records that have a given number or a higher one.
func (e *walked) runsFrom(sequence uint64) (runs []feed.Run) {
	if e.kind != recordsEntry {
		return nil
	}
	delivered := max(sequence, e.sequence) - e.sequence
	for range e.fields.Count() {
		run, _ := readRun(&e.fields, nil)
		skip := min(delivered, uint64(len(run.Records)))
		if run.Records, delivered = run.Records[skip:], delivered-skip; len(run.Records) > 0 {
			runs = append(runs, run)
		}
	}
	return runs
}
