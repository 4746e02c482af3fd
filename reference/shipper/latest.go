package shipper

import (
	"bytes"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// latestUnknown finds destroyed records in files that are read from their start. Such a file gives
// what was delivered long ago, then what was destroyed, and then what is known, if anything. So
// only the end of each stretch of unknown records is kept.
type latestUnknown struct {
	known recordCounts
	// most is how many of a stretch are kept.
	most int
	// open has each file's current stretch, a record to a run, and kept those that have ended.
	open map[uint64][]feed.Run
	kept []feed.Batch
	// size is the room that all of them take.
	size int64
}

func (l *latestUnknown) add(runs []feed.Run) {
	for _, run := range runs {
		headers := slices.Clone(run.Headers)
		for _, record := range run.Records {
			if l.known.countOff(record) {
				l.endStretch(run.File)
				continue
			}
			one := feed.Run{Headers: headers, OffsetHeader: run.OffsetHeader, Records: []feed.Record{{Body: bytes.Clone(record.Body), Offset: record.Offset}}}
			stretch := l.open[run.File]
			stretch = append(stretch, one)
			if l.size += int64(roomFor(stretch[len(stretch)-1:])); len(stretch) > l.most {
				l.size -= int64(roomFor(stretch[:1]))
				stretch[0], stretch = feed.Run{}, stretch[1:]
			}
			l.open[run.File] = stretch
		}
	}
}

func (l *latestUnknown) endStretch(file uint64) {
	const batchRecords = 256
	for runs := range slices.Chunk(l.open[file], batchRecords) {
		l.kept = append(l.kept, feed.Batch{Runs: runs})
	}
	delete(l.open, file)
}

func (l *latestUnknown) batches() []feed.Batch {
	for _, file := range slices.Sorted(maps.Keys(l.open)) {
		l.endStretch(file)
	}
	return l.kept
}
