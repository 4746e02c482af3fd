package sink

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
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
	options Options
	serve   protocol
	field   field
	address *net.TCPAddr
	// placeholder holds the port while the listener is closed.
	listener    *net.TCPListener
	placeholder *os.File
	// own has the addresses that awaitAccepted dials from, and dialling is held until each is there.
	own      map[string]bool
	dialling sync.Mutex
	slots    chan struct{}
	running  sync.WaitGroup
	// pause is how long a sender must be silent for a delivery with no marked end to be over.
	pause time.Duration
	// undelivered is how many bytes of unfinished messages all connections hold.
	undelivered atomic.Int64
}

func newServer(def definition, o Options) *server {
	s := &server{recorder: recorder{record: o.Record, inspect: o.Inspect, protocol: def.speaks}, options: o, serve: def.serve, field: newField(o.Field)}
	s.changed.L = &s.mu
	return s
}

func listen(def definition, o Options) (*server, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: o.Port})
	if err != nil {
		return nil, err
	}
	// Only now, or the port that it was given could be one that another sink has.
	raw, err := listener.SyscallConn()
	if err == nil {
		err = controlSharing("", "", raw)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s := newServer(def, o)
	s.address, s.pause = listener.Addr().(*net.TCPAddr), 50*time.Millisecond
	s.own, s.slots = map[string]bool{}, make(chan struct{}, maxConnections)
	s.acceptFrom(listener)
	return s, nil
}

func (s *server) acceptFrom(listener *net.TCPListener) {
	s.listener = listener
	s.running.Go(func() { s.accept(listener) })
}

func (s *server) Port() int { return s.address.Port }

func (*server) Output(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

func (s *server) accept(listener *net.TCPListener) {
	for {
		tcp, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.complain(fmt.Errorf("accepting a connection: %w", err))
			time.Sleep(50 * time.Millisecond)
			continue
		}
		s.slots <- struct{}{}
		c := newConn(s, tcp)
		if !s.addConn(c, s.isOwn(tcp)) {
			tcp.Close()
			<-s.slots
			continue
		}
		s.running.Go(func() {
			s.serveConn(c)
			<-s.slots
		})
	}
}

func (s *server) isOwn(tcp *net.TCPConn) bool {
	s.dialling.Lock()
	defer s.dialling.Unlock()
	from := tcp.RemoteAddr().String()
	defer delete(s.own, from)
	return s.own[from]
}

func (s *server) serveConn(c *conn) {
	defer c.tcp.Close()
	err := s.serve(c)
	cut := errors.Is(err, errCut)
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
	const idle = 100 * time.Millisecond
	deadline := time.Now().Add(waitLimit)
	s.awaitAccepted(deadline)
	for lastBusy := time.Now(); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		open, busy := s.activity()
		if busy {
			lastBusy = time.Now()
		} else if !open || time.Since(lastBusy) >= idle {
			return
		}
	}
}

// awaitAccepted returns once the recorder knows of every connection made so far. They
// are accepted in order, so it makes one more, and waits for that to be served.
func (s *server) awaitAccepted(deadline time.Time) {
	s.dialling.Lock()
	last, err := (&net.Dialer{Deadline: deadline}).Dial("tcp4", s.address.String())
	if err == nil {
		s.own[last.LocalAddr().String()] = true
	}
	if s.dialling.Unlock(); err != nil {
		return
	}
	defer last.Close()
	if errors.Join(last.SetDeadline(deadline), last.(*net.TCPConn).CloseWrite()) == nil {
		_, _ = io.Copy(io.Discard, last)
	}
}

func (s *server) Close() error {
	holder := io.Closer(s.listener)
	if s.placeholder != nil {
		holder = s.placeholder
	}
	err := holder.Close()
	s.close()
	s.running.Wait()
	return err
}
