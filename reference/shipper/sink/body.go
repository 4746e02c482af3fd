package sink

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// A requestBody is records that the HTTP transport reads, each with an ending, as a request's
// body. The transport may go on reading after a request has returned, as when the
// answer came early. By then their memory holds others, so once it is revoked it cannot.
type requestBody struct {
	runs []feed.Run
	// ending is one byte, or none.
	ending string

	mu      sync.Mutex
	revoked bool
}

var errRevoked = errors.New("the request is over")

func (l *requestBody) revoke() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revoked = true
}

func (l *requestBody) reader() io.ReadCloser { return &bodyReader{requestBody: l} }

// A bodyReader stands at a byte of a record of a run.
type bodyReader struct {
	*requestBody
	run, record, at int
}

func (r *bodyReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.run < len(r.runs); r.run, r.record = r.run+1, 0 {
		if r.revoked {
			return 0, errRevoked
		}
		for records := r.runs[r.run].Records; r.record < len(records); r.record, r.at = r.record+1, 0 {
			rest := records[r.record].Body[r.at:]
			copied := copy(p[n:], rest)
			if n, r.at = n+copied, r.at+copied; copied < len(rest) || n+len(r.ending) > len(p) {
				return n, nil
			}
			if r.ending != "" {
				p[n] = r.ending[0]
				n++
			}
		}
	}
	return n, io.EOF
}

func (*bodyReader) Close() error { return nil }

// A largeWriteConn takes a body in pieces of 256 KiB. Left to itself the transport writes
// 32 KiB at a time, and each write wakes the receiver.
type largeWriteConn struct {
	net.Conn
	piece []byte
}

func dialLargeWrites(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &largeWriteConn{Conn: conn}, nil
}

func (c *largeWriteConn) ReadFrom(body io.Reader) (int64, error) {
	if c.piece == nil {
		c.piece = make([]byte, 256<<10)
	}
	// The wrapping hides the ReadFrom that would ignore the buffer.
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, c.piece)
}
