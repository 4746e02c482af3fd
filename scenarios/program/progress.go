package program

import (
	"hash/maphash"
	"sync"

	"github.com/shipwreck/shipwreck/scenarios/play"
)

// A progress tells a program that is slow from one that is going round in circles. A
// record counts the first few times that it arrives after each start or sink fault, since a
// program may have to send everything again before it comes to what is new.
type progress struct {
	mu   sync.Mutex
	seen map[uint64]int
	// weight is that of what has counted since the start, and made how often anything has.
	weight, made int
}

// countedSends allows for a program that empties its own queue, and then reads the file again.
const countedSends = 3

var progressSeed = maphash.MakeSeed()

// note takes a delivery. Past allowance, even new records are no progress: the
// program is making them up.
func (h *progress) note(record []byte, allowance int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	sum := maphash.Bytes(progressSeed, record)
	if h.seen[sum] == countedSends || h.weight > allowance {
		return
	}
	if h.seen == nil {
		h.seen = map[uint64]int{}
	}
	h.seen[sum]++
	h.weight += len(record) + play.RecordWeight
	h.made++
}

func (h *progress) restart() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seen, h.weight = nil, 0
}

func (h *progress) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.made
}
