package sink

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/tinylib/msgp/msgp"
)

// readText takes a str or a bin as it is. The library checks neither for UTF-8.
func readText(data []byte) (text, rest []byte, ok bool) {
	var err error
	switch msgp.NextType(data) {
	case msgp.BinType:
		text, rest, err = msgp.ReadBytesZC(data)
	case msgp.StrType:
		text, rest, err = msgp.ReadStringZC(data)
	default:
		return nil, nil, false
	}
	return text, rest, err == nil
}

// cutValue parts the first value from what follows it.
func cutValue(data []byte) (value, rest []byte, err error) {
	if rest, err = msgp.Skip(data); err != nil {
		return nil, nil, err
	}
	return data[:len(data)-len(rest)], rest, nil
}

// msgpackMembers calls read with each member of a map whose key is text.
func msgpackMembers(data []byte, read func(key, value []byte)) (rest []byte, err error) {
	size, rest, err := msgp.ReadMapHeaderBytes(data)
	for ; size > 0 && err == nil; size-- {
		var key, value []byte
		if key, rest, err = cutValue(rest); err == nil {
			value, rest, err = cutValue(rest)
		}
		if name, _, ok := readText(key); ok && err == nil {
			read(name, value)
		}
	}
	return rest, err
}

// findMsgpack consumes a map, and returns the text at the best of the paths, or nil.
func findMsgpack(data []byte, paths []string) (found, rest []byte, err error) {
	rank := len(paths)
	rest, err = msgpackMembers(data, func(key, value []byte) {
		for i := 0; i < rank; i++ {
			deeper, ok := cutKey(paths[i], key)
			var text []byte
			if ok && deeper == "" {
				text, _, ok = readText(value)
			} else if ok {
				text, _, _ = findMsgpack(value, []string{deeper}) // What is not a map holds nothing.
				ok = text != nil
			}
			if ok {
				found, rank = text, i
			}
		}
	})
	return found, rest, err
}

// addMsgpackRecord consumes a map, and adds its body to the batch.
func (c *conn) addMsgpackRecord(data []byte) (rest []byte, err error) {
	f := c.server.field
	body, rest, err := findMsgpack(data, f)
	if err != nil {
		return nil, err
	}
	if body == nil && c.batch.whole {
		return rest, c.batch.addEncoded(data[:len(data)-len(rest)])
	}
	if body == nil {
		var keys []string
		_, _ = msgpackMembers(data, func(key, _ []byte) { keys = appendKey(keys, key) }) // It has been read once.
		return nil, f.missing(keys)
	}
	return rest, c.batch.add(body)
}

// addEntry consumes [time, record]. Fluent Bit puts [time, metadata] for the time,
// and marks the ends of a group of records with entries whose time is negative.
func (c *conn) addEntry(data []byte) (rest []byte, err error) {
	size, rest, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil || size != 2 {
		return nil, errors.New("an entry is not [time, record]")
	}
	time, rest, err := cutValue(rest)
	if err != nil {
		return nil, err
	}
	if isGroupMarker(time) {
		return msgp.Skip(rest)
	}
	return c.addMsgpackRecord(rest)
}

func isGroupMarker(time []byte) bool {
	// An array of two, then an EventTime of -1 or -2 seconds.
	const head = "\x92\xd7\x00\xff\xff\xff"
	return len(time) > len(head) && string(time[:len(head)]) == head && time[len(head)] >= 0xfe
}

// decodeMsgpack takes a run of entries, of maps, or of arrays of either.
func decodeMsgpack(c *conn, _ *http.Request, body []byte) (_ response, err error) {
	for len(body) > 0 && err == nil {
		size := uint32(1)
		if isMsgpackList(body) {
			size, body, err = msgp.ReadArrayHeaderBytes(body)
		}
		for ; size > 0 && err == nil; size-- {
			if msgp.NextType(body) == msgp.ArrayType {
				body, err = c.addEntry(body)
			} else {
				body, err = c.addMsgpackRecord(body)
			}
		}
	}
	if err != nil {
		return response{}, fmt.Errorf("reading msgpack records: %w", err)
	}
	return accepted, nil
}

// isMsgpackList tells an array of records from an entry, which alone has a map
// second and something else first.
func isMsgpackList(data []byte) bool {
	if msgp.NextType(data) != msgp.ArrayType {
		return false
	}
	size, first, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil || size != 2 || msgp.NextType(first) == msgp.MapType {
		return true
	}
	second, err := msgp.Skip(first)
	return err != nil || msgp.NextType(second) != msgp.MapType
}
