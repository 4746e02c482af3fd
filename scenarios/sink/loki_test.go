package sink

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

const lokiAck = "HTTP/1.1 204 No Content\r\nContent-Type: text/plain\r\nContent-Length: 0\r\nConnection: keep-alive\r\n\r\n"

func lokiPush(bodies ...string) string {
	return protobuf(1, protobuf(1, `{job="a"}`)+joined(bodies, func(_ int, body string) string {
		return protobuf(2, protobuf(1, "\x08\x01")+protobuf(2, body)+protobuf(3, protobuf(1, "k")+protobuf(2, "v")))
	})+"\x18\x07")
}

// lokiOf packs the push as one literal, so that a large record makes a large request.
func lokiOf(bodies ...string) string {
	push := lokiPush(bodies...)
	block := binary.LittleEndian.AppendUint32(append(binary.AppendUvarint(nil, uint64(len(push))), 63<<2), uint32(len(push)-1))
	return postTo(lokiPath, string(block)+push, protobufType)
}

func lokiJSON(values string) string {
	return postTo(lokiPath, `{"streams":[{"stream":{"job":"a"},"values":[`+values+`]},{"values":[]}]}`, jsonType)
}

func TestWhatLokisRefusalsLeaveOwed(t *testing.T) {
	for _, c := range []struct {
		fault  sinkfault.Fault
		status int
		events []string
	}{
		{sinkfault.Fault{Kind: sinkfault.Status, Status: 507}, 507, nil},
		{sinkfault.Fault{Kind: sinkfault.Status, Status: 408}, 408, []string{`<sink rejected "bbbb", "a">`}},
		{sinkfault.Fault{Kind: sinkfault.Partial}, 429, []string{"bbbb", `<sink refused "a">`, lost}},
		// Its 400 does not say that the other line was taken, so a sender may divide the batch and repeat it.
		{sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 3}, 400, []string{"a", `<sink discarded "bbbb">`, lost}},
	} {
		r := open(t, "loki", Options{})
		r.injectFault(c.fault)
		status, _ := parseResponse(t, r.exchange(r.encode("bbbb", "a")))
		assert.Equal(t, c.status, status, c)
		assert.Equal(t, c.events, r.history(), c)
	}
}
