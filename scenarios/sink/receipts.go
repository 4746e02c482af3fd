package sink

import "sync"

// A receipt names a delivery to a sender that will ask later whether it was stored. Its zero value names none.
type receipt struct {
	channel string
	number  uint64
}

// receipts are those of one sink. To their sender a delivery is acknowledged only once it has asked.
type receipts struct {
	lock sync.Mutex
	next map[string]uint64
	// stored has those whose deliveries were taken, and awaited those of them that nobody has asked about.
	stored, awaited map[receipt]bool
}

func (r *receipts) issue(channel string) receipt {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.next == nil {
		r.next, r.stored, r.awaited = map[string]uint64{}, map[receipt]bool{}, map[receipt]bool{}
	}
	r.next[channel]++
	return receipt{channel, r.next[channel] - 1}
}

func (r *receipts) taken(asked receipt) bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.stored[asked]
}

// note is for a request that is taken whole.
func (r *receipts) note(b *batch) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if b.receipt != (receipt{}) {
		r.stored[b.receipt], r.awaited[b.receipt] = true, true
	}
	for _, confirmed := range b.confirms {
		delete(r.awaited, confirmed)
	}
}

// cutOff reports whether a sender that can ask no more is left in doubt, and so may send again.
// It does so once for each receipt.
func (r *receipts) cutOff() bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	defer clear(r.awaited)
	return len(r.awaited) > 0
}
