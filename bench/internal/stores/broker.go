package stores

import (
	"context"
	"errors"
	"net"
	"strconv"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/broker"
)

const topic = "records"

// referenceBroker is reached over loopback, by one connection and producer ID a writer.
var referenceBroker = Subject{
	Name:   reference,
	Sync:   "fdatasync before each acknowledgement; repeats dropped by producer ID",
	Reads:  "CRC-32C on the disk and on the wire",
	Create: func(dir string, load Load) (Appender, error) { return serveBroker(dir, load.Writers) },
	Replay: func(dir string, visit func([]byte) error) (err error) {
		served, err := serveBroker(dir, 1)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, served.Close()) }()
		var buffer broker.Buffer
		for from := uint64(0); ; {
			_, records, err := served.producers[0].client.FetchInto(served.ctx, &buffer, topic, 0, from, broker.MaxFetchBytes)
			if err != nil || len(records) == 0 {
				return err
			}
			for _, record := range records {
				if err := visit(record); err != nil {
					return err
				}
			}
			from += uint64(len(records))
		}
	},
}

type servedBroker struct {
	broker    *broker.Broker
	producers []producer
	ctx       context.Context
	stop      context.CancelFunc
	stopped   chan error
}

type producer struct {
	broker.Producer
	client *broker.Client
}

func serveBroker(dir string, clients int) (*servedBroker, error) {
	opened, err := broker.Open(afero.NewOsFs(), broker.Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	server, err := broker.NewServer(opened, broker.ServerOptions{})
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	s := &servedBroker{broker: opened, stopped: make(chan error, 1)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	go func() { s.stopped <- server.Serve(s.ctx, listener) }()
	for i := range clients {
		client := broker.NewClient(listener.Addr().String())
		s.producers = append(s.producers, producer{broker.Producer{ID: strconv.Itoa(i)}, client})
		// This connects, so that the clock need not wait for that.
		if _, err := client.Topics(s.ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *servedBroker) Append(writer int, records [][]byte) error {
	p := &s.producers[writer]
	_, err := p.client.Produce(s.ctx, topic, 0, p.Producer, records)
	p.Sequence += uint64(len(records))
	return err
}

func (s *servedBroker) Close() (err error) {
	for _, p := range s.producers {
		err = errors.Join(err, p.client.Close())
	}
	s.stop()
	return errors.Join(err, <-s.stopped, s.broker.Close())
}
