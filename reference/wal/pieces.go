package wal

import (
	"hash/crc32"
	"slices"
)

// A piece is a frame of a damaged segment, or a stretch of it in which none can be found.
type piece struct {
	position int64
	// count is the number of offsets that it takes. A stretch does not tell its own.
	count   uint64
	stretch bool
	// body is nil if the records are lost.
	body    []byte
	written int64
	// known is true of a gap that an earlier salvage left.
	known bool
	// moved is true if the records may be at higher offsets than they were.
	moved bool
}

func (p piece) lost() bool { return p.body == nil && !p.known }

// findSeed returns the seed of a segment, even if its header is destroyed. Any frame's
// check gives one, which is believed if the frame's chain or the next header agrees.
func findSeed(data []byte, base uint64) (seed uint32, ok bool) {
	if len(data) >= segmentHeaderSize && checksumHolds(data[:segmentHeaderSize]) {
		// The frames of another segment are sound too, and must not pass for ours.
		return firstBoundary(data).seed, firstBoundary(data).offset == base
	}
	var p boundary
	for at := int64(segmentHeaderSize); at+frameHeaderSize <= int64(len(data)); at++ {
		h := frameHeader(data[at:])
		end := at + h.size()
		if !h.fits(at) || end > int64(len(data)) {
			continue
		}
		h.layOutCheck(&p.scratch, at, 0)
		seed = unwind(h.check(), p.scratch[:])
		p.seed, p.chain, p.position = seed, seed, end
		if at == segmentHeaderSize && p.chainOf(data[at:end]) == h.chain() || p.acceptsIn(data) {
			return seed, true
		}
	}
	return 0, false
}

// unwind returns the value from which crc32.Update comes to sum by way of data.
func unwind(sum uint32, data []byte) uint32 {
	sum = ^sum
	for _, b := range slices.Backward(data) {
		for range 8 {
			if sum>>31 == 1 {
				sum = (sum^crc32.Castagnoli)<<1 | 1
			} else {
				sum <<= 1
			}
		}
		sum ^= uint32(b)
	}
	return ^sum
}

func (p *boundary) acceptsIn(data []byte) bool {
	return p.position+frameHeaderSize <= int64(len(data)) && p.accepts(frameHeader(data[p.position:]))
}

// repairHeader puts right a header that is wrong in one byte, so that a flipped bit does
// not hide how many records its frame has. The frame's chain still has to hold.
func (p *boundary) repairHeader(data []byte) bool {
	if p.position+frameHeaderSize > int64(len(data)) {
		return false
	}
	h := frameHeader(data[p.position:][:frameHeaderSize])
	for i, was := range h {
		for h[i]++; h[i] != was; h[i]++ {
			if p.accepts(h) {
				return true
			}
		}
	}
	return false
}

// splitPieces divides a segment into pieces, and mends headers in data as it goes. synced is how
// much of the segment its frames say was durable.
func splitPieces(data []byte, seed uint32) (pieces []piece, synced int64) {
	size := int64(len(data))
	p := boundary{seed: seed, chain: seed, position: segmentHeaderSize}
	for p.position < size {
		if !p.acceptsIn(data) && !p.repairHeader(data) {
			pieces = append(pieces, piece{position: p.position, stretch: true})
			if p.position+frameHeaderSize <= size {
				// If this field has survived, the next frame can be verified.
				p.chain = frameHeader(data[p.position:]).chain()
			}
			for p.position < size && !p.acceptsIn(data) {
				p.position++
			}
			continue
		}
		h := frameHeader(data[p.position:])
		found := piece{position: p.position, count: h.count(), written: h.written()}
		if frame := data[p.position:min(p.position+h.size(), size)]; int64(len(frame)) == h.size() && p.chainOf(frame) == h.chain() {
			if found.known = h.gap(); holdsRecords(frame[frameHeaderSize:], h.count()) {
				found.body = frame[frameHeaderSize:]
			}
		}
		pieces, synced = append(pieces, found), max(synced, h.synced())
		p.pass(h)
	}
	if p.position > size {
		// The file ends inside a frame, and any number more may have followed.
		pieces = append(pieces, piece{position: size, stretch: true})
	}
	return pieces, synced
}

// numberUpTo gives the stretches their counts, so that the pieces take exactly total
// offsets. Between two stretches the offsets cannot be known. The records there are lost,
// unless they may be renumbered. Then they go as high as they can, so that a reader which
// resumes from an old offset can meet a record twice but cannot miss one.
func numberUpTo(pieces []piece, total uint64, renumber bool) []piece {
	first := slices.IndexFunc(pieces, func(p piece) bool { return p.stretch })
	if first < 0 {
		first = len(pieces)
	}
	for i, p := range pieces[:first] {
		if p.count > total {
			first, pieces = i, pieces[:i]
			break
		}
		total -= p.count
	}
	if first == len(pieces) || total == 0 {
		return append(pieces[:first], piece{count: total, stretch: true})
	}
	uncertain := false
	for i := len(pieces) - 1; i > first; i-- {
		p := &pieces[i]
		if uncertain = uncertain || p.stretch || p.count > total; p.count > total || uncertain && !renumber {
			*p = piece{stretch: true}
		}
		p.moved, total = uncertain, total-p.count
	}
	pieces[first].count = total
	return pieces
}

// numberFreely is numberUpTo for pieces that end at size with no known offset. The records
// behind a stretch go above every offset that they could have had, as each takes a byte.
func numberFreely(pieces []piece, size int64) []piece {
	if first := slices.IndexFunc(pieces, func(p piece) bool { return p.stretch }); first >= 0 {
		pieces[first].count = uint64(max(size-pieces[first].position, 0))
		for i := range pieces[first:] {
			pieces[first+i].moved = true
		}
	}
	return pieces
}

// numberLast numbers the pieces of the last segment, and drops a torn tail.
func numberLast(pieces []piece, size, synced int64, known marker, renumber bool) []piece {
	within := slices.IndexFunc(pieces, func(p piece) bool { return p.position >= known.size })
	if within < 0 {
		within = len(pieces)
	}
	beyond := slices.Clone(pieces[within:])
	if pieces = pieces[:within]; size < known.size {
		pieces = append(pieces, piece{position: size, stretch: true})
	}
	if within > 0 && len(beyond) > 0 && beyond[0].position > known.size {
		// The stretch before goes on past what is known to have been synced.
		beyond = slices.Insert(beyond, 0, piece{position: known.size, stretch: true})
	}
	if torn := slices.IndexFunc(beyond, func(p piece) bool { return p.lost() && p.position >= synced }); torn >= 0 {
		beyond, size = beyond[:torn], beyond[torn].position
	}
	return append(numberUpTo(pieces, known.next-known.base, renumber), numberFreely(beyond, size)...)
}
