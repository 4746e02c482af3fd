package sink

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// abandon forgets a connection, as a NAT does. No later fault closes it and no delivery waits for it.
// Its sender may not have read the answers before, if it sends ahead of them.
func (r *recorder) abandon(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.unconfirmed.Load() {
		r.loseAck(c)
	}
	r.conns = slices.DeleteFunc(r.conns, func(other *conn) bool { return other == c })
}

// hang keeps an abandoned connection open and unread until the sink is closed. Not even the sender's
// closing of its side ends that, since the sink's close would then be an answer.
func (r *recorder) hang(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.closed {
		r.changed.Wait()
	}
	c.ended, c.reset = true, true
}

// stopsReading comes before each read of a message, and reports whether the connection has hung there.
func (r *recorder) stopsReading(c *conn) bool {
	if c.arrivedBytes < sinkfault.LargeDelivery || r.inspect != nil {
		return false
	}
	var i *sinkfault.Injection
	if r.mu.Lock(); r.faults.Lasting() == nil && c.closing.Load() == nil {
		i = r.faults.StopReading(c.arrivedBytes)
	}
	if r.mu.Unlock(); i == nil {
		return false
	}
	r.abandon(c)
	i.Fire()
	r.hang(c)
	return true
}

// narrowUntilFired gives new connections small buffers. On loopback the sender's kernel would take
// megabytes that nobody reads, so that few shippers' writes would ever block. It sizes that buffer by
// the segments that it has had in flight, which the receiver can keep small and few.
func (s *server) narrowUntilFired(i *sinkfault.Injection) error {
	const segment, window, usualWindow = 1 << 10, 2 << 10, 1 << 20
	if s.portClosed() {
		return nil
	}
	listener, then := s.listener, i.Then
	i.Then = func() {
		// A listener that has been closed since needs nothing undone.
		if _ = setBuffers(listener, 0, usualWindow); then != nil {
			then()
		}
	}
	if err := setBuffers(listener, segment, window); err != nil {
		return fmt.Errorf("narrowing the sink's buffers: %w", err)
	}
	return nil
}

// setBuffers takes a segment size of zero for the system's own.
func setBuffers(listener *net.TCPListener, segment, window int) error {
	raw, err := listener.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) {
		// Not every system lets a listener choose it. A write then blocks only in a larger request.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG, segment)
		err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, window)
	})
	return errors.Join(controlErr, err)
}
