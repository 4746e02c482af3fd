package shipper

import (
	"bytes"
	"hash/maphash"
	"maps"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// recordCounts counts records by their offset and body.
type recordCounts struct {
	seed   maphash.Seed
	counts map[uint64]int32
}

func (t recordCounts) key(record feed.Record) uint64 {
	return maphash.Bytes(t.seed, record.Body) ^ maphash.Comparable(t.seed, record.Offset)
}

func (t recordCounts) add(runs []feed.Run) {
	for _, run := range runs {
		for _, record := range run.Records {
			t.counts[t.key(record)]++
		}
	}
}

// countOff reports whether the record was counted, and counts it once less.
func (t recordCounts) countOff(record feed.Record) bool {
	key := t.key(record)
	counted := t.counts[key] > 0
	if counted {
		t.counts[key]--
	}
	return counted
}

// without returns copies of the records that are not counted, and counts off the others.
func (t recordCounts) without(runs []feed.Run) (rest []feed.Run) {
	for _, run := range runs {
		kept := feed.Run{Headers: slices.Clone(run.Headers), OffsetHeader: run.OffsetHeader}
		for _, record := range run.Records {
			if !t.countOff(record) {
				kept.Records = append(kept.Records, feed.Record{Body: bytes.Clone(record.Body), Offset: record.Offset})
			}
		}
		if len(kept.Records) > 0 {
			rest = append(rest, kept)
		}
	}
	return rest
}

// A rereading is what the sources have of the destroyed records.
type rereading struct {
	// batches are those that the sources have passed, and would not give again.
	batches []feed.Batch
	// likely are the records among which are those whose earlier positions were destroyed too.
	likely []feed.Batch
	// beyond is what follows the last sound positions. unread counts its records, and ahead
	// the destroyed ones among them.
	beyond        []readAhead
	unread, ahead uint64
	// gone names files that may have held some.
	gone []string
	// putOff has the sources that could not give all their records just now, each with positions
	// from before the loss. From those it comes to the destroyed records by itself, once it can.
	putOff map[string]map[string][]byte
}

// leastRoom is how much a salvage may read of a source, however small the buffer. A backlog
// outgrows that by a batch, and delivered records can come before the destroyed ones.
const leastRoom = 16 << 20

// spareRecords is how many other unknown records a salvage may repeat in its search for a few.
const spareRecords = 10_000

// readAgain asks the sources for the records that were destroyed in the backlog. It reads on
// from their last sound positions, then takes them back to their positions before the first loss.
// A record is passed over there only if the new log will hold it anyway. The positions that the
// second reading reaches are thrown away, so it can add a repeat but cannot make a source skip a record.
func (s *store) readAgain(left *soundState, destroyed *debris, options Options) (again rereading, err error) {
	if left.firstLoss == math.MaxUint64 {
		return again, nil
	}
	known := recordCounts{maphash.MakeSeed(), map[uint64]int32{}}
	var earlier logState
	later := map[string][]feed.Mark{}
	first, _ := s.log.Bounds()
	whole := first == 0
	// A salvage starts its log with positions that have passed the records which it then carries
	// over. Until other positions follow, they are no earlier than the loss.
	carried := false
	err = s.walk(func(offset uint64, e *walked) error {
		if offset < left.firstLoss {
			whole = (whole || e.kind == snapshotEntry) && !e.gap
			if earlier.applyMarks(&e.parsedEntry) {
				carried = offset == 0 && len(earlier.marks) > 0
			}
			return nil
		}
		known.add(e.runsFrom(0))
		var set logState
		set.applyMarks(&e.parsedEntry)
		for source, marks := range set.marks {
			later[source] = append(later[source], inOrder(marks)...)
		}
		return nil
	})
	if err != nil {
		return again, err
	}
	latest := logState{marks: left.marks}
	allRoom := max(options.MaxBuffer, leastRoom)
	var passed []feed.Source
	again.putOff = map[string]map[string][]byte{}
	latestEnds := map[string]readingEnd{}
	for _, source := range options.Sources {
		room := allRoom
		if source.Resume(latest.marksOf(source.Name())) == nil {
			read := readAhead{source: source.Name()}
			latestEnds[source.Name()] = readOn(source, func(batch feed.Batch, err error) bool {
				noticed := notice{err: err}
				if options.TakeNotices != nil {
					noticed.report = options.TakeNotices(source)
				}
				read.add(batch, noticed)
				known.add(batch.Runs)
				again.unread += uint64(countRecords(batch.Runs))
				again.ahead += destroyed.count(batch.Runs)
				room -= int64(roomFor(batch.Runs))
				return room > 0
			})
			read.trim()
			again.beyond = append(again.beyond, read)
		}
		// If no position has passed the loss, a source comes to it by itself, but for the files
		// that it has retired. Those can be told from the unread ones only if all were seen.
		if _, retires := source.(feed.Rewinder); left.lastMarks >= left.firstLoss || carried || retires && room > 0 {
			passed = append(passed, source)
		}
	}
	// Files that grow meanwhile give records that are no more known than the lost ones.
	// A gap may also have held records that the sink has, and those come first.
	// So can those of a file that only the earlier positions take for a copy or a missed rotation.
	most := 2*left.destroyed() + spareRecords
	if left.endLost() {
		most = math.MaxUint64
	}
	for _, source := range passed {
		marks, all := earlier.marksOf(source.Name()), known
		if !whole || carried {
			all.counts = maps.Clone(known.counts)
		}
		if !whole {
			// A file with no earlier position may have been read long ago.
			partial := marks
			marks = latest.marksOf(source.Name())
			maps.Copy(marks, partial)
		}
		gone, err := rewind(source, marks, later[source.Name()])
		if again.gone = append(again.gone, gone...); err != nil {
			continue
		}
		// A file that a source has retired is not brought back by its positions.
		_, retires := source.(feed.Rewinder)
		putOff := func(end readingEnd) bool {
			if retires || !end.fallsShortOf(latestEnds[source.Name()]) {
				return false
			}
			if again.putOff[source.Name()] = earlier.marksOf(source.Name()); carried {
				clear(again.putOff[source.Name()])
			}
			return true
		}
		room, count, from := allRoom, uint64(0), len(again.batches)
		end := readOn(source, func(batch feed.Batch, _ error) bool {
			runs := known.without(batch.Runs)
			if len(runs) > 0 {
				again.batches = append(again.batches, feed.Batch{Runs: runs})
			}
			room, count = room-int64(roomFor(runs)), count+uint64(countRecords(runs))
			return room > 0 && count < most
		})
		if putOff(end) {
			continue
		}
		switch {
		case carried:
			_, err = rewind(source, map[string][]byte{}, append(inOrder(earlier.marksOf(source.Name())), later[source.Name()]...))
		case whole || retires:
			continue
		default:
			err = source.Resume(earlier.marksOf(source.Name()))
		}
		if err != nil {
			continue
		}
		// Or it may have had the destroyed records, and then they are its last.
		for _, batch := range again.batches[from:] {
			all.add(batch.Runs)
		}
		last := latestUnknown{known: all, most: math.MaxInt, open: map[uint64][]feed.Run{}}
		if !left.endLost() {
			last.most = int(min(2*left.lost(), math.MaxInt32))
		}
		end = readOn(source, func(batch feed.Batch, _ error) bool {
			last.add(batch.Runs)
			return last.size < allRoom
		})
		if !putOff(end) {
			again.likely = append(again.likely, last.batches()...)
		}
	}
	for _, read := range again.beyond {
		if _, back := again.putOff[read.source]; back {
			read.dropMarks()
		}
	}
	found := again.ahead
	for _, batch := range again.batches {
		found += uint64(countRecords(batch.Runs))
	}
	if found+1 == left.lost() && destroyed.holdsFlipped() {
		again.ahead++
	}
	return again, nil
}

func inOrder(marks map[string][]byte) (list []feed.Mark) {
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		list = append(list, feed.Mark{Key: key, Value: marks[key]})
	}
	return list
}

func rewind(source feed.Source, earlier map[string][]byte, later []feed.Mark) (gone []string, err error) {
	if rewinder, ok := source.(feed.Rewinder); ok {
		return rewinder.Rewind(earlier, later)
	}
	return nil, source.Resume(earlier)
}

// A readingEnd is how a source was left.
type readingEnd struct {
	failed bool
	// waiting is what it has seen and cannot give yet, if it was read as far as it goes.
	waiting []feed.Leftover
}

// readOn passes on what a source has, for as long as take returns true.
func readOn(source feed.Source, take func(feed.Batch, error) bool) (end readingEnd) {
	for {
		batch, more, err := source.Next()
		end.failed = end.failed || err != nil
		if take(batch, err) && more {
			continue
		}
		if reporter, ok := source.(feed.Reporter); ok && !more {
			end.waiting = reporter.Leftovers()
		}
		return end
	}
}

// fallsShortOf reports whether a reading may have left out something that the other had behind it. A
// multiline record waits for a pause, for instance, although it had gone out the first time.
func (e readingEnd) fallsShortOf(other readingEnd) bool {
	return e.failed || slices.ContainsFunc(e.waiting, func(left feed.Leftover) bool { return !slices.Contains(other.waiting, left) })
}
