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

// A frameRun is whole frames that have been verified.
type frameRun []byte

func (r frameRun) cut() (body []byte, rest frameRun) {
	size := frameHeader(r).size()
	return r[frameHeaderSize:size], r[size:]
}

// smallFrames verifies and passes the small frames that lie ready in the window, up to the
// record at end. The caller has just had the first one's header, and turns to frameOf if
// none is returned.
//
// A long checksum is several times as fast as short ones, so two cover all the frames.
// Each chain continues the one before, so the chained bytes of all must give the last. Each
// header's check starts from the seed instead, but a CRC can be made to go on as if from
// the seed by folding the seed and its value so far into the next four bytes. The headers
// are joined in that way, and must give the last check.
//
// That covers every byte, but it would pass a stale frame that differs from the right one
// only in its chain. So it is for readers: recovery, which decides what the log holds,
// goes frame by frame.
func (s *scanner) smallFrames(end uint64) frameRun {
	ready := s.window[s.position-s.windowStart:]
	ready = ready[:min(int64(len(ready)), s.limit-s.position, maxGathered)]
	// The index wants the first boundary in the next stride, so that ends the run.
	nextStride := (s.position/indexStride + 1) * indexStride
	s.gathered = slices.Grow(s.gathered[:0], len(ready)+len(ready)/frameHeaderSize*checkedBytes)
	chained, checked := s.gathered[:0], s.gathered[len(ready):len(ready)]

	var last frameHeader
	position, offset, check := s.position, s.offset, s.seed
	for rest := ready; len(rest) >= frameHeaderSize && position < nextStride; {
		header := frameHeader(rest[:frameHeaderSize])
		size := header.size()
		if size > min(int64(len(rest)), maxSmallFrame) || !header.fits(position) || offset+header.count() > end ||
			!holdsRecords(rest[frameHeaderSize:size], header.count()) {
			break
		}
		chained = append(append(chained, header[:chainedHeaderBytes]...), rest[frameHeaderSize:size]...)
		checked = checked[:len(checked)+checkedBytes]
		header.layOutCheck((*[checkedBytes]byte)(checked[len(checked)-checkedBytes:]), position, check^s.seed)
		last, position, offset, check = header, position+size, offset+header.count(), header.check()
		rest = rest[size:]
	}
	if last == nil || crc32.Update(s.seed, castagnoli, checked) != check || crc32.Update(s.chain, castagnoli, chained) != last.chain() {
		return nil
	}
	from := s.position
	s.position, s.offset, s.chain, s.written = position, offset, last.chain(), last.written()
	s.index.note(from, &s.boundary)
	return ready[:position-from]
}
