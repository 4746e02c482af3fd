package sink

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
)

// A push to Loki is streams of entries, in JSON:
//
//	{"streams":[{"stream":{"label":"value"},"values":[["nanoseconds","the record",{"optional":"metadata"}]]}]}
//
// or in protobuf within a block of snappy, with these field numbers on the way to the record.
const (
	lokiStreams = 1
	lokiEntries = 2
	lokiLine    = 2
)

const lokiPath = "/loki/api/v1/push"

// lokiRetried are the statuses after which Grafana's clients send a batch again.
func lokiRetried() []int {
	statuses := []int{http.StatusTooManyRequests}
	for status := 500; status < 600; status++ {
		statuses = append(statuses, status)
	}
	return statuses
}

func decodeLoki(c *conn, r *http.Request, body []byte) (_ response, err error) {
	if r.URL.Path != lokiPath {
		return response{}, statusError{http.StatusNotFound, fmt.Errorf("a push to Loki is sent to %s, not %.60q", lokiPath, r.URL.Path)}
	}
	// Loki takes any other type for protobuf.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "application/json" {
		err = addLokiJSON(&c.batch, c.json.reset(trimBOM(body)))
	} else {
		err = addLokiProtobuf(c, r, body)
	}
	if err != nil {
		return response{}, fmt.Errorf("reading a push to Loki: %w", err)
	}
	return response{status: http.StatusNoContent, contentType: "text/plain"}, nil
}

func addLokiProtobuf(c *conn, r *http.Request, body []byte) (err error) {
	// Some senders name the block's compression in a header, which has then been undone.
	if codings, _ := contentCodings(r); !slices.Contains(codings, "snappy") {
		// The body may lie in that buffer.
		c.inflated = nil
		if body, err = c.inflate("snappy", body); err != nil {
			return err
		}
	}
	return eachProtobufValue(body, lokiStreams, func(stream []byte) error {
		return eachProtobufValue(stream, lokiEntries, func(entry []byte) error {
			var line []byte
			if err := eachProtobufValue(entry, lokiLine, func(last []byte) error { line = last; return nil }); err != nil {
				return err
			}
			return c.batch.add(line)
		})
	})
}

func addLokiJSON(b *batch, j *jsonReader) error {
	err := eachLokiElement(j, "streams", func() error {
		return eachLokiElement(j, "values", func() error { return addLokiEntry(b, j) })
	})
	if err != nil {
		return err
	}
	return j.atEnd()
}

// eachLokiElement consumes an object, and calls read for each element of its array of that name.
// An object without one may hold its records under another, and to acknowledge it would be to drop them.
func eachLokiElement(j *jsonReader, name string, read func() error) error {
	var others []string
	found := false
	err := j.members(func(key []byte) error {
		if string(key) != name {
			others = appendKey(others, key)
			return j.SkipValue()
		}
		found = true
		return j.elements(read)
	})
	if err == nil && !found {
		return unusableError{fmt.Errorf("an object has no %q; its keys are %q", name, others)}
	}
	return err
}

var errLokiEntry = errors.New("an entry does not begin with two strings, its time and its line")

func addLokiEntry(b *batch, j *jsonReader) error {
	const line = 2
	place := 0
	err := j.elements(func() error {
		value, err := j.ReadValue()
		switch place++; {
		case err != nil || place > line:
			return err
		case value.Kind() != '"':
			return errLokiEntry
		case place == line:
			b.bodies = appendUnquoted(b.bodies, value)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case place < line:
		return errLokiEntry
	}
	return b.end()
}
