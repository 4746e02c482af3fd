package sink

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/net/http2/hpack"
)

// After its preface, HTTP/2 (RFC 9113) is frames of
//
//	LENGTH(3) TYPE(1) FLAGS(1) STREAM(4) PAYLOAD
//
// net/http has it only within its Server, which hides whether an answer was written, and whether a
// sender gave up on a stream that had been answered. The history needs both.
//
// A connection has one stream at a time, so that it holds one unfinished message like any other.
const (
	http2Preface    = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	http2HeadBytes  = 9
	http2FrameBytes = 16 << 10
)

// The types of frames, their flags, and the reasons for resetting a stream.
const (
	http2Data, http2Headers, http2Reset, http2Settings, http2Ping, http2Window, http2Continuation = 0, 1, 3, 4, 6, 8, 9

	http2EndStream, http2Ack, http2EndHeaders, http2Padded, http2Priority = 1, 1, 4, 8, 32

	http2NoError, http2RefusedStream = 0, 7
)

type http2Frame struct {
	kind, flags byte
	stream      uint32
	payload     []byte
}

func (f http2Frame) appendTo(out []byte) []byte {
	out = binary.BigEndian.AppendUint32(out, uint32(len(f.payload))<<8|uint32(f.kind))
	return append(binary.BigEndian.AppendUint32(append(out, f.flags), f.stream), f.payload...)
}

func http2Number(kind byte, stream, number uint32) http2Frame {
	return http2Frame{kind: kind, stream: stream, payload: binary.BigEndian.AppendUint32(nil, number)}
}

// http2Fields takes names and values in turn. It uses no table, so an answer that is not sent leaves no trace.
func http2Fields(stream uint32, flags byte, fields ...string) http2Frame {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for i := 0; i < len(fields); i += 2 {
		_ = encoder.WriteField(hpack.HeaderField{Name: fields[i], Value: fields[i+1], Sensitive: true}) // A buffer takes everything.
	}
	return http2Frame{http2Headers, flags | http2EndHeaders, stream, block.Bytes()}
}

// An http2Request has its body in the connection's message. Its stream is zero between two requests.
type http2Request struct {
	stream         uint32
	path, encoding string
	ended          bool
}

type http2Session struct {
	*conn
	fields  *hpack.Decoder
	payload []byte
	request http2Request
	// taken is the last stream, if its answer said that records were taken.
	taken uint32
	// used is how much of the connection's window the sender has not had back.
	used uint32
}

func openHTTP2(c *conn) (*http2Session, error) {
	for size := 1; size <= len(http2Preface); size++ {
		if start, err := c.in.Peek(size); err != nil {
			return nil, err
		} else if string(start) != http2Preface[:size] {
			start, _ = c.in.Peek(c.in.Buffered())
			return nil, unusableError{fmt.Errorf("this is not HTTP/2 without TLS: %.40q", start)}
		}
	}
	_, _ = c.in.Discard(len(http2Preface)) // It is in the buffer.
	// One stream, and windows that hold any message.
	const settings, window = "\x00\x03\x00\x00\x00\x01" + "\x00\x04\x40\x00\x00\x00", 1 << 30
	c.send(http2Number(http2Window, 0, window).appendTo(http2Frame{kind: http2Settings, payload: []byte(settings)}.appendTo(nil)))
	const tableBytes = 4096
	s := &http2Session{conn: c, fields: hpack.NewDecoder(tableBytes, nil)}
	s.fields.SetMaxStringLength(readSize)
	s.fields.SetEmitFunc(func(field hpack.HeaderField) {
		switch field.Name {
		case ":path":
			s.request.path = field.Value
		case "grpc-encoding":
			s.request.encoding = field.Value
		}
	})
	return s, nil
}

// nextRequest reads until one is whole.
func (s *http2Session) nextRequest() (http2Request, error) {
	for s.request = (http2Request{}); !s.request.ended; {
		f, err := s.readFrame()
		if err == nil {
			err = s.handle(f)
		}
		if err != nil {
			return http2Request{}, err
		}
	}
	return s.request, nil
}

func (s *http2Session) readFrame() (f http2Frame, err error) {
	var head [http2HeadBytes]byte
	if _, err := io.ReadFull(s.in, head[:]); err != nil {
		return f, err
	}
	size := binary.BigEndian.Uint32(head[:]) >> 8
	if size > http2FrameBytes {
		return f, fmt.Errorf("an HTTP/2 frame has %d bytes, where %d are allowed", size, http2FrameBytes)
	}
	s.payload, err = appendNext(s.payload[:0], s.in, uint64(size))
	return http2Frame{head[3], head[4], binary.BigEndian.Uint32(head[5:]) & math.MaxInt32, s.payload}, err
}

// handle passes over the frames that it need not know. Its answers are too small to fill a window.
func (s *http2Session) handle(f http2Frame) error {
	switch f.kind {
	case http2Headers:
		return s.readHeaders(f)
	case http2Data:
		return s.readData(f)
	case http2Reset:
		s.resetStream(f)
	case http2Settings, http2Ping:
		if f.kind == http2Settings {
			f.payload = nil
		}
		if f.flags&http2Ack == 0 {
			s.send(http2Frame{kind: f.kind, flags: http2Ack, payload: f.payload}.appendTo(nil))
		}
	}
	return nil
}

// content leaves out a frame's padding and priority.
func (f http2Frame) content() ([]byte, error) {
	start, end := 0, len(f.payload)
	if f.flags&http2Padded != 0 {
		if start++; end > 0 {
			end -= int(f.payload[0])
		}
	}
	if f.kind == http2Headers && f.flags&http2Priority != 0 {
		start += 5
	}
	if start > end || f.stream == 0 {
		return nil, errors.New("an HTTP/2 frame has no stream, or is shorter than its padding")
	}
	return f.payload[start:end], nil
}

func (s *http2Session) readHeaders(f http2Frame) error {
	before := s.request
	if err := s.readFields(f); err != nil {
		return fmt.Errorf("reading HTTP/2 headers: %w", err)
	}
	switch before.stream {
	case 0:
		// A sender opens a stream only when it is done with the last.
		s.unconfirmed.Store(false)
	case f.stream:
	default:
		// It has not seen the settings yet. This reason asks it to send the request again.
		s.request = before
		s.send(http2Number(http2Reset, f.stream, http2RefusedStream).appendTo(nil))
		return nil
	}
	s.request.stream, s.request.ended = f.stream, f.flags&http2EndStream != 0
	return nil
}

func (s *http2Session) readFields(f http2Frame) error {
	block, err := f.content()
	for stream := f.stream; err == nil; block = f.payload {
		if _, err = s.fields.Write(block); err != nil {
			break
		}
		if f.flags&http2EndHeaders != 0 {
			return s.fields.Close()
		}
		if f, err = s.readFrame(); err == nil && (f.kind != http2Continuation || f.stream != stream) {
			err = errors.New("another frame interrupts them")
		}
	}
	return err
}

func (s *http2Session) readData(f http2Frame) error {
	data, err := f.content()
	if err != nil {
		return err
	}
	if s.used += uint32(len(f.payload)); s.used >= 16<<20 {
		s.send(http2Number(http2Window, 0, s.used).appendTo(nil))
		s.used = 0
	}
	if f.stream == s.request.stream {
		s.message, s.request.ended = append(grow(s.message, len(data)), data...), f.flags&http2EndStream != 0
	}
	return nil
}

// resetStream is what closing a connection is in other protocols: the sender has given up.
func (s *http2Session) resetStream(f http2Frame) {
	switch {
	case f.stream == 0:
	case f.stream == s.request.stream:
		s.request = http2Request{}
		s.nextMessage()
	case f.stream == s.taken && !bytes.Equal(f.payload, http2Number(http2Reset, 0, http2NoError).payload):
		s.taken = 0
		s.server.loseStreamsAck(s.conn)
	}
}
