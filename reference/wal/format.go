package wal

// A log is a directory of segments, each named after the offset of its first
// record: 00000000000000000042.wal. Integers are little-endian and checksums
// are CRC-32C.
//
// A segment starts with a header:
//
//	 0  version  1 byte   1
//	 1  magic    3 bytes  "WAL"
//	 4  base     8 bytes  offset of the first record, as in the name
//	12  salt     8 bytes  random
//	20  check    4 bytes  of bytes 0 to 19; also the segment's seed
//
// The header and the name are synced before anything follows. A bad header
// with bytes after it is therefore damage, not a crash during creation.
//
// Frames follow, one for each batch:
//
//	 0  length   4 bytes  of the body
//	 4  count    4 bytes  of records
//	 8  synced   8 bytes  how much of the segment was durable before this write
//	16  chain    4 bytes  of bytes 0 to 15 and the body, continued from the
//	                      previous frame's chain, or from the seed
//	20  check    4 bytes  of bytes 0 to 19 and the frame's position as 8 bytes,
//	                      continued from the seed
//	24  body              for each record, its length as a uvarint and its bytes
//
// A power loss can fill unsynced space with a deleted segment's bytes. The seed
// and the position keep those from passing, and the chain rejects a frame that
// once followed a different one. The check stands alone so that a length is
// verified before it is used, and so that frames can be found beyond a bad one.
// If any of those says that the bad one had been synced, it is damage.
// Otherwise it is a torn tail: unsynced sectors reach the disk in any order.
//
// A frame with no records only vouches for those before it. Close writes one.
//
// A segment is synced before its successor is created, and it ends where the
// successor's base is reached. Bytes after that mean nothing.

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	formatVersion     = 1
	magic             = "WAL"
	segmentHeaderSize = 24
	frameHeaderSize   = 24
	saltSize          = 8
	segmentSuffix     = ".wal"
	baseDigits        = 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	order      = binary.LittleEndian
)

func segmentPath(dir string, base uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%0*d%s", baseDigits, base, segmentSuffix))
}

func parseSegmentName(name string) (base uint64, ok bool) {
	digits, ok := strings.CutSuffix(name, segmentSuffix)
	if !ok || len(digits) != baseDigits {
		return 0, false
	}
	base, err := strconv.ParseUint(digits, 10, 64)
	return base, err == nil
}

func encodeSegmentHeader(base uint64, salt [saltSize]byte) (header []byte, seed uint32) {
	header = append(make([]byte, 0, segmentHeaderSize), formatVersion)
	header = append(header, magic...)
	header = order.AppendUint64(header, base)
	header = append(header, salt[:]...)
	seed = crc32.Checksum(header, castagnoli)
	return order.AppendUint32(header, seed), seed
}

// decodeSegmentHeader returns the seed, or what is wrong with the header.
func decodeSegmentHeader(header []byte, base uint64) (seed uint32, flaw string) {
	seed = order.Uint32(header[20:])
	switch {
	case string(header[1:4]) != magic:
		return 0, "not a segment header"
	case header[0] != formatVersion:
		return 0, fmt.Sprintf("format version %d, but this release reads only version %d", header[0], formatVersion)
	case seed != crc32.Checksum(header[:20], castagnoli):
		return 0, "bad segment header checksum"
	case order.Uint64(header[4:]) != base:
		return 0, fmt.Sprintf("the header belongs to the segment at offset %d", order.Uint64(header[4:]))
	}
	return seed, ""
}

// A frameHeader is the first frameHeaderSize bytes of a frame.
type frameHeader []byte

func (h frameHeader) size() int64   { return frameHeaderSize + int64(order.Uint32(h)) }
func (h frameHeader) count() uint64 { return uint64(order.Uint32(h[4:])) }
func (h frameHeader) synced() int64 { return int64(order.Uint64(h[8:])) }
func (h frameHeader) chain() uint32 { return order.Uint32(h[16:]) }

// A place is a boundary between frames, with all that is needed to write or
// verify the frame that comes next.
type place struct {
	seed, chain uint32
	position    int64
	offset      uint64
	// scratch is here because a slice passed to crc32 escapes to the heap.
	scratch [8]byte
}

func firstPlace(base uint64, seed uint32) place {
	return place{seed: seed, chain: seed, position: segmentHeaderSize, offset: base}
}

func (p *place) headerCheck(h frameHeader) uint32 {
	order.PutUint64(p.scratch[:], uint64(p.position))
	return crc32.Update(crc32.Update(p.seed, castagnoli, h[:20]), castagnoli, p.scratch[:])
}

func (p *place) chainOf(frame []byte) uint32 {
	return crc32.Update(crc32.Update(p.chain, castagnoli, frame[:16]), castagnoli, frame[frameHeaderSize:])
}

// accepts reports whether h was written at this position of this segment.
func (p *place) accepts(h frameHeader) bool {
	return h.synced() >= segmentHeaderSize && h.synced() <= p.position && order.Uint32(h[20:]) == p.headerCheck(h)
}

func (p *place) pass(h frameHeader) {
	p.chain = h.chain()
	p.position += h.size()
	p.offset += h.count()
}

// stamp ties a frame from appendFrame to this place, and moves past it.
func (p *place) stamp(frame []byte, synced int64) {
	order.PutUint64(frame[8:], uint64(synced))
	order.PutUint32(frame[16:], p.chainOf(frame))
	order.PutUint32(frame[20:], p.headerCheck(frame))
	p.pass(frame)
}

// appendFrame encodes a batch, leaving blank the fields that depend on its place.
func appendFrame(buffer []byte, records [][]byte) []byte {
	start := len(buffer)
	buffer = append(buffer, make([]byte, frameHeaderSize)...)
	for _, record := range records {
		buffer = binary.AppendUvarint(buffer, uint64(len(record)))
		buffer = append(buffer, record...)
	}
	order.PutUint32(buffer[start:], uint32(len(buffer)-start-frameHeaderSize))
	order.PutUint32(buffer[start+4:], uint32(len(records)))
	return buffer
}

func cutRecord(body []byte) (record, rest []byte, ok bool) {
	length, n := binary.Uvarint(body)
	if n <= 0 || length > uint64(len(body)-n) {
		return nil, nil, false
	}
	end := n + int(length)
	return body[n:end:end], body[end:], true
}

// holdsRecords reports whether body is exactly count records.
func holdsRecords(body []byte, count uint64) bool {
	for range count {
		_, rest, ok := cutRecord(body)
		if !ok {
			return false
		}
		body = rest
	}
	return len(body) == 0
}
