package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/reference/shipper"
)

// TCP writes lines to one connection, and reconnects when that ends.
//
// A delivery counts as acknowledged once the local kernel has taken it, which
// is all that plain TCP tells. So records are lost if the receiver or the
// network fails before they are read, or if this machine loses power before
// they are sent. A failed write can end the old connection in mid-line; the
// whole delivery is then repeated on the next, and the receiver should drop
// what has no LF.
type TCP struct {
	address string
	timeout time.Duration
	conn    net.Conn
	lines   []byte
}

// NewTCP returns a sink for address, which is HOST:PORT.
func NewTCP(address string, options Options) (*TCP, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("TCP sink: %w", err)
	}
	if host == "" || !validPort(port) {
		return nil, fmt.Errorf("TCP sink %q: it needs a host, and a port from 1 to 65535", address)
	}
	return &TCP{address: address, timeout: cmp.Or(options.Timeout, defaultTimeout)}, nil
}

func validPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}

// Deliver implements shipper.Sink.
func (t *TCP) Deliver(ctx context.Context, d shipper.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	if t.conn != nil && hungUp(t.conn) {
		_ = t.Close()
	}
	if t.conn == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.address)
		if err != nil {
			return fmt.Errorf("connect: %w", err)
		}
		t.conn = conn
	}
	conn := t.conn
	t.lines = appendLines(t.lines[:0], d, 0)
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, err := conn.Write(t.lines)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = t.Close()
		return fmt.Errorf("send to %s: %w", t.address, err)
	}
	return nil
}

// hungUp looks, without waiting, whether the receiver has left. The first write
// to a connection that it has closed would succeed, and be lost.
func hungUp(conn net.Conn) (gone bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Read(func(descriptor uintptr) bool {
			gone = atEnd(int(descriptor))
			return true
		})
	}
	return gone || err != nil
}

// atEnd discards what the receiver has sent, up to a limit, in search of the end.
func atEnd(descriptor int) bool {
	var discard [4096]byte
	for range 1024 {
		n, err := syscall.Read(descriptor, discard[:])
		if errors.Is(err, syscall.EAGAIN) {
			return false
		} else if n <= 0 && !errors.Is(err, syscall.EINTR) {
			return true
		}
	}
	return false
}

// Close ends the connection, if there is one.
func (t *TCP) Close() error {
	conn := t.conn
	if conn == nil {
		return nil
	}
	t.conn = nil
	// Closing with unread input resets the connection, dropping unsent records.
	hungUp(conn)
	return conn.Close()
}
