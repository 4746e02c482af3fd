package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const (
	trafficTopic      = "orders"
	trafficPartitions = 3
)

// brokerTraffic is what all the clients of one run have done.
type brokerTraffic struct {
	mu      sync.Mutex
	history history.History

	acknowledged, interrupted atomic.Int64
}

func (h *brokerTraffic) record(event history.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.history = append(h.history, event)
}

type trafficClient struct {
	*brokerTraffic
	id     int
	client *broker.Client
	// sent is the next sequence number, and seen the next offset, of each partition.
	sent, seen [trafficPartitions]uint64
}

func trafficStream(partition int) string { return fmt.Sprintf("%s/%d", trafficTopic, partition) }

// append sends a batch until it is acknowledged. Clients with even numbers show
// each attempt in the history, and the others keep one call open.
func (c *trafficClient) append(ctx context.Context, partition, count int) {
	from := broker.Producer{ID: fmt.Sprint("client-", c.id), Sequence: c.sent[partition]}
	call := history.Event{Kind: history.AppendCalled, Client: c.id, Name: trafficStream(partition)}
	for range count {
		call.Records = append(call.Records, fmt.Appendf(nil, "%d/%d/%d", c.id, partition, c.sent[partition]))
		c.sent[partition]++
	}
	c.record(call)
	for ctx.Err() == nil {
		first, err := c.client.Produce(ctx, trafficTopic, partition, from, call.Records)
		if err == nil {
			c.record(history.Event{Kind: history.Returned, Client: c.id, Offset: first})
			c.acknowledged.Add(1)
			c.seen[partition] = first
			return
		}
		c.interrupted.Add(1)
		if c.id%2 == 0 {
			c.record(history.Event{Kind: history.Failed, Client: c.id, Text: err.Error()})
		}
		if time.Sleep(20 * time.Millisecond); c.id%2 == 0 {
			c.record(call)
		}
	}
}

// read reaches the end in one fetch, because a run writes far less than a fetch holds.
func (c *trafficClient) read(ctx context.Context, partition int) (count int, err error) {
	from := c.seen[partition]
	c.record(history.Event{Kind: history.ReadCalled, Client: c.id, Name: trafficStream(partition), Offset: from})
	first, records, err := c.client.Fetch(ctx, trafficTopic, partition, from, broker.MaxFetchBytes)
	if err != nil {
		c.record(history.Event{Kind: history.Failed, Client: c.id, Text: err.Error()})
		return 0, err
	}
	result := history.Event{Kind: history.Returned, Client: c.id, Records: records}
	for i := range records {
		result.Offsets = append(result.Offsets, first+uint64(i))
	}
	c.record(result)
	c.seen[partition] += uint64(len(records))
	return len(records), nil
}

func (c *trafficClient) run(ctx context.Context, t *testing.T, stop *atomic.Bool) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, uint64(c.id)))
	for !stop.Load() && ctx.Err() == nil {
		partition := random.IntN(trafficPartitions)
		if random.IntN(4) > 0 {
			c.append(ctx, partition, 1+random.IntN(3))
			continue
		}
		// The checker excuses any error near a kill, but no kill explains these two.
		if _, err := c.read(ctx, partition); errors.Is(err, broker.ErrOutOfRange) || errors.Is(err, broker.ErrDamaged) {
			t.Error(err)
		}
	}
}

func TestBrokerIsLinearizableAcrossKills(t *testing.T) {
	t.Parallel()
	for _, clients := range []int{2, 64} {
		t.Run(fmt.Sprint(clients, " clients"), func(t *testing.T) {
			t.Parallel()
			checkBrokerTraffic(t, clients)
		})
	}
}

func checkBrokerTraffic(t *testing.T, count int) {
	t.Helper()
	const kills = 8
	var traffic brokerTraffic
	s := newBrokerDir(t, "--partitions", fmt.Sprint(trafficPartitions), "--segment-bytes", "4KiB")
	s.retargeted = func(up bool) {
		traffic.record(history.Event{Kind: map[bool]history.Kind{true: history.Started, false: history.Killed}[up]})
	}
	s.up()

	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	var stop atomic.Bool
	clients := make([]*trafficClient, count)
	for id := range clients {
		clients[id] = &trafficClient{brokerTraffic: &traffic, id: id, client: s.client()}
		running.Go(func() { clients[id].run(ctx, t, &stop) })
	}
	for range kills {
		goal := traffic.acknowledged.Load() + int64(20+2*count)
		s.process.await("more acknowledgements", func() bool { return traffic.acknowledged.Load() >= goal })
		s.killBroker()
		s.up()
	}
	stop.Store(true)
	running.Wait()

	last := trafficClient{brokerTraffic: &traffic, client: s.client()}
	for partition := range trafficPartitions {
		var sent uint64
		for _, c := range clients {
			sent += c.sent[partition]
		}
		stored, err := last.read(ctx, partition)
		require.NoError(t, err)
		assert.Equal(t, sent, uint64(stored))
	}
	s.process.stop()
	assert.Positive(t, traffic.interrupted.Load(), "no kill interrupted an append")
	checked := check.Log.Check(traffic.history, spec.Claims{PowerLoss: true})
	assert.Empty(t, checked.Violations)
	assert.Positive(t, checked.Owed)
}
