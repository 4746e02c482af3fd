package wal

import (
	"slices"
	"sort"
	"sync"
)

// indexStride is the most that a reader passes on its way to a frame, in a part
// of a segment that the index knows.
const indexStride = 64 << 10

// An index holds the first boundary between frames in each stride of a segment.
// It lives only in memory, so it cannot disagree with the file after a crash,
// and is filled by whoever writes, recovers or reads the frames.
type index struct {
	mu     sync.Mutex
	places []place
}

// pass moves p beyond the frame that starts with h, and notes the new place.
func (x *index) pass(p *place, h frameHeader) {
	from := p.position
	p.pass(h)
	x.note(from, p)
}

// note keeps p if it is in a later stride than the position from. A nil index keeps nothing.
func (x *index) note(from int64, p *place) {
	if x == nil || p.position/indexStride == from/indexStride {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	at := sort.Search(len(x.places), func(i int) bool { return x.places[i].position >= p.position })
	if at == len(x.places) || x.places[at].position != p.position {
		x.places = slices.Insert(x.places, at, *p)
	}
}

// seek returns the last known place that is not past the record at offset, or
// the zero place.
func (x *index) seek(offset uint64) place {
	x.mu.Lock()
	defer x.mu.Unlock()
	after := sort.Search(len(x.places), func(i int) bool { return x.places[i].offset > offset })
	if after == 0 {
		return place{}
	}
	return x.places[after-1]
}
