package sink

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxMessageBytes is more than a scenario may write in one record. It counts
	// the bytes that arrive and, apart from those, the bytes that they inflate to.
	maxMessageBytes = 257 << 20
	// maxUndeliveredBytes bounds the same two over all of a sink's connections.
	maxUndeliveredBytes = 2 * maxMessageBytes
	readSize            = 64 << 10
)

var (
	// errEnded stands for every way in which a connection's input ends. Unlike
	// io.EOF, it cannot be confused with the end of something inside a message.
	errEnded       = errors.New("the connection ended")
	errTooLarge    = fmt.Errorf("a message is larger than %d MiB", maxMessageBytes>>20)
	errFlood       = errors.New("a message is far larger than all that was written")
	errBuffersFull = errors.New("unfinished messages hold too much in all")
)

// A conn is one connection, and the message that is being read from it.
type conn struct {
	server *server
	tcp    *net.TCPConn
	raw    syscall.RawConn
	in     *bufio.Reader
	// tls is nil unless the sender has begun with that. heard says that it has sent something.
	tls   *tls.Conn
	heard bool

	batch batch
	// message and inflated are buffers that are used again for the next message.
	message, inflated []byte
	json              jsonReader
	decompressors
	// arrivedBytes and inflatedBytes are the size of the present message.
	arrivedBytes, inflatedBytes int

	// waiting says that all that was read has been dealt with.
	waiting atomic.Bool
	// ended says that there is no more input.
	ended bool
	// answered says that something was sent, and reset that the sender closed without reading it all.
	answered, reset bool
	// unconfirmed says that nothing shows that the last acknowledgement was read.
	unconfirmed atomic.Bool
	// held says that a stall has delayed the present message, withheld that it is taken and its answer
	// delayed, and inFault that a fault has claimed it. unacknowledged says that records were taken
	// with no answer due. The recorder's lock guards these five.
	held, withheld, inFault, unacknowledged, ackLost bool
	// closing is nil unless a fault has begun to close it.
	closing atomic.Pointer[closing]
	// moved says that the present request came to the path that a redirect names.
	moved bool
}

func newConn(s *server, tcp *net.TCPConn) *conn {
	c := &conn{server: s, tcp: tcp, batch: batch{whole: s.options.Whole}}
	c.raw, _ = tcp.SyscallConn() // It fails only on a nil connection.
	c.in = bufio.NewReaderSize(countingReader{c, &c.arrivedBytes, transport{c}}, readSize)
	return c
}

// deliver hands the batch to the recorder, and starts a new message.
func (c *conn) deliver(ack []byte) error { return c.server.deliver(c, ack) }

// awaitFirstByte waits for a connection's first byte, and turns it away if the sink is down.
func (c *conn) awaitFirstByte() error {
	if _, err := c.in.Peek(1); err != nil {
		return err
	}
	return c.deliver(nil)
}

func (c *conn) nextMessage() {
	if c.arrivedBytes+c.inflatedBytes > 1<<20 {
		// They point into the message, and would keep it alive.
		c.json, c.decompressors = jsonReader{}, decompressors{}
	}
	c.batch.reset()
	c.message, c.inflated = recycle(c.message), recycle(c.inflated)
	c.server.undelivered.Add(-int64(c.arrivedBytes + c.inflatedBytes))
	c.arrivedBytes, c.inflatedBytes = 0, 0
}

// A countingReader counts what is read towards the limits.
type countingReader struct {
	conn  *conn
	count *int
	r     io.Reader
}

func (m countingReader) Read(p []byte) (int, error) {
	s := m.conn.server
	if err := s.options.checkMessageSize(*m.count); err != nil {
		return 0, err
	}
	if s.options.buffersFull(s.undelivered.Load()) {
		return 0, errBuffersFull
	}
	n, err := m.r.Read(p[:min(len(p), 1<<20)])
	*m.count += n
	s.undelivered.Add(int64(n))
	return n, err
}

// appendAll is io.ReadAll into a buffer that is used again.
func appendAll(buffer []byte, r io.Reader) ([]byte, error) {
	for {
		buffer = grow(buffer, 512)
		n, err := r.Read(buffer[len(buffer):cap(buffer)])
		if buffer = buffer[:len(buffer)+n]; errors.Is(err, io.EOF) {
			return buffer, nil
		} else if err != nil {
			return buffer, err
		}
	}
}

// appendNext reads size bytes. Memory follows what arrives, not what is declared.
func appendNext(buffer []byte, r io.Reader, size uint64) ([]byte, error) {
	if size > maxMessageBytes {
		return buffer, errTooLarge
	}
	for left := int(size); left > 0; {
		step := min(left, readSize)
		buffer = grow(buffer, step)
		if _, err := io.ReadFull(r, buffer[len(buffer):len(buffer)+step]); err != nil {
			return buffer, err
		}
		buffer, left = buffer[:len(buffer)+step], left-step
	}
	return buffer, nil
}

// appendLine reads through the next line feed.
func appendLine(buffer []byte, r *bufio.Reader) ([]byte, error) {
	for {
		piece, err := r.ReadSlice('\n')
		if buffer = append(grow(buffer, len(piece)), piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return buffer, err
		}
	}
}

// grow doubles a buffer, where append would copy a large one five times as often.
func grow(buffer []byte, room int) []byte {
	if cap(buffer)-len(buffer) >= room {
		return buffer
	}
	return slices.Grow(buffer, max(room, min(len(buffer), maxMessageBytes+readSize-len(buffer))))
}

// socket reads by the system call, to know the moment at which nothing is left.
type socket struct{ *conn }

func (s socket) Read(p []byte) (n int, err error) {
	if s.server.stopsReading(s.conn) {
		return 0, errEnded
	}
	waitErr := s.raw.Read(func(fd uintptr) bool {
		s.waiting.Store(false)
		for n, err = unix.Read(int(fd), p); errors.Is(err, unix.EINTR); {
			n, err = unix.Read(int(fd), p)
		}
		empty := errors.Is(err, unix.EAGAIN)
		s.waiting.Store(empty)
		return !empty
	})
	// A fault's wait for silence begins again with each byte, also one that came while the sink was held up.
	if n > 0 {
		s.putOffEnd()
	} else if errors.Is(waitErr, os.ErrDeadlineExceeded) && s.poll(unix.POLLIN) != 0 && s.putOffEnd() {
		return s.Read(p)
	}
	if waitErr != nil || err != nil || n == 0 {
		s.ended, s.reset = true, s.reset || waitErr == nil && err != nil
		return 0, errEnded
	}
	return n, nil
}

// idle looks in this order so that bytes cannot slip between the two.
func (c *conn) idle() bool { return c.poll(unix.POLLIN) == 0 && c.waiting.Load() }

// senderPauses reports whether the sender has no more to say for now. The connection is not
// idle meanwhile, so Flush waits for what is in hand.
func (c *conn) senderPauses() bool {
	return c.in.Buffered() == 0 && c.pollFor(unix.POLLIN, c.server.pause) == 0
}

// poll returns which of the events hold now.
func (c *conn) poll(events int16) (holding int16) { return c.pollFor(events, 0) }

func (c *conn) pollFor(events int16, wait time.Duration) (holding int16) {
	end := time.Now().Add(wait)
	_ = c.raw.Control(func(fd uintptr) { // A closed connection has no events.
		fds := []unix.PollFd{{Fd: int32(fd), Events: events}}
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(fds, int(max(0, time.Until(end).Milliseconds())))
		}
		holding = fds[0].Revents & events
	})
	return holding
}

// send reports whether the answer reached an open socket. A write to a closed one
// succeeds, but on loopback the reset comes back at once.
func (c *conn) send(answer []byte) bool {
	c.answered = true
	if _, err := c.out().Write(answer); err != nil || c.poll(unix.POLLERR) != 0 {
		c.reset = true
	}
	return !c.reset
}

// lingeringClose ends the connection so that the answers already sent can still be read,
// and reports whether they were: a socket that is closed with bytes unread resets
// its peer. If the sink has cut a sender off, silence does not show that they were.
// What still arrives goes to rest.
func (c *conn) lingeringClose(cut bool, rest io.Writer) (answersRead bool) {
	const linger = time.Second
	_, _ = io.CopyN(rest, c.in, int64(c.in.Buffered())) // It is in memory.
	if !c.answered || c.reset || c.closing.Load() != nil || c.poll(unix.POLLERR) != 0 {
		return !c.answered
	}
	if errors.Join(c.tcp.CloseWrite(), c.tcp.SetReadDeadline(time.Now().Add(linger))) != nil {
		return false
	}
	_, err := io.Copy(rest, c.tcp)
	return err == nil || !cut && errors.Is(err, os.ErrDeadlineExceeded)
}

// A trailingBytes complains of what a sender says after its last message, which nothing takes.
type trailingBytes struct{ *complaints }

func (s trailingBytes) Write(p []byte) (int, error) {
	if len(bytes.Trim(p, "\r\n")) > 0 {
		s.complain(errors.New("more bytes follow the message that ends a connection; its length may be missing or too small"))
	}
	return len(p), nil
}
