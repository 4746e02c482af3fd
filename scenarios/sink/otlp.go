package sink

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// An OTLP request nests its records three lists deep. The generated types are not
// used: they refuse a string that is not UTF-8, which is what a test looks for.
var otlpLists = []struct {
	number protowire.Number
	name   string
}{{1, "resourceLogs"}, {2, "scopeLogs"}, {2, "logRecords"}}

// Field numbers: the body in a LogRecord, and the two kinds of AnyValue taken.
const (
	otlpBody   = 5
	otlpString = 1
	otlpBytes  = 7
)

// otlpKinds names the fields of an AnyValue, which are numbered from 1. The protocol
// has a receiver ignore any other.
var otlpKinds = []string{"stringValue", "boolValue", "intValue", "doubleValue", "arrayValue", "kvlistValue", "bytesValue"}

const otlpPath = "/v1/logs"

var errOTLPBody = errors.New("the body of a log record is neither a string nor bytes")

func decodeOTLP(c *conn, r *http.Request, body []byte) (response, error) {
	if r.URL.Path != otlpPath {
		return response{}, statusError{http.StatusNotFound, fmt.Errorf("OTLP logs are sent to %s, not %.60q", otlpPath, r.URL.Path)}
	}
	ack := response{status: http.StatusOK}
	var err error
	switch ack.contentType, _, _ = mime.ParseMediaType(r.Header.Get("Content-Type")); ack.contentType {
	case "application/x-protobuf":
		ack.partly = protobufPartialSuccess
		err = addProtobufLogs(&c.batch, body, 0)
	case "application/json":
		ack.body, ack.partly = "{}", jsonPartialSuccess
		if len(body) == 0 {
			break
		}
		if err = addJSONLogs(&c.batch, c.json.reset(trimBOM(body)), 0); err == nil {
			err = c.json.atEnd()
		}
	default:
		return response{}, statusError{http.StatusUnsupportedMediaType,
			fmt.Errorf("OTLP is application/x-protobuf or application/json, not %.60q", r.Header.Get("Content-Type"))}
	}
	if err != nil {
		return response{}, fmt.Errorf("reading OTLP as %s: %w", ack.contentType, err)
	}
	return ack, nil
}

// protobufPartialSuccess is field 1 of a response, whose own field 1 is the count.
func protobufPartialSuccess(a faultAnswer) string {
	count := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(a.records-a.Take))
	return string(protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), count))
}

func jsonPartialSuccess(a faultAnswer) string {
	return fmt.Sprintf(`{"partialSuccess":{"rejectedLogRecords":"%d"}}`, a.records-a.Take)
}

func addProtobufLogs(b *batch, message []byte, depth int) error {
	if depth == len(otlpLists) {
		return addProtobufRecord(b, message)
	}
	return eachProtobufValue(message, otlpLists[depth].number, func(value []byte) error { return addProtobufLogs(b, value, depth+1) })
}

// addProtobufRecord takes a record with no body for an empty line.
func addProtobufRecord(b *batch, record []byte) error {
	var body []byte
	isText := true
	err := protobufFields(record, func(number protowire.Number, anyValue []byte) error {
		switch {
		case number != otlpBody:
			return nil
		case anyValue == nil:
			return errOTLPBody
		}
		return protobufFields(anyValue, func(kind protowire.Number, value []byte) error {
			// Of several kinds, the last counts.
			if int(kind) <= len(otlpKinds) {
				body, isText = value, value != nil && (kind == otlpString || kind == otlpBytes)
			}
			return nil
		})
	})
	switch {
	case err != nil:
		return err
	case b.whole && (!isText || body == nil):
		return b.addEncoded(record)
	case !isText:
		return errOTLPBody
	}
	return b.add(body)
}

func addJSONLogs(b *batch, j *jsonReader, depth int) error {
	if depth == len(otlpLists) {
		return addJSONRecord(b, j)
	}
	return otlpMembers(j, []string{otlpLists[depth].name}, func(string) error {
		return j.elements(func() error { return addJSONLogs(b, j, depth+1) })
	})
}

// otlpMembers calls read with the members that have one of the names and are not null,
// and skips the others.
func otlpMembers(j *jsonReader, names []string, read func(name string) error) error {
	return j.members(func(key []byte) error {
		plain := bytes.ReplaceAll(key, []byte("_"), nil)
		i := slices.IndexFunc(names, func(name string) bool { return bytes.EqualFold(plain, []byte(name)) })
		switch {
		case i < 0 || j.PeekKind() == 'n':
			return j.SkipValue()
		case string(key) != names[i]:
			// To skip it as unknown would be to acknowledge records and drop them.
			return fmt.Errorf("the key %q must be spelt %q", key, names[i])
		}
		return read(names[i])
	})
}

func addJSONRecord(b *batch, outer *jsonReader) error {
	record, err := outer.ReadValue()
	if err != nil {
		return err
	}
	j, start := outer.nested(record), len(b.bodies)
	err = otlpMembers(j, []string{"body"}, func(string) error {
		return otlpMembers(j, otlpKinds, func(kind string) error {
			value, err := j.ReadValue()
			switch {
			case err != nil:
				return err
			case value.Kind() == '"' && kind == otlpKinds[otlpString-1]:
				b.bodies = appendUnquoted(b.bodies[:start], value)
			case value.Kind() == '"' && kind == otlpKinds[otlpBytes-1]:
				b.bodies, err = appendBase64(b.bodies[:start], appendUnquoted(nil, value))
			default:
				return errOTLPBody
			}
			return err
		})
	})
	switch {
	case b.whole && (errors.Is(err, errOTLPBody) || err == nil && len(b.bodies) == start):
		b.bodies = b.bodies[:start]
		return b.addEncoded(record)
	case err != nil:
		return err
	}
	return b.end()
}

// appendBase64 takes either alphabet, padded or not, as protobuf's JSON does.
func appendBase64(out, text []byte) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.AppendDecode(out, bytes.TrimRight(text, "="))
}
