package fuzz_test

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A storeSystem is a log, a broker or queues on a simulated disk. It restarts them
// after a crash, as the interpreter of scenarios does.
type storeSystem struct {
	subject *subject.Subject
	setup   spec.Setup
	disk    *faults.Disk
	process *faults.FS
	now     time.Time
	starts  byte

	log    subject.Log
	broker subject.Broker
	queues subject.Queues
	store  interface{ Close() error }

	// ambushes are crashes that wait for a kind of call.
	ambushes []ambush
	// end is the offset after the log's last record.
	end uint64
	// batches has the last one for each partition of the broker.
	batches map[int]sentBatch
}

type ambush struct {
	crash string
	at    faults.Op
}

type sentBatch struct {
	sequence uint64
	records  [][]byte
}

// A content is what a log, a partition or a queue holds from an offset on.
type content struct {
	first   uint64
	records []string
}

// An observation is all that a command saw.
type observation struct {
	// interrupted is set if a crash kept the command from being acknowledged.
	interrupted bool
	// contents is nil unless everything was read.
	contents map[string]content
	err      error
}

func (s *storeSystem) crash(kind string) {
	if s.process.Kill(); kind == "powerloss" {
		s.disk.PowerLoss()
	}
}

func (s *storeSystem) beforeCall(call faults.Call) {
	if len(s.ambushes) > 0 && s.ambushes[0].at == call.Op {
		s.crash(s.ambushes[0].crash)
		s.ambushes = s.ambushes[1:]
	}
}

func (s *storeSystem) open() (err error) {
	s.starts++
	s.process = s.disk.Process(faults.ProcessOptions{Before: s.beforeCall})
	env := subject.Env{FS: s.process, State: "/state", Now: func() time.Time { return s.now }, Rand: entropy(s.starts)}
	switch {
	case s.setup.Queues != nil:
		s.queues, err = s.subject.OpenQueues(env, s.setup)
		s.store = s.queues
	case s.setup.Partitions > 0:
		s.broker, err = s.subject.OpenBroker(env, s.setup)
		s.store = s.broker
	default:
		s.log, err = s.subject.OpenLog(env)
		s.store = s.log
	}
	return err
}

// perform does the work. If the process does not survive it, it starts another,
// whose producers send their last batches again, and reads everything.
func (s *storeSystem) perform(work func() error, reads bool) (seen observation) {
	if seen.err = work(); seen.err == nil && reads {
		seen.contents, seen.err = s.readAll()
	}
	for s.process.Dead() {
		// A broker's producers leave no batch in doubt.
		seen.interrupted, seen.err = s.setup.Partitions == 0, s.open()
		for partition := range s.setup.Partitions {
			if seen.err == nil {
				seen.err = s.send(partition)
			}
		}
		if seen.err == nil {
			seen.contents, seen.err = s.readAll()
		}
	}
	return seen
}

func (s *storeSystem) readAll() (map[string]content, error) {
	contents := map[string]content{}
	for _, queue := range s.setup.Queues {
		var items []string
		if err := s.queues.List(queue, func(label string, content []byte) { items = append(items, label+"="+string(content)) }); err != nil {
			return nil, err
		}
		contents[queue] = content{records: items}
	}
	for partition := 0; s.setup.Queues == nil && partition < max(1, s.setup.Partitions); partition++ {
		read := func(from uint64) ([]uint64, [][]byte, error) { return s.broker.Fetch(partition, from) }
		if s.log != nil {
			read = s.log.Read
		}
		offsets, records, err := read(0)
		if err != nil {
			return nil, err
		}
		found := content{first: s.end, records: asStrings(records)}
		for i, offset := range offsets {
			if found.first = offsets[0]; offset != found.first+uint64(i) {
				return nil, fmt.Errorf("the offsets have a gap: %v", offsets)
			}
		}
		if contents[strconv.Itoa(partition)] = found; s.log != nil {
			s.end = found.first + uint64(len(records))
		}
	}
	return contents, nil
}

func (s *storeSystem) append(partition int, records [][]byte) error {
	if s.broker != nil {
		last := s.batches[partition]
		s.batches[partition] = sentBatch{last.sequence + uint64(len(last.records)), records}
		return s.send(partition)
	}
	offset, err := s.log.Append(records)
	if err == nil && offset != s.end {
		return fmt.Errorf("the batch got offset %d, and not %d", offset, s.end)
	} else if err == nil {
		err = s.log.Wait(offset)
	}
	if err == nil {
		s.end += uint64(len(records))
	}
	return err
}

// send expects a sequence number as the offset, since a partition has one producer.
func (s *storeSystem) send(partition int) error {
	batch := s.batches[partition]
	if batch.records == nil {
		return nil
	}
	offset, err := s.broker.Produce(partition, "client-0", batch.sequence, batch.records)
	if err != nil {
		return err
	} else if offset != batch.sequence {
		return fmt.Errorf("the batch got offset %d, and not %d", offset, batch.sequence)
	}
	return s.broker.Wait(partition, offset)
}

func (s *storeSystem) maintain(after time.Duration) error {
	if s.now = s.now.Add(after); s.broker != nil {
		return s.broker.Maintain()
	}
	return s.queues.Maintain()
}

// A transfer is one transaction on queues.
type transfer struct {
	// It takes up to one item for each label from a queue or, with none, makes them.
	from   string
	labels []string
	// content is nil to keep what an item has.
	content []byte
	to      []string
	abort   bool
}

func (s *storeSystem) transact(plan transfer) error {
	tx := s.queues.Begin()
	for i, label := range plan.labels {
		var err error
		if plan.from == "" {
			err = tx.Put(label, plan.content, plan.to)
		} else if _, _, ok, takeErr := tx.Take(plan.from); ok && takeErr == nil {
			err = tx.Forward(i, label, plan.content, plan.to)
		} else {
			err = takeErr
		}
		if err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	if plan.abort {
		return tx.Rollback()
	}
	if err := tx.Submit(); err != nil {
		return err
	}
	return tx.Wait()
}
