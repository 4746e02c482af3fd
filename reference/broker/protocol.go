package broker

// A client sends a request and reads its reply, and so on, over one connection.
// Both are frames. Fixed-size integers are little-endian.
//
//	 0  version  1 byte   1
//	 1  kind     1 byte
//	 2  length   4 bytes  of the body
//	 6  check    4 bytes  CRC-32C of bytes 0 to 5 and the body
//	10  body
//
// In a body a number is a uvarint, text and records are a number and that many
// bytes, and a list is a number and that many items.
//
//	'P' produce  topic, partition, producer ID, sequence number, list of records
//	'F' fetch    topic, partition, offset, most bytes
//	'O' offsets  topic, partition
//	'T' topics   nothing
//	'R' reply    status, error text, first offset, next offset, list of records,
//	             list of topics, each a name and its number of partitions
//
// A reply leaves zero or empty what its request does not call for. The status is
// 0 for success, 1 for trouble that may pass, 2 for an invalid request, 3 for an
// offset out of range and 4 for damage. A frame that breaks these rules or is too
// large gets status 2, and its connection is closed. A fetch that stops at a gap gets
// status 4, with the offset after the gap as the next one.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"net"
	"slices"
	"sync"

	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

const (
	protocolVersion = 1
	frameHeaderSize = 10
	frameCheckAt    = 6
)

// LargestFrameBytes bounds ServerOptions.MaxFrameBytes, well inside what the log
// takes as one batch.
const LargestFrameBytes = 256 << 20

type frameKind byte

const (
	produceFrame frameKind = 'P'
	fetchFrame   frameKind = 'F'
	offsetsFrame frameKind = 'O'
	topicsFrame  frameKind = 'T'
	replyFrame   frameKind = 'R'
)

// errBadFrame tells a peer that breaks the protocol from a connection that breaks.
var errBadFrame = errors.New("bad frame")

// largeFrames holds the memory of frames that have been sent. Small ones are not worth it.
var largeFrames sync.Pool

const largeFrameBytes = 32 << 10

func startFrame(kind frameKind, bodyBytes int) varint.Writer {
	var frame []byte
	if bodyBytes >= largeFrameBytes {
		if spare, ok := largeFrames.Get().(*[]byte); ok {
			frame = (*spare)[:0]
		}
	}
	frame = slices.Grow(frame, frameHeaderSize+bodyBytes)[:frameHeaderSize]
	frame[0], frame[1] = protocolVersion, byte(kind)
	return frame
}

// recycleFrame takes a frame that nothing refers to any more.
func recycleFrame(frame []byte) {
	if len(frame) >= largeFrameBytes && cap(frame) <= DefaultMaxFrameBytes {
		largeFrames.Put(new(frame))
	}
}

// finishFrame fills in the header of a frame whose body goes on in further parts.
func finishFrame(frame []byte, further ...[]byte) []byte {
	binary.LittleEndian.PutUint32(frame[2:], uint32(len(frame)-frameHeaderSize+totalBytes(further)))
	check := frameCheck(frame, frame[frameHeaderSize:])
	for _, part := range further {
		check = crc32.Update(check, castagnoli, part)
	}
	binary.LittleEndian.PutUint32(frame[frameCheckAt:], check)
	return frame
}

func frameCheck(header, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(header[:frameCheckAt], castagnoli), castagnoli, body)
}

// A Buffer holds one frame that has been read, and its memory serves again for the next.
// The zero value is ready for use.
type Buffer struct {
	header  [frameHeaderSize]byte
	body    []byte
	fields  varint.Reader
	records [][]byte
}

func (b *Buffer) large() bool { return cap(b.body) >= largeFrameBytes }

// readFrame returns io.EOF only if the input ends between frames.
func (b *Buffer) readFrame(r io.Reader, limit int) (_ frameKind, _ *varint.Reader, err error) {
	header := b.header[:]
	// A peer of another version may have a shorter header, and be waiting.
	if _, err := io.ReadFull(r, header[:1]); err != nil {
		return 0, nil, err
	}
	if header[0] != protocolVersion {
		return 0, nil, fmt.Errorf("%w: protocol version %d, but this release speaks only version %d", errBadFrame, header[0], protocolVersion)
	}
	if _, err := io.ReadFull(r, header[1:]); err != nil {
		return 0, nil, midFrame(err)
	}
	length := int64(binary.LittleEndian.Uint32(header[2:]))
	if length > int64(limit) {
		return 0, nil, fmt.Errorf("%w: %d bytes is over the limit of %d", errBadFrame, length, limit)
	}
	if b.body, err = readBody(r, int(length), b.body); err != nil {
		return 0, nil, midFrame(err)
	}
	if binary.LittleEndian.Uint32(header[frameCheckAt:]) != frameCheck(header, b.body) {
		return 0, nil, fmt.Errorf("%w: wrong checksum", errBadFrame)
	}
	b.fields = *varint.NewReader(b.body)
	return frameKind(header[1]), &b.fields, nil
}

// readBody takes a body's length on trust only once an eighth of it has come, so that
// memory follows the bytes that arrive, and little is copied twice.
func readBody(r io.Reader, length int, memory []byte) (_ []byte, err error) {
	body := memory[:0]
	if length > max(cap(memory), 64<<10) {
		if body, err = readBody(r, length/8, memory); err != nil {
			return nil, err
		}
	}
	read := len(body)
	body = slices.Grow(body, length-read)[:length]
	_, err = io.ReadFull(r, body[read:])
	return body, err
}

func midFrame(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func endOfFrame(fields *varint.Reader) error {
	if err := fields.Finish(); err != nil {
		return fmt.Errorf("%w: %w", errBadFrame, err)
	}
	return nil
}

// A recordList is records as a frame holds them, so that a reply is sent from where it was gathered.
type recordList struct {
	count   int
	encoded varint.Writer
}

func (l *recordList) add(record []byte) {
	l.count++
	l.encoded.Bytes(record)
}

// readRecords returns slices of the body.
func (b *Buffer) readRecords(count int) [][]byte {
	clear(b.records)
	if b.records = b.records[:0]; count == 0 {
		return nil
	}
	b.records = b.fields.AppendBytes(b.records, count)
	return b.records
}

type request struct {
	kind      frameKind
	topic     string
	partition int
	from      Producer
	records   [][]byte
	offset    uint64
	maxBytes  int
}

func (q request) encode() []byte {
	w := startFrame(q.kind, 64+totalBytes(q.records)+2*len(q.records))
	if q.kind != topicsFrame {
		w.Text(q.topic)
		w.Int(int64(q.partition))
	}
	switch q.kind {
	case produceFrame:
		w.Text(q.from.ID)
		w.Uint(q.from.Sequence)
		w.Count(len(q.records))
		for _, record := range q.records {
			w.Bytes(record)
		}
	case fetchFrame:
		w.Uint(q.offset)
		w.Int(int64(q.maxBytes))
	default:
	}
	return finishFrame(w)
}

func (b *Buffer) readRequest(r io.Reader, limit int) (request, error) {
	kind, fields, err := b.readFrame(r, limit)
	if err != nil {
		return request{}, err
	}
	q := request{kind: kind}
	if kind != topicsFrame {
		q.topic, q.partition = fields.Text(), fields.Below(MaxPartitions)
	}
	switch kind {
	case produceFrame:
		q.from = Producer{ID: fields.Text(), Sequence: fields.Uint()}
		q.records = b.readRecords(fields.Below(MaxBatchRecords + 1))
	case fetchFrame:
		q.offset, q.maxBytes = fields.Uint(), int(min(fields.Uint(), math.MaxInt32))
	case offsetsFrame, topicsFrame:
	default:
		return request{}, fmt.Errorf("%w: unknown kind %q", errBadFrame, byte(kind))
	}
	return q, endOfFrame(fields)
}

type reply struct {
	err         error
	first, next uint64
	records     [][]byte
	topics      []Topic
}

const (
	statusOK      = 0
	statusTrouble = 1
)

// statusCauses is indexed by status.
var statusCauses = [...]error{2: ErrInvalid, 3: ErrOutOfRange, 4: ErrDamaged}

// A remoteError is a Broker's error as a Client sees it.
type remoteError struct {
	text  string
	cause error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.cause }

// send writes the reply, with list in the place of its records.
func (a reply) send(to io.Writer, list recordList) error {
	status, text := statusOK, ""
	if a.err != nil {
		status, text = statusTrouble, a.err.Error()
		for candidate, cause := range statusCauses {
			if errors.Is(a.err, cause) {
				status = candidate
			}
		}
	}
	head := startFrame(replyFrame, 32)
	head.Int(int64(status))
	head.Text(text)
	head.Uint(a.first)
	head.Uint(a.next)
	head.Count(list.count)
	var tail varint.Writer
	tail.Count(len(a.topics))
	for _, t := range a.topics {
		tail.Text(t.Name)
		tail.Int(int64(t.Partitions))
	}
	if list.count == 0 {
		_, err := to.Write(finishFrame(append(head, tail...)))
		return err
	}
	_, err := (&net.Buffers{finishFrame(head, list.encoded, tail), list.encoded, tail}).WriteTo(to)
	return err
}

func (b *Buffer) readReply(r io.Reader) (reply, error) {
	// A reply can hold the largest record that a request could, and more fields.
	kind, fields, err := b.readFrame(r, 2*LargestFrameBytes)
	if err != nil {
		return reply{}, err
	}
	if kind != replyFrame {
		return reply{}, fmt.Errorf("%w: kind %q is not a reply", errBadFrame, byte(kind))
	}
	var a reply
	if status, text := fields.Below(len(statusCauses)), fields.Bytes(); status != statusOK {
		a.err = &remoteError{string(text), statusCauses[status]}
	}
	a.first, a.next, a.records = fields.Uint(), fields.Uint(), b.readRecords(fields.Below(MaxFetchBytes+1))
	for range fields.Size() {
		t := Topic{Name: fields.Text(), Partitions: fields.Below(MaxPartitions + 1)}
		if t.Name == "" {
			return reply{}, fmt.Errorf("%w: a topic has no name", errBadFrame)
		}
		a.topics = append(a.topics, t)
	}
	return a, endOfFrame(fields)
}
