package stepped

import (
	"errors"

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

func fillTopic(batchSize int) step {
	b := newBatch(batchSize)
	return func(e *Env, records int) error {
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
}

func auditTopic(e *Env, records int) error {
	a := newAudit(records)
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
