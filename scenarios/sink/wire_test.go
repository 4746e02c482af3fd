package sink

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
	"google.golang.org/protobuf/encoding/protowire"
)

// A clientProtocol is how a test speaks to one of the sinks that acknowledge.
type clientProtocol struct {
	// hello and welcome are a handshake.
	hello, welcome string
	encode         func(bodies ...string) string
	// ack is the whole answer to that many records.
	ack func(records int) string
	// mask, if set, blanks the part of an answer that depends on earlier deliveries.
	mask func(answer string) string
}

func fixed(answer string) func(int) string { return func(int) string { return answer } }

func httpOK(contentType string) func(int) string {
	return fixed(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: 0\r\nConnection: keep-alive\r\n\r\n", contentType))
}

const (
	protobufType = "Content-Type: application/x-protobuf"
	jsonType     = "Content-Type: application/json; charset=utf-8"
	gzipCoding   = "Content-Encoding: gzip"
	relpHello    = "1 open 30 relp_version=0\ncommands=syslog\n"
	relpWelcome  = "1 rsp 61 200 OK\nrelp_version=0\nrelp_software=shipwreck\ncommands=syslog\n"
)

var clientProtocols = map[string]clientProtocol{
	"http-lines": {ack: httpOK("text/plain"), encode: func(bodies ...string) string {
		return post(joined(bodies, func(_ int, body string) string { return body + "\n" }))
	}},
	"http-json": {ack: httpOK("text/plain"), encode: func(bodies ...string) string {
		return post(joined(bodies, func(_ int, body string) string { return jsonRecord(body) + "\n" }))
	}},
	"http-msgpack": {ack: httpOK("text/plain"), encode: func(bodies ...string) string { return post(entries(bodies...)) }},
	"otlp-http":    {ack: httpOK("application/x-protobuf"), encode: func(bodies ...string) string { return post(otlpRequest(1, bodies...), protobufType) }},

	"elasticsearch": {ack: bulkAck, encode: bulkOf},
	"kafka":         {hello: kafkaHello, welcome: kafkaWelcome, encode: kafkaOf, ack: fixed(kafkaAck), mask: withoutOffset},
	"loki":          {ack: fixed(lokiAck), encode: lokiOf},
	"otlp-grpc": {
		hello: grpcHello, welcome: grpcWelcome, ack: fixed(string(grpcSuccess(1, ""))),
		encode: func(bodies ...string) string { return export(1, bodies...) },
	},
	"splunk-hec": {ack: fixed(jsonOK("", `{"text":"Success","code":0}`)), encode: splunkEvents},

	"relp": {
		hello: relpHello, welcome: relpWelcome,
		encode: func(bodies ...string) string {
			return joined(bodies, func(i int, body string) string {
				if body == "" {
					return fmt.Sprintf("%d syslog 0\n", i+2)
				}
				return fmt.Sprintf("%d syslog %d %s\n", i+2, len(body), body)
			})
		},
		ack: func(n int) string {
			return joined(make([]string, n), func(i int, _ string) string { return fmt.Sprintf("%d rsp 6 200 OK\n", i+2) })
		},
	},
	"forward": {ack: fixed(packMap("ack", str("id"))), encode: func(bodies ...string) string {
		return packArray(str("tag"), bin(entries(bodies...)), packMap("chunk", str("id")))
	}},
	"beats": {
		encode: func(bodies ...string) string { return "2W" + be32(len(bodies)) + beatsEvents(bodies...) },
		ack:    func(n int) string { return "2A" + be32(n) },
	},
}

func joined(bodies []string, encode func(int, string) string) string {
	var all strings.Builder
	for i, body := range bodies {
		all.WriteString(encode(i, body))
	}
	return all.String()
}

func jsonOK(headers, body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\nConnection: keep-alive\r\n%s\r\n%s", len(body), headers, body)
}

func post(body string, headers ...string) string { return postTo("/v1/logs", body, headers...) }

func postTo(path, body string, headers ...string) string {
	headers = append(headers, fmt.Sprint("Content-Length: ", len(body)))
	return "POST " + path + " HTTP/1.1\r\nHost: sink\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n" + body
}

// jsonRecord escapes what JSON must, and leaves all other bytes as they are.
func jsonRecord(body string) string {
	var quoted []byte
	for _, b := range []byte(body) {
		if b < ' ' || b == '"' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\u%04x`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return `{"date":1.5,"message":"` + string(quoted) + `"}`
}

func str(s string) string { return string(msgp.AppendString(nil, s)) }
func bin(s string) string { return string(msgp.AppendBytes(nil, []byte(s))) }
func be32(n int) string   { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

func packArray(values ...string) string {
	return string(msgp.AppendArrayHeader(nil, uint32(len(values)))) + strings.Join(values, "")
}

// packMap takes plain keys and packed values in turn.
func packMap(members ...string) string {
	packed := string(msgp.AppendMapHeader(nil, uint32(len(members)/2)))
	for i := 0; i < len(members); i += 2 {
		packed += str(members[i]) + members[i+1]
	}
	return packed
}

const eventTime = "\xd7\x00\x65\x00\x00\x00\x00\x00\x00\x01"

func entries(bodies ...string) string {
	return joined(bodies, func(_ int, body string) string { return packArray(eventTime, packMap("log", str(body))) })
}

func protobuf(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

// otlpRequest gives each record a time, and a body in the given field of AnyValue.
func otlpRequest(kind protowire.Number, bodies ...string) string {
	return protobuf(1, protobuf(1, "")+protobuf(2, joined(bodies, func(_ int, body string) string {
		return protobuf(2, "\x0912345678"+protobuf(5, protobuf(kind, body)))
	})))
}

func beatsEvent(sequence int, event string) string {
	return "2J" + be32(sequence) + be32(len(event)) + event
}

func beatsEvents(bodies ...string) string {
	return joined(bodies, func(i int, body string) string { return beatsEvent(i+1, jsonRecord(body)) })
}

func beatsCompressed(frames string) string {
	packed := zlibbed(frames)
	return "2C" + be32(len(packed)) + packed
}

// beatsPairs is an event of version 1, from keys and values in turn.
func beatsPairs(sequence int, pairs ...string) string {
	return "1D" + be32(sequence) + be32(len(pairs)/2) + joined(pairs, func(_ int, text string) string { return be32(len(text)) + text })
}

func gzipped(text string) string      { return compress(gzip.NewWriter, text) }
func zlibbed(text string) string      { return compress(zlib.NewWriter, text) }
func snappyBlock(text string) string  { return string(snappy.Encode(nil, []byte(text))) }
func snappyFrames(text string) string { return compress(snappy.NewBufferedWriter, text) }

func deflated(text string) string {
	return compress(func(w io.Writer) *flate.Writer {
		packer, _ := flate.NewWriter(w, flate.BestSpeed) // The level is valid.
		return packer
	}, text)
}

func zstdPacked(text string) string {
	return compress(func(w io.Writer) *zstd.Encoder {
		packer, _ := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)) // The level is valid.
		return packer
	}, text)
}

func compress[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := newWriter(&out)
	_, _ = io.WriteString(w, text) // A buffer takes everything.
	w.Close()
	return out.String()
}
