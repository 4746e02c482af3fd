package sink

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/reference/shipper"
)

// TCP writes each delivery as lines on a connection of its own.
//
// Plain TCP has one acknowledgement: a receiver that closes with bytes unread
// resets the connection. So TCP closes its own side, and counts a delivery as
// taken only when the receiver has then closed cleanly. Each record is thus read
// at least once by a receiver that closes at the end of its input, and not before.
// What it has read and not stored when it dies is lost. A failed delivery can end
// in mid-line and is repeated whole, so the receiver should drop what has no LF.
type TCP struct {
	address string
	timeout time.Duration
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
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.address)
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	t.lines = appendLines(t.lines[:0], d, 0)
	tcp := conn.(*net.TCPConn)
	if _, err = tcp.Write(t.lines); err == nil {
		err = tcp.CloseWrite()
	}
	if err != nil {
		return fmt.Errorf("send to %s: %w", t.address, cmp.Or(ctx.Err(), err))
	}
	if _, err = io.Copy(io.Discard, conn); err == nil {
		err = awaitDisconnection(tcp)
	}
	if err != nil {
		return fmt.Errorf("wait for %s to read to the end and close: %w", t.address, cmp.Or(ctx.Err(), err))
	}
	return nil
}

// awaitDisconnection catches a receiver that closed before the lines reached it.
// Its close looks clean, and the reset comes a round trip later.
func awaitDisconnection(conn *net.TCPConn) error {
	socket, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	for rest := 100 * time.Microsecond; ; rest = min(2*rest, 50*time.Millisecond) {
		var peerErr, readErr error
		var failure int
		if err := socket.Control(func(descriptor uintptr) {
			_, peerErr = syscall.Getpeername(int(descriptor))
			failure, readErr = syscall.GetsockoptInt(int(descriptor), syscall.SOL_SOCKET, syscall.SO_ERROR)
		}); err != nil || readErr != nil {
			return cmp.Or(err, readErr)
		}
		if failure != 0 {
			return syscall.Errno(failure)
		}
		if peerErr != nil {
			return nil //nolint:nilerr // Having no peer is what was awaited.
		}
		time.Sleep(rest)
	}
}

// Close does nothing, because nothing stays open between deliveries.
func (*TCP) Close() error { return nil }
