package sink

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Syslog over TCP has two framings (RFC 6587), which the first byte of each frame tells apart:
//
//	LENGTH SP MESSAGE
//	MESSAGE LF
//
// and a message has one of two headers before its record, from RFC 5424 and RFC 3164:
//
//	<PRI>1 TIME HOST APP PROCESS ID STRUCTURED-DATA [SP [BOM] RECORD]
//	<PRI>TIME HOST TAG: RECORD
//
// The parsers in libraries refuse or repair a record that is not UTF-8.

// maxLengthDigits is enough for any frame within the limits.
const maxLengthDigits = 9

func serveSyslog(c *conn) error {
	for {
		err := addSyslogFrame(c)
		if err == nil && syslogFrameIsBuffered(c) {
			continue
		}
		// The frames before a bad one have arrived all the same.
		if !c.batch.empty() {
			if refusal := c.deliver(nil); !errors.Is(refusal, errDropped) {
				err = cmp.Or(refusal, err)
			}
		}
		if err != nil {
			return err
		}
	}
}

// syslogFrameIsBuffered reports whether the next frame can be read without a wait.
func syslogFrameIsBuffered(c *conn) bool {
	arrived, _ := c.in.Peek(c.in.Buffered())
	if arrived = bytes.TrimLeft(arrived, "\n"); len(arrived) == 0 || !isDigit(arrived[0]) {
		return bytes.IndexByte(arrived, '\n') >= 0
	}
	length, rest, found := bytes.Cut(arrived, []byte(" "))
	return found && decimal(length) <= uint64(len(rest))
}

func addSyslogFrame(c *conn) error {
	first, err := c.in.ReadByte()
	// Some senders end a counted frame with a line feed too.
	for err == nil && first == '\n' {
		first, err = c.in.ReadByte()
	}
	switch c.message = append(c.message[:0], first); {
	case err != nil:
	case first == '<':
		c.message, err = appendLine(c.message, c.in)
	case isDigit(first):
		err = readCountedFrame(c)
	default:
		arrived, _ := c.in.Peek(c.in.Buffered())
		err = notSyslog(append(c.message, arrived...))
	}
	if err != nil {
		return err
	}
	// Senders end a message with a line feed in both framings, and count it in the first.
	message := bytes.TrimSuffix(c.message, []byte("\n"))
	switch record, ok := cutSyslogHeader(message); {
	case ok:
		return c.batch.add(record)
	case c.batch.whole:
		return c.batch.add(message)
	default:
		return notSyslog(c.message)
	}
}

// notSyslog proves no loss. RFC 3164 has a receiver take any text, and this may also be the second
// line of a record in a framing that cannot hold it.
func notSyslog(text []byte) error {
	return unusableError{fmt.Errorf("this has neither RFC 5424's header nor <PRI>TIME HOST TAG: before it: %.80q", text)}
}

// readCountedFrame goes on from the first digit, which is in the connection's message.
func readCountedFrame(c *conn) error {
	for {
		next, err := c.in.ReadByte()
		switch {
		case err != nil:
			return err
		case next == ' ':
			c.message, err = appendNext(c.message[:0], c.in, decimal(c.message))
			return err
		case !isDigit(next) || len(c.message) == maxLengthDigits:
			return notSyslog(append(c.message, next))
		}
		c.message = append(c.message, next)
	}
}

func cutSyslogHeader(message []byte) (record []byte, ok bool) {
	const mostPriority = 191
	message, opened := bytes.CutPrefix(message, []byte("<"))
	priority, rest, closed := bytes.Cut(message, []byte(">"))
	if !opened || !closed || len(priority) == 0 || len(priority) > 3 || len(bytes.Trim(priority, "0123456789")) > 0 || decimal(priority) > mostPriority {
		return nil, false
	}
	if rest, versioned := bytes.CutPrefix(rest, []byte("1 ")); versioned {
		return cutRFC5424Header(rest)
	}
	return cutRFC3164Header(rest)
}

func cutRFC5424Header(text []byte) (record []byte, ok bool) {
	const fields = 5
	for range fields {
		if _, text, ok = cutWord(text); !ok {
			return nil, false
		}
	}
	if text, ok = cutStructuredData(text); !ok || len(text) == 0 {
		return nil, ok
	}
	// The mark says that the record is UTF-8, and is no part of it.
	return trimBOM(text[1:]), text[0] == ' '
}

// cutStructuredData passes over a dash, or elements such as [id name="a \"value\"]"].
func cutStructuredData(text []byte) (rest []byte, ok bool) {
	if rest, none := bytes.CutPrefix(text, []byte("-")); none || !bytes.HasPrefix(text, []byte("[")) {
		return rest, none
	}
	for i, quoted := 0, false; i < len(text); i++ {
		switch {
		case quoted && text[i] == '\\':
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && text[i] == ']' && !bytes.HasPrefix(text[i+1:], []byte("[")):
			return text[i+1:], true
		}
	}
	return nil, false
}

// cutRFC3164Header also takes the time of RFC 3339, which rsyslog and Go's log/syslog put there. It
// wants a colon after the tag, since nothing else tells a tag from the first word of a record.
func cutRFC3164Header(text []byte) (record []byte, ok bool) {
	stamp, rest, ok := cutWord(text)
	layout := time.RFC3339
	if size := len(time.Stamp); ok && !isDigit(stamp[0]) && len(text) > size && text[size] == ' ' {
		layout, stamp, rest = time.Stamp, text[:size], text[size+1:]
	}
	if _, err := time.Parse(layout, string(stamp)); err != nil {
		return nil, false
	}
	if _, rest, ok = cutWord(rest); !ok {
		return nil, false
	}
	tag, record, ok := bytes.Cut(rest, []byte(":"))
	return bytes.TrimPrefix(record, []byte(" ")), ok && !bytes.Contains(tag, []byte(" "))
}

func cutWord(text []byte) (word, rest []byte, ok bool) {
	word, rest, ok = bytes.Cut(text, []byte(" "))
	return word, rest, ok && len(word) > 0
}
