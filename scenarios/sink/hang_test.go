package sink

import (
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// untilSilent reads what comes, and requires that the connection is still open after it.
func (c client) untilSilent() string {
	c.sink.t.Helper()
	require.NoError(c.sink.t, c.SetReadDeadline(time.Now().Add(500*time.Millisecond)))
	got, err := io.ReadAll(c)
	require.ErrorIs(c.sink.t, err, os.ErrDeadlineExceeded)
	return string(got)
}

func TestAHungConnectionOutlastsEverythingWhileOthersWork(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		hung, fault := r.connect(), r.inject(sinkfault.Hang)
		hung.send("a")
		r.await(fault.Fired)
		require.NoError(r.t, hung.CloseWrite())
		r.inject(sinkfault.Reset)
		r.inject(sinkfault.Up)
		r.connect().ship("a").Close()
		assert.Empty(r.t, hung.untilSilent())
		assert.Equal(r.t, []string{"a", acked}, r.history())
	})
}

func TestAnAnswerWithoutItsBodyTakesTheRecordsOnlyIfItIsASuccess(t *testing.T) {
	for status, events := range map[int][]string{200: {"a", lost}, 503: nil} {
		r := open(t, "http-lines", Options{})
		fault := r.injectFault(sinkfault.Fault{Kind: sinkfault.HangBody, Status: status})
		c := r.connect().send("a")
		r.await(fault.Fired)
		head := c.untilSilent()
		answered, header := parseResponse(t, head)
		assert.Equal(t, status, answered)
		assert.NotEqual(t, "0", header.Get("Content-Length"))
		assert.True(t, strings.HasSuffix(head, "\r\n\r\n"), head)
		assert.Equal(t, events, r.history())
	}
}

func TestASinkThatStopsReadingBlocksAModestRequest(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems size their buffers in other ways")
	}
	eachAcknowledgingSink(t, func(r *testSink) {
		fault, large := r.inject(sinkfault.HangReading), strings.Repeat("x", 512<<10)
		hung := r.connect()
		require.NoError(r.t, hung.SetWriteDeadline(time.Now().Add(time.Second)))
		n, err := io.WriteString(hung, r.encode(large))
		require.ErrorIs(r.t, err, os.ErrDeadlineExceeded)
		r.t.Logf("the write blocked after %d bytes", n)
		r.await(fault.Fired)
		r.connect().ship(large).Close()
		assert.Equal(r.t, []string{large, acked}, r.history())
	})
}

func TestSmallRequestsPassASinkThatWaitsToStopReading(t *testing.T) {
	r := open(t, "http-lines", Options{})
	fault, c := r.inject(sinkfault.HangReading), r.connect()
	for range 200 {
		c.ship(strings.Repeat("x", 8000))
	}
	assert.False(t, fault.Fired())
}
