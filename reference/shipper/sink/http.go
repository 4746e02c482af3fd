package sink

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// Every request has these headers.
const (
	// StreamHeader carries Delivery.Stream.
	StreamHeader = "Shipwreck-Stream"
	// SequenceHeader carries Delivery.Sequence, in decimal.
	SequenceHeader = "Shipwreck-Sequence"
	// CountHeader carries the number of records, in decimal.
	CountHeader = "Shipwreck-Count"
)

// A Form is the layout of a request's body.
type Form int

const (
	// Lines is each record and an LF. If records can contain an LF, a receiver
	// cannot number them; use JSON.
	Lines Form = iota
	// JSON is one object. A body that is not valid UTF-8 comes as body_base64.
	// In header names and values, invalid bytes become U+FFFD.
	//
	//	{"stream":"9f…","sequence":7,"records":[
	//	  {"headers":{"file":"/logs/a.log"},"body":"first"},
	//	  {"headers":{"file":"/logs/a.log"},"body_base64":"/w=="}]}
	JSON
)

const (
	mostRedirects = 10
	// longestRetryAfter keeps one wrong header from stopping the shipper for good.
	longestRetryAfter = time.Hour
)

// HTTP makes one POST for each delivery. A 2xx status acknowledges it, and anything
// else is a *shipper.DeliveryError, with the wait that Retry-After asks for. When a single
// record fails with no explanation, an OPTIONS request shows whether anything would have.
//
// It follows 307 and 308 within the address's origin. No other origin is sent anything.
// 301, 302 and 303 are failures: they ask for a GET, and often lead to a login page,
// whose 200 would acknowledge records that were never stored.
//
// Errors name the origin only, and hide the rest of the address where a receiver
// repeats it. The usual proxy variables apply, except to loopback addresses.
type HTTP struct {
	target *url.URL
	// moved is where a 308 has led, until a delivery fails.
	moved  *url.URL
	form   Form
	client *http.Client
	// roots is nil for the system's.
	roots *x509.CertPool
	// json is used again for each request.
	json []byte
}

// NewHTTP returns a sink for an http or https URL.
func NewHTTP(address string, form Form, options Options) (*HTTP, error) {
	target, err := url.Parse(address)
	switch {
	case err != nil:
		// The error would quote the address, or the part of a password that looks like a port.
		return nil, errors.New("HTTP sink: the URL has an invalid port, or characters that must be percent-encoded")
	case target.Scheme != "http" && target.Scheme != "https", target.Hostname() == "":
		return nil, errors.New("HTTP sink: write http://HOST[:PORT]/PATH")
	case target.Port() != "" && !validPort(target.Port()):
		return nil, errors.New("HTTP sink: the port must be from 1 to 65535")
	case form != Lines && form != JSON:
		return nil, fmt.Errorf("HTTP sink: unknown form %d", form)
	}
	h := &HTTP{target: target, form: form}
	h.client = &http.Client{Timeout: cmp.Or(options.Timeout, defaultTimeout), CheckRedirect: h.redirect}
	h.client.Transport = h.newTransport()
	return h, nil
}

func (h *HTTP) newTransport() *http.Transport {
	timeout := h.client.Timeout
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialLargeWrites, ForceAttemptHTTP2: true,
		IdleConnTimeout: time.Minute, TLSHandshakeTimeout: timeout, TLSClientConfig: &tls.Config{RootCAs: h.roots},
		// These end a connection that reconnect had to leave open.
		HTTP2: &http.HTTP2Config{SendPingTimeout: timeout, PingTimeout: timeout, WriteByteTimeout: timeout},
	}
}

// Deliver implements shipper.Sink.
func (h *HTTP) Deliver(ctx context.Context, d shipper.Delivery) error {
	status, failure := h.post(ctx, d)
	if failure == nil {
		return nil
	}
	if h.moved = nil; failure.Cause != shipper.Refused {
		h.reconnect()
	}
	if failure.Cause == shipper.Unexplained && d.Len() == 1 && h.failsWithoutRecords(ctx, status) {
		failure.Cause = shipper.Unavailable
	}
	return failure
}

// failsWithoutRecords reports whether a request that carries nothing gets the same status, or
// no answer if that is zero. The record is then not to blame, and no later one need be sent ahead of
// it, which would put them out of order if the receiver recovered just then.
func (h *HTTP) failsWithoutRecords(ctx context.Context, status int) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodOptions, h.target.String(), nil)
	if err != nil {
		return false
	}
	response, err := h.client.Do(request)
	if err != nil {
		return status == 0
	}
	defer response.Body.Close()
	return response.StatusCode == status
}

// post returns the status of the answer, or zero if none came.
func (h *HTTP) post(ctx context.Context, d shipper.Delivery) (int, *shipper.DeliveryError) {
	body, contentType := &requestBody{runs: d.Runs, ending: "\n"}, "text/plain; charset=utf-8"
	if h.form == JSON {
		h.json = appendJSON(h.json[:0], d)
		body, contentType = &requestBody{runs: []feed.Run{{Records: []feed.Record{{Body: h.json}}}}}, "application/json"
	}
	defer body.revoke()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, cmp.Or(h.moved, h.target).String(), body.reader())
	if err != nil {
		return 0, h.unanswered(d, err, false)
	}
	request.ContentLength = int64(feed.Size(body.runs, len(body.ending)))
	request.GetBody = func() (io.ReadCloser, error) { return body.reader(), nil }
	request.Header.Set("Content-Type", contentType)
	request.Header.Set(StreamHeader, d.Stream)
	request.Header.Set(SequenceHeader, strconv.FormatUint(d.Sequence, 10))
	request.Header.Set(CountHeader, strconv.Itoa(d.Len()))
	response, err := h.client.Do(request)
	if err != nil {
		return 0, h.unanswered(d, err, connected.Load() && ctx.Err() == nil)
	}
	defer response.Body.Close()
	// Only the status counts. Reading the answer lets the connection be reused.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if response.StatusCode/100 == 2 {
		return response.StatusCode, nil
	}
	redact := redactor(h.target, d)
	err = fmt.Errorf("%s answered %s: %.200q", origin(h.target), redact(response.Status), redact(strings.TrimSpace(string(answer))))
	if location, unknown := response.Location(); unknown == nil && response.StatusCode/100 == 3 {
		err = fmt.Errorf("%w; it points to %.200q, and only 307 and 308 are followed, within one origin and up to %d times",
			err, redact(origin(location)+location.Path), mostRedirects)
	}
	return response.StatusCode, &shipper.DeliveryError{Err: err, Cause: CauseOf(response.StatusCode), RetryAfter: retryAfter(response.Header, time.Now())}
}

func (h *HTTP) unanswered(d shipper.Delivery, err error, reached bool) *shipper.DeliveryError {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	failure := &shipper.DeliveryError{Err: redactedError{"post to " + origin(h.target) + ": " + redactor(h.target, d)(err.Error()), err}}
	if reached {
		failure.Cause = shipper.Unexplained
	}
	return failure
}

// CauseOf says whether an answer with this status could be due to the records.
func CauseOf(status int) shipper.Cause {
	switch status {
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired,
		http.StatusMisdirectedRequest, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return shipper.Unavailable
	case http.StatusRequestTimeout:
		return shipper.Unexplained
	}
	switch status / 100 {
	case 4:
		return shipper.Refused
	case 5:
		return shipper.Unexplained
	default:
		return shipper.Unavailable
	}
}

func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); seconds > 0 && (err == nil || errors.Is(err, strconv.ErrRange)) {
		return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// The receiver's clock may be far from ours.
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), longestRetryAfter)
}

func (h *HTTP) redirect(next *http.Request, via []*http.Request) error {
	if next.Method != http.MethodPost || len(via) > mostRedirects || !sameOrigin(next.URL, h.target) {
		return http.ErrUseLastResponse
	}
	// A Location in full leaves out the credentials, and a Referer would show the query.
	next.URL.User = h.target.User
	next.Header.Del("Referer")
	if next.Response.StatusCode == http.StatusPermanentRedirect && len(via) == 1 {
		h.moved = next.URL
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool {
	usual := map[string]string{"http": "80", "https": "443"}[a.Scheme]
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && cmp.Or(a.Port(), usual) == cmp.Or(b.Port(), usual)
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// reconnect gives up the connection, which may have gone silent or may lead to the one
// server of many that is ill. Closing idle connections is not enough: an HTTP/2
// connection is not idle until it has managed to cancel the last request.
func (h *HTTP) reconnect() {
	h.client.CloseIdleConnections()
	h.client.Transport = h.newTransport()
}

// Close ends the idle connection, if there is one.
func (h *HTTP) Close() error {
	h.client.CloseIdleConnections()
	return nil
}
