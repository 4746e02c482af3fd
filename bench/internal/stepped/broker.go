package stepped

import (
	"errors"

	"github.com/shipwreck/shipwreck/reference/broker"
)

const topic = "records"

func (s *Site) withBroker(work func(*broker.Broker) error) error {
	opened, err := broker.Open(s.FS, broker.Options{Dir: s.path("broker"), Now: s.Now, Rand: entropy()})
	if err != nil {
		return err
	}
	return errors.Join(work(opened), opened.Close())
}

func (s *Site) fillTopic(records int, b batch) error {
	return s.withBroker(func(opened *broker.Broker) error {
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

func (s *Site) readTopic(a *audit) error {
	return a.finish(s.withBroker(func(opened *broker.Broker) error {
		for from := uint64(0); ; {
			_, records, err := opened.Fetch(topic, 0, from, 1<<20)
			if err != nil || len(records) == 0 {
				return err
			}
			for _, record := range records {
				a.take(record)
			}
			from += uint64(len(records))
		}
	}))
}

func produce(s *Site, records int) error {
	b := newBatch(10)
	if err := s.measured(func() error { return s.fillTopic(records, b) }); err != nil {
		return err
	}
	return s.readTopic(newAudit(records, records))
}

func fetch(s *Site, records int) error {
	if err := s.fillTopic(records, newBatch(1_000)); err != nil {
		return err
	}
	a := newAudit(records, records)
	return s.measured(func() error { return s.readTopic(a) })
}
