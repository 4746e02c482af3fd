package broker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// The defaults of a Server.
const (
	DefaultMaxFrameBytes  = 8 << 20
	DefaultMaxConnections = 256
	DefaultIdleTimeout    = 5 * time.Minute
)

// MaxFetchBytes is the most that a Server returns for one fetch, unless a single
// record is larger.
const MaxFetchBytes = 1 << 20

// closeTimeout is how long a connection that is being closed may take over its last reply.
const closeTimeout = time.Second

// keepTime is how long a quiet connection keeps the memory of a large request, or its cursor, which
// holds a segment that retention may want to free.
const keepTime = time.Second

// ServerOptions bound what clients can take. Zero fields have the defaults.
type ServerOptions struct {
	// MaxFrameBytes bounds a request, and can be at most 256 MiB.
	MaxFrameBytes int
	// MaxConnections are served at once. Any more are told so and closed.
	MaxConnections int
	// IdleTimeout is how long a client may take to send its next request in full,
	// or to take a reply.
	IdleTimeout time.Duration
}

// Validate returns the error that NewServer would give for these options.
func (o ServerOptions) Validate() error {
	switch {
	case o.MaxFrameBytes < 0 || o.MaxFrameBytes > LargestFrameBytes:
		return fmt.Errorf("a frame has up to %d MiB, not %d bytes", LargestFrameBytes>>20, o.MaxFrameBytes)
	case o.MaxConnections < 0 || o.IdleTimeout < 0:
		return errors.New("the number of connections and the idle time cannot be negative")
	}
	return nil
}

// ServerStats count what a Server has done.
type ServerStats struct {
	// Connections are open now.
	Connections int64
	// ConnectionsRefused were over the limit.
	ConnectionsRefused uint64
	// Requests include RequestsFailed, and leave out BadFrames.
	Requests, RequestsFailed, BadFrames uint64
}

// A Server puts a Broker on a socket. It trusts whoever can connect.
type Server struct {
	broker  *Broker
	options ServerOptions

	connections                          atomic.Int64
	refused, requests, failed, badFrames atomic.Uint64
}

// NewServer returns a Server for b, which the caller closes after Serve returns.
func NewServer(b *Broker, options ServerOptions) (*Server, error) {
	if err := options.Validate(); err != nil {
		return nil, fmt.Errorf("configure the server: %w", err)
	}
	return &Server{broker: b, options: ServerOptions{
		MaxFrameBytes:  cmp.Or(options.MaxFrameBytes, DefaultMaxFrameBytes),
		MaxConnections: cmp.Or(options.MaxConnections, DefaultMaxConnections),
		IdleTimeout:    cmp.Or(options.IdleTimeout, DefaultIdleTimeout),
	}}, nil
}

// Stats returns the counters.
func (s *Server) Stats() ServerStats {
	return ServerStats{
		Connections:        s.connections.Load(),
		ConnectionsRefused: s.refused.Load(),
		Requests:           s.requests.Load(),
		RequestsFailed:     s.failed.Load(),
		BadFrames:          s.badFrames.Load(),
	}
}

// Serve answers clients and maintains the broker until ctx ends. It then finishes
// the requests under way, closes the listener and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	running.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})
	running.Go(func() { s.maintain(ctx) })
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil && s.admit(conn):
			running.Go(func() { s.serveConn(ctx, conn) })
		case err == nil:
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accept connections: %w", err)
		default:
			// Descriptors that have run out come back as clients leave.
			s.broker.store.Logger.Warn("a connection could not be accepted", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) admit(conn net.Conn) bool {
	if s.connections.Load() < int64(s.options.MaxConnections) {
		s.connections.Add(1)
		return true
	}
	s.refused.Add(1)
	// The reason is a courtesy, and fits in an empty socket buffer.
	_ = conn.SetDeadline(time.Now().Add(closeTimeout))
	_ = reply{err: fmt.Errorf("the broker has its limit of %d connections", s.options.MaxConnections)}.send(conn, recordList{})
	_ = conn.Close()
	return false
}

// serveConn drops the connection's own errors: its client sees them too, and
// decides what to do.
func (s *Server) serveConn(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer s.connections.Add(-1)
	defer context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		_ = conn.SetWriteDeadline(time.Now().Add(closeTimeout))
	})()
	in := bufio.NewReader(conn)
	var (
		received Buffer
		fetched  cursor
	)
	defer fetched.release()
	for {
		// Each look at ctx comes after the deadline that could have undone its effect.
		if conn.SetReadDeadline(time.Now().Add(s.options.IdleTimeout)) != nil || ctx.Err() != nil {
			return
		}
		q, err := received.readRequest(in, s.options.MaxFrameBytes)
		if errors.Is(err, errBadFrame) {
			s.rejectFrame(conn, err)
		}
		if err != nil {
			return
		}
		a, records := s.answer(q, &fetched)
		if s.requests.Add(1); a.err != nil {
			s.failed.Add(1)
		}
		if _ = conn.SetWriteDeadline(time.Now().Add(s.options.IdleTimeout)); ctx.Err() != nil {
			_ = conn.SetWriteDeadline(time.Now().Add(closeTimeout))
		}
		if a.send(conn, records) != nil {
			return
		}
		if records.count == 0 || a.err != nil || !fetched.advance() {
			fetched.release()
		}
		if (fetched.reader != nil || received.large()) && !s.sendsSoon(ctx, conn, in) {
			received = Buffer{}
			fetched.release()
		}
	}
}

// sendsSoon reports whether the next request begins within keepTime.
func (s *Server) sendsSoon(ctx context.Context, conn net.Conn, in *bufio.Reader) bool {
	if conn.SetReadDeadline(time.Now().Add(min(keepTime, s.options.IdleTimeout))) != nil || ctx.Err() != nil {
		return false
	}
	_, err := in.Peek(1)
	return err == nil
}

// rejectFrame tells a client what was wrong with its frame. It reads on for a moment,
// because closing with bytes unread resets the connection and loses the reply.
func (s *Server) rejectFrame(conn net.Conn, cause error) {
	s.badFrames.Add(1)
	s.broker.store.Logger.Debug("closing a connection", "client", conn.RemoteAddr(), "error", cause)
	_ = conn.SetDeadline(time.Now().Add(closeTimeout))
	_ = reply{err: fmt.Errorf("%w: %w", ErrInvalid, cause)}.send(conn, recordList{})
	if half, ok := conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (s *Server) answer(q request, fetched *cursor) (a reply, records recordList) {
	switch b := s.broker; q.kind {
	case produceFrame:
		if a.first, a.err = b.Produce(q.topic, q.partition, q.from, q.records); a.err == nil {
			a.err = b.Wait(q.topic, q.partition, a.first)
		}
	case fetchFrame:
		a.first, records, a.err = b.fetch(q.topic, q.partition, q.offset, min(q.maxBytes, MaxFetchBytes), fetched)
		if gap, ok := errors.AsType[*GapError](a.err); ok {
			a.next = gap.Next
		}
	case offsetsFrame:
		a.first, a.next, a.err = b.Offsets(q.topic, q.partition)
	default:
		a.topics = b.Topics()
	}
	return a, records
}

func (s *Server) maintain(ctx context.Context) {
	ticker := time.NewTicker(s.broker.store.maintenancePeriod())
	defer ticker.Stop()
	var reported string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := s.broker.Maintain(); err == nil {
			reported = ""
		} else if err.Error() != reported {
			reported = err.Error()
			s.broker.store.Logger.Error("maintenance failed", "error", err)
		}
	}
}

// maintenancePeriod makes a sync by interval late by a quarter at most.
func (o Options) maintenancePeriod() time.Duration {
	period := time.Second
	shorten := func(t TopicOptions) {
		if t.Sync.Interval > 0 {
			period = min(period, max(t.Sync.Interval/4, time.Millisecond))
		}
	}
	shorten(o.Defaults)
	for _, t := range o.Topics {
		shorten(t)
	}
	return period
}
