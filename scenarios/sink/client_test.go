package sink

import (
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// In a history, a record is its body, and the other events are these.
const (
	acked = "<acknowledged>"
	lost  = "<acknowledgement lost>"
)

// A testSink is a receiver with its history.
type testSink struct {
	Receiver
	clientProtocol
	t    *testing.T
	name string
	// injector is nil if the receiver is none.
	injector FaultInjector

	mu     sync.Mutex
	events []string
	// slow, if set, is called before an event is taken, and says whether it is.
	slow func() bool
}

func open(t *testing.T, name string, o Options) *testSink {
	t.Helper()
	r := &testSink{t: t, name: name, clientProtocol: clientProtocols[name]}
	o.Record = r.record
	var err error
	r.Receiver, err = Open(name, o)
	require.NoError(t, err)
	r.injector, _ = r.Receiver.(FaultInjector)
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *testSink) record(e history.Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.slow != nil && !r.slow():
		return false
	case e.Kind != history.Delivered:
		r.events = append(r.events, "<"+e.String()+">")
	case e.Name != "":
		r.events = append(r.events, fmt.Sprintf("%s as %s/%d", e.Data, e.Name, e.Offset))
	default:
		r.events = append(r.events, string(e.Data))
	}
	return true
}

func (r *testSink) inject(kind sinkfault.Kind) *sinkfault.Injection {
	return r.injectFault(sinkfault.Fault{Kind: kind})
}

func (r *testSink) injectFault(f sinkfault.Fault) *sinkfault.Injection {
	i := &sinkfault.Injection{Fault: f}
	require.NoError(r.t, r.injector.Inject(i))
	return i
}

// cut makes the next delivery fail at a point.
func (r *testSink) cut(at Point) (happened func() bool) { return r.injector.Interrupt(at, func() {}) }

func (r *testSink) beforeEach(slow func() bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.slow = slow
}

func (r *testSink) soFar() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.events
}

// history flushes, and returns the events since it was last called.
func (r *testSink) history() []string {
	r.Flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.events
	r.events = nil
	return taken
}

func (r *testSink) await(condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, time.Minute, time.Millisecond)
}

type client struct {
	*net.TCPConn
	sink *testSink
}

func (r *testSink) dial() client {
	r.t.Helper()
	tcp, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: r.Port()})
	require.NoError(r.t, err)
	require.NoError(r.t, tcp.SetDeadline(time.Now().Add(time.Minute)))
	r.t.Cleanup(func() { tcp.Close() })
	return client{tcp, r}
}

// connect dials, and makes the protocol's handshake.
func (r *testSink) connect() client {
	r.t.Helper()
	return r.dial().write(r.hello).expect(r.welcome)
}

// exchange sends bytes on a connection of their own, and returns the answer.
func (r *testSink) exchange(wire string) string {
	r.t.Helper()
	c := r.dial()
	// A sink that objects may close before all is written.
	_, _ = io.WriteString(c, wire)
	_ = c.CloseWrite()
	return c.rest()
}

func (c client) write(wire string) client {
	c.sink.t.Helper()
	_, err := io.WriteString(c, wire)
	require.NoError(c.sink.t, err)
	return c
}

func (c client) send(bodies ...string) client { return c.write(c.sink.encode(bodies...)) }

func (c client) expect(answer string) client {
	c.sink.t.Helper()
	got := make([]byte, len(answer))
	_, err := io.ReadFull(c, got)
	require.NoError(c.sink.t, err, c.sink.Complaints())
	if c.sink.mask != nil {
		got = []byte(c.sink.mask(string(got)))
	}
	assert.Equal(c.sink.t, answer, string(got))
	return c
}

// ship sends records and reads their acknowledgement.
func (c client) ship(bodies ...string) client {
	c.sink.t.Helper()
	return c.send(bodies...).expect(c.sink.ack(len(bodies)))
}

// rest reads until the sink ends the connection, and closes it.
func (c client) rest() string {
	c.sink.t.Helper()
	defer c.Close()
	rest, err := io.ReadAll(c)
	if timeout, ok := err.(net.Error); ok { //nolint:errorlint // A connection's own error is not wrapped.
		require.False(c.sink.t, timeout.Timeout(), "the sink kept the connection open")
	}
	return string(rest)
}

// eachAcknowledgingSink runs a test on every sink that acknowledges. None may complain.
func eachAcknowledgingSink(t *testing.T, test func(*testSink)) {
	t.Helper()
	for _, name := range Names() {
		if Acknowledges(name) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := open(t, name, Options{})
				test(r)
				assert.Empty(t, r.Complaints())
			})
		}
	}
}
