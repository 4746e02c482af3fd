package sink

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func frame(kind, flags byte, stream int, payload string) string {
	return be32(len(payload))[1:] + string([]byte{kind, flags}) + be32(stream) + payload
}

func literalField(name, value string) string {
	return "\x00" + string([]byte{byte(len(name))}) + name + string([]byte{byte(len(value))}) + value
}

var (
	grpcHello   = http2Preface + frame(http2Settings, 0, 0, "")
	grpcWelcome = frame(http2Settings, 0, 0, "\x00\x03"+be32(1)+"\x00\x04"+be32(1<<30)) + frame(http2Window, 0, 0, be32(1<<30)) + frame(http2Settings, http2Ack, 0, "")
	exportPath  = literalField(":path", otlpExport)
)

func grpcMessage(compressed, message string) string { return compressed + be32(len(message)) + message }

func exportHead(stream int) string { return frame(http2Headers, http2EndHeaders, stream, exportPath) }

func grpcBody(stream int, body string) (wire string) {
	for piece := range slices.Chunk([]byte(body), http2FrameBytes) {
		wire += frame(http2Data, 0, stream, string(piece))
	}
	return wire + frame(http2Data, http2EndStream, stream, "")
}

func export(stream int, bodies ...string) string {
	return exportHead(stream) + grpcBody(stream, grpcMessage("\x00", otlpRequest(1, bodies...)))
}

func TestEachStreamThatIsGivenUpAfterItsAnswerLosesAnAcknowledgement(t *testing.T) {
	r := open(t, "otlp-grpc", Options{})
	const cancel = 8
	reset := func(stream, reason int) string { return frame(http2Reset, 0, stream, be32(reason)) }
	r.exchange(grpcHello + export(1, "a") + reset(1, cancel) + export(3, "a") + reset(3, cancel) + export(5, "a") + reset(5, http2NoError) +
		exportHead(7) + frame(http2Data, 0, 7, "half") + reset(7, cancel) + export(9, "b"))
	assert.Equal(t, []string{"a", acked, lost, "a", acked, lost, "a", acked, "b", acked}, r.history())

	r.inject(sinkfault.Down)
	r.exchange(grpcHello + export(1, "c") + reset(1, cancel))
	assert.Empty(t, r.history())
	assert.Empty(t, r.Complaints())
}

func TestASecondStreamIsRefusedAndAPingAnswered(t *testing.T) {
	r := open(t, "otlp-grpc", Options{})
	answer := r.exchange(grpcHello + exportHead(1) + export(3, "b") + frame(http2Ping, 0, 0, "12345678") + grpcBody(1, grpcMessage("\x00", otlpRequest(1, "a"))))
	assert.Equal(t, grpcWelcome+frame(http2Reset, 0, 3, be32(http2RefusedStream))+frame(http2Ping, http2Ack, 0, "12345678")+r.ack(1), answer)
	assert.Equal(t, []string{"a", acked}, r.history())
}
