package taildir

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// A pendingBatch is the batch that the current call of Next is putting together.
type pendingBatch struct {
	runs    []feed.Run
	records int
	// changed holds the generations whose marks are out of date.
	changed []*generation
	marks   []feed.Mark
	values  varint.Writer

	errs     []error
	failures int
}

func (d *pendingBatch) reset() {
	clear(d.runs)
	clear(d.changed)
	*d = pendingBatch{runs: d.runs[:0], changed: d.changed[:0], marks: d.marks[:0], values: d.values[:0]}
}

func (d *pendingBatch) err() error {
	if hidden := d.failures - len(d.errs); hidden > 0 {
		return errors.Join(append(d.errs, fmt.Errorf("and %d more errors", hidden))...)
	}
	return errors.Join(d.errs...)
}

// markDirty notes that g's mark has to be written again.
func (s *Source) markDirty(g *generation) {
	if g.dirtyIn != s.batches {
		g.dirtyIn = s.batches
		s.batch.changed = append(s.batch.changed, g)
	}
}

func (s *Source) emit(g *generation, records []feed.Record) {
	if len(records) == 0 {
		return
	}
	if g.headers == nil && g.group != nil {
		g.headers = g.group.headers
	}
	for _, header := range [...]feed.Header{
		{Name: s.options.FileHeader, Value: g.matched}, {Name: s.options.BasenameHeader, Value: filepath.Base(g.matched)},
	} {
		if header.Name != "" && !slices.Contains(g.headers, header) {
			g.headers = append(slices.Clip(g.headers), header)
		}
	}
	s.batch.runs = append(s.batch.runs, feed.Run{Headers: g.headers, OffsetHeader: s.options.OffsetHeader, Records: records, File: g.id})
	s.batch.records += len(records)
	s.counts.Records += uint64(len(records))
}

func (s *Source) batchIsFull() bool {
	return s.batch.records >= s.options.BatchRecords || s.lines.Buffered() >= s.options.BatchBytes
}

func (s *Source) finishBatch() feed.Batch {
	d := &s.batch
	for _, g := range d.changed {
		switch {
		case g.removed && g.stored:
			d.marks = append(d.marks, feed.Mark{Key: markKey(g.id)})
		case !g.removed && (g.stored || g.worthStoring()):
			from := len(d.values)
			g.write(&d.values)
			g.stored, g.storedSize = true, g.seen
			d.marks = append(d.marks, feed.Mark{Key: markKey(g.id), Value: slices.Clip(d.values[from:])})
		}
	}
	return feed.Batch{Runs: d.runs, Marks: d.marks}
}
