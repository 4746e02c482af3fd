package sink

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

// serveForward speaks Fluent Forward, version 1, without its handshake. A request
// is nil, which is a heartbeat, or one of
//
//	[tag, time, record, options?]      Message
//	[tag, [entry…], options?]          Forward
//	[tag, entries as bytes, options?]  PackedForward, compressed if options say so
//
// If the options name a chunk, the answer is {"ack": chunk}.
func serveForward(c *conn) error {
	if err := c.awaitFirstByte(); err != nil {
		return err
	}
	in := msgp.NewReader(c.in)
	// The library's own limit would let each connection hold megabytes of stack.
	in.SetMaxRecursionDepth(1000)
	for {
		if err := handleForward(c, in); err != nil {
			return fmt.Errorf("reading Fluent Forward: %w", err)
		}
	}
}

// A messageWriter appends to a connection's message.
type messageWriter struct{ *conn }

func (w messageWriter) Write(p []byte) (int, error) {
	w.message = append(grow(w.message, len(p)), p...)
	return len(p), nil
}

func handleForward(c *conn, in *msgp.Reader) error {
	first, err := in.R.Peek(1)
	switch {
	case err != nil:
		return err
	case msgp.IsNil(first):
		c.nextMessage()
		return in.ReadNil()
	case msgp.NextType(first) != msgp.ArrayType:
		return fmt.Errorf("a request must be a msgpack array, and this begins with %q", first)
	}
	if _, err := in.CopyNext(messageWriter{c}); err != nil {
		return err
	}
	chunk, err := addForwardRequest(c, c.message)
	if err != nil {
		return err
	}
	var ack []byte
	if chunk != nil {
		ack = append(msgp.AppendString(msgp.AppendMapHeader(nil, 1), "ack"), chunk...)
	}
	return c.deliver(ack)
}

// addForwardRequest returns the chunk's id, still encoded, or nil.
func addForwardRequest(c *conn, request []byte) (chunk []byte, err error) {
	size, rest, err := msgp.ReadArrayHeaderBytes(request)
	_, rest, tagged := readText(rest)
	if err != nil || !tagged || size < 2 || size > 4 {
		return nil, errors.New("a request is not [tag, events, options]")
	}
	events, rest, err := cutValue(rest)
	if err != nil {
		return nil, err
	}
	packed, _, isPacked := readText(events)
	if !isPacked {
		if rest, err = addUnpacked(c, events, rest); err != nil {
			return nil, err
		}
	}
	var compression []byte
	if len(rest) > 0 && !msgp.IsNil(rest) {
		rest, err = msgpackMembers(rest, func(key, value []byte) {
			if string(key) == "chunk" && !msgp.IsNil(value) {
				chunk = value
			} else if string(key) == "compressed" {
				compression, _, _ = readText(value)
			}
		})
		if err != nil || len(rest) > 0 {
			return nil, errors.New("the options of a request are not one map")
		}
	}
	if isPacked {
		err = addPacked(c, packed, string(compression))
	}
	return chunk, err
}

// addUnpacked returns what follows the events: the options, if there are any.
func addUnpacked(c *conn, events, rest []byte) ([]byte, error) {
	if msgp.NextType(events) != msgp.ArrayType {
		// It is a time, and one record follows.
		return c.addMsgpackRecord(rest)
	}
	_, entries, err := msgp.ReadArrayHeaderBytes(events)
	if err != nil {
		return nil, err
	}
	return rest, addPacked(c, entries, "")
}

func addPacked(c *conn, entries []byte, compression string) (err error) {
	if compression != "" && compression != "text" {
		entries, err = c.inflate(compression, entries)
	}
	for len(entries) > 0 && err == nil {
		entries, err = c.addEntry(entries)
	}
	return err
}
