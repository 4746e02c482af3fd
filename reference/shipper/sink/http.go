package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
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

// HTTP makes one POST for each delivery. A 2xx status acknowledges it, and
// anything else is retried. Redirects are not followed, because a client turns
// most of them into a GET, whose success would acknowledge records that were
// never sent. The usual proxy variables apply, except to loopback addresses.
type HTTP struct {
	target *url.URL
	form   Form
	client *http.Client
	// json is used again for each request.
	json []byte
}

// NewHTTP returns a sink for an http or https URL.
func NewHTTP(address string, form Form, options Options) (*HTTP, error) {
	target, err := url.Parse(address)
	if err != nil {
		// The outer error would quote the address, and any password in it.
		return nil, fmt.Errorf("HTTP sink: %w", errors.Unwrap(err))
	}
	switch {
	case target.Scheme != "http" && target.Scheme != "https", target.Hostname() == "":
		return nil, fmt.Errorf("HTTP sink %q: write http://HOST[:PORT]/PATH", target.Redacted())
	case target.Port() != "" && !validPort(target.Port()):
		return nil, fmt.Errorf("HTTP sink %q: the port must be from 1 to 65535", target.Redacted())
	case form != Lines && form != JSON:
		return nil, fmt.Errorf("HTTP sink: unknown form %d", form)
	}
	return &HTTP{target: target, form: form, client: &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialWide, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
		Timeout:       cmp.Or(options.Timeout, defaultTimeout),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Deliver implements shipper.Sink.
func (h *HTTP) Deliver(ctx context.Context, d shipper.Delivery) error {
	body, contentType := &loan{runs: d.Runs, ending: "\n"}, "text/plain; charset=utf-8"
	if h.form == JSON {
		h.json = appendJSON(h.json[:0], d)
		body, contentType = &loan{runs: []feed.Run{{Records: []feed.Record{{Body: h.json}}}}}, "application/json"
	}
	defer body.recall()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.target.String(), body.reader())
	if err != nil {
		return fmt.Errorf("prepare a request: %w", err)
	}
	request.ContentLength = body.size()
	request.GetBody = func() (io.ReadCloser, error) { return body.reader(), nil }
	request.Header.Set("Content-Type", contentType)
	request.Header.Set(StreamHeader, d.Stream)
	request.Header.Set(SequenceHeader, strconv.FormatUint(d.Sequence, 10))
	request.Header.Set(CountHeader, strconv.Itoa(d.Len()))
	response, err := h.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// Only the status counts. Reading the answer lets the connection be reused.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %s: %.200q", h.target.Redacted(), response.Status, bytes.TrimSpace(answer))
	}
	return nil
}

// Close ends the idle connection, if there is one.
func (h *HTTP) Close() error {
	h.client.CloseIdleConnections()
	return nil
}
