package wal

import (
	"hash/crc32"
	"slices"
)

const (
	// maxSmallFrame is the size from which a frame's own checksum runs at full speed.
	maxSmallFrame = 4 << 10
	// maxGathered keeps small frames and their copy in the processor's nearest cache.
	maxGathered = 16 << 10
)

// A run is whole frames that have been verified.
type run []byte

func (r run) cut() (body []byte, rest run) {
	size := frameHeader(r).size()
	return r[frameHeaderSize:size], r[size:]
}

// smallFrames verifies and passes the small frames that lie ready in the window, up to the
// record at end. The caller has just had the first one's header, and turns to frameOf if
// none is returned.
//
// Each frame's chain continues the one before, so one checksum over them all must give
// the last, and a long checksum is several times as fast as short ones. That covers every
// byte, but it would pass a stale frame that differs from the right one only in its chain.
// So it is for readers: recovery, which decides what the log holds, goes frame by frame.
func (s *scanner) smallFrames(end uint64) run {
	start := s.place
	ready := s.window[s.position-s.windowStart:]
	ready = ready[:min(int64(len(ready)), s.limit-s.position, maxGathered)]
	gathered, rest := slices.Grow(s.gathered[:0], len(ready)), ready
	// The index wants the first place in the next stride, so that ends the run.
	nextStride := (s.position/indexStride + 1) * indexStride
	for len(rest) >= frameHeaderSize && s.position < nextStride {
		header := frameHeader(rest)
		if header.size() > min(int64(len(rest)), maxSmallFrame) || !s.accepts(header) || s.offset+header.count() > end {
			break
		}
		body := rest[frameHeaderSize:header.size()]
		if !holdsRecords(body, header.count()) {
			break
		}
		gathered, rest = append(append(gathered, header[:chainedHeaderBytes]...), body...), rest[header.size():]
		s.pass(header)
	}
	if s.gathered = gathered; crc32.Update(start.chain, castagnoli, gathered) != s.chain {
		s.place = start
		return nil
	}
	s.index.note(start.position, &s.place)
	return ready[:len(ready)-len(rest)]
}
