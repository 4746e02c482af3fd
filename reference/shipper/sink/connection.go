package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"
)

const (
	// unconfirmedBytes is above the 6 MiB that Linux lets a socket hold unread by default.
	unconfirmedBytes = 8 << 20
	resendBytes      = 1 << 20
	// A close within promptClose and two round trips of ours is an answer to it.
	promptClose = 10 * time.Millisecond
)

var errEarlyClose = errors.New("the receiver closed before the end of its input, as a proxy with no backend does; it must only read, as socat does with -u")

// A connection is one to a receiver of lines, whose closing it watches for.
type connection struct {
	*net.TCPConn
	// ended is closed once the receiver has closed its side, or readErr says what broke.
	ended   chan struct{}
	readErr error
	// broken is true after a failure to send. The kernel reports a reset only once, so
	// the reader may then see what looks like a clean close.
	broken bool
	// unconfirmed is the last lines that were counted as taken.
	unconfirmed []byte

	// opened is when it was made, which took roundTrip. shut is when our side was closed,
	// and endedAt, which ended guards, when the receiver's was.
	opened, shut, endedAt time.Time
	roundTrip             time.Duration
}

// connect returns a connection that the receiver has left open for a while.
func connect(ctx context.Context, address string, watch time.Duration) (*connection, error) {
	began := time.Now()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{TCPConn: conn.(*net.TCPConn), ended: make(chan struct{}), opened: time.Now(), roundTrip: time.Since(began)}
	go func() {
		_, c.readErr = io.Copy(io.Discard, conn)
		c.endedAt = time.Now()
		close(c.ended)
	}()
	if ended, err := c.awaitEnd(ctx, watch); ended || err != nil {
		c.abandon()
		return nil, cmp.Or(err, errEarlyClose)
	}
	return c, nil
}

func (c *connection) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *connection) awaitEnd(ctx context.Context, longest time.Duration) (ended bool, err error) {
	select {
	case <-c.ended:
		return true, c.readErr
	case <-ctx.Done():
		return false, ctx.Err()
	case <-time.After(longest):
		return false, nil
	}
}

// put hands the lines to our own kernel. A receiver that closes before it has been sent
// the last byte has closed early, however cleanly.
func (c *connection) put(ctx context.Context, lines []byte) error {
	defer context.AfterFunc(ctx, func() { _ = c.SetWriteDeadline(time.Now()) })()
	last := max(len(lines)-1, 0)
	for _, part := range [][]byte{lines[:last], lines[last:]} {
		if c.hasEnded() {
			return cmp.Or(c.readErr, errEarlyClose)
		}
		if _, err := c.Write(part); err != nil {
			return c.note(cmp.Or(ctx.Err(), err))
		}
	}
	return nil
}

func (c *connection) note(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		// This follows a clean close too, and the reader is about to know which it was.
		<-c.ended
	} else if err != nil {
		c.broken = true
	}
	return err
}

// write returns once the receiver's host has the lines.
func (c *connection) write(ctx context.Context, lines []byte) error {
	if err := c.put(ctx, lines); err != nil {
		return err
	}
	if err := c.note(awaitHost(ctx, c.TCPConn)); err != nil || !c.hasEnded() {
		return err
	}
	return cmp.Or(c.readErr, errEarlyClose)
}

// writeAndClose reports whether the receiver closed in its turn. If not, its host has the lines.
func (c *connection) writeAndClose(ctx context.Context, lines []byte, closeWait time.Duration) (closed bool, err error) {
	if err = c.put(ctx, lines); err == nil {
		c.shut, err = time.Now(), c.note(c.CloseWrite())
	}
	if err == nil {
		// This also catches a close that crossed the lines. It looks clean, and the
		// reset comes a round trip later.
		err = c.note(awaitHost(ctx, c.TCPConn))
	}
	if err != nil {
		return false, err
	}
	switch closed, err = c.awaitEnd(ctx, closeWait); {
	case closed && err == nil:
		return true, c.note(awaitHost(ctx, c.TCPConn))
	case !closed && errors.Is(err, context.DeadlineExceeded):
		// The host has the lines, so to call this a failure would only repeat them.
		return false, nil
	}
	return closed, err
}

// closedLate reports whether the receiver's close may have had nothing to do with ours.
func (c *connection) closedLate() bool { return c.endedAt.Sub(c.shut) > promptClose+2*c.roundTrip }

func (c *connection) remember(lines []byte) {
	c.unconfirmed = append(c.unconfirmed, lines...)
	if excess := len(c.unconfirmed) - max(unconfirmedBytes, len(lines)); excess > 0 {
		c.unconfirmed = c.unconfirmed[bytes.LastIndexByte(c.unconfirmed[:excess], '\n')+1:]
	}
}

// abandon closes the connection, and reports whether the receiver had closed it cleanly.
func (c *connection) abandon() (clean bool) {
	// Neither call can fail in a way that loses more than is given up here.
	if clean = c.hasEnded() && c.readErr == nil && !c.broken; !clean {
		// What is still in our kernel will be sent again, and must not arrive later too.
		_ = c.SetLinger(0)
	}
	_ = c.Close()
	return clean
}

// awaitHost waits until the other host has acknowledged all that was written.
func awaitHost(ctx context.Context, conn *net.TCPConn) error {
	socket, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	for rest := 100 * time.Microsecond; ; rest = min(2*rest, 20*time.Millisecond) {
		var peerErr, queueErr, optionErr error
		var queued, failure int
		if err := socket.Control(func(descriptor uintptr) {
			_, peerErr = syscall.Getpeername(int(descriptor))
			queued, queueErr = unacknowledged(int(descriptor))
			failure, optionErr = syscall.GetsockoptInt(int(descriptor), syscall.SOL_SOCKET, syscall.SO_ERROR)
		}); err != nil || queueErr != nil || optionErr != nil {
			return cmp.Or(err, queueErr, optionErr)
		}
		switch {
		case failure != 0:
			return syscall.Errno(failure)
		case queued == 0:
			return nil
		case peerErr != nil:
			return syscall.EPIPE
		case ctx.Err() != nil:
			return ctx.Err()
		}
		time.Sleep(rest)
	}
}

// wholeLines returns the first lines, up to the one that reaches a size.
func wholeLines(lines []byte, size int) []byte {
	if size < len(lines) {
		if end := bytes.IndexByte(lines[size:], '\n'); end >= 0 {
			return lines[:size+end+1]
		}
	}
	return lines
}
