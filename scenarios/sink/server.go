package sink

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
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
	address netip.AddrPort
	// alpn are the protocols that it offers to a TLS client which names some.
	alpn      []string
	greetings greetings
	// listener is the last that it had. holder has the port: that, or a placeholder while it is closed.
	listener *net.TCPListener
	holder   io.Closer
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
	s := &server{recorder: recorder{record: o.Record, inspect: o.Inspect, protocol: def.speaks}, options: o, serve: def.serve, alpn: def.alpn, field: newField(o.Field)}
	s.changed.L = &s.mu
	return s
}

func listen(def definition, o Options) (*server, error) {
	if o.Network == nil {
		o.Network = ownNetwork
	}
	s := newServer(def, o)
	s.address, s.pause = netip.AddrPortFrom(cmp.Or(o.IP, netip.AddrFrom4([4]byte{127, 0, 0, 1})), uint16(o.Port)), 50*time.Millisecond
	s.own, s.slots = map[string]bool{}, make(chan struct{}, maxConnections)
	return s, s.openPort()
}

func (s *server) Port() int { return int(s.address.Port()) }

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
	// What is left on the socket of a TLS connection is its closing.
	if err == nil && c.tls == nil {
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
	last, err := s.dialItself(deadline)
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
	err := s.holder.Close()
	s.close()
	s.running.Wait()
	return err
}
