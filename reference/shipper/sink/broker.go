package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// brokerBatchBytes keeps a request far below a broker's default frame limit.
const brokerBatchBytes = 1 << 20

// Broker produces each record's body to one partition of a topic, exactly once
// and in order whichever end crashes. The stream is the producer's ID, and the
// broker drops the sequence numbers that it has stored.
//
// That needs a topic that syncs before it acknowledges, as topics do by default.
// A request or a record over the broker's limits is shipper.Refused. Headers are not sent.
type Broker struct {
	client    *broker.Client
	topic     string
	partition int
	timeout   time.Duration
}

// NewBroker returns a sink for HOST:PORT/TOPIC, which is partition 0, or for
// HOST:PORT/TOPIC/PARTITION.
func NewBroker(address string, options Options) (*Broker, error) {
	hostPort, path, _ := strings.Cut(address, "/")
	topic, number, numbered := strings.Cut(path, "/")
	if topic == "" || strings.ContainsAny(address, "@?") || checkHostPort(hostPort) != nil {
		return nil, errors.New("broker sink: write broker://HOST:PORT/TOPIC, with a port from 1 to 65535")
	}
	if err := broker.CheckTopic(topic); err != nil {
		return nil, fmt.Errorf("broker sink: %w", err)
	}
	partition, err := strconv.Atoi(number)
	if numbered && (err != nil || partition < 0 || partition >= broker.MaxPartitions) {
		return nil, fmt.Errorf("broker sink: the partition is not from 0 to %d", broker.MaxPartitions-1)
	}
	return &Broker{
		client: broker.NewClient(hostPort), topic: topic, partition: partition,
		timeout: cmp.Or(options.Timeout, defaultTimeout),
	}, nil
}

// Deliver implements shipper.Sink.
func (b *Broker) Deliver(ctx context.Context, d shipper.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	bodies := d.Bodies()
	from := broker.Producer{ID: d.Stream, Sequence: d.Sequence}
	for len(bodies) > 0 {
		count := fitting(bodies[:min(broker.MaxBatchRecords, len(bodies))])
		_, err := b.client.Produce(ctx, b.topic, b.partition, from, bodies[:count])
		if errors.Is(err, broker.ErrInvalid) {
			return &shipper.DeliveryError{Err: err, Cause: shipper.Refused}
		} else if err != nil {
			return err
		}
		bodies, from.Sequence = bodies[count:], from.Sequence+uint64(count)
	}
	return nil
}

// fitting returns how many bodies make one batch, which is at least one.
func fitting(bodies [][]byte) int {
	size := 0
	for i, body := range bodies {
		if size += len(body); size > brokerBatchBytes && i > 0 {
			return i
		}
	}
	return len(bodies)
}

// Close ends the connection, if there is one.
func (b *Broker) Close() error { return b.client.Close() }
