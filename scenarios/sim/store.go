package sim

import (
	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A store is an open log, broker or set of queues.
type store struct {
	script.Store
	maintain, close func() error
}

func (w *world) Store() *script.Store {
	if w.store == nil {
		return nil
	}
	return &w.store.Store
}

func (w *world) openStore(env subject.Env, process *faults.FS) (*store, error) {
	s := &store{Store: script.Store{Alive: func() bool { return !process.Dead() }, Guard: w.call}}
	switch w.Script.Kind {
	case script.Broker:
		broker, err := w.Subject.OpenBroker(env, w.setup)
		if err != nil {
			return nil, err
		}
		s.Broker, s.maintain, s.close = broker, broker.Maintain, broker.Close
	case script.Queues:
		queues, err := w.Subject.OpenQueues(env, w.setup)
		if err != nil {
			return nil, err
		}
		s.Begin = func() script.Transaction { return queues.Begin() }
		s.List, s.maintain, s.close = queues.List, queues.Maintain, queues.Close
	default:
		log, err := w.Subject.OpenLog(env)
		if err != nil {
			return nil, err
		}
		s.Broker, s.Trim, s.maintain, s.close = onePartition{log}, log.Trim, func() error { return nil }, log.Close
	}
	return s, nil
}

// onePartition is a log as a broker whose producers never send twice.
type onePartition struct{ log subject.Log }

func (p onePartition) Produce(_ int, _ string, _ uint64, records [][]byte) (uint64, error) {
	return p.log.Append(records)
}

func (p onePartition) Wait(_ int, offset uint64) error { return p.log.Wait(offset) }

func (p onePartition) Fetch(_ int, from uint64) ([]uint64, [][]byte, error) { return p.log.Read(from) }
