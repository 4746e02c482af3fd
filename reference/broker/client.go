package broker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/shipwreck/shipwreck/reference/wal"
)

// A Client talks to a Server over one TCP connection, which it makes when needed
// and makes again after a failure. Its calls take turns, so give each goroutine
// its own to have their batches committed together. A call ends when its context
// does, and has no other time limit.
type Client struct {
	address string

	mu   sync.Mutex
	conn net.Conn
	in   *bufio.Reader
	// replies holds those that have no records.
	replies Buffer
}

// NewClient returns a Client for HOST:PORT, without connecting.
func NewClient(address string) *Client { return &Client{address: address} }

// Produce is Broker.Produce and Broker.Wait together. After an error that does
// not wrap ErrInvalid the batch may or may not be stored; with a producer's ID it
// is safe to send again.
func (c *Client) Produce(ctx context.Context, topic string, partition int, from Producer, records [][]byte) (first uint64, err error) {
	if err := checkBatch(from, records, LargestFrameBytes); err != nil {
		return 0, err
	}
	a := c.call(ctx, request{kind: produceFrame, topic: topic, partition: partition, from: from, records: records}, &c.replies)
	return a.first, a.err
}

// Fetch is Broker.Fetch, with maxBytes capped at MaxFetchBytes.
func (c *Client) Fetch(ctx context.Context, topic string, partition int, from uint64, maxBytes int) (first uint64, records [][]byte, err error) {
	return c.FetchInto(ctx, new(Buffer), topic, partition, from, maxBytes)
}

// FetchInto is Fetch for a consumer that is done with each fetch before the next, and is faster
// for it. The records are valid until the buffer is used again.
func (c *Client) FetchInto(ctx context.Context, buffer *Buffer, topic string, partition int, from uint64, maxBytes int) (first uint64, records [][]byte, err error) {
	a := c.call(ctx, request{kind: fetchFrame, topic: topic, partition: partition, offset: from, maxBytes: max(maxBytes, 0)}, buffer)
	if remote, ok := errors.AsType[*remoteError](a.err); ok && a.next > 0 {
		remote.cause = &GapError{wal.Range{First: a.first + uint64(len(a.records)), Next: a.next}}
	}
	return a.first, a.records, a.err
}

// Offsets is Broker.Offsets.
func (c *Client) Offsets(ctx context.Context, topic string, partition int) (first, next uint64, err error) {
	a := c.call(ctx, request{kind: offsetsFrame, topic: topic, partition: partition}, &c.replies)
	return a.first, a.next, a.err
}

// Topics is Broker.Topics.
func (c *Client) Topics(ctx context.Context) ([]Topic, error) {
	a := c.call(ctx, request{kind: topicsFrame}, &c.replies)
	return a.topics, a.err
}

// Close ends the connection, if there is one. A later call makes another.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hangUp()
}

func (c *Client) hangUp() error {
	conn := c.conn
	if conn == nil {
		return nil
	}
	c.conn, c.in = nil, nil
	return conn.Close()
}

func (c *Client) call(ctx context.Context, q request, into *Buffer) reply {
	if err := checkPartition(q.partition, MaxPartitions); err != nil {
		return reply{err: err}
	}
	frame := q.encode()
	defer recycleFrame(frame)
	c.mu.Lock()
	defer c.mu.Unlock()
	// The server closes idle connections, which should not show where trying again is harmless.
	again := c.conn != nil && (q.kind != produceFrame || q.from.ID != "")
	a, err := c.exchange(ctx, frame, into)
	if err != nil && again {
		a, err = c.exchange(ctx, frame, into)
	}
	if err != nil {
		return reply{first: q.offset, err: fmt.Errorf("call the broker at %s: %w", c.address, cmp.Or(ctx.Err(), err))}
	}
	if errors.Is(a.err, ErrInvalid) {
		// The server may be closing this connection, if it was the frame that it refused.
		_ = c.hangUp()
	}
	return a
}

func (c *Client) exchange(ctx context.Context, frame []byte, into *Buffer) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	if c.conn == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.address)
		if err != nil {
			return reply{}, err
		}
		c.conn, c.in = conn, bufio.NewReader(conn)
	}
	conn := c.conn
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	// A server that stops reading may have said why.
	_, writeErr := conn.Write(frame)
	a, err := into.readReply(c.in)
	if !keep() || writeErr != nil || err != nil {
		_ = c.hangUp()
	}
	if err != nil {
		return reply{}, cmp.Or(writeErr, midFrame(err))
	}
	return a, nil
}
