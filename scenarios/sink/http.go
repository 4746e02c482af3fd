package sink

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// A shipper that sends these two headers gets a sink that drops repeated keys.
const (
	streamHeader   = "Shipwreck-Stream"
	sequenceHeader = "Shipwreck-Sequence"
	// lateSuffix on a stream tells a receiver that keeps only the highest number to expect lower
	// ones. This one keeps them all, so it is no part of the key.
	lateSuffix = "-late"
)

// A bodyDecoder adds the records of a request's body to the connection's batch, and
// returns the answer that acknowledges them.
type bodyDecoder func(c *conn, r *http.Request, body []byte) (response, error)

// A describer answers a request that has no body, if it knows it for a question that holds no records.
type describer func(*http.Request) (_ response, known bool)

type response struct {
	status            int
	contentType, body string
	// headers are further lines, each with its ending.
	headers string
	// partly, if set, gives the body of a success for only some of the records.
	partly func(faultAnswer) string
	// explain, if set, gives the body of a refusal, in the same content type.
	explain func(status int, reason string) string
	// onlySuccess says that the protocol has no other status for one, so a sender need not know any.
	onlySuccess bool
	// headOnly leaves out the body, and still tells its length.
	headOnly bool
}

// movedPrefix starts the paths that redirects name. They are always served, since a sender
// may remember a redirect for good.
const movedPrefix = "/moved"

var accepted = response{status: http.StatusOK, contentType: "text/plain"}

// A statusError is a sender's mistake for which HTTP has a better status than 400.
type statusError struct {
	status int
	error
}

func (r response) encode(last bool) []byte {
	connection := "keep-alive"
	if last {
		connection = "close"
	}
	length := len(r.body)
	if r.headOnly {
		r.body = ""
	}
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %d\r\nConnection: %s\r\n%s\r\n%s",
		r.status, http.StatusText(r.status), r.contentType, length, connection, r.headers, r.body)
}

func errorResponse(err error) response {
	r := response{status: http.StatusBadRequest, contentType: "text/plain; charset=utf-8", body: fmt.Sprintf("%.400s\n", err)}
	if known, ok := errors.AsType[statusError](err); ok {
		r.status = known.status
	} else if errors.Is(err, errTooLarge) || errors.Is(err, errFlood) || errors.Is(err, errTooManyRecords) {
		r.status = http.StatusRequestEntityTooLarge
	} else if errors.Is(err, errBuffersFull) {
		r.status = http.StatusServiceUnavailable
	}
	return r
}

// serveHTTP parses with net/http but does without its Server, which hides whether
// an answer was written, and whether a connection has requests still unread.
func serveHTTP(decode bodyDecoder) protocol { return serveAPI(decode, describeHealth) }

// serveAPI is serveHTTP for a protocol whose clients also ask questions.
func serveAPI(decode bodyDecoder, describe describer) protocol {
	return func(c *conn) error {
		for {
			r, err := readRequest(c)
			if err == nil {
				if r.URL.Scheme = "http"; c.tls != nil {
					r.URL.Scheme = "https"
				}
				err = handleRequest(c, r, decode, describe)
			}
			switch {
			case err == nil && !r.Close:
				continue
			case err == nil || errors.Is(err, errEnded) || errors.Is(err, errCut):
				return err
			}
			// Before the answer, on which the sender may exit and be judged.
			c.server.complain(err)
			c.send(errorResponse(err).encode(true))
			return err
		}
	}
}

// readRequest first waits for the whole head, which must fit the read buffer. That
// bounds it, and tells a head that a death cut short from a malformed one.
func readRequest(c *conn) (*http.Request, error) {
	if err := skipEmptyLines(c); err != nil {
		return nil, err
	}
	for seen := 0; ; {
		if _, err := c.in.Peek(seen + 1); seen == readSize {
			return nil, unusableError{fmt.Errorf("the head of a request is larger than %d KiB", readSize>>10)}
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
	c.unconfirmed.Store(false)
	r, err := http.ReadRequest(c.in)
	if err != nil {
		return nil, fmt.Errorf("reading an HTTP request: %w", err)
	}
	return r, nil
}

// skipEmptyLines passes over what RFC 9112 lets a client put before a request.
func skipEmptyLines(c *conn) error {
	for {
		if first, err := c.in.ReadByte(); err != nil {
			return err
		} else if first != '\r' && first != '\n' {
			return c.in.UnreadByte()
		}
	}
}

// startsRequest catches TLS and bare lines, whose senders would never end a head.
func startsRequest(head []byte) bool {
	line, _, whole := bytes.Cut(head, []byte("\n"))
	return head[0] >= 'A' && head[0] <= 'Z' && (!whole || bytes.Contains(line, []byte(" HTTP/1.")))
}

// describeHealth knows a request that only asks whether the sink is there. One with a
// query may hold records, which to answer with success would be to drop.
func describeHealth(r *http.Request) (_ response, known bool) { return accepted, r.URL.RawQuery == "" }

// isQuestion allows a body after a redirect, since a client that drops its records there may still
// compress the nothing that is left.
func isQuestion(r *http.Request, moved bool) bool {
	return slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method) && (r.ContentLength == 0 || moved)
}

func handleRequest(c *conn, r *http.Request, decode bodyDecoder, describe describer) error {
	if c.moved = strings.HasPrefix(r.URL.Path, movedPrefix+"/"); c.moved {
		r.URL.Path = strings.TrimPrefix(r.URL.Path, movedPrefix)
	}
	if isQuestion(r, c.moved) {
		if description, known := describe(r); known {
			if _, err := io.CopyN(io.Discard, r.Body, maxMessageBytes); !errors.Is(err, io.EOF) {
				return fmt.Errorf("reading the body of a request: %w", cmp.Or(err, errTooLarge))
			}
			description.headOnly = r.Method == http.MethodHead
			return answer(c, r, description)
		}
	}
	body, err := readBody(c, r)
	if err != nil {
		return err
	}
	ack, err := decode(c, r, body)
	if err != nil {
		return err
	}
	if c.batch.stream = strings.TrimSuffix(r.Header.Get(streamHeader), lateSuffix); c.batch.stream != "" {
		if c.batch.sequence, err = strconv.ParseUint(r.Header.Get(sequenceHeader), 10, 64); err != nil {
			return errors.New(sequenceHeader + " is not a number")
		}
	}
	return answer(c, r, ack)
}

// answer delivers the batch, and puts into HTTP whatever a fault makes of that.
func answer(c *conn, r *http.Request, ack response) error {
	err := c.deliver(ack.encode(r.Close))
	a, faulted := errors.AsType[faultAnswer](err)
	switch _, partial := partOf(err); {
	case !faulted || a.Status == 0:
		return err
	case a.By.Kind == sinkfault.HangBody:
		ack.status, ack.body = a.Status, "this never comes"
		c.send(bytes.TrimSuffix(ack.encode(r.Close), []byte(ack.body)))
		c.server.hang(c)
		return err
	case partial && ack.partly != nil:
		ack.body = ack.partly(a)
	case a.Status < http.StatusMultipleChoices && ack.onlySuccess:
	case a.Status == http.StatusNoContent || a.Status == http.StatusResetContent:
		ack.status, ack.body = a.Status, ""
	case a.Status < http.StatusMultipleChoices:
		ack.status = a.Status
	default:
		c.send(refusal(a, r, ack).encode(true))
		return err
	}
	c.server.acknowledge(c, ack.encode(r.Close))
	return nil
}

func refusal(a faultAnswer, r *http.Request, ack response) response {
	refused := errorResponse(statusError{a.Status, a})
	if refused.headers, refused.headOnly = ack.headers, ack.headOnly; ack.explain != nil {
		refused.contentType, refused.body = ack.contentType, ack.explain(a.Status, a.Error())
	}
	if a.Status < http.StatusBadRequest {
		place := url.URL{Path: movedPrefix + r.URL.Path}
		// Any other leads to a page, and a GET with a query would not be answered as one.
		if a.By.Kind == sinkfault.Redirect {
			place.RawQuery = r.URL.RawQuery
		}
		if r.Host != "" {
			place.Scheme, place.Host = r.URL.Scheme, r.Host
		}
		refused.headers += "Location: " + place.String() + "\r\n"
	}
	if wait := a.By.RetryAfter; a.By.AsDate {
		refused.headers += "Retry-After: " + time.Now().Add(wait).UTC().Format(http.TimeFormat) + "\r\n"
	} else if wait > 0 {
		refused.headers += fmt.Sprintf("Retry-After: %.0f\r\n", wait.Seconds())
	}
	return refused
}

func readBody(c *conn, r *http.Request) (body []byte, err error) {
	codings, err := contentCodings(r)
	switch {
	case r.Method != http.MethodPost && r.Method != http.MethodPut && r.Method != http.MethodPatch:
		return nil, statusError{http.StatusMethodNotAllowed, fmt.Errorf("records are sent with POST, PUT or PATCH, not %.20q", r.Method)}
	case err != nil:
		return nil, err
	case r.ContentLength > maxMessageBytes:
		return nil, errTooLarge
	case strings.EqualFold(r.Header.Get("Expect"), "100-continue") && r.ProtoAtLeast(1, 1):
		c.send([]byte("HTTP/1.1 100 Continue\r\n\r\n"))
	}
	if c.message, err = appendAll(c.message, r.Body); err != nil && c.ended {
		// The reader of chunks calls a trailer that is cut short malformed.
		return nil, errEnded
	} else if err != nil {
		return nil, fmt.Errorf("reading the body of a request: %w", err)
	}
	body = c.message
	for i, coding := range slices.Backward(codings) {
		if body, err = c.inflate(coding, body); err != nil {
			return nil, err
		} else if i > 0 {
			// The next coding reads from this buffer.
			c.inflated = nil
		}
	}
	return body, nil
}

// contentCodings lists the compressions of a request's body, in the order of applying.
func contentCodings(r *http.Request) (codings []string, err error) {
	for coding := range strings.SplitSeq(strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")), ",") {
		if coding = strings.TrimSpace(coding); coding == "" || coding == "identity" {
			continue
		}
		if err := checkCompression(coding); err != nil {
			return nil, statusError{http.StatusUnsupportedMediaType, err}
		}
		codings = append(codings, coding)
	}
	return codings, nil
}

func decodeLines(c *conn, _ *http.Request, body []byte) (response, error) {
	if c.server.inspect != nil {
		c.batch.text = body
		return accepted, nil
	}
	return accepted, c.batch.addLines(body)
}
