package sink

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// testCertificate borrows that of package httptest, with a client's configuration that trusts it.
func testCertificate(t *testing.T) (*tls.Certificate, *tls.Config) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return &server.TLS.Certificates[0], &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}

func TestEverySinkTakesTheSameOverTLS(t *testing.T) {
	certificate, trusting := testCertificate(t)
	for _, name := range Names() {
		if !Acknowledges(name) {
			continue
		}
		plain, secure := open(t, name, Options{Certificate: certificate}), open(t, name, Options{Certificate: certificate})
		plain.connect().ship("a\xff", "b").Close()
		c := tls.Client(secure.dial().TCPConn, trusting)
		_, err := io.WriteString(c, secure.hello+secure.encode("a\xff", "b"))
		require.NoError(t, err, name)
		_, err = io.ReadFull(c, make([]byte, len(secure.welcome+secure.ack(2))))
		require.NoError(t, errors.Join(err, c.Close()), name)
		plain.Flush()
		secure.Flush()
		assert.Equal(t, plain.history(), secure.history(), name)
		assert.Empty(t, secure.Complaints(), name)
	}
}

func TestARedirectOverTLSStaysThere(t *testing.T) {
	certificate, trusting := testCertificate(t)
	r := open(t, "http-lines", Options{Certificate: certificate})
	r.injectFault(sinkfault.Fault{Kind: sinkfault.Redirect, Status: http.StatusTemporaryRedirect})
	client := http.Client{Transport: &http.Transport{TLSClientConfig: trusting, DisableKeepAlives: true}}
	answer, err := client.Post(fmt.Sprintf("https://127.0.0.1:%d/", r.Port()), "", strings.NewReader("a"))
	require.NoError(t, err)
	defer answer.Body.Close()
	assert.Equal(t, fmt.Sprintf("https://127.0.0.1:%d/moved/", r.Port()), answer.Request.URL.String())
}

func TestASinkTellsWhatItHeard(t *testing.T) {
	for _, name := range Names() {
		// The test's clients of the others say nothing that tells them from a neighbour.
		if slices.Contains([]string{"elasticsearch", "loki", "splunk-hec", "otlp-http", "otlp-grpc", "relp", "beats", "kafka"}, name) {
			r, speaker := open(t, "tcp-lines", Options{}), clientProtocols[name]
			r.exchange("GET / HTTP/1.1\r\n\r\n")
			r.exchange(speaker.hello + speaker.encode("a"))
			assert.Equal(t, name, HeardBy(r.Receiver).Fits)
		}
	}
	certificate, _ := testCertificate(t)
	for _, has := range []*tls.Certificate{certificate, nil} {
		r := open(t, "relp", Options{Certificate: has})
		require.Error(t, tls.Client(r.dial().TCPConn, &tls.Config{ServerName: "a.example.test", RootCAs: x509.NewCertPool()}).HandshakeContext(t.Context()))
		r.Flush()
		assert.Equal(t, has != nil, HeardBy(r.Receiver).RefusedTLS)
		assert.Equal(t, has == nil, HeardBy(r.Receiver).BeganTLS)
	}
}

func TestAWholeRecordIsTakenWhereNoFieldHoldsALine(t *testing.T) {
	for name, c := range map[string]struct{ wire, want string }{
		"http-json":    {post(`[{"message":"a"}, {"x":{"y":"b"}}]`), `{"x":{"y":"b"}}`},
		"syslog":       {"<13>1 - - - - - - a\n<13>Jan  1 10:00:00 host app b\n", "<13>Jan  1 10:00:00 host app b"},
		"http-msgpack": {post("\x81\xa3log\xa1a\x81\xa1x\xa1b"), "\x81\xa1x\xa1b"},
		"otlp-http":    {post(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"a"}},{"body":{"kvlistValue":{}}}]}]}]}`, jsonType), `{"body":{"kvlistValue":{}}}`},
	} {
		r := open(t, name, Options{Whole: true})
		r.exchange(c.wire)
		assert.Equal(t, []string{"a", c.want}, r.history()[:2], name)
	}
}

func FuzzValues(f *testing.F) {
	f.Add(`app: {"a":[{"b":"x\u00e9\n"}],"c":"{\"d\":\"y\"}"}`)
	f.Add(strings.Repeat(`{"a":`, 40))
	f.Fuzz(func(t *testing.T, record string) {
		total, first := 0, true
		for path, text := range Values([]byte(record)) {
			require.Equal(t, first, path == "")
			total, first = total+len(text), false
		}
		require.False(t, first)
		require.LessOrEqual(t, total, (deepestValue+1)*len(record))
	})
}
