package sink

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
)

// tlsHandshake begins what a TLS client sends first, and no message of any sink's protocol.
const tlsHandshake = 0x16

// A transport gives a connection's bytes, and decrypts them if its sender begins with TLS. Faults
// still act on the socket, as a network's do.
type transport struct{ *conn }

func (t transport) Read(p []byte) (n int, err error) {
	if t.tls == nil {
		n, err = socket(t).Read(p)
		if t.heard || n == 0 || p[0] != tlsHandshake || t.server.options.Certificate == nil {
			t.noteGreeting(p[:n])
			return n, err
		}
		t.tls = tls.Server(&encrypted{TCPConn: t.tcp, conn: t.conn, unread: slices.Clone(p[:n])}, &tls.Config{
			Certificates: []tls.Certificate{*t.server.options.Certificate}, NextProtos: t.server.alpn,
			// A sender that reads nothing would leave a ticket unread, and so reset its connection.
			SessionTicketsDisabled: true,
		})
		t.server.greetings.noteHandshake(t.tls.Handshake()) //nolint:noctx // Closing the sink ends it.
	}
	n, err = t.tls.Read(p)
	switch t.noteGreeting(p[:n]); {
	case n > 0:
		// An error that came with the bytes comes again.
		return n, nil
	case errors.Is(err, io.EOF) || errors.Is(err, errEnded):
		t.ended = true
		return 0, errEnded
	case err != nil:
		return 0, unusableError{fmt.Errorf("speaking TLS: %w", err)}
	default:
		return 0, nil
	}
}

// encrypted is the socket as package tls sees it.
type encrypted struct {
	*net.TCPConn
	conn   *conn
	unread []byte
}

func (e *encrypted) Read(p []byte) (int, error) {
	if len(e.unread) == 0 {
		return socket{e.conn}.Read(p)
	}
	n := copy(p, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

func (e *encrypted) Write(p []byte) (int, error) {
	n, err := e.TCPConn.Write(p)
	if err != nil {
		// A fault or the sender has closed it, which is no mistake in TLS.
		return n, errEnded
	}
	return n, nil
}

// out is where answers go.
func (c *conn) out() io.Writer {
	if c.tls != nil {
		return c.tls
	}
	return c.tcp
}
