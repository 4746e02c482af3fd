package sink

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// A gRPC call is an HTTP/2 request whose body is
//
//	COMPRESSED(1) LENGTH(4) MESSAGE
//
// Its answer has the same, and the HTTP status 200. The real status comes after it, in a trailer.
const (
	grpcPrefixBytes = 5
	otlpExport      = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"

	grpcUnknown, grpcUnavailable = 2, 14
)

// grpcCodes stand for the statuses that are not retried. OTLP retries none of them either: not even
// RESOURCE_EXHAUSTED, as long as no delay comes with it.
var grpcCodes = map[int]int{
	http.StatusBadRequest: 3, http.StatusUnauthorized: 16, http.StatusForbidden: 7, http.StatusNotFound: 12,
	http.StatusRequestEntityTooLarge: 8, http.StatusInternalServerError: 13,
}

var grpcHeaders = []string{":status", "200", "content-type", "application/grpc"}

func serveOTLPOverGRPC(c *conn) error {
	s, err := openHTTP2(c)
	for err == nil {
		var r http2Request
		if r, err = s.nextRequest(); err != nil {
			break
		}
		if err = addExport(c, r); err != nil {
			return fmt.Errorf("reading OTLP over gRPC: %w", err)
		}
		err = answerExport(s, r.stream)
	}
	return err
}

func addExport(c *conn, r http2Request) (err error) {
	if r.path != otlpExport {
		return unusableError{fmt.Errorf("logs are sent to %s, not %.80q", otlpExport, r.path)}
	}
	if len(c.message) < grpcPrefixBytes || c.message[0] > 1 || int(binary.BigEndian.Uint32(c.message[1:])) != len(c.message)-grpcPrefixBytes {
		return errors.New("a call does not hold exactly one message")
	}
	message := c.message[grpcPrefixBytes:]
	if c.message[0] == 1 {
		if message, err = c.inflate(r.encoding, message); err != nil {
			return err
		}
	}
	return addProtobufLogs(&c.batch, message, 0)
}

// answerExport delivers the batch, and puts into gRPC whatever a fault makes of that.
func answerExport(s *http2Session, stream uint32) error {
	if s.taken = 0; !s.batch.empty() {
		s.taken = stream
	}
	err := s.deliver(grpcSuccess(stream, ""))
	a, faulted := errors.AsType[faultAnswer](err)
	switch {
	case !faulted || a.Status == 0:
		return err
	case a.By.Kind == sinkfault.HangBody:
		s.send(http2Fields(stream, 0, grpcHeaders...).appendTo(nil))
		s.server.hang(s.conn)
		return err
	case a.InPart():
		s.server.acknowledge(s.conn, grpcSuccess(stream, protobufPartialSuccess(a)))
	case a.Status < http.StatusMultipleChoices:
		s.server.acknowledge(s.conn, grpcSuccess(stream, ""))
	default:
		s.taken = 0
		s.send(http2Fields(stream, http2EndStream, slices.Concat(grpcHeaders, grpcRefusal(a))...).appendTo(nil))
	}
	return nil
}

func grpcSuccess(stream uint32, message string) []byte {
	body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	out := http2Fields(stream, 0, grpcHeaders...).appendTo(nil)
	out = http2Frame{kind: http2Data, stream: stream, payload: body}.appendTo(out)
	return http2Fields(stream, http2EndStream, "grpc-status", "0").appendTo(out)
}

func grpcRefusal(a faultAnswer) (fields []string) {
	code := cmp.Or(grpcCodes[a.Status], grpcUnknown)
	if slices.Contains(otlp.Retried, a.Status) {
		code = grpcUnavailable
	}
	fields = []string{"grpc-status", strconv.Itoa(code), "grpc-message", a.Error()}
	if code != grpcUnavailable || a.By.RetryAfter == 0 {
		return fields
	}
	number := func(n uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), n)
	}
	with := func(out []byte, field protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), value)
	}
	// A google.rpc.Status, whose one detail is an Any, of a RetryInfo, of a Duration.
	retryInfo := with(nil, 1, number(uint64(a.By.RetryAfter.Seconds())))
	detail := with(with(nil, 1, []byte("type.googleapis.com/google.rpc.RetryInfo")), 2, retryInfo)
	status := with(with(number(grpcUnavailable), 2, []byte(a.Error())), 3, detail)
	return append(fields, "grpc-status-details-bin", base64.RawStdEncoding.EncodeToString(status))
}
