package broker

import (
	"maps"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const (
	keptRuns    = 16
	keptBatches = 5
)

// A Producer says who sends a batch, so that repeats can be dropped. The zero
// value is nobody, whose records are stored as often as they are sent.
type Producer struct {
	// ID has at most 128 bytes.
	ID string
	// Sequence numbers the batch's first record, and the others follow densely.
	// Within a partition, an ID and a number must never name two different
	// records. Numbers may start anywhere and may be left out.
	Sequence uint64
}

// A run is the sequence numbers from start up to, but not including, end.
type run struct{ start, end uint64 }

func (r run) write(w *varint.Writer) {
	w.Uint(r.start)
	w.Uint(r.end - r.start)
}

func readRun(fields *varint.Reader) run {
	start := fields.Uint()
	return run{start, start + fields.Uint()}
}

// A storedBatch is a batch's sequence numbers, and the offset that Produce returned for it.
type storedBatch struct {
	run
	offset uint64
}

// A producerState keeps runs, not just the highest number. Otherwise a producer
// that gave up on a batch and came back to it would be told that it was stored.
type producerState struct {
	// runs are in order, and neither overlap nor touch.
	runs []run
	// recent is never empty, and ends with the newest.
	recent []storedBatch
}

func (p *producerState) holds(sequence uint64) bool {
	return slices.ContainsFunc(p.runs, func(r run) bool { return r.start <= sequence && sequence < r.end })
}

func (p *producerState) newest() uint64 { return p.recent[len(p.recent)-1].offset }

func (p *producerState) add(batch storedBatch) {
	p.recent = keepLast(append(p.recent, batch), keptBatches)
	merged, from := batch.run, 0
	for from < len(p.runs) && p.runs[from].end < merged.start {
		from++
	}
	to := from
	for ; to < len(p.runs) && p.runs[to].start <= merged.end; to++ {
		merged = run{min(merged.start, p.runs[to].start), max(merged.end, p.runs[to].end)}
	}
	p.runs = keepLast(slices.Replace(p.runs, from, to, merged), keptRuns)
}

func keepLast[T any](list []T, count int) []T {
	return slices.Delete(list, 0, max(len(list)-count, 0))
}

// A producerTable depends on nothing but the stamps in a partition's log, so
// recovery rebuilds it exactly.
type producerTable map[string]*producerState

// dropRepeats returns the records that are new. If there are none, offset is the one to
// wait for.
func (t producerTable) dropRepeats(s stamp, records [][]byte) (fresh [][]byte, offset uint64) {
	p := t[s.id]
	if p == nil || p.runs[len(p.runs)-1].end <= s.start {
		return records, 0
	}
	for _, batch := range p.recent {
		if batch.run == s.run {
			return nil, batch.offset
		}
	}
	for i, record := range records {
		if !p.holds(s.start + uint64(i)) {
			fresh = append(fresh, record)
		}
	}
	return fresh, p.newest()
}

// note records a batch whose new records start at offset.
func (t producerTable) note(s stamp, offset uint64, limit int) {
	if s.id == "" {
		return
	}
	if t[s.id] == nil {
		for len(t) >= limit {
			delete(t, t.leastRecent())
		}
		t[s.id] = &producerState{}
	}
	t[s.id].add(storedBatch{s.run, offset})
}

// leastRecent does not depend on the map's order, since no two batches share an offset.
func (t producerTable) leastRecent() (id string) {
	oldest := uint64(math.MaxUint64)
	for candidate, p := range t {
		if p.newest() <= oldest {
			id, oldest = candidate, p.newest()
		}
	}
	return id
}

func (t producerTable) write(w *varint.Writer) {
	w.Count(len(t))
	for _, id := range slices.Sorted(maps.Keys(t)) {
		w.Text(id)
		w.Count(len(t[id].runs))
		for _, r := range t[id].runs {
			r.write(w)
		}
		w.Count(len(t[id].recent))
		for _, batch := range t[id].recent {
			batch.write(w)
			w.Uint(batch.offset)
		}
	}
}

func (t producerTable) read(fields *varint.Reader) {
	for range fields.Size() {
		id, p := fields.Text(), &producerState{}
		for range fields.Below(keptRuns + 1) {
			p.runs = append(p.runs, readRun(fields))
		}
		for range fields.Below(keptBatches + 1) {
			p.recent = append(p.recent, storedBatch{readRun(fields), fields.Uint()})
		}
		if len(p.runs) == 0 || len(p.recent) == 0 {
			fields.Require(false)
			return
		}
		t[id] = p
	}
}
