package sink

import (
	"iter"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func TestOpenRefusesWhatCannotWork(t *testing.T) {
	for name, want := range map[string]string{"pigeon": "the sinks are beats, ", "file": "needs a path"} {
		_, err := Open(name, Options{})
		require.ErrorContains(t, err, want)
	}
	_, err := Open("relp", Options{Field: "log"})
	require.ErrorContains(t, err, "has no fields")
}

func TestStdoutKeepsBytesAndDropsAnUnfinishedRecord(t *testing.T) {
	r := open(t, "stdout", Options{})
	long := strings.Repeat("x", 200_000)
	r.Output(strings.NewReader("a\xff\x00\r\n\n" + long + "\ncut off"))
	r.Output(strings.NewReader("b\n"))
	assert.Equal(t, []string{"a\xff\x00\r", "", long, "b"}, r.history())
}

func TestCloseEndsEveryGoroutineWhateverItWaitsFor(t *testing.T) {
	for _, name := range Names() {
		r := open(t, name, Options{File: filepath.Join(t.TempDir(), "out")})
		require.Equal(t, Listens(name), r.injector != nil, name)
		if r.Port() != 0 {
			r.dial()
		}
		if Acknowledges(name) {
			assert.True(t, r.Receiver.(*server).listener.Addr().(*net.TCPAddr).IP.IsLoopback())
			c := r.connect()
			stall := r.inject(sinkfault.Stall)
			c.send("held")
			r.await(stall.Fired)
		}
		require.NoError(t, r.Close())
		r.await(func() bool {
			stacks := make([]byte, 1<<20)
			all := string(stacks[:runtime.Stack(stacks, true)])
			return !strings.Contains(all, "sink.(*server)") && !strings.Contains(all, "sink.openFile")
		})
		assert.Empty(t, r.history(), name)
	}
}

// nearlyFull opens a sink whose other connections have left it one MiB.
func nearlyFull(t *testing.T, name string) (r *testSink, held func() int64) {
	t.Helper()
	const others = maxUndeliveredBytes - 1<<20
	r = open(t, name, Options{})
	s := r.Receiver.(*server)
	s.undelivered.Add(others)
	return r, func() int64 { return s.undelivered.Load() - others }
}

func TestFloodsAndCompressionBombsMeetTheLimitOnMemory(t *testing.T) {
	zeros := string(make([]byte, 4<<20))
	for _, s := range []wireInput{
		{sink: "http-lines", wire: post(zeros)},
		{sink: "http-json", wire: post(gzipped(zeros), gzipCoding)},
		{sink: "http-lines", wire: post(zstdPacked(zeros), "Content-Encoding: zstd")},
		{sink: "http-lines", wire: post(snappyBlock(zeros), "Content-Encoding: snappy")},
		{sink: "http-lines", wire: post(snappyFrames(zeros), "Content-Encoding: snappy")},
		{sink: "relp", wire: relpHello + "2 syslog 99999999 " + zeros},
		{sink: "forward", wire: "\xdd\xff\xff\xff\xff" + zeros},
		{sink: "forward", wire: packArray(tag, bin(gzipped(zeros)), packMap("compressed", str("gzip")))},
		{sink: "beats", wire: "2W" + be32(1) + beatsCompressed(zeros)},
		{sink: "kafka", wire: kafkaOf(zeros)},
		{sink: "kafka", wire: produced(rawBatch(1, 2, xerialPacked(zeros)))},
		{sink: "kafka", wire: produced(rawBatch(1, 3, lz4Packed(zeros)))},
	} {
		r, held := nearlyFull(t, s.sink)
		r.exchange(s.wire)
		assert.Empty(t, r.history(), s.sink)
		assert.Contains(t, strings.Join(r.Complaints(), "\n"), errBuffersFull.Error(), s.sink)
		assert.Zero(t, held(), s.sink)
	}
}

func TestDeliveredMessagesDoNotCountTowardsTheLimit(t *testing.T) {
	for name := range clientProtocols {
		r, _ := nearlyFull(t, name)
		c := r.connect()
		for range 4 {
			c.ship(strings.Repeat("x", 500_000))
		}
		assert.Empty(t, r.Complaints(), name)
	}
}

func TestOneMessageIsLimitedInBytesAndInRecords(t *testing.T) {
	c := &conn{server: newServer(definition{}, Options{}), inflatedBytes: maxMessageBytes - 100}
	_, err := c.inflate("gzip", []byte(gzipped(strings.Repeat("x", 10_000))))
	require.ErrorIs(t, err, errTooLarge)
	require.ErrorIs(t, c.batch.addLines([]byte(strings.Repeat("\n", maxRecords+1))), errTooManyRecords)
}

func TestAMessageThatOutgrowsTheHistoryIsAFlood(t *testing.T) {
	zeros := string(make([]byte, 2<<20))
	for _, s := range []wireInput{
		{sink: "stdout", wire: zeros},
		{sink: "file", wire: zeros},
		{sink: "tcp-lines", wire: zeros},
		{sink: "syslog", wire: header3164 + zeros},
		{sink: "syslog", wire: "99999999 " + zeros},
		{sink: "http-lines", wire: post(zeros)},
		{sink: "http-json", wire: post(gzipped(zeros), gzipCoding)},
		{sink: "relp", wire: relpHello + "2 syslog 99999999 " + zeros},
		{sink: "forward", wire: packArray(tag, bin(gzipped(zeros)), packMap("compressed", str("gzip")))},
		{sink: "beats", wire: "2W" + be32(1) + beatsCompressed(zeros)},
		{sink: "kafka", wire: kafkaOf(zeros)},
		{sink: "kafka", wire: produced(rawBatch(1, 3, lz4Packed(zeros)))},
	} {
		var flooded atomic.Bool
		path := filepath.Join(t.TempDir(), "out")
		r := open(t, s.sink, Options{File: path, Capacity: func() int { return 200_000 }, Flooded: func() { flooded.Store(true) }})
		switch s.sink {
		case "stdout":
			r.Output(strings.NewReader(s.wire))
		case "file":
			require.NoError(t, os.WriteFile(path, []byte(s.wire), 0o600))
		default:
			r.exchange(s.wire)
		}
		assert.Empty(t, r.history(), s.sink)
		assert.True(t, flooded.Load(), s.sink)
	}
}

func TestABenchmarkSinkAnswersAndKeepsNoHistory(t *testing.T) {
	for name := range clientProtocols {
		var lent []string
		r := open(t, name, Options{Inspect: func(bodies iter.Seq[[]byte]) {
			for body := range bodies {
				lent = append(lent, string(body))
			}
		}})
		r.connect().ship("a", "", "b").ship("c").Close()
		require.NoError(t, r.Close())
		assert.Equal(t, []string{"a", "", "b", "c"}, lent, name)
		assert.NotContains(t, r.history(), "a", name)
	}
}
