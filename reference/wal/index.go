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
	mu         sync.Mutex
	boundaries []boundary
}

// pass moves p beyond the frame that starts with h, and notes the new boundary.
func (x *index) pass(p *boundary, h frameHeader) {
	from := p.position
	p.pass(h)
	x.note(from, p)
}

// note keeps p if it is in a later stride than the position from. A nil index keeps nothing.
func (x *index) note(from int64, p *boundary) {
	if x == nil || p.position/indexStride == from/indexStride {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	at := sort.Search(len(x.boundaries), func(i int) bool { return x.boundaries[i].position >= p.position })
	if at == len(x.boundaries) || x.boundaries[at].position != p.position {
		x.boundaries = slices.Insert(x.boundaries, at, *p)
	}
}

// seek returns the last known boundary that is not past the record at offset, or
// the zero boundary.
func (x *index) seek(offset uint64) boundary {
	x.mu.Lock()
	defer x.mu.Unlock()
	after := sort.Search(len(x.boundaries), func(i int) bool { return x.boundaries[i].offset > offset })
	if after == 0 {
		return boundary{}
	}
	return x.boundaries[after-1]
}
