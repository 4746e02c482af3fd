package sink

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// waitLimit bounds each wait for what should take no time at all.
	waitLimit = 10 * time.Second
	// maxConnections are served at once. Others wait in the kernel's queue.
	maxConnections = 256
)

// A protocol serves one connection until it returns the reason to end it.
type protocol func(*conn) error

// A server is a receiver that listens on loopback.
type server struct {
	recorder
	complaints
	options  Options
	serve    protocol
	field    field
	listener *net.TCPListener
	running  sync.WaitGroup
	// pause is how long a sender must be silent for a delivery with no marked end to be over.
	pause time.Duration
	// undelivered is how many bytes of unfinished messages all connections hold.
	undelivered atomic.Int64
}

func newServer(serve protocol, o Options) *server {
	s := &server{recorder: recorder{record: o.Record, inspect: o.Inspect}, options: o, serve: serve, field: newField(o.Field)}
	s.unstalled.L = &s.mu
	return s
}

func listen(serve protocol, o Options) (*server, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: o.Port})
	if err != nil {
		return nil, err
	}
	s := newServer(serve, o)
	s.listener, s.pause = listener, 50*time.Millisecond
	s.running.Go(s.accept)
	return s, nil
}

func (s *server) Port() int { return s.listener.Addr().(*net.TCPAddr).Port }

func (*server) Output(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

func (s *server) accept() {
	slots := make(chan struct{}, maxConnections)
	for {
		tcp, err := s.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.complain(fmt.Errorf("accepting a connection: %w", err))
			time.Sleep(50 * time.Millisecond)
			continue
		}
		slots <- struct{}{}
		c := newConn(s, tcp)
		if !s.addConn(c) {
			tcp.Close()
			<-slots
			continue
		}
		s.running.Go(func() {
			s.serveConn(c)
			<-slots
		})
	}
}

func (s *server) serveConn(c *conn) {
	defer c.tcp.Close()
	err := s.serve(c)
	cut := errors.Is(err, errCut) || errors.Is(err, errDown)
	// A message that its sender's death cuts short is no mistake.
	if err != nil && !cut && !c.ended {
		s.complain(err)
	}
	c.nextMessage()
	rest := io.Discard
	if err == nil {
		rest = trailingBytes{&s.complaints}
	}
	s.removeConn(c, c.lingeringClose(cut, rest))
}

func (s *server) Flush() {
	// A dead sender's connections end by themselves. One that a paused process
	// keeps open is done once it has been silent this long.
	const silence = 100 * time.Millisecond
	deadline := time.Now().Add(waitLimit)
	s.awaitAccepted(deadline)
	for lastBusy := time.Now(); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		open, busy := s.activity()
		if busy {
			lastBusy = time.Now()
		} else if !open || time.Since(lastBusy) >= silence {
			return
		}
	}
}

// awaitAccepted returns once the recorder knows of every connection made so far. They
// are accepted in order, so it makes one more, and waits for that to be served.
func (s *server) awaitAccepted(deadline time.Time) {
	last, err := (&net.Dialer{Deadline: deadline}).Dial("tcp4", s.listener.Addr().String())
	if err != nil {
		return
	}
	defer last.Close()
	if errors.Join(last.SetDeadline(deadline), last.(*net.TCPConn).CloseWrite()) == nil {
		_, _ = io.Copy(io.Discard, last)
	}
}

func (s *server) Close() error {
	err := s.listener.Close()
	s.close()
	s.running.Wait()
	return err
}
