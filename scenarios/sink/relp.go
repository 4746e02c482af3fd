package sink

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// A RELP frame is
//
//	TXNR SP COMMAND SP DATALEN [SP DATA] LF
//
// with numbers of up to nine digits and a command of up to 32 letters. A client
// sends open, then a window of syslog commands, then close, and each is answered
// by an rsp with the same number. A frame with the number 0 is a hint, such as abort,
// which has no answer and which a peer need not know.
//
// librelp is C, and Go has no kept equivalent.
type relpHeader struct {
	number, size uint64
	command      []byte
	// length is that of the header, with the space before any data.
	length int
}

var errRELPUnfinished = errors.New("the header is unfinished")

func parseRELPHeader(text []byte) (h relpHeader, err error) {
	// word takes a run of bytes of one kind, and the space after it.
	word := func(fits func(byte) bool, longest int, last bool) []byte {
		start, end := h.length, h.length
		for end < len(text) && end-start < longest && fits(text[end]) {
			end++
		}
		switch {
		case err != nil:
		case end == len(text):
			err = errRELPUnfinished
		case end > start && text[end] == ' ':
			h.length = end + 1
		case end > start && last && text[end] == '\n' && decimal(text[start:end]) == 0:
			h.length = end
		default:
			err = fmt.Errorf("this is not a RELP frame: %.40q", text)
		}
		return text[start:end]
	}
	h.number = decimal(word(isDigit, 9, false))
	h.command = word(isLetter, 32, false)
	h.size = decimal(word(isDigit, 9, true))
	return h, err
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

func decimal(digits []byte) (n uint64) {
	for _, digit := range digits {
		n = 10*n + uint64(digit-'0')
	}
	return n
}

func appendRELPResponse(out []byte, number uint64, data string) []byte {
	out = append(strconv.AppendUint(out, number, 10), " rsp "...)
	if out = strconv.AppendInt(out, int64(len(data)), 10); data != "" {
		out = append(append(out, ' '), data...)
	}
	return append(out, '\n')
}

// A relpSession makes one delivery of the syslog frames that arrive together.
type relpSession struct {
	*conn
	opened bool
	acks   []byte
	// numbers are those of the frames in the batch.
	numbers []uint64
}

func serveRELP(c *conn) error {
	if err := c.awaitFirstByte(); err != nil {
		return err
	}
	s := relpSession{conn: c}
	for {
		h, err := s.nextHeader()
		if err != nil {
			return err
		}
		switch command := string(h.command); {
		case command == "open" && !s.opened:
			err = s.open(h)
		case command == "syslog" && s.opened:
			err = s.syslog(h)
		case command == "close" && s.opened:
			return s.close(h)
		case h.number == 0 && command != "syslog":
			_, err = s.appendData(nil, h)
		default:
			return fmt.Errorf("the RELP command %q is unknown or out of turn", h.command)
		}
		if err != nil {
			return err
		}
	}
}

// nextHeader delivers the batch, unless a whole syslog frame is there to join it.
func (s *relpSession) nextHeader() (relpHeader, error) {
	for {
		arrived, _ := s.in.Peek(s.in.Buffered())
		h, err := parseRELPHeader(arrived)
		joins := err == nil && string(h.command) == "syslog" && uint64(h.length)+h.size < uint64(len(arrived))
		if !joins && !s.batch.empty() {
			if err := s.deliverFrames(); err != nil {
				return h, err
			}
		}
		if !errors.Is(err, errRELPUnfinished) {
			return h, err
		}
		if _, err := s.in.Peek(len(arrived) + 1); err != nil {
			return h, err
		}
	}
}

func (s *relpSession) deliverFrames() error {
	defer func() { s.numbers = s.numbers[:0] }()
	err := s.deliver(s.responses(len(s.numbers)))
	if part, partial := partOf(err); partial {
		s.server.acknowledge(s.conn, s.responses(part.Take))
		return nil
	}
	return err
}

// responses answers each frame of the batch, of which the first so many were taken.
func (s *relpSession) responses(taken int) []byte {
	s.acks = s.acks[:0]
	for i, number := range s.numbers {
		status := "200 OK"
		if i >= taken {
			status = "500 refused"
		}
		s.acks = appendRELPResponse(s.acks, number, status)
	}
	return s.acks
}

// appendData consumes the frame whose header is h.
func (s *relpSession) appendData(out []byte, h relpHeader) ([]byte, error) {
	_, _ = s.in.Discard(h.length) // It is in the buffer.
	out, err := appendNext(out, s.in, h.size)
	if err != nil {
		return nil, err
	}
	trailer, err := s.in.ReadByte()
	if err == nil && trailer != '\n' {
		err = fmt.Errorf("RELP frame %d does not end after the %d bytes that it declares", h.number, h.size)
	}
	return out, err
}

func (s *relpSession) open(h relpHeader) error {
	offers, err := s.appendData(nil, h)
	if err != nil {
		return err
	}
	// librelp offers version 0, and the specification describes 1. They are alike.
	version := "0"
	if bytes.Contains(offers, []byte("relp_version=1")) {
		version = "1"
	}
	s.opened = true
	return s.deliver(appendRELPResponse(nil, h.number, "200 OK\nrelp_version="+version+"\nrelp_software=shipwreck\ncommands=syslog"))
}

func (s *relpSession) syslog(h relpHeader) (err error) {
	if s.batch.bodies, err = s.appendData(s.batch.bodies, h); err != nil {
		return err
	}
	s.numbers = append(s.numbers, h.number)
	return s.batch.end()
}

func (s *relpSession) close(h relpHeader) error {
	if _, err := s.appendData(nil, h); err != nil {
		return err
	}
	if err := s.deliver(nil); err != nil {
		return err
	}
	// A client that closes its session is done with its window, and may leave this unread.
	s.unconfirmed.Store(false)
	s.send(append(appendRELPResponse(nil, h.number, ""), "0 serverclose 0\n"...))
	return nil
}
