package fuzz_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
)

// FuzzWire sends a real server any requests, and a real client any reply. Frames
// go as they are, or get the header and checksum that take them to the fields.
func FuzzWire(f *testing.F) {
	listener, err := new(net.ListenConfig).Listen(f.Context(), "tcp", "127.0.0.1:0")
	require.NoError(f, err)
	f.Cleanup(func() { assert.NoError(f, listener.Close()) })

	produce, fetch := "P\x01t\x01\x01p\x05\x02\x02hi\x00", "F\x01t\x01\x00\x09"
	requests := []string{
		counted(produce) + counted(produce) + counted("P\x01t\x01\x01p\x06\x02\x01a\x01b") + counted(fetch) + counted("O\x01t\x01") + counted("T"),
		counted("P\x01u\x00\x00\x00\x01\x01x") + counted("F\x01u\x00\x02\x00") + counted("O\x02..\x00") + counted("P\x01t\x00\x00\x00"+hugeNumber),
	}
	replies := []string{"\x00\x00\x01\x02\x01\x02hi\x01\x01t\x03", "\x03\x02no\x09\x00\x00\x00", "\x00\x00\x00\x00\x00" + hugeNumber}
	fuzzParsers(f,
		parser{"requests", requests, func(t *testing.T, input []byte) {
			t.Helper()
			var stream []byte
			for frames := (fields{rest: input}); len(frames.rest) > 0 && !frames.bad; {
				stream = append(stream, frame(frames.text())...)
			}
			checkServer(t, stream)
		}},
		parser{"raw requests", []string{string(frame(produce)) + string(frame(fetch)), "\x01T\xff\xff\xff\x7f\x00\x00\x00\x00", "GET /"}, checkServer},
		parser{"reply", replies, func(t *testing.T, input []byte) {
			t.Helper()
			checkClient(t, listener, frame("R"+string(input)))
		}},
		parser{"raw reply", []string{string(frame("R" + replies[0])), "\x01R\xff\xff\xff\x1f\x00\x00\x00\x00"}, func(t *testing.T, input []byte) {
			t.Helper()
			checkClient(t, listener, input)
		}},
	)
}

// frame takes a kind and then a body.
func frame(content string) []byte {
	if content == "" {
		return nil
	}
	head, body := binary.LittleEndian.AppendUint32([]byte{1, content[0]}, uint32(len(content)-1)), []byte(content[1:])
	return append(binary.LittleEndian.AppendUint32(head, checksum(head, body)), body...)
}

var errBadFrame = errors.New("bad frame")

func nextFrame(stream *[]byte, limit int) (kind byte, body *fields, err error) {
	const header = 10
	data := *stream
	if len(data) > 0 && data[0] != 1 {
		return 0, nil, errBadFrame
	} else if len(data) < header {
		return 0, nil, io.EOF
	}
	end := header + int(binary.LittleEndian.Uint32(data[2:]))
	switch {
	case end > header+limit:
		return 0, nil, errBadFrame
	case end > len(data):
		return 0, nil, io.EOF
	case binary.LittleEndian.Uint32(data[6:]) != checksum(data[:6], data[header:end]):
		return 0, nil, errBadFrame
	}
	*stream = data[end:]
	return data[1], &fields{rest: data[header:end]}, nil
}

const (
	statusInvalid    = 2
	statusOutOfRange = 3
	statusDamaged    = 4
)

type reply struct {
	status, first, next uint64
	records             []string
	topics              []broker.Topic
}

func nextReply(stream *[]byte) (r reply, err error) {
	kind, f, err := nextFrame(stream, 2*broker.LargestFrameBytes)
	if err != nil {
		return r, err
	}
	r.status, _, r.first, r.next, r.records = f.upTo(statusDamaged), f.text(), f.number(), f.number(), f.texts()
	f.each(func() {
		name := f.text()
		f.require(name != "")
		r.topics = append(r.topics, broker.Topic{Name: name, Partitions: int(f.upTo(broker.MaxPartitions))})
	})
	if kind != 'R' || !f.valid() {
		return r, errBadFrame
	}
	return r, nil
}

// checkClient answers one call with stream, on a loopback connection.
func checkClient(t *testing.T, listener net.Listener, stream []byte) {
	t.Helper()
	rest := stream
	want, flaw := nextReply(&rest)
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() {
		conn, err := listener.Accept()
		if err != nil {
			t.Error(err)
			return
		}
		// From here on, errors only show that the client has heard enough. A reset
		// leaves no port waiting, of which a long run would otherwise have too few.
		defer conn.Close()
		_ = conn.(*net.TCPConn).SetLinger(0)
		_, _ = conn.Write(stream)
		if errors.Is(flaw, io.EOF) {
			_ = conn.(*net.TCPConn).CloseWrite()
		}
		_, _ = io.Copy(io.Discard, conn)
	})
	client := broker.NewClient(listener.Addr().String())
	defer client.Close()
	first, records, err := client.Fetch(t.Context(), "t", 0, 0, 1)
	if flaw != nil {
		require.Error(t, err)
		require.Empty(t, records)
		return
	}
	require.Equal(t, want.status != 0, err != nil, "%v", err)
	for status, cause := range map[uint64]error{statusInvalid: broker.ErrInvalid, statusOutOfRange: broker.ErrOutOfRange, statusDamaged: broker.ErrDamaged} {
		require.Equal(t, want.status == status, errors.Is(err, cause), "%v", err)
	}
	require.Equal(t, want.first, first)
	require.Equal(t, want.records, asStrings(records))
}

const (
	wireFrameBytes = 1 << 10
	wirePartitions = 2
	wireTopics     = 3
)

// checkServer requires the replies that a plain model gives, and no others.
func checkServer(t *testing.T, stream []byte) {
	t.Helper()
	b, err := broker.Open(newFS(), broker.Options{Dir: "/broker", MaxTopics: wireTopics, Defaults: broker.TopicOptions{Partitions: wirePartitions}})
	require.NoError(t, err)
	server, err := broker.NewServer(b, broker.ServerOptions{MaxFrameBytes: wireFrameBytes})
	require.NoError(t, err)
	ctx, hangUp := context.WithCancel(t.Context())
	conn := &playedConn{in: bytes.NewReader(stream), hangUp: hangUp}
	require.NoError(t, server.Serve(ctx, &oneCaller{conn: conn, closed: make(chan struct{})}))
	require.NoError(t, b.Close())

	replies, topics := conn.out.Bytes(), wireModel{}
	for {
		kind, request, err := nextFrame(&stream, wireFrameBytes)
		if errors.Is(err, io.EOF) {
			break
		}
		got, replyErr := nextReply(&replies)
		require.NoError(t, replyErr)
		want := reply{status: statusInvalid}
		if err == nil {
			want = topics.answer(kind, request, got.first)
		}
		if topics.forgetful() {
			return
		}
		require.Equal(t, want, got)
		if err != nil || !request.valid() {
			break
		}
	}
	require.Empty(t, replies)
}

// A wireModel is a broker's topics.
type wireModel map[string]*[wirePartitions]wirePartition

type wirePartition struct {
	records []string
	seen    map[sequenced]bool
	batches int
}

type sequenced struct {
	producer string
	number   uint64
}

// forgetful is true once a partition may have dropped a run of sequence numbers.
func (m wireModel) forgetful() bool {
	const keptRuns = 16
	for _, partitions := range m {
		if slices.ContainsFunc(partitions[:], func(p wirePartition) bool { return p.batches > keptRuns }) {
			return true
		}
	}
	return false
}

var topicName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,199}$`)

// answer is told the offset that the broker gave, since a repeat may get any that exists.
func (m wireModel) answer(kind byte, f *fields, given uint64) (r reply) {
	invalid := reply{status: statusInvalid}
	if kind == 'T' && f.valid() {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			r.topics = append(r.topics, broker.Topic{Name: name, Partitions: wirePartitions})
		}
		return r
	}
	topic, index := f.text(), f.upTo(broker.MaxPartitions-1)
	p, known := &wirePartition{}, topicName.MatchString(topic) && index < wirePartitions
	if known && m[topic] != nil {
		p = &m[topic][index]
	}
	switch kind {
	case 'P':
		from, records := sequenced{f.text(), f.number()}, f.texts()
		if !f.valid() || !known || records == nil || len(from.producer) > 128 || from.number+uint64(len(records)) < from.number ||
			m[topic] == nil && len(m) == wireTopics {
			return invalid
		}
		if m[topic] == nil {
			m[topic] = &[wirePartitions]wirePartition{{seen: map[sequenced]bool{}}, {seen: map[sequenced]bool{}}}
		}
		r.first = m[topic][index].produce(from, records, given)
	case 'F':
		from, room := f.number(), f.number()
		if !f.valid() {
			return invalid
		} else if !known {
			return reply{status: statusInvalid, first: from}
		}
		r = p.fetch(from, room)
	case 'O':
		if !f.valid() || !known {
			return invalid
		}
		r.next = uint64(len(p.records))
	default:
		f.require(false)
		return invalid
	}
	return r
}

func (p *wirePartition) produce(from sequenced, records []string, given uint64) uint64 {
	first := uint64(len(p.records))
	for _, record := range records {
		if from.producer == "" || !p.seen[from] {
			p.records, p.seen[from] = append(p.records, record), true
		}
		from.number++
	}
	if first == uint64(len(p.records)) {
		return min(given, first-1)
	}
	p.batches++
	return first
}

func (p *wirePartition) fetch(from, room uint64) reply {
	if from > uint64(len(p.records)) {
		return reply{status: statusOutOfRange}
	}
	r, used := reply{first: from}, uint64(0)
	for _, record := range p.records[from:] {
		if used += uint64(max(len(record), 1)); used > room && r.records != nil {
			break
		}
		r.records = append(r.records, record)
	}
	return r
}

// A playedConn is a client that has sent all it will.
type playedConn struct {
	net.Conn
	in     io.Reader
	out    bytes.Buffer
	hangUp func()
}

func (c *playedConn) Read(into []byte) (int, error)  { return c.in.Read(into) }
func (c *playedConn) Write(data []byte) (int, error) { return c.out.Write(data) }
func (*playedConn) RemoteAddr() net.Addr             { return nil }
func (*playedConn) SetDeadline(time.Time) error      { return nil }
func (*playedConn) SetReadDeadline(time.Time) error  { return nil }
func (*playedConn) SetWriteDeadline(time.Time) error { return nil }

func (c *playedConn) Close() error {
	c.hangUp()
	return nil
}

type oneCaller struct {
	conn   net.Conn
	closed chan struct{}
}

func (*oneCaller) Addr() net.Addr { return nil }

func (l *oneCaller) Close() error {
	close(l.closed)
	return nil
}

func (l *oneCaller) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn != nil {
		return conn, nil
	}
	<-l.closed
	return nil, net.ErrClosed
}
