package sink

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

type wireInput struct {
	name, sink, field, wire string
	records                 []string
	// complaint is part of the one complaint that the wire must draw, if any.
	complaint string
}

func otlpJSON(records string) string {
	return post(`{"resourceLogs":[{"resource":{"attributes":[]},"scopeLogs":[{"logRecords":[`+records+`]},{"logRecords":null}]}]}`, jsonType)
}

var (
	tag   = str("tag")
	ab    = []string{"a", "b"}
	logA  = packMap("log", str("a"))
	logB  = packMap("log", bin("b"))
	chunk = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\na\n\r\n1\r\nb\r\n0\r\n"
)

var validInputs = []wireInput{
	{name: "no last line feed", sink: "http-lines", wire: post("a\nb"), records: ab},
	{name: "chunks", sink: "http-lines", wire: chunk + "\r\n", records: ab},
	{name: "chunks cut short", sink: "http-lines", wire: chunk + "\r"},
	{name: "two gzip members", sink: "http-lines", wire: post(gzipped("a\n")+gzipped("b\n"), gzipCoding), records: ab},
	{name: "empty lines around requests", sink: "http-lines", wire: "\r\n" + post("a") + "\r\n\n" + post("b", "Connection: close") + "\r\n", records: ab},
	{name: "health checks", sink: "otlp-http", records: ab,
		wire: "GET /health HTTP/1.1\r\n\r\nHEAD / HTTP/1.1\r\n\r\nOPTIONS * HTTP/1.1\r\n\r\n" + post(otlpRequest(1, ab...), protobufType)},
	{name: "PATCH", sink: "http-lines", wire: "PATCH" + strings.TrimPrefix(post("a\nb"), "POST"), records: ab},
	{name: "two zstd frames", sink: "http-lines", wire: post(zstdPacked("a\n")+zstdPacked("b\n"), "Content-Encoding: zstd"), records: ab},
	{name: "one coding upon another", sink: "http-lines", records: ab,
		wire: post(zstdPacked(gzipped(snappyBlock("a\nb"))), "Content-Encoding: identity, Snappy,gzip", "Content-Encoding: zstd")},
	{name: "keys", sink: "http-lines", wire: post("a\nb\n", streamHeader+": s", sequenceHeader+": 7"), records: []string{"a as s/7", "b as s/8"}},

	{name: "array", sink: "http-json", wire: post(` [ {"log":"a"} , {"line":"b"} ] `), records: ab},
	{name: "byte order mark", sink: "http-json", wire: post("\ufeff{\"log\":\"\ufeffa\"}"), records: []string{"\ufeffa"}},
	{name: "run together in gzip", sink: "http-json", wire: post(gzipped(`{"log":"a"}{"body":"b"}[]`), gzipCoding), records: ab},
	{name: "best default", sink: "http-json", wire: post(`{"line":"x","log":"a","message":"x"}{"body":"x","m\u0065ssage":"b"}`), records: ab},
	{name: "Telegraf", sink: "http-json", field: "fields.value", records: ab,
		wire: post(`[{"metrics":[]}, {"metrics":[{"fields":{"value":"a"},"name":"tail"}, {"fields":{"n":1,"value":"b"}}]}]`)},
	{name: "dots", sink: "http-json", field: "x.y.z", wire: post(`{"x":{"y":{"z":"a"}}}{"x":1,"x.y":{"z":"b"}}`), records: ab},
	{name: "escapes", sink: "http-json", wire: post(`{"log":"\"\\\/\b\f\n\r\t\u0000\u00e9\ud83d\uDE00\ud83d\u0041\udc00\ufffd"}`),
		records: []string{"\"\\/\b\f\n\r\t\x00é😀\xed\xa0\xbdA\xed\xb0\x80\ufffd"}},

	{name: "maps", sink: "http-msgpack", wire: post(logA + logB), records: ab},
	{name: "array of two maps in gzip", sink: "http-msgpack", wire: post(gzipped(packArray(logA, logB)), gzipCoding), records: ab},
	{name: "array of two entries", sink: "http-msgpack", wire: post(packArray(entries("a"), entries("b"))), records: ab},
	{name: "metadata and groups", sink: "http-msgpack", records: ab, wire: post(
		packArray(packArray("\xd7\x00\xff\xff\xff\xff\x00\x00\x00\x00", packMap()), packMap()) +
			packArray(packArray(eventTime, packMap()), logA) + packArray("\x01", logB))},
	{name: "dots", sink: "http-msgpack", field: "x.y", wire: post(packMap("x", packMap("y", str("a"))) + packMap("x", "\x01", "x.y", str("b"))), records: ab},

	{name: "bytes in gzip", sink: "otlp-http", wire: post(gzipped(otlpRequest(7, "a", "b")), protobufType, gzipCoding), records: ab},
	{name: "no body", sink: "otlp-http", wire: post(protobuf(1, protobuf(2, protobuf(2, ""))), protobufType), records: []string{""}},
	{name: "JSON", sink: "otlp-http", records: []string{"a\xff\n", "\xff\xff", "\xff\xff", ""},
		wire: otlpJSON(`{"timeUnixNano":"1","body":{"stringValue":"a` + "\xff" + `\n"}},{"body":{"bytesValue":"\/\/8="}},{"body":{"bytesValue":"__8"}},{}`)},
	{name: "unknown members", sink: "otlp-http", records: []string{"a", "b", ""}, wire: otlpJSON(
		`{"new":[1],"body":{"new":{"stringValue":"x"},"stringValue":"a","newer":1}},{"body":{"intValue":null,"stringValue":"b"}},{"body":{"stringValueStrindex":3}}`)},
	{name: "unknown fields", sink: "otlp-http", records: ab, wire: post(protobuf(1, protobuf(2,
		protobuf(2, protobuf(5, protobuf(1, "a")+protobuf(99, "x")+"\x40\x03"))+protobuf(2, protobuf(5, "\x18\x01"+protobuf(1, "b"))))), protobufType)},
	{name: "empty requests", sink: "otlp-http", wire: post("", jsonType) + post("", protobufType) + otlpJSON(`{"body":{"stringValue":"a"}}`), records: []string{"a"}},

	{name: "both actions, blank lines and CRs", sink: "elasticsearch", records: ab,
		wire: bulk("\n" + `{"index":{"_id":null,"_type":"t"}}` + "\r\n" + `{"log":"a"}` + "\r\n\n" + createAction + jsonRecord("b") + "\n")},
	{name: "a last action alone", sink: "elasticsearch", wire: bulk(createAction + jsonRecord("a") + "\n" + createAction), records: []string{"a"}},
	{name: "ids", sink: "elasticsearch", records: []string{"a as i/x/0", "b"}, wire: postTo("/_bulk?refresh=false", gzipped(
		`{"create":{"_index":"i","_id":"x"}}`+"\n"+jsonRecord("a")+"\n"+`{"index":{"_index":"i"}}`+"\n"+jsonRecord("b")+"\n"), "Content-Type: application/x-ndjson", gzipCoding)},

	{name: "both framings in turn", sink: "syslog", records: []string{"a\nb", " c\xff\x00\r", "d\n", "e"},
		wire: counted(header5424+"a\nb") + header3164 + " c\xff\x00\r\n" + counted(header3164+"d\n\n") + "\n" + header5424 + "e\n"},
	{name: "structured data", sink: "syslog", records: []string{"[a]", "", "", "\ufeffb"},
		wire: `<0>1 - - - - - [x k="\"] \\"][y k="]"] [a]` + "\n<191>1 - - - - - -\n<1>1 - - - - - [x]\n" + header5424 + "\ufeff\ufeffb\n"},
	{name: "times and tags", sink: "syslog", records: []string{"a: b", "c", ""},
		wire: "<13>2003-10-11T22:14:15.003+02:00 ::1 app: a: b\n<13>Oct 11 22:14:15 host app:c\n<13>Oct 01 22:14:15 host app:\n"},
	{name: "last line cut short", sink: "syslog", wire: header3164 + "a\n" + header3164 + "b", records: []string{"a"}},
	{name: "last frame cut short", sink: "syslog", wire: syslogFrames("a") + syslogFrames("bb")[:53], records: []string{"a"}},

	{name: "JSON", sink: "loki", wire: lokiJSON(`["1","a` + "\xff" + `\n"],["2","",{"k":"v"}]`), records: []string{"a\xff\n", ""}},
	{name: "two streams, and snappy named", sink: "loki", records: ab, wire: postTo(lokiPath, snappyBlock(lokiPush("a")+lokiPush("b")), "Content-Encoding: snappy")},
	{name: "snappy in gzip", sink: "loki", wire: postTo(lokiPath, gzipped(snappyBlock(lokiPush(ab...))), gzipCoding), records: ab},
	{name: "an empty line is left out", sink: "loki", wire: postTo(lokiPath, snappyBlock(protobuf(1, protobuf(2, "")))), records: []string{""}},

	{name: "strings and objects", sink: "splunk-hec", records: []string{"a\xff\n", "b", ""},
		wire: postTo(splunkPath, `{"event":"a`+"\xff"+`\n","fields":{"log":"x"}} [{"host":"h","event":{"line":"b"}}]{"event":""}`)},
	{name: "a field of the event", sink: "splunk-hec", field: "x.y", wire: postTo(splunkPath+"/event/1.0", `{"event":{"x":{"y":"a"}}}{"event":"b"}`), records: ab},
	{name: "raw", sink: "splunk-hec", wire: postTo(splunkPath+"/raw/1.0?channel=c", gzipped("a\r\nb"), gzipCoding), records: []string{"a\r", "b"}},
	{name: "a poll", sink: "splunk-hec", wire: postTo(splunkPath, `{"event":"a"}`, onChannel) + postTo(splunkPath+"/ack", `{"acks":[0,7]}`, onChannel), records: []string{"a"}},

	{name: "padding, priority, continuation and gzip", sink: "otlp-grpc", records: ab, wire: grpcHello + frame(99, 0, 0, "unknown") +
		frame(http2Headers, http2Padded|http2Priority, 1, "\x02prior"+exportPath[:9]+"\x00\x00") +
		frame(http2Continuation, http2EndHeaders, 1, exportPath[9:]+literalField("grpc-encoding", "gzip")) +
		frame(http2Data, http2Padded|http2EndStream, 1, "\x01"+grpcMessage("\x01", gzipped(otlpRequest(7, ab...)))+"\x00")},
	{name: "last call cut short", sink: "otlp-grpc", wire: grpcHello + export(1, "a") + export(3, "b")[:90], records: []string{"a"}},

	{name: "hints", sink: "relp", wire: relpHello + "2 syslog 1 a\n0 newHint 1 x\n3 syslog 1 b\n0 abort 0\n", records: ab},
	{name: "goodbye", sink: "relp", wire: relpHello + "2 syslog 1 a\n3 syslog 1 b\n4 close 0\n", records: ab},
	{name: "last frame cut short", sink: "relp", wire: relpHello + "2 syslog 1 a\n3 syslog 1 b\n4 syslog 1 c", records: ab},

	{name: "Message", sink: "forward", wire: packArray(tag, "\x01", logA) + "\xc0" + packArray(tag, eventTime, logB, "\xc0"), records: ab},
	{name: "Forward", sink: "forward", wire: packArray(tag, packArray(entries("a"), entries("b")), packMap("size", "\x02")), records: ab},
	{name: "PackedForward as str", sink: "forward", wire: packArray(tag, str(entries("a", "b"))), records: ab},
	{name: "CompressedPackedForward", sink: "forward", records: ab,
		wire: packArray(tag, bin(gzipped(entries("a"))+gzipped(entries("b"))), packMap("compressed", str("gzip")))},
	{name: "zstd", sink: "forward", wire: packArray(tag, bin(zstdPacked(entries("a", "b"))), packMap("compressed", str("zstd"))), records: ab},

	{name: "short window at the end", sink: "beats", wire: "2W" + be32(1<<30) + beatsEvents("a", "b"), records: ab},
	{name: "short window before another", sink: "beats", wire: "2W" + be32(5) + beatsEvents("a") + "2W" + be32(1) + beatsEvents("b"), records: ab},
	{name: "last frame cut short", sink: "beats", wire: "2W" + be32(3) + beatsEvents("a", "b") + beatsEvents("c")[:12], records: ab},
	{name: "one size for all windows", sink: "beats", wire: "2W" + be32(1) + beatsEvents("a", "b"), records: ab},
	{name: "no size", sink: "beats", wire: beatsEvents("a", "b"), records: ab},
	{name: "windows and compression within compression", sink: "beats", records: ab,
		wire: beatsCompressed("2W" + be32(1) + beatsCompressed(beatsEvents("a")) + "2W" + be32(1) + beatsCompressed(beatsEvents("b")))},
	{name: "version 1", sink: "beats", records: []string{"a\xff", ""},
		wire: "1W" + be32(2) + beatsPairs(1, "line", "x", "message", "a\xff", "body", "x") + beatsPairs(2, "file", "f", "line", "")},
	{name: "compressed", sink: "beats", wire: "2W" + be32(0) + "2W" + be32(2) + beatsCompressed(beatsEvents("a", "b")), records: ab},
	{name: "partly compressed", sink: "beats", wire: "2W" + be32(2) + beatsCompressed(beatsEvents("a")) + beatsEvents("b"), records: ab},
	{name: "log is an object", sink: "beats", wire: "2W" + be32(1) + beatsEvent(1, `{"log":{"offset":0},"message":"a"}`), records: []string{"a"}},
	{name: "log is a map", sink: "forward", wire: packArray(tag, "\x01", packMap("log", packMap(), "message", str("a"))), records: []string{"a"}},
}

var invalidInputs = []wireInput{
	{sink: "http-lines", wire: "GET /?line=a HTTP/1.1\r\n\r\n", complaint: `with POST, PUT or PATCH, not "GET"`},
	{sink: "http-lines", wire: "GET / HTTP/1.1\r\nContent-Length: 1\r\n\r\na", complaint: `not "GET"`},
	{sink: "http-lines", wire: "\x16\x03\x01", complaint: "not plain HTTP"},
	{sink: "http-lines", wire: "A bare line\n", complaint: "not plain HTTP"},
	{sink: "http-lines", wire: post("a", "Content-Encoding: br"), complaint: `"br" is none of deflate, gzip,`},
	{sink: "http-lines", wire: post("\xff\xff\xff\x0f", "Content-Encoding: snappy"), complaint: "inflating snappy"},
	{sink: "http-lines", wire: post(gzipped("a\n")[:15], gzipCoding), complaint: "inflating gzip"},
	{sink: "http-lines", wire: post("a", streamHeader+": s"), complaint: "is not a number"},
	{sink: "http-lines", wire: post("a", "X: "+strings.Repeat("x", readSize)), complaint: "head of a request is larger"},
	{sink: "http-lines", wire: "POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", complaint: "larger than 257 MiB"},
	{sink: "http-json", wire: post(`{"log":"a"}{"msg":"b","at":1}`), complaint: `no string in the field log or message or body or line; its keys are ["msg" "at"]`},
	{sink: "http-json", wire: post(`{"metrics":[{"fields":{}}]}`), complaint: `its keys are ["fields"]`},
	{sink: "http-json", wire: post(`{"log":7}`), complaint: "has no string"},
	{sink: "http-json", wire: post(`{"log":"a"}{"log":"b"`), complaint: "unexpected EOF"},
	{sink: "http-json", wire: post(`[{"log":"a"},`), complaint: "unexpected EOF"},
	{sink: "http-json", wire: post(`[null]`), complaint: "has no string"},
	{sink: "http-json", wire: post(`"a"`), complaint: "expected { and found string"},
	{sink: "http-json", wire: post(`{"x":` + strings.Repeat("[", 20_000)), complaint: "reading JSON records"},
	{sink: "http-msgpack", wire: post(`{"log":"a"}`), complaint: "reading msgpack records"},
	{sink: "http-msgpack", wire: post("\xdd\xff\xff\xff\xff"), complaint: "reading msgpack records"},
	{sink: "http-msgpack", field: "text", wire: post(logA), complaint: `no string in the field text; its keys are ["log"]`},
	{sink: "http-msgpack", wire: post(packMap("log", "\x07")), complaint: "has no string"},
	{sink: "otlp-http", wire: "POST / HTTP/1.1\r\n\r\n", complaint: `sent to /v1/logs, not "/"`},
	{sink: "otlp-http", wire: post("a"), complaint: "application/x-protobuf or application/json"},
	{sink: "otlp-http", wire: post(otlpRequest(5, ""), protobufType), complaint: "neither a string nor bytes"},
	{sink: "otlp-http", wire: post(otlpRequest(1, "abc")[:9], protobufType), complaint: "unexpected EOF"},
	{sink: "otlp-http", wire: otlpJSON(`{"body":{"intValue":"1"}}`), complaint: "neither a string nor bytes"},
	{sink: "otlp-http", wire: post(`{"resource_logs":[]}`, jsonType), complaint: `must be spelt "resourceLogs"`},
	{sink: "otlp-http", wire: otlpJSON(`{"body":{"string_value":"a"}}`), complaint: `must be spelt "stringValue"`},
	{sink: "otlp-http", wire: otlpJSON(`{"Body":{"stringValue":"a"}}`), complaint: `must be spelt "body"`},
	{sink: "otlp-http", wire: post(`{}{}`, jsonType), complaint: "something follows"},
	{sink: "elasticsearch", wire: bulk(createAction + `{"log":"a"}`), complaint: "does not end with a line feed"},
	{sink: "elasticsearch", wire: bulk(createAction + `{"log":"a"}{"log":"b"}` + "\n"), complaint: "something follows"},
	{sink: "elasticsearch", wire: bulk(createAction + "\n"), complaint: "EOF"},
	{sink: "elasticsearch", wire: bulk(`{"log":"a"}` + "\n"), complaint: `"log" is no action`},
	{sink: "elasticsearch", wire: bulk("{}\n"), complaint: "names no action"},
	{sink: "elasticsearch", wire: bulk(`{"update":{}}` + "\n{}\n"), complaint: "only index and create"},
	{sink: "elasticsearch", wire: postTo("/_bulk", createAction+"{}\n", jsonType), complaint: "names an index"},
	{sink: "elasticsearch", wire: postTo("/logs/_doc", `{"log":"a"}`, jsonType), complaint: `not "/logs/_doc"`},
	{sink: "elasticsearch", wire: postTo("/_bulk", "\n", "Content-Type: text/json"), complaint: "application/x-ndjson"},
	{sink: "elasticsearch", wire: "GET /_bulk?source=a HTTP/1.1\r\n\r\n", complaint: `not "GET"`},
	{sink: "syslog", wire: "a bare line\n", complaint: `before it: "a`},
	{sink: "syslog", wire: "2003-10-11 a\n", complaint: `before it: "2003-"`},
	{sink: "syslog", wire: "<192>1 - - - - - - a\n", complaint: "<192>"},
	{sink: "syslog", wire: "<13>1 - - - - - a\n", complaint: "- a"},
	{sink: "syslog", wire: "<13>1 - - - - - [x a\n", complaint: "[x a"},
	{sink: "syslog", wire: "<13>1 - - - - - -a\n", complaint: "-a"},
	{sink: "syslog", wire: "<13>Oct 11 22:14:15 host no tag: a\n", complaint: "no tag"},
	{sink: "syslog", wire: "<13>no time: a\n", complaint: "no time"},
	{sink: "syslog", wire: "0 ", complaint: `before it: ""`},
	{sink: "syslog", wire: "999999999 a", complaint: "larger than 257 MiB"},
	{sink: "syslog", wire: "9999999999 a", complaint: "9999999999"},
	{sink: "loki", wire: post(""), complaint: "sent to /loki/api/v1/push"},
	{sink: "loki", wire: postTo(lokiPath, lokiPush("a")), complaint: "inflating snappy"},
	{sink: "loki", wire: postTo(lokiPath, snappyBlock(lokiPush("abc")[:20])), complaint: "unexpected EOF"},
	{sink: "loki", wire: postTo(lokiPath, snappyBlock("\x08\x01")), complaint: "field 1 is neither"},
	{sink: "loki", wire: lokiJSON(`[1,"a"]`), complaint: "two strings"},
	{sink: "loki", wire: lokiJSON(`["1"]`), complaint: "its time and its line"},
	{sink: "loki", wire: postTo(lokiPath, `{"streams":[{"entries":[]}]}`, jsonType), complaint: `no "values"; its keys are ["entries"]`},
	{sink: "loki", wire: postTo(lokiPath, `{"streams":[]}{}`, jsonType), complaint: "something follows"},
	{sink: "splunk-hec", wire: post(""), complaint: "sent to /services/collector/event"},
	{sink: "splunk-hec", wire: postTo(splunkPath, `{"log":"a"}`), complaint: `in the field event; its keys are ["log"]`},
	{sink: "splunk-hec", wire: postTo(splunkPath, `{"event":{"msg":"a"}}`), complaint: `its keys are ["msg"]`},
	{sink: "splunk-hec", wire: postTo(splunkPath, `{"event":7}`), complaint: "found number"},
	{sink: "splunk-hec", wire: postTo(splunkPath, `{"event":"a"}{"event":"b"`), complaint: "unexpected EOF"},
	{sink: "splunk-hec", wire: postTo(splunkPath+"/ack", `{"acks":[0]}`), complaint: "names no channel"},
	{sink: "splunk-hec", wire: postTo(splunkPath+"/ack", `{"acks":["0"]}`, onChannel), complaint: "invalid syntax"},
	{sink: "otlp-grpc", wire: post(""), complaint: "not HTTP/2 without TLS"},
	{sink: "otlp-grpc", wire: grpcHello + frame(http2Headers, http2EndHeaders|http2EndStream, 1, literalField(":path", "/other")), complaint: `not "/other"`},
	{sink: "otlp-grpc", wire: grpcHello + exportHead(1) + grpcBody(1, grpcMessage("\x00", "")+"x"), complaint: "exactly one message"},
	{sink: "otlp-grpc", wire: grpcHello + exportHead(1) + grpcBody(1, grpcMessage("\x01", "x")), complaint: `compression "" is none`},
	{sink: "otlp-grpc", wire: grpcHello + exportHead(1) + frame(http2Data, http2Padded, 1, "\x09a"), complaint: "shorter than its padding"},
	{sink: "otlp-grpc", wire: grpcHello + frame(http2Headers, 0, 1, "") + exportHead(3), complaint: "another frame interrupts"},
	{sink: "otlp-grpc", wire: grpcHello + frame(http2Headers, http2EndHeaders, 1, "\xfe"), complaint: "reading HTTP/2 headers"},
	{sink: "otlp-grpc", wire: grpcHello + "\xff\xff\xff\x00\x00" + be32(1), complaint: "16384 are allowed"},
	{sink: "relp", wire: "<13>plain syslog\n", complaint: "not a RELP frame"},
	{sink: "relp", wire: "1 syslog 1 a\n", complaint: "out of turn"},
	{sink: "relp", wire: relpHello + "2 syslog 1 ab\n", complaint: "does not end after the 1 bytes"},
	{sink: "relp", wire: relpHello + "2 syslog 999999999 a", complaint: "larger than 257 MiB"},
	{sink: "relp", wire: relpHello + "2 syslog 9999999999 a", complaint: "not a RELP frame"},
	{sink: "forward", wire: `["tag",1,{}]`, complaint: "must be a msgpack array"},
	{sink: "forward", wire: packArray(tag), complaint: "not [tag, events, options]"},
	{sink: "forward", wire: packArray(tag, bin(""), packMap("compressed", str("lz4"))), complaint: `"lz4" is none of`},
	{sink: "forward", wire: packArray(tag, bin(entries("a")+"\x01")), complaint: "not [time, record]"},
	{sink: "forward", wire: strings.Repeat("\x91", 2000), complaint: "recursion"},
	{sink: "beats", wire: "3W" + be32(1), complaint: "version 1 or 2"},
	{sink: "beats", wire: "2A" + be32(1), complaint: "unknown type 'A'"},
	{sink: "beats", wire: beatsPairs(1, "text", "a"), complaint: `its keys are ["text"]`},
	{sink: "beats", wire: "2W" + be32(1) + "2J" + be32(1) + be32(1<<30), complaint: "larger than 257 MiB"},
	{sink: "beats", wire: "2W" + be32(1) + beatsCompressed(beatsEvents("a")[:12]), complaint: "unexpected EOF"},
	{sink: "beats", wire: compressedTimes(maxBeatsDepth+1, beatsEvents("a")), complaint: "more than 8 deep"},
}

func compressedTimes(times int, frames string) string {
	for range times {
		frames = beatsCompressed(frames)
	}
	return frames
}

func TestWhatEachSinkUnderstands(t *testing.T) {
	for _, s := range slices.Concat(validInputs, validKafka) {
		t.Run(s.sink+"/"+s.name, func(t *testing.T) {
			r := open(t, s.sink, Options{Field: s.field})
			r.exchange(s.wire)
			assert.Equal(t, s.records, slices.DeleteFunc(r.history(), func(e string) bool { return e == acked }))
			assert.Empty(t, r.Complaints())
		})
	}
}

func TestWhatIsNotUnderstoodIsAComplaintAndIsNotAcknowledged(t *testing.T) {
	for _, s := range slices.Concat(invalidInputs, invalidKafka) {
		t.Run(s.sink+"/"+s.complaint, func(t *testing.T) {
			r := open(t, s.sink, Options{Field: s.field})
			answer := strings.TrimPrefix(r.exchange(s.wire), r.welcome)
			assert.True(t, answer == "" || strings.HasPrefix(answer, "HTTP/1.1 4"), answer)
			assert.Empty(t, r.history())
			if complaints := r.Complaints(); assert.Len(t, complaints, 1) {
				assert.Contains(t, complaints[0], s.complaint)
			}
		})
	}
}

func TestComplaintsAreFew(t *testing.T) {
	r := open(t, "relp", Options{})
	for i := range 20 {
		r.exchange(fmt.Sprint("nonsense ", i))
	}
	assert.Len(t, r.Complaints(), 5)
}

func TestHTTPInvitesABodyAndClosesWhenAsked(t *testing.T) {
	r := open(t, "http-lines", Options{})
	c := r.dial().write("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nConnection: close\r\nContent-Length: 2\r\n\r\n")
	assert.Contains(t, c.expect("HTTP/1.1 100 Continue\r\n\r\n").write("a\n").rest(), "200 OK")
	assert.Equal(t, []string{"a", acked}, r.history())
}

func TestForwardWithNoChunkIsNotCalledAcknowledged(t *testing.T) {
	r := open(t, "forward", Options{})
	assert.Empty(t, r.exchange(packArray(tag, eventTime, logA)))
	assert.Equal(t, []string{"a"}, r.history())
}

func TestEachCompressionKeepsBytesAndShowsDamage(t *testing.T) {
	lines := []string{"a\xff\x00\r", "", strings.Repeat("long", 50_000)}
	for _, c := range []struct {
		name string
		pack func(string) string
	}{
		{"gzip", gzipped}, {"x-gzip", gzipped}, {"zlib", zlibbed}, {"deflate", zlibbed}, {"deflate", deflated},
		{"snappy", snappyBlock}, {"snappy", snappyFrames}, {"x-snappy-framed", snappyFrames}, {"zstd", zstdPacked},
	} {
		packed, header := c.pack(strings.Join(lines, "\n")), "Content-Encoding: "+c.name
		r := open(t, "http-lines", Options{})
		r.exchange(post(packed, header) + post("", header) + post(packed, header))
		assert.Equal(t, slices.Concat(lines, []string{acked}, lines, []string{acked}), r.history(), c.name)
		assert.Empty(t, r.Complaints(), c.name)
		for _, damaged := range []string{packed[:len(packed)-1], packed + "more"} {
			assert.Contains(t, r.exchange(post(damaged, header)), "400 Bad Request", c.name)
			assert.Empty(t, r.history(), c.name)
		}
	}
}

func TestABodyThatNoLengthCoversIsAComplaint(t *testing.T) {
	r := open(t, "http-lines", Options{})
	r.exchange("POST / HTTP/1.0\r\n\r\na\n")
	assert.Empty(t, r.history())
	assert.Contains(t, strings.Join(r.Complaints(), "\n"), "its length may be missing")
}

func TestBeatsAnswersASenderThatWaitsInsideItsWindow(t *testing.T) {
	r := open(t, "beats", Options{})
	c := r.dial().write("2W" + be32(10) + beatsEvents("a", "b")).expect("2A" + be32(2))
	c.write(beatsPairs(3, "line", "c")).expect("1A" + be32(3))
	assert.Equal(t, []string{"a", "b", acked, "c", acked}, r.history())
	assert.Empty(t, r.Complaints())
}
