package sink_test

import (
	"bufio"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// deliverTo makes one delivery to a receiver that plays its part and then closes.
func deliverTo(t *testing.T, receive func(net.Conn)) error {
	t.Helper()
	listener := listen(t)
	var receiving sync.WaitGroup
	defer receiving.Wait()
	defer listener.Close()
	receiving.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			receive(conn)
		}
	})
	return parse(t, afero.NewMemMapFs(), "tcp://"+listener.Addr().String(), sink.Options{}).Deliver(t.Context(), delivery(0, "first", "second"))
}

func TestTCPTakesACleanCloseForAnAcknowledgement(t *testing.T) {
	var got []byte
	require.NoError(t, deliverTo(t, func(conn net.Conn) {
		_, _ = conn.Write([]byte("a greeting, which is ignored"))
		got, _ = io.ReadAll(conn)
	}))
	assert.Equal(t, "first\nsecond\n", string(got))
}

func TestTCPRepeatsWhatTheReceiverDidNotRead(t *testing.T) {
	// The close races with the lines, and must be caught on either side of them.
	for range 200 {
		require.Error(t, deliverTo(t, func(net.Conn) {}))
	}
	require.Error(t, deliverTo(t, func(conn net.Conn) { _, _ = io.ReadFull(conn, make([]byte, len("first\n"))) }))
}

func TestTCPTakesNoEarlyCloseForAnAcknowledgement(t *testing.T) {
	t.Parallel()
	// This is more than the kernel will buffer, so the close is seen however late it comes.
	d, listener := delivery(0, string(make([]byte, 16<<20))), listen(t)
	out := parse(t, afero.NewMemMapFs(), "tcp://"+listener.Addr().String(), sink.Options{})
	for _, readFirst := range []int64{0, 1} {
		var proxy sync.WaitGroup
		proxy.Go(func() {
			if conn, err := listener.Accept(); assert.NoError(t, err) {
				defer conn.Close()
				_, _ = io.CopyN(io.Discard, conn, readFirst)
				assert.NoError(t, conn.(*net.TCPConn).CloseWrite())
				_, _ = io.Copy(io.Discard, conn)
			}
		})
		require.ErrorContains(t, out.Deliver(t.Context(), d), "closed before the end of its input")
		proxy.Wait()
	}
}

func TestTCPTellsASlowReceiverFromOneThatClosesUnasked(t *testing.T) {
	t.Parallel()
	for name, unasked := range map[string]bool{"slow": false, "unasked": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listener := listen(t)
			go func() {
				for first := true; ; first = false {
					conn, err := listener.Accept()
					if err != nil {
						return
					}
					if first || !unasked {
						_, _ = io.Copy(io.Discard, conn)
					}
					if first {
						time.Sleep(300 * time.Millisecond)
					}
					_ = conn.Close()
				}
			}()
			err := parse(t, afero.NewMemMapFs(), "tcp://"+listener.Addr().String(), sink.Options{}).Deliver(t.Context(), delivery(0, "a"))
			if unasked {
				require.ErrorContains(t, err, "closed before the end of its input")
			} else {
				require.NoError(t, err)
			}
		})
	}
}

// A holder is a receiver that does nothing until the test tells it to.
type holder struct {
	t        *testing.T
	listener net.Listener
	fs       afero.Fs
}

func newHolder(t *testing.T) *holder {
	t.Helper()
	t.Parallel()
	return &holder{t: t, listener: listen(t), fs: afero.NewMemMapFs()}
}

// start returns a sink that waits half a second for a close.
func (h *holder) start() *sink.TCP {
	return parse(h.t, h.fs, "tcp://"+h.listener.Addr().String(), sink.Options{Timeout: time.Second}).(*sink.TCP)
}

func (h *holder) accept() net.Conn {
	conn, err := h.listener.Accept()
	require.NoError(h.t, err)
	h.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// drain reads the next connection to its end and closes it.
func (h *holder) drain() chan string {
	got := make(chan string, 1)
	go func() {
		// A late close draws an empty connection.
		for text := []byte(nil); len(text) == 0; {
			conn, err := h.listener.Accept()
			if err != nil {
				return
			}
			if text, _ = io.ReadAll(conn); len(text) > 0 {
				got <- string(text)
			}
			_ = conn.Close()
		}
	}()
	return got
}

func (h *holder) recheckUntil(out *sink.TCP, got chan string) string {
	for deadline := time.Now().Add(30 * time.Second); len(got) == 0; time.Sleep(time.Millisecond) {
		require.NoError(h.t, out.Recheck(h.t.Context()))
		require.True(h.t, time.Now().Before(deadline), "nothing more arrived")
	}
	return <-got
}

func TestTCPGivesEachLineOnceToAReceiverThatNeverCloses(t *testing.T) {
	h := newHolder(t)
	out := h.start()
	for i, body := range []string{"a", "b", "c", "d"} {
		require.NoError(t, out.Deliver(t.Context(), delivery(uint64(i), body)))
		require.NoError(t, out.Recheck(t.Context()))
	}
	require.NoError(t, out.Close())
	for _, want := range []string{"a\n", "b\nc\nd\n"} {
		got, err := io.ReadAll(h.accept())
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestTCPGoesBackToClosingForAReceiverThatWasOnlySlow(t *testing.T) {
	h := newHolder(t)
	out := h.start()
	require.NoError(t, out.Deliver(t.Context(), delivery(0, "a")))
	require.NoError(t, out.Deliver(t.Context(), delivery(1, "b")))
	assert.Equal(t, "a\n", <-h.drain())
	assert.Equal(t, "b\n", h.recheckUntil(out, h.drain()))
}

func TestTCPRepeatsWhatAHungReceiverDiedWithEvenAfterARestart(t *testing.T) {
	h := newHolder(t)
	out := h.start()
	require.NoError(t, out.Deliver(t.Context(), delivery(0, "a")))
	require.NoError(t, out.Deliver(t.Context(), delivery(1, "b")))
	require.NoError(t, h.listener.Close())
	require.Eventually(t, func() bool {
		_ = out.Recheck(t.Context())
		resend, _ := afero.ReadFile(h.fs, "/state/tcp-sink")
		return len(resend) == len("a\nb\n")
	}, 30*time.Second, time.Millisecond)
	require.Error(t, out.Recheck(t.Context()))
	require.NoError(t, out.Close())

	h.listener = listen(t)
	assert.ElementsMatch(t, []byte("a\nb\n"), []byte(h.recheckUntil(h.start(), h.drain())))
	kept, err := afero.Exists(h.fs, "/state/tcp-sink")
	require.NoError(t, err)
	assert.False(t, kept)
}

func TestTCPRepeatsNothingThatAReceiverReadBeforeItClosed(t *testing.T) {
	h := newHolder(t)
	out := h.start()
	require.NoError(t, out.Deliver(t.Context(), delivery(0, "a")))
	require.NoError(t, out.Deliver(t.Context(), delivery(1, "b")))
	for _, want := range []string{"a\n", "b\n"} {
		conn := h.accept()
		got, err := bufio.NewReader(conn).ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.NoError(t, conn.Close())
	}
	got := h.drain()
	if err := out.Deliver(t.Context(), delivery(2, "c")); err != nil {
		// The lines crossed the close.
		require.ErrorAs(t, err, new(*shipper.DeliveryError))
		require.NoError(t, out.Deliver(t.Context(), delivery(2, "c")))
	}
	assert.Equal(t, "c\n", h.recheckUntil(out, got))
}
