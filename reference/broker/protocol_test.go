package broker

import (
	"bytes"
	"encoding/hex"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These frames are version 1 of the protocol, and must never change.
var (
	goldenRequests = map[string]request{
		"01500c000000db66cca20174010170ac020202686900": {kind: produceFrame, topic: "t", partition: 1, from: Producer{"p", 300}, records: [][]byte{[]byte("hi"), {}}},
		"014606000000623277dc01740105e807":             {kind: fetchFrame, topic: "t", partition: 1, offset: 5, maxBytes: 1000},
		"014f030000007a262e01017400":                   {kind: offsetsFrame, topic: "t"},
		"0154000000005ea22ce0":                         {kind: topicsFrame},
	}
	goldenReplies = map[string]reply{
		"01520c00000018b1027b000001020102686901017403": {first: 1, next: 2, records: [][]byte{[]byte("hi")}, topics: []Topic{{"t", 3}}},
		"01520800000005a2c52103026e6f09000000":         {err: &remoteError{"no", ErrOutOfRange}, first: 9},
		"0152080000001591bc9801026e6f00000000":         {err: &remoteError{"no", nil}},
	}
)

func TestVersion1OfTheProtocol(t *testing.T) {
	for text, q := range goldenRequests {
		assert.Equal(t, text, hex.EncodeToString(q.encode()))
		got, err := new(Buffer).readRequest(bytes.NewReader(q.encode()), 100)
		require.NoError(t, err)
		assert.Equal(t, q, got)
	}
	for text, a := range goldenReplies {
		assert.Equal(t, text, hex.EncodeToString(encodeReply(t, a)))
		got, err := new(Buffer).readReply(bytes.NewReader(encodeReply(t, a)))
		require.NoError(t, err)
		assert.Equal(t, a, got)
	}
}

func TestNoFlippedBitOrCutPassesForARequest(t *testing.T) {
	for _, q := range goldenRequests {
		for bit := range 8 * len(q.encode()) {
			frame := q.encode()
			_, err := new(Buffer).readRequest(bytes.NewReader(frame[:max(bit/8, 1)]), 100)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF)
			frame[bit/8] ^= 1 << (bit % 8)
			_, err = new(Buffer).readRequest(bytes.NewReader(frame), 100)
			require.Error(t, err)
		}
	}
}

func TestABodysMemoryFollowsTheBytesThatArrive(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456789"), 100_000)
	body, err := readBody(bytes.NewReader(sent), len(sent), nil)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(sent, body))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = readBody(bytes.NewReader(sent), LargestFrameBytes, nil)
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10*len(sent)))
}

func encodeReply(t *testing.T, a reply) []byte {
	t.Helper()
	var list recordList
	for _, record := range a.records {
		list.add(record)
	}
	var sent bytes.Buffer
	require.NoError(t, a.send(&sent, list))
	return sent.Bytes()
}
