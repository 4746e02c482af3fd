package sink

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A beatsSession speaks Lumberjack. Each frame is a version, '1' or '2', a letter,
// and big-endian 32-bit numbers:
//
//	W count                  from here on, an answer is awaited after at most so many events
//	J sequence length JSON   an event
//	D sequence count pairs   an event, whose keys and values each follow their length
//	C length zlib            frames, compressed
//	A sequence               the answer: all events up to this one are taken
//
// A window is only a bound, so a delivery also ends at the next W, at the end of the
// input, and when the sender pauses between two frames.
//
// go-lumber's server is not used: it allocates whatever length a frame declares,
// and does not let its caller cut a connection or learn that an answer failed.
type beatsSession struct {
	*conn
	version          byte
	window, sequence uint32
	number           [4]byte
}

// maxBeatsDepth bounds compressed frames within one another, which could go on for ever.
const maxBeatsDepth = 8

func serveBeats(c *conn) error {
	if err := c.awaitFirstByte(); err != nil {
		return err
	}
	s := &beatsSession{conn: c}
	for {
		err := s.frame(s.in, 0)
		if errors.Is(err, errEnded) {
			return errors.Join(err, s.acknowledge())
		}
		if err == nil && (s.full() || !s.batch.empty() && s.senderPauses()) {
			err = s.acknowledge()
		}
		if err != nil {
			return fmt.Errorf("reading Lumberjack: %w", err)
		}
	}
}

func (s *beatsSession) full() bool { return len(s.batch.ends) >= int(s.window) }

// acknowledge delivers the events in hand, if there are any.
func (s *beatsSession) acknowledge() error {
	if s.batch.empty() {
		s.nextMessage()
		return nil
	}
	err := s.deliver(s.ack(s.sequence))
	if part, partial := partOf(err); partial && part.Take > 0 {
		// The cut that follows tells the sender that no answer for the rest will come.
		s.server.acknowledge(s.conn, s.ack(s.sequence-uint32(part.records-part.Take)))
	}
	return err
}

func (s *beatsSession) ack(sequence uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{s.version, 'A'}, sequence)
}

func (s *beatsSession) readNumber(r io.Reader) (uint32, error) {
	_, err := io.ReadFull(r, s.number[:])
	return binary.BigEndian.Uint32(s.number[:]), err
}

// readSized reads a length, and that many bytes into the connection's message.
func (s *beatsSession) readSized(r io.Reader) error {
	size, err := s.readNumber(r)
	if err == nil {
		s.message, err = appendNext(s.message[:0], r, uint64(size))
	}
	return err
}

func (s *beatsSession) frame(r io.Reader, depth int) error {
	if _, err := io.ReadFull(r, s.number[:2]); err != nil {
		return err
	}
	version, kind := s.number[0], s.number[1]
	if version != '1' && version != '2' {
		return fmt.Errorf("a frame of version 1 or 2 cannot begin with %q", s.number[:2])
	}
	s.version = version
	switch kind {
	case 'W':
		return s.nextWindow(r)
	case 'J':
		return s.event(r, s.addJSON)
	case 'D':
		return s.event(r, s.addPairs)
	case 'C':
		return s.compressed(r, depth)
	}
	return fmt.Errorf("a frame has the unknown type %q", kind)
}

func (s *beatsSession) nextWindow(r io.Reader) (err error) {
	if !s.batch.empty() {
		if err := s.acknowledge(); err != nil {
			return err
		}
	}
	s.window, err = s.readNumber(r)
	return err
}

func (s *beatsSession) event(r io.Reader, add func(io.Reader) error) error {
	sequence, err := s.readNumber(r)
	if err != nil {
		return err
	}
	if err := add(r); err != nil {
		return fmt.Errorf("event %d: %w", sequence, err)
	}
	s.sequence = sequence
	return nil
}

func (s *beatsSession) addJSON(r io.Reader) error {
	if err := s.readSized(r); err != nil {
		return err
	}
	if err := s.json.reset(s.message).addRecord(s.message, s.server.field, &s.batch, false); err != nil {
		return err
	}
	return s.json.atEnd()
}

func (s *beatsSession) addPairs(r io.Reader) error {
	var keys []string
	var body []byte
	f := s.server.field
	best := len(f)
	pairs, err := s.readNumber(r)
	for ; pairs > 0 && err == nil; pairs-- {
		if err = s.readSized(r); err != nil {
			break
		}
		rank := slices.Index(f, string(s.message))
		keys = appendKey(keys, s.message)
		if err = s.readSized(r); rank >= 0 && rank < best {
			body, best = append(body[:0], s.message...), rank
		}
	}
	switch {
	case err != nil:
		return err
	case best == len(f):
		return f.missing(keys)
	}
	return s.batch.add(body)
}

func (s *beatsSession) compressed(r io.Reader, depth int) error {
	if depth == maxBeatsDepth {
		return unusableError{fmt.Errorf("compressed frames lie more than %d deep", maxBeatsDepth)}
	}
	if err := s.readSized(r); err != nil {
		return err
	}
	inflated, err := s.inflate("zlib", s.message)
	if err != nil {
		return err
	}
	// The frames within must not use the buffer that they lie in.
	s.inflated = nil
	defer func() { s.inflated = inflated }()
	for frames := bytes.NewReader(inflated); frames.Len() > 0; {
		if err := s.frame(frames, depth+1); err != nil {
			return err
		}
	}
	return nil
}
