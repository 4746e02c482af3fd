// Package jafka is a model of the log in the Jafka broker, as it was in 2022,
// with its weaknesses. It shares no code with the original, and what the harness
// finds in it is no verdict on that project.
//
// The frames, the file names and the order of the calls to the disk are the
// original's. No directory is ever synced. Compression is left out.
//
// Its names may change from one release to the next.
package jafka

import (
	"fmt"
	"sync"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Subject returns the model, as a broker and as a log of one partition. It claims
// to recover what it synced, and neither atomic batches nor idempotent producers.
func Subject() *subject.Subject {
	return &subject.Subject{
		Name:    "classic/jafka-log",
		Summary: "A model of the Jafka broker's log, weaknesses included.",
		Claims:  spec.Claims{Delivery: spec.AtLeastOnce, PowerLoss: true, SplitsBatches: true},
		OpenBroker: func(env subject.Env, setup spec.Setup) (subject.Broker, error) {
			return connect(env, setup)
		},
		OpenLog: func(env subject.Env) (subject.Log, error) {
			c, err := connect(env, spec.Setup{})
			return singleLog{c}, err
		},
	}
}

// A client is the producers and consumers of a server.
//
// The server's offsets count bytes. The client gives each message the offset of
// its segment plus the number of messages before it there. Such offsets rise, are
// consecutive within a batch, and need nothing more on disk.
type client struct {
	mu     sync.Mutex
	server *server
	// next is the offset of the next message of a segment, once that is known.
	next map[*segment]uint64
}

// connect starts a server, and waits for the first run of its flush timer.
func connect(env subject.Env, setup spec.Setup) (*client, error) {
	s, err := start(env, setup)
	if err != nil {
		return nil, err
	}
	for _, p := range s.partitions {
		if err := s.orHalt(p.flush); err != nil {
			return nil, err
		}
	}
	return &client{server: s, next: map[*segment]uint64{}}, nil
}

func (c *client) Produce(partition int, _ string, _ uint64, records [][]byte) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.server.partitions[partition]
	s := p.last()
	offset, known := c.next[s]
	if !known {
		frames, err := s.read()
		if err != nil {
			return 0, fmt.Errorf("counting the messages of %s: %w", s.file.Name(), err)
		}
		// The server appends after a bad frame too. To count each byte from there on
		// keeps the offsets rising, as its own do.
		before, unread, _ := consume(frames)
		offset = uint64(s.start) + uint64(len(before)+unread)
	}
	if err := c.server.append(p, records); err != nil {
		return 0, err
	}
	c.next[s] = offset + uint64(len(records))
	return offset, nil
}

// Wait stands for the next run of the flush timer. The original acknowledges
// nothing, and promises only what has been flushed.
func (c *client) Wait(partition int, _ uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.server.orHalt(c.server.partitions[partition].flush)
}

func (c *client) Fetch(partition int, from uint64) (offsets []uint64, records [][]byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.server.halted != nil {
		return nil, nil, c.server.halted
	}
	for _, s := range c.server.partitions[partition].segments {
		if uint64(s.end()) <= from {
			continue
		}
		frames, err := s.read()
		if err != nil {
			return offsets, records, fmt.Errorf("reading %s: %w", s.file.Name(), err)
		}
		payloads, _, err := consume(frames)
		for i, payload := range payloads {
			if offset := uint64(s.start) + uint64(i); offset >= from {
				offsets, records = append(offsets, offset), append(records, payload)
			}
		}
		if err != nil {
			return offsets, records, fmt.Errorf("consuming %s: %w", s.file.Name(), err)
		}
	}
	return offsets, records, nil
}

func (c *client) Maintain() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.server.cleanUp()
}

func (c *client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.server.stop()
}

type singleLog struct{ *client }

func (l singleLog) Append(records [][]byte) (uint64, error)      { return l.Produce(0, "", 0, records) }
func (l singleLog) Wait(offset uint64) error                     { return l.client.Wait(0, offset) }
func (l singleLog) Read(from uint64) ([]uint64, [][]byte, error) { return l.Fetch(0, from) }

// Trim keeps everything, as a log may: the original has only retention.
func (singleLog) Trim(uint64) error { return nil }
