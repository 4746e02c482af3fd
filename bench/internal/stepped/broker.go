package stepped

import (
	"errors"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
	"github.com/shipwreck/shipwreck/reference/broker"
)

const topic = "records"

func (e *Env) withBroker(work func(*broker.Broker) error) error {
	opened, err := broker.Open(e.FS, broker.Options{Dir: e.path("broker"), Now: e.Now, Rand: entropy()})
	if err != nil {
		return err
	}
	return errors.Join(work(opened), opened.Close())
}

func (e *Env) fillTopic(records int, b batch) error {
	return e.withBroker(func(opened *broker.Broker) error {
		for first := 0; first < records; first += len(b) {
			offset, err := opened.Produce(topic, 0, broker.Producer{ID: "producer", Sequence: uint64(first)}, b.from(first, records))
			if err == nil {
				err = opened.Wait(topic, 0, offset)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *Env) readTopic(a *traffic.Audit) error {
	return a.Finish(e.withBroker(func(opened *broker.Broker) error {
		for from := uint64(0); ; {
			_, records, err := opened.Fetch(topic, 0, from, 1<<20)
			if err != nil || len(records) == 0 {
				return err
			}
			for _, record := range records {
				a.Take(record)
			}
			from += uint64(len(records))
		}
	}))
}

func produce(e *Env, records int) error {
	b := newBatch(10)
	if err := e.measured(func() error { return e.fillTopic(records, b) }); err != nil {
		return err
	}
	return e.readTopic(newAudit(records))
}

func fetch(e *Env, records int) error {
	if err := e.fillTopic(records, newBatch(1_000)); err != nil {
		return err
	}
	a := newAudit(records)
	return e.measured(func() error { return e.readTopic(a) })
}
