package sink

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// A shipper that sends these two headers gets a sink that drops repeated keys.
const (
	streamHeader   = "Shipwreck-Stream"
	sequenceHeader = "Shipwreck-Sequence"
)

// A format adds the records of a request's body to the connection's batch, and
// returns the answer that acknowledges them.
type format func(c *conn, r *http.Request, body []byte) (answer, error)

type answer struct {
	status            int
	contentType, body string
}

var accepted = answer{status: http.StatusOK, contentType: "text/plain"}

// A statusError is a sender's mistake for which HTTP has a better status than 400.
type statusError struct {
	status int
	error
}

func (a answer) encode(last bool) []byte {
	connection := "keep-alive"
	if last {
		connection = "close"
	}
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %d\r\nConnection: %s\r\n\r\n%s",
		a.status, http.StatusText(a.status), a.contentType, len(a.body), connection, a.body)
}

func refusal(err error) answer {
	a := answer{status: http.StatusBadRequest, contentType: "text/plain; charset=utf-8", body: fmt.Sprintf("%.400s\n", err)}
	if known, ok := errors.AsType[statusError](err); ok {
		a.status = known.status
	} else if errors.Is(err, errTooLarge) || errors.Is(err, errFlood) || errors.Is(err, errTooManyRecords) {
		a.status = http.StatusRequestEntityTooLarge
	} else if errors.Is(err, errDown) || errors.Is(err, errCrowded) {
		a.status = http.StatusServiceUnavailable
	}
	return a
}

// serveHTTP parses with net/http but does without its Server, which hides whether
// an answer was written, and whether a connection has requests still unread.
func serveHTTP(take format) protocol {
	return func(c *conn) error {
		for {
			r, err := readRequest(c)
			if err == nil {
				err = takeRequest(c, r, take)
			}
			switch {
			case err == nil && !r.Close:
				continue
			case err == nil || errors.Is(err, errEnded) || errors.Is(err, errCut):
				return err
			case !errors.Is(err, errDown):
				// Before the answer, on which the sender may exit and be judged.
				c.server.complain(err)
			}
			c.send(refusal(err).encode(true))
			return err
		}
	}
}

// readRequest first waits for the whole head, which must fit the read buffer. That
// bounds it, and tells a head that a death cut short from a malformed one.
func readRequest(c *conn) (*http.Request, error) {
	for seen := 0; ; {
		if _, err := c.in.Peek(seen + 1); seen == readSize {
			return nil, fmt.Errorf("the head of a request is larger than %d KiB", readSize>>10)
		} else if err != nil {
			return nil, err
		}
		head, _ := c.in.Peek(c.in.Buffered())
		if !startsRequest(head) {
			return nil, fmt.Errorf("this is not plain HTTP/1: %.40q", head)
		}
		if fresh := head[max(0, seen-2):]; bytes.Contains(fresh, []byte("\n\r\n")) || bytes.Contains(fresh, []byte("\n\n")) {
			break
		}
		seen = len(head)
	}
	// A client asks again only after it has read the last answer.
	c.unconfirmed = false
	r, err := http.ReadRequest(c.in)
	if err != nil {
		return nil, fmt.Errorf("reading an HTTP request: %w", err)
	}
	return r, nil
}

// startsRequest catches TLS and bare lines, whose senders would never end a head.
func startsRequest(head []byte) bool {
	line, _, whole := bytes.Cut(head, []byte("\n"))
	return head[0] >= 'A' && head[0] <= 'Z' && (!whole || bytes.Contains(line, []byte(" HTTP/1.")))
}

func takeRequest(c *conn, r *http.Request, take format) error {
	body, err := readBody(c, r)
	if err != nil {
		return err
	}
	ack, err := take(c, r, body)
	if err != nil {
		return err
	}
	if c.batch.stream = r.Header.Get(streamHeader); c.batch.stream != "" {
		if c.batch.sequence, err = strconv.ParseUint(r.Header.Get(sequenceHeader), 10, 64); err != nil {
			return errors.New(sequenceHeader + " is not a number")
		}
	}
	return c.deliver(ack.encode(r.Close))
}

func readBody(c *conn, r *http.Request) (body []byte, err error) {
	coding := strings.ToLower(r.Header.Get("Content-Encoding"))
	zipped := coding == "gzip" || coding == "x-gzip"
	switch {
	case r.Method != http.MethodPost && r.Method != http.MethodPut:
		return nil, statusError{http.StatusMethodNotAllowed, fmt.Errorf("records are sent with POST or PUT, not %.20q", r.Method)}
	case !zipped && coding != "" && coding != "identity":
		return nil, statusError{http.StatusUnsupportedMediaType, fmt.Errorf("the only compression taken is gzip, not %.20q", coding)}
	case r.ContentLength > largestMessage:
		return nil, errTooLarge
	case strings.EqualFold(r.Header.Get("Expect"), "100-continue"):
		c.send([]byte("HTTP/1.1 100 Continue\r\n\r\n"))
	}
	if c.message, err = appendAll(c.message, r.Body); err != nil && c.ended {
		// The reader of chunks calls a trailer that is cut short malformed.
		return nil, errEnded
	} else if err != nil {
		return nil, fmt.Errorf("reading the body of a request: %w", err)
	}
	if zipped && len(c.message) > 0 {
		return c.gunzip(c.message)
	}
	return c.message, nil
}

// gunzip inflates one or more gzip members.
func (c *conn) gunzip(zipped []byte) ([]byte, error) {
	if c.gzip == nil {
		c.gzip = new(gzip.Reader)
	}
	err := c.gzip.Reset(bytes.NewReader(zipped))
	if err == nil {
		c.inflated, err = appendAll(c.inflated[:0], c.inflating(c.gzip))
	}
	if err != nil {
		return nil, fmt.Errorf("inflating gzip: %w", err)
	}
	return c.inflated, nil
}

func takeLines(c *conn, _ *http.Request, body []byte) (answer, error) {
	if c.server.lend != nil {
		c.batch.text = body
		return accepted, nil
	}
	return accepted, c.batch.addLines(body)
}
