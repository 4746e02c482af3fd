package sink

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func parseResponse(t *testing.T, wire string) (status int, header http.Header) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(wire)), nil)
	require.NoError(t, err, wire)
	defer response.Body.Close()
	return response.StatusCode, response.Header
}

func TestWhatEachHTTPFaultAnswersAndRecords(t *testing.T) {
	const rejected = `<sink rejected "a", "bbbb">`
	status := func(code int) sinkfault.Fault { return sinkfault.Fault{Kind: sinkfault.Status, Status: code} }
	taken := []string{"a", "bbbb", acked}
	for _, c := range []struct {
		sink   string
		fault  sinkfault.Fault
		status int
		events []string
	}{
		{"http-lines", sinkfault.Fault{Kind: sinkfault.Status, Status: 429, RetryAfter: 4 * time.Second}, 429, nil},
		{"http-lines", status(500), 500, nil},
		{"otlp-http", status(500), 500, []string{rejected}},
		{"otlp-http", status(502), 502, nil},
		{"http-json", status(401), 401, []string{rejected}},
		{"http-json", status(302), 302, []string{rejected}},
		{"http-lines", status(204), 204, taken},
		{"http-json", sinkfault.Fault{Kind: sinkfault.Limit, Bytes: 6}, 200, taken},
		{"http-json", sinkfault.Fault{Kind: sinkfault.Limit, Bytes: 5}, 413, []string{rejected}},
		{"http-json", sinkfault.Fault{Kind: sinkfault.Limit, Bytes: 3}, 413, []string{`<sink rejected "a">`, `<sink discarded "bbbb">`}},
		{"http-msgpack", sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 4}, 200, taken},
		{"http-msgpack", sinkfault.Fault{Kind: sinkfault.Reject, Bytes: 3}, 400, []string{`<sink rejected "a">`, `<sink discarded "bbbb">`}},
		{"otlp-http", sinkfault.Fault{Kind: sinkfault.Redirect, Status: 307}, 307, []string{`<sink refused "a", "bbbb">`}},
	} {
		r := open(t, c.sink, Options{})
		fault := r.injectFault(c.fault)
		answered, header := parseResponse(t, r.exchange(r.encode("a", "bbbb")))
		assert.Equal(t, c.status, answered, c)
		assert.Equal(t, c.fault.RetryAfter > 0, header.Get("Retry-After") == "4", c)
		assert.Equal(t, c.events, r.history(), c)
		assert.Equal(t, c.status != 200, fault.Fired(), c)
		assert.Empty(t, r.Complaints(), c)
	}
}

func TestARedirectLeadsToASinkAndAStatusOnlyToAPage(t *testing.T) {
	for _, c := range []struct {
		fault  sinkfault.Fault
		status int
		events []string
	}{
		{sinkfault.Fault{Kind: sinkfault.Redirect, Status: 308}, 200, []string{`<sink refused "a">`, "a", acked}},
		{sinkfault.Fault{Kind: sinkfault.Status, Status: 308}, 503, []string{`<sink rejected "a">`}},
		{sinkfault.Fault{Kind: sinkfault.Status, Status: 302}, 200, []string{`<sink rejected "a">`}},
	} {
		r := open(t, "http-lines", Options{})
		r.injectFault(c.fault)
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+r.Receiver.(*server).address.String()+"/logs?db=a", strings.NewReader("a\n"))
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, c.status, response.StatusCode, c)
		assert.Equal(t, c.events, r.history(), c)
	}
}

func TestThePageBehindARedirectAnswersAGetWithABody(t *testing.T) {
	r := open(t, "otlp-http", Options{})
	r.injectFault(sinkfault.Fault{Kind: sinkfault.Status, Status: 302})
	status, _ := parseResponse(t, r.exchange("GET /moved/v1/logs HTTP/1.1\r\nHost: sink\r\nContent-Length: 2\r\n\r\nab"))
	assert.Equal(t, http.StatusOK, status)
	assert.Empty(t, r.Complaints())
}

func TestAHealthCheckDoesNotShowThatARecordMetAnOutage(t *testing.T) {
	r := open(t, "http-lines", Options{})
	fault := r.injectFault(sinkfault.Fault{Kind: sinkfault.Down})
	status, _ := parseResponse(t, r.exchange("GET / HTTP/1.1\r\nHost: sink\r\n\r\n"))
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Equal(t, []bool{true, false}, []bool{fault.Fired(), fault.Met()})
	r.exchange(r.encode("a"))
	assert.True(t, fault.Met())
}

func TestEachProtocolRefusesAPartInItsOwnWay(t *testing.T) {
	untold := []string{"a", `<sink refused "b", "c">`, lost}
	for name, c := range map[string]struct {
		answer string
		events []string
	}{
		"http-lines": {"HTTP/1.1 429 ", untold},
		"forward":    {"", untold},
		"otlp-http":  {"\r\n\r\n\x0a\x02\x08\x02", []string{"a", `<sink discarded "b", "c">`, acked}},
		"otlp-grpc":  {be32(4) + "\x0a\x02\x08\x02", []string{"a", `<sink discarded "b", "c">`, acked}},
		"beats":      {"2A" + be32(1), []string{"a", `<sink refused "b", "c">`, acked}},
		"relp":       {"200 OK\n3 rsp 11 500 refused\n4 rsp 11 500 refused\n", []string{"a", `<sink rejected "b", "c">`, acked}},
	} {
		r := open(t, name, Options{})
		fault := r.inject(sinkfault.Partial)
		answer := r.exchange(r.hello + r.encode("a", "b", "c"))
		assert.Contains(t, answer, c.answer, name)
		assert.Equal(t, c.answer == "", answer == "", name)
		assert.Equal(t, c.events, r.history(), name)
		assert.True(t, fault.Fired(), name)
		assert.Empty(t, r.Complaints(), name)
	}
}

func TestALateAnswerIsLostOnlyToThoseWhoGiveUp(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		first, second := r.connect(), r.connect()
		late := r.inject(sinkfault.Late)
		first.send("a")
		r.await(late.Fired)
		assert.Equal(r.t, []string{"a"}, r.history())
		r.inject(sinkfault.Up)
		first.expect(r.ack(1))
		assert.Equal(r.t, []string{acked}, r.history())

		late = r.inject(sinkfault.Late)
		first.send("b")
		r.await(late.Fired)
		first.Close()
		second.send("b")
		r.await(func() bool { return late.Firings() == 2 })
		r.inject(sinkfault.Up)
		second.expect(r.ack(1)).Close()
		assert.Equal(r.t, []string{"b", lost, "b", acked}, r.history())
	})
}

func TestAClosedPortRefusesAndIsKept(t *testing.T) {
	for _, name := range []string{"tcp-lines", "http-lines"} {
		r := open(t, name, Options{})
		address := r.Receiver.(*server).address
		for range 2 {
			before := r.dial()
			r.Flush()
			assert.True(t, r.inject(sinkfault.Close).Unseen)
			assert.Empty(t, before.rest())
			_, err := net.DialTCP("tcp4", nil, net.TCPAddrFromAddrPort(address))
			require.ErrorIs(t, err, syscall.ECONNREFUSED)
			_, err = Open(name, Options{Port: r.Port()})
			require.ErrorIs(t, err, syscall.EADDRINUSE)
			r.inject(sinkfault.Up)
		}
		r.exchange(map[string]string{"tcp-lines": "a\n", "http-lines": clientProtocols["http-lines"].encode("a")}[name])
		assert.Contains(t, r.history(), "a")
		r.inject(sinkfault.Close)
		require.NoError(t, r.Close())
	}
}

func TestResetsAndEarlyClosesTakeNothing(t *testing.T) {
	eachAcknowledgingSink(t, func(r *testSink) {
		for kind, want := range map[sinkfault.Kind]error{sinkfault.Reset: syscall.ECONNRESET, sinkfault.HangUp: io.EOF} {
			old := r.connect()
			r.Flush()
			fault := r.inject(kind)
			r.Flush()
			assert.False(r.t, fault.Fired(), "the sink's own connection")
			for _, c := range []client{old, r.dial()} {
				_, err := c.Read(make([]byte, 1))
				require.ErrorIs(r.t, err, want)
				c.Close()
			}
			r.exchange(r.hello + r.encode("a"))
			r.await(fault.Fired)
			r.inject(sinkfault.Up)
			assert.Empty(r.t, r.history())
		}
	})
}

func TestLinesSentIntoAClosedConnectionAreNamedByWhatTheSenderCouldKnow(t *testing.T) {
	t.Parallel()
	r := open(t, "tcp-lines", Options{})
	expect := func(events ...string) {
		t.Helper()
		r.await(func() bool { return len(r.soFar()) >= len(events) })
		assert.Equal(t, events, r.history())
	}
	old := r.dial().write("taken\n")
	expect("taken")
	fault := r.inject(sinkfault.HangUp)
	old.write("crossed\n")
	expect(lost, `<sink discarded "crossed">`)
	r.dial().write("kept open\n")
	expect(`<sink rejected "kept open">`)
	r.exchange("closed in turn\n")
	expect(`<sink discarded "closed in turn">`)
	time.Sleep(fault.Grace)
	old.write("too late\n")
	expect(`<sink refused "too late">`)

	r.inject(sinkfault.Up)
	r.dial().write("again\n")
	expect("again")
}

func TestARetryAfterMayBeADate(t *testing.T) {
	r := open(t, "http-lines", Options{})
	r.injectFault(sinkfault.Fault{Kind: sinkfault.Status, Status: 503, RetryAfter: time.Hour, AsDate: true})
	_, header := parseResponse(t, r.exchange(r.encode("a")))
	at, err := http.ParseTime(header.Get("Retry-After"))
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(time.Hour), at, time.Minute)
}
