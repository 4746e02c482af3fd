package shipper

import (
	"bytes"
	"hash/maphash"
	"maps"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// A tally counts records by their offset and body.
type tally struct {
	seed   maphash.Seed
	counts map[uint64]int32
}

func (t tally) key(record feed.Record) uint64 {
	return maphash.Bytes(t.seed, record.Body) ^ maphash.Comparable(t.seed, record.Offset)
}

func (t tally) add(runs []feed.Run) {
	for _, run := range runs {
		for _, record := range run.Records {
			t.counts[t.key(record)]++
		}
	}
}

// without returns copies of the records that are not counted, and counts off the others.
func (t tally) without(runs []feed.Run) (rest []feed.Run) {
	for _, run := range runs {
		kept := feed.Run{Headers: slices.Clone(run.Headers), OffsetHeader: run.OffsetHeader}
		for _, record := range run.Records {
			if key := t.key(record); t.counts[key] > 0 {
				t.counts[key]--
			} else {
				kept.Records = append(kept.Records, feed.Record{Body: bytes.Clone(record.Body), Offset: record.Offset})
			}
		}
		if len(kept.Records) > 0 {
			rest = append(rest, kept)
		}
	}
	return rest
}

// readAgain asks the sources for the records that were destroyed in the backlog. It takes
// them back to their positions before the first loss, and keeps what is neither in the sound
// entries after it nor still to be read. The positions that this reading reaches are thrown
// away, so it can add a repeat but cannot make a source skip a record.
func (s *store) readAgain(left *remains, options Options) (again []feed.Batch, err error) {
	if left.lastMarks < left.firstLoss {
		// No position has passed the loss, so the sources will come to it by themselves.
		return nil, nil
	}
	known := tally{maphash.MakeSeed(), map[uint64]int32{}}
	var earlier ledger
	first, _ := s.log.Bounds()
	whole := first == 0
	err = s.walk(func(offset uint64, e *walked) error {
		if offset < left.firstLoss {
			whole = (whole || e.kind == snapshotEntry) && !e.gap
			e.applyMarks(&earlier)
		} else {
			known.add(e.runsFrom(0))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	latest := ledger{marks: left.marks}
	for _, source := range options.Sources {
		room := options.MaxBuffer
		readFrom(source, latest.marksOf(source.Name()), func(runs []feed.Run) bool {
			known.add(runs)
			room -= int64(roomFor(runs))
			return room > 0
		})
	}
	// Files that grow meanwhile give records that are no more known than the lost ones.
	most := 2 * left.lost()
	if left.endLost() {
		most = math.MaxUint64
	}
	for _, source := range options.Sources {
		marks := earlier.marksOf(source.Name())
		if !whole {
			// A file with no earlier position may have been read long ago.
			partial := marks
			marks = latest.marksOf(source.Name())
			maps.Copy(marks, partial)
		}
		room, count := options.MaxBuffer, uint64(0)
		readFrom(source, marks, func(runs []feed.Run) bool {
			if runs = known.without(runs); len(runs) > 0 {
				again = append(again, feed.Batch{Runs: runs})
			}
			room, count = room-int64(roomFor(runs)), count+uint64(countRecords(runs))
			return room > 0 && count < most
		})
	}
	return again, nil
}

// readFrom passes on what a source has, for as long as take returns true. It drops the
// source's errors: what cannot be read is not found, and is then reported as lost.
func readFrom(source feed.Source, marks map[string][]byte, take func([]feed.Run) bool) {
	if source.Resume(marks) != nil {
		return
	}
	for {
		if batch, more, _ := source.Next(); !take(batch.Runs) || !more {
			return
		}
	}
}
