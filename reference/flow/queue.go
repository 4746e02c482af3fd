package flow

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/btree"
)

// A queue is a head in memory, then swap files, then an overflow in memory that
// becomes the next swap file. A record that was held, or not yet visible, when
// its neighbours were swapped out stays in memory at its own place.
type queue struct {
	name     string
	declared bool

	available btree.Map[uint64, *record]
	// held has the records that a session has taken or a penalty holds back.
	held      map[uint64]*record
	penalties []penalty
	// swaps are oldest first, and their ranges of places do not overlap.
	swaps []*swap
	// swapRetryAfter is how many arrivals must pass before a commit retries a swap-out
	// that failed, so that a full disk does not make every commit slow.
	swapRetryAfter int

	// swapping is taken before Repository.mu, and held while a swap file is read
	// or written, so that the repository need not be locked meanwhile.
	swapping sync.Mutex
}

type penalty struct {
	place uint64
	until time.Time
}

func (q *queue) remove(place uint64) *record {
	if r := q.held[place]; r != nil {
		delete(q.held, place)
		return r
	}
	r, _ := q.available.Delete(place)
	return r
}

// nextSwap returns the swap file that has the queue's oldest available record,
// or nil if that is in memory or there is none.
func (q *queue) nextSwap() *swap {
	if len(q.swaps) == 0 {
		return nil
	}
	if place, _, ok := q.available.Min(); ok && place < q.swaps[0].first {
		return nil
	}
	return q.swaps[0]
}

// take holds and returns the oldest record in memory, if there is one.
func (q *queue) take() *record {
	place, r, ok := q.available.PopMin()
	if ok {
		q.held[place] = r
	}
	return r
}

func (q *queue) release(place uint64) {
	q.available.Set(place, q.remove(place))
}

// releasePenalised releases the records whose penalty has run out.
func (q *queue) releasePenalised(now func() time.Time) {
	for len(q.penalties) > 0 && !now().Before(q.penalties[0].until) {
		q.release(q.penalties[0].place)
		q.penalties = q.penalties[1:]
	}
}

// resident returns the records in memory, held or not, in order.
func (q *queue) resident() []*record {
	records := q.available.Values()
	if len(q.held) > 0 {
		records = slices.AppendSeq(records, maps.Values(q.held))
		slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(a.place, b.place) })
	}
	return records
}

// overflowStart returns the place at which the overflow begins, if it has
// enough records for a swap file.
func (q *queue) overflowStart(threshold, size int) (place uint64, full bool) {
	spare := q.available.Len() - size
	if spare < 0 {
		return 0, false
	}
	if len(q.swaps) == 0 {
		place, _, _ = q.available.GetAt(min(threshold, spare))
		return place, spare >= threshold
	}
	last := q.swaps[len(q.swaps)-1].last
	place, _, _ = q.available.GetAt(spare)
	return last + 1, place > last
}

// maxSwapAttributeBytes keeps a swap-in within what the journal takes at once.
const maxSwapAttributeBytes = 64 << 20

// overflow returns the records for the next swap file, or none if it is too soon.
func (q *queue) overflow(threshold, size int) (records []*record) {
	start, full := q.overflowStart(threshold, size)
	if !full {
		return nil
	}
	bytes := 0
	q.available.Ascend(start, func(_ uint64, r *record) bool {
		if bytes += len(r.attributes); bytes > maxSwapAttributeBytes && len(records) > 0 {
			return false
		}
		records = append(records, r)
		return len(records) < size
	})
	return records
}

func (q *queue) allAvailable(records []*record) bool {
	return !slices.ContainsFunc(records, func(r *record) bool {
		_, ok := q.available.Get(r.place)
		return !ok
	})
}
