package sink_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

type request struct {
	header http.Header
	body   string
}

// serve answers with the status, and returns the address without its scheme.
func serve(t *testing.T, status int) (string, chan request) {
	t.Helper()
	requests := make(chan request, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		requests <- request{r.Header, string(body)}
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "because", status)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), requests
}

func TestHTTPSendsNumberedLines(t *testing.T) {
	address, requests := serve(t, http.StatusAccepted)
	require.NoError(t, parse(t, nil, "http://"+address, sink.Options{}).Deliver(t.Context(), delivery(7, "a\xff", "")))
	got := <-requests
	assert.Equal(t, "a\xff\n\n", got.body)
	assert.Equal(t, []string{"stream", "7", "2"},
		[]string{got.header.Get(sink.StreamHeader), got.header.Get(sink.SequenceHeader), got.header.Get(sink.CountHeader)})
}

func TestHTTPTakesNothingButSuccessForAnAcknowledgement(t *testing.T) {
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect, http.StatusBadRequest, http.StatusServiceUnavailable} {
		address, requests := serve(t, status)
		err := parse(t, nil, "http://me:secret@"+address, sink.Options{}).Deliver(t.Context(), delivery(0, "a"))
		require.ErrorContains(t, err, http.StatusText(status)+`: "because"`)
		assert.NotContains(t, err.Error(), "secret")
		assert.Len(t, requests, 1)
	}
}

func TestJSONCarriesHeaders(t *testing.T) {
	address, requests := serve(t, http.StatusOK)
	d := delivery(3, "two\nlines", "\xff")
	d.Runs[0].Headers, d.Runs[0].OffsetHeader = []feed.Header{{Name: "file", Value: "/\"a\xff"}, {Name: "k"}}, "at"
	d.Runs[0].Records[0].Offset = 12
	require.NoError(t, parse(t, nil, "http+json://"+address, sink.Options{}).Deliver(t.Context(), d))
	assert.JSONEq(t, `{"stream": "stream", "sequence": 3, "records": [
		{"headers": {"file": "/\"a\ufffd", "k": "", "at": "12"}, "body": "two\nlines"},
		{"headers": {}, "body_base64": "/w=="}]}`, (<-requests).body)
}

func TestJSONKeepsEveryBodyIntact(t *testing.T) {
	address, requests := serve(t, http.StatusOK)
	out := parse(t, nil, "http+json://"+address, sink.Options{})
	properties := gopter.NewProperties(gopter.DefaultTestParametersWithSeed(1))
	properties.Property("through a standard decoder", prop.ForAll(func(pieces []string) bool {
		body := strings.Join(pieces, "")
		require.NoError(t, out.Deliver(t.Context(), delivery(0, body)))
		var got struct {
			Records []struct {
				Body string
				Raw  []byte `json:"body_base64"`
			}
		}
		require.NoError(t, json.Unmarshal([]byte((<-requests).body), &got))
		return got.Records[0].Body+string(got.Records[0].Raw) == body
	}, gen.SliceOfN(5, gen.OneConstOf("a", `"`, `\`, "\x00", "\x1f", "\x7f", "\r\n", "👃", "\u2028", "\ufffd", "\xf0\x9f", ""))))
	properties.TestingRun(t)
}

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
	return parse(t, nil, "tcp://"+listener.Addr().String(), sink.Options{}).Deliver(t.Context(), delivery(0, "first", "second"))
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

func TestTCPGivesUpOnAReceiverThatNeverCloses(t *testing.T) {
	out := parse(t, nil, "tcp://"+listen(t).Addr().String(), sink.Options{Timeout: 50 * time.Millisecond})
	require.ErrorIs(t, out.Deliver(t.Context(), delivery(0, "the kernel takes this")), context.DeadlineExceeded)
}

func TestAReceiverThatNeverReadsIsGivenUpOn(t *testing.T) {
	// This is more than the kernel will buffer.
	d := delivery(0, strings.Repeat("x", 32<<20))
	for _, scheme := range []string{"tcp://", "http://"} {
		out := parse(t, nil, scheme+listen(t).Addr().String(), sink.Options{Timeout: 50 * time.Millisecond})
		require.ErrorIs(t, out.Deliver(t.Context(), d), context.DeadlineExceeded, scheme)
	}
}
