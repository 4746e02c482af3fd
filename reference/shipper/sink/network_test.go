package sink_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"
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
	for _, status := range []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusBadRequest, http.StatusServiceUnavailable} {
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

func TestAReceiverThatNeverReadsIsGivenUpOn(t *testing.T) {
	// This is more than the kernel will buffer.
	d := delivery(0, strings.Repeat("x", 32<<20))
	for _, scheme := range []string{"tcp://", "http://"} {
		out := parse(t, afero.NewMemMapFs(), scheme+listen(t).Addr().String(), sink.Options{Timeout: 50 * time.Millisecond})
		require.ErrorIs(t, out.Deliver(t.Context(), d), context.DeadlineExceeded, scheme)
	}
}
