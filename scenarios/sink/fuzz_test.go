package sink

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// discardingConn returns a connection whose other end throws answers away, so that one
// socket serves any number of inputs.
func discardingConn(tb testing.TB) *net.TCPConn {
	tb.Helper()
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	require.NoError(tb, err)
	defer listener.Close()
	near, err := net.Dial("tcp4", listener.Addr().String())
	require.NoError(tb, err)
	far, err := listener.Accept()
	require.NoError(tb, err)
	var running sync.WaitGroup
	running.Go(func() { _, _ = io.Copy(io.Discard, far) })
	tb.Cleanup(func() { near.Close(); running.Wait(); far.Close() })
	return near.(*net.TCPConn)
}

type endOfInput struct{ *conn }

func (e endOfInput) Read([]byte) (int, error) {
	e.ended = true
	return 0, errEnded
}

// runProtocol runs a sink's protocol over wire, and reports whether it objected.
func runProtocol(tcp *net.TCPConn, name string, o Options, wire io.Reader, in *bufio.Reader) (objected bool) {
	o.Address = "sink:1"
	s := newServer(sinks[name], o)
	c := &conn{server: s, tcp: tcp, in: in}
	c.raw, _ = tcp.SyscallConn()
	in.Reset(countingReader{c, &c.arrivedBytes, io.MultiReader(wire, endOfInput{c})})
	return s.serve(c) != nil && !c.ended
}

// FuzzReceivers gives each decoder raw bytes, and the same bytes as a body.
func FuzzReceivers(f *testing.F) {
	names := []string{"tcp-lines", "http-lines", "http-json", "http-msgpack", "otlp-http", "relp", "forward", "beats", "elasticsearch", "syslog", "loki", "splunk-hec", "otlp-grpc", "kafka"}
	for _, s := range slices.Concat(validInputs, invalidInputs, validKafka, invalidKafka) {
		if which := uint8(slices.Index(names, s.sink)); len(s.wire) < 1000 {
			f.Add(which, s.field, s.wire)
			if _, body, ok := strings.Cut(s.wire, "\r\n\r\n"); ok {
				f.Add(which, s.field, body)
			}
		}
	}
	f.Add(uint8(0), "", "a\n\nb")
	for _, pack := range []func(string) string{strings.Clone, gzipped, snappyBlock, xerialPacked, lz4Packed, zstdPacked} {
		f.Add(uint8(slices.Index(names, "kafka")), "", pack(kafkaRecords("a")))
	}
	tcp, in := discardingConn(f), bufio.NewReaderSize(nil, readSize)
	f.Fuzz(func(t *testing.T, which uint8, field, input string) {
		name := names[int(which)%len(names)]
		decode := func(field string, wire io.Reader) (records []string, objected bool) {
			objected = runProtocol(tcp, name, Options{Field: field, Record: func(e history.Event) bool {
				if e.Kind == history.Delivered {
					records = append(records, string(e.Data))
				}
				return true
			}}, wire, in)
			return records, objected
		}
		whole, objected := decode(field, strings.NewReader(input))
		if trickled, alsoObjected := decode(field, iotest.OneByteReader(strings.NewReader(input))); !objected && !alsoObjected {
			require.Equal(t, whole, trickled, "how the bytes were divided changed the records")
		}
		switch name {
		case "beats":
			decode(field, strings.NewReader("2W"+be32(1)+beatsEvent(1, input)))
		case "otlp-http":
			decode(field, strings.NewReader(post(input, protobufType)))
			decode(field, strings.NewReader(post(input, jsonType)))
		case "elasticsearch":
			decode(field, strings.NewReader(bulk(input)))
			decode(field, strings.NewReader(bulk(createAction+input+"\n")))
		case "loki":
			decode(field, strings.NewReader(postTo(lokiPath, snappyBlock(input))))
			decode(field, strings.NewReader(postTo(lokiPath, input, jsonType)))
		case "splunk-hec":
			decode(field, strings.NewReader(postTo(splunkPath, input, onChannel)+postTo(splunkPath+"/ack", `{"acks":[0]}`, onChannel)))
			decode(field, strings.NewReader(postTo(splunkPath+"/ack", input, onChannel)))
		case "otlp-grpc":
			decode(field, strings.NewReader(grpcHello+input))
			decode(field, strings.NewReader(grpcHello+exportHead(1)+grpcBody(1, input)))
		case "kafka":
			// No mutation of a whole request gets past the checksum.
			for compression := range int16(len(kafkaCompressions) + 1) {
				decode(field, strings.NewReader(produced(rawBatch(1+len(field), compression, input))))
			}
		case "http-msgpack":
			decode(field, strings.NewReader(post(input)))
		case "http-json":
			decode(field, strings.NewReader(post(input)))
			var want string
			if json.Unmarshal([]byte(`"`+input+`"`), &want) == nil && !strings.ContainsRune(want, utf8.RuneError) {
				got, _ := decode("", strings.NewReader(post(`{"log":"`+input+`"}`)))
				require.Equal(t, []string{want}, got, "encoding/json reads the string otherwise")
			}
		}
		d := clientProtocols[name]
		if name == "syslog" {
			d.encode = syslogFrames
		}
		if Frames(name) {
			got, objected := decode("", strings.NewReader(d.hello+d.encode(input, field)))
			require.False(t, objected)
			require.Equal(t, []string{input, field}, got)
		}
	})
}
