package wal

// A log is a directory of segments, each named after the offset of its first
// record: 00000000000000000042.wal. Integers are little-endian and checksums
// are CRC-32C.
//
// A segment starts with a header:
//
//	 0  version  1 byte   1, or 2 if Salvage wrote the segment
//	 1  magic    3 bytes  "WAL"
//	 4  base     8 bytes  offset of the first record, as in the name
//	12  salt     8 bytes  random
//	20  time     8 bytes  of the last frame in the previous segment
//	28  check    4 bytes  of bytes 0 to 27; also the segment's seed
//
// Every version keeps the magic and this check, so that a later format is told from
// damage. The header and the name are synced before anything follows. A bad header
// with bytes after it is therefore damage, not a crash during creation.
//
// Frames follow, one for each batch:
//
//	 0  length   4 bytes  of the body
//	 4  count    4 bytes  of records
//	 8  synced   8 bytes  how much of the segment was durable before this write
//	16  time     8 bytes  of the write, and never less than the previous frame's
//	24  chain    4 bytes  of bytes 0 to 23 and the body, continued from the
//	                      previous frame's chain, or from the seed
//	28  check    4 bytes  of bytes 0 to 27 and the frame's position as 8 bytes,
//	                      continued from the seed
//	32  body              for each record, its length as a uvarint and its bytes
//
// A power loss can fill unsynced space with a deleted segment's bytes. The seed
// and the position keep those from passing, and the chain rejects a frame that
// once followed a different one. The check stands alone so that a length is
// verified before it is used, and so that frames can be found beyond a bad one.
// If any of those says that the bad one had been synced, it is damage.
// Otherwise it is a torn tail: unsynced sectors reach the disk in any order.
//
// A frame with no records only says that those before it were synced. Close writes one,
// with the time of the frame before it.
//
// A frame with a count and no body is a gap, whose records Salvage has given up. Only a
// segment of version 2 has any.
//
// Times are signed Unix nanoseconds, or the lowest such number if the writer had
// no clock. Retention goes by them, because a copy or a touch changes an mtime.
//
// A segment is synced before its successor is created, and it ends where the
// successor's base is reached. Bytes after that mean nothing. The last segment
// may end in NULs that were written ahead of the frames.
//
// The files beside the segments are described in head.go, marker.go and synced.go.

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	formatVersion      = 1
	gapsVersion        = 2
	magic              = "WAL"
	segmentHeaderSize  = 32
	frameHeaderSize    = 32
	chainedHeaderBytes = 24
	checkedBytes       = 36
	saltSize           = 8
	segmentSuffix      = ".wal"
	baseDigits         = 20
	undated            = math.MinInt64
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

func encodeSegmentHeader(version byte, base uint64, salt [saltSize]byte, written int64) (header []byte, first boundary) {
	header = append(make([]byte, 0, segmentHeaderSize), version)
	header = append(header, magic...)
	header = order.AppendUint64(header, base)
	header = append(header, salt[:]...)
	header = order.AppendUint64(header, uint64(written))
	header = order.AppendUint32(header, crc32.Checksum(header, castagnoli))
	return header, firstBoundary(header)
}

func checksumHolds(header []byte) bool {
	return order.Uint32(header[28:]) == crc32.Checksum(header[:28], castagnoli)
}

// segmentHeaderFlaw says what is wrong with a header, if anything.
func segmentHeaderFlaw(header []byte, base uint64) string {
	switch {
	case string(header[1:4]) != magic:
		return "not a segment header"
	case !checksumHolds(header):
		return "bad segment header checksum"
	case order.Uint64(header[4:]) != base:
		return fmt.Sprintf("the header belongs to the segment at offset %d", order.Uint64(header[4:]))
	}
	return ""
}

// A frameHeader is the first frameHeaderSize bytes of a frame.
type frameHeader []byte

func (h frameHeader) size() int64    { return frameHeaderSize + int64(order.Uint32(h)) }
func (h frameHeader) count() uint64  { return uint64(order.Uint32(h[4:])) }
func (h frameHeader) synced() int64  { return int64(order.Uint64(h[8:])) }
func (h frameHeader) written() int64 { return int64(order.Uint64(h[16:])) }
func (h frameHeader) chain() uint32  { return order.Uint32(h[24:]) }
func (h frameHeader) check() uint32  { return order.Uint32(h[28:]) }

func (h frameHeader) gap() bool { return h.size() == frameHeaderSize && h.count() > 0 }

// fits reports whether h could have been written at position.
func (h frameHeader) fits(position int64) bool {
	return h.synced() >= segmentHeaderSize && h.synced() <= position
}

// layOutCheck lays out the bytes that the header's check covers, with fold XORed into the first four.
func (h frameHeader) layOutCheck(checked *[checkedBytes]byte, position int64, fold uint32) {
	*(*[28]byte)(checked[:]) = [28]byte(h)
	order.PutUint32(checked[:], order.Uint32(h)^fold)
	order.PutUint64(checked[28:], uint64(position))
}

// A boundary is a position between frames, with all that is needed to write or
// verify the frame that comes next.
type boundary struct {
	seed, chain uint32
	position    int64
	offset      uint64
	// written is the time of the frame before this boundary.
	written int64
	// gaps is true in a segment whose version allows them.
	gaps bool
	// scratch is here because a slice passed to crc32 escapes to the heap.
	scratch [checkedBytes]byte
}

func firstBoundary(segmentHeader []byte) boundary {
	seed := order.Uint32(segmentHeader[28:])
	return boundary{
		seed: seed, chain: seed, position: segmentHeaderSize, gaps: segmentHeader[0] == gapsVersion,
		offset: order.Uint64(segmentHeader[4:]), written: int64(order.Uint64(segmentHeader[20:])),
	}
}

func (p *boundary) headerCheck(h frameHeader) uint32 {
	h.layOutCheck(&p.scratch, p.position, 0)
	return crc32.Update(p.seed, castagnoli, p.scratch[:])
}

func (p *boundary) chainOf(frame []byte) uint32 {
	return crc32.Update(crc32.Update(p.chain, castagnoli, frame[:chainedHeaderBytes]), castagnoli, frame[frameHeaderSize:])
}

// accepts reports whether h was written at this position of this segment.
func (p *boundary) accepts(h frameHeader) bool {
	return h.fits(p.position) && h.check() == p.headerCheck(h)
}

func (p *boundary) pass(h frameHeader) {
	p.chain, p.written = h.chain(), h.written()
	p.position += h.size()
	p.offset += h.count()
}

// stamp ties a frame from appendFrame to this boundary.
func (p *boundary) stamp(frame []byte, synced, written int64) {
	order.PutUint64(frame[8:], uint64(synced))
	order.PutUint64(frame[16:], uint64(written))
	order.PutUint32(frame[24:], p.chainOf(frame))
	order.PutUint32(frame[28:], p.headerCheck(frame))
}

// appendFrame encodes a batch, leaving blank the fields that depend on its position.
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

// cutRecord needs a body that holdsRecords has accepted.
func cutRecord(body []byte) (record, rest []byte) {
	length, n := binary.Uvarint(body)
	end := n + int(length)
	return body[n:end:end], body[end:]
}

// holdsRecords reports whether body is exactly count records.
func holdsRecords(body []byte, count uint64) bool {
	for range count {
		length, n := binary.Uvarint(body)
		if n <= 0 || length > uint64(len(body)-n) {
			return false
		}
		body = body[n+int(length):]
	}
	return len(body) == 0
}
