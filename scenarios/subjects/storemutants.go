package subjects

import (
	"errors"
	"fmt"
	"sync"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func storeMutants() []*subject.Subject {
	return []*subject.Subject{
		onStores("early-ack", "The log, broker and queues, acknowledging at once and syncing only when something is read.", wrappers{
			log:    func(log subject.Log) subject.Log { return &earlyAckLog{Log: log} },
			broker: func(broker subject.Broker) subject.Broker { return &earlyAckBroker{Broker: broker} },
			queues: func(queues subject.Queues) subject.Queues { return &earlyAckQueues{Queues: queues} },
		}),
		onStores("forgetful-broker", "The broker, taking each batch for the first from a new producer.",
			wrappers{broker: func(broker subject.Broker) subject.Broker { return forgetful{broker} }}),
		onStores("half-commits", "The log and queues, committing a batch or a transaction in pieces.", wrappers{
			log:    func(log subject.Log) subject.Log { return nonAtomicLog{log} },
			queues: func(queues subject.Queues) subject.Queues { return nonAtomicQueues{queues} },
		}),
		onStores("stale-reads", "The log, broker and queues, hiding the newest data from a reader that resumes.", wrappers{
			log:    func(log subject.Log) subject.Log { return laggingLog{log} },
			broker: func(broker subject.Broker) subject.Broker { return laggingBroker{broker} },
			queues: func(queues subject.Queues) subject.Queues { return laggingQueues{queues} },
		}),
		onStores("read-error-is-eof", "The log, ending a read at an error as if that were the end.",
			wrappers{log: func(log subject.Log) subject.Log { return errorHidingLog{log} }}),
		narrowRetention(),
		onStores("rollback-keeps-leases", "The queues, giving back nothing at a rollback.",
			wrappers{queues: func(queues subject.Queues) subject.Queues { return noRollbackQueues{queues} }}),
	}
}

// wrappers plant one kind of bug in each kind of store that can have it.
type wrappers struct {
	log    func(subject.Log) subject.Log
	broker func(subject.Broker) subject.Broker
	queues func(subject.Queues) subject.Queues
}

// onStores is those of the reference's stores that have a wrapper, each behind it.
func onStores(name, summary string, w wrappers) *subject.Subject {
	s := &subject.Subject{Name: "mutant/" + name, Summary: summary, Claims: Reference().Claims}
	if w.log != nil {
		s.OpenLog = func(env subject.Env) (subject.Log, error) {
			log, err := openLog(env)
			return w.log(log), err
		}
	}
	if w.broker != nil {
		s.OpenBroker = func(env subject.Env, setup spec.Setup) (subject.Broker, error) {
			broker, err := openBroker(env, setup)
			return w.broker(broker), err
		}
	}
	if w.queues != nil {
		s.OpenQueues = func(env subject.Env, setup spec.Setup) (subject.Queues, error) {
			queues, err := openQueues(env, setup)
			return w.queues(queues), err
		}
	}
	return s
}

// deferredWaits are waits that have been put off.
type deferredWaits struct {
	mu    sync.Mutex
	waits []func() error
}

func (a *deferredWaits) postpone(wait func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waits = append(a.waits, wait)
	return nil
}

func (a *deferredWaits) catchUp() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, wait := range a.waits {
		err = errors.Join(err, wait())
	}
	a.waits = nil
	return err
}

type earlyAckLog struct {
	subject.Log
	deferredWaits
}

func (l *earlyAckLog) Wait(offset uint64) error {
	return l.postpone(func() error { return l.Log.Wait(offset) })
}

func (l *earlyAckLog) Read(from uint64) ([]uint64, [][]byte, error) {
	if err := l.catchUp(); err != nil {
		return nil, nil, err
	}
	return l.Log.Read(from)
}

type earlyAckBroker struct {
	subject.Broker
	deferredWaits
}

func (b *earlyAckBroker) Wait(partition int, offset uint64) error {
	return b.postpone(func() error { return b.Broker.Wait(partition, offset) })
}

func (b *earlyAckBroker) Fetch(partition int, from uint64) ([]uint64, [][]byte, error) {
	if err := b.catchUp(); err != nil {
		return nil, nil, err
	}
	return b.Broker.Fetch(partition, from)
}

type earlyAckQueues struct {
	subject.Queues
	deferredWaits
}

func (q *earlyAckQueues) Begin() subject.Transaction { return earlyAckTransaction{q.Queues.Begin(), q} }
func (q *earlyAckQueues) Close() error               { return errors.Join(q.catchUp(), q.Queues.Close()) }

func (q *earlyAckQueues) List(queue string, visit func(string, []byte)) error {
	return errors.Join(q.catchUp(), q.Queues.List(queue, visit))
}

type earlyAckTransaction struct {
	subject.Transaction
	queues *earlyAckQueues
}

func (t earlyAckTransaction) Wait() error { return t.queues.postpone(t.Transaction.Wait) }

func (t earlyAckTransaction) Take(queue string) (string, []byte, bool, error) {
	if err := t.queues.catchUp(); err != nil {
		return "", nil, false, err
	}
	return t.Transaction.Take(queue)
}

type forgetful struct{ subject.Broker }

func (f forgetful) Produce(partition int, producer string, sequence uint64, records [][]byte) (uint64, error) {
	// Where the partition ends is a name that a batch sent again no longer has.
	offsets, _, err := f.Fetch(partition, 0)
	if err != nil {
		return 0, err
	}
	return f.Broker.Produce(partition, fmt.Sprint(producer, "@", len(offsets)), sequence, records)
}

type nonAtomicLog struct{ subject.Log }

func (l nonAtomicLog) Append(records [][]byte) (first uint64, err error) {
	for i := range records {
		offset, err := l.Log.Append(records[i : i+1])
		if err == nil {
			err = l.Wait(offset)
		}
		if err != nil {
			return 0, err
		}
		first = offset - uint64(i)
	}
	return first, nil
}

type nonAtomicQueues struct{ subject.Queues }

func (q nonAtomicQueues) Begin() subject.Transaction {
	return &nonAtomicTransaction{Transaction: q.Queues.Begin(), adding: q.Queues.Begin()}
}

// A nonAtomicTransaction removes in one commit, and adds in another.
type nonAtomicTransaction struct {
	subject.Transaction
	adding   subject.Transaction
	contents [][]byte
}

func (t *nonAtomicTransaction) Take(queue string) (label string, content []byte, ok bool, err error) {
	if label, content, ok, err = t.Transaction.Take(queue); ok {
		t.contents = append(t.contents, content)
	}
	return label, content, ok, err
}

func (t *nonAtomicTransaction) Forward(taken int, label string, content []byte, queues []string) error {
	if content == nil {
		content = t.contents[taken]
	}
	return errors.Join(t.Transaction.Forward(taken, label, nil, nil), t.adding.Put(label, content, queues))
}

func (t *nonAtomicTransaction) Wait() error {
	return errors.Join(t.Transaction.Wait(), t.adding.Submit(), t.adding.Wait())
}

func (t *nonAtomicTransaction) Rollback() error {
	return errors.Join(t.Transaction.Rollback(), t.adding.Rollback())
}

// lag drops the last record from any read but one of everything.
func lag(from uint64, offsets []uint64, records [][]byte, err error) ([]uint64, [][]byte, error) {
	if n := len(records) - 1; from > 0 && n >= 0 {
		return offsets[:n], records[:n], err
	}
	return offsets, records, err
}

type laggingLog struct{ subject.Log }

func (l laggingLog) Read(from uint64) ([]uint64, [][]byte, error) {
	offsets, records, err := l.Log.Read(from)
	return lag(from, offsets, records, err)
}

type laggingBroker struct{ subject.Broker }

func (b laggingBroker) Fetch(partition int, from uint64) ([]uint64, [][]byte, error) {
	offsets, records, err := b.Broker.Fetch(partition, from)
	return lag(from, offsets, records, err)
}

type laggingQueues struct{ subject.Queues }

func (q laggingQueues) Begin() subject.Transaction {
	return &laggingTransaction{Transaction: q.Queues.Begin()}
}

// A laggingTransaction finds a queue empty after its first take.
type laggingTransaction struct {
	subject.Transaction
	took bool
}

func (t *laggingTransaction) Take(queue string) (string, []byte, bool, error) {
	if t.took {
		return "", nil, false, nil
	}
	t.took = true
	return t.Transaction.Take(queue)
}

type errorHidingLog struct{ subject.Log }

func (l errorHidingLog) Read(from uint64) ([]uint64, [][]byte, error) {
	offsets, records, _ := l.Log.Read(from)
	return offsets, records, nil
}

func narrowRetention() *subject.Subject {
	s := onStores("retention-in-32-bits", "The broker, keeping its retention size in 32 bits.", wrappers{})
	s.OpenBroker = func(env subject.Env, setup spec.Setup) (subject.Broker, error) {
		setup.RetainBytes = int64(uint32(setup.RetainBytes))
		return openBroker(env, setup)
	}
	return s
}

type noRollbackQueues struct{ subject.Queues }

func (q noRollbackQueues) Begin() subject.Transaction { return noRollbackTransaction{q.Queues.Begin()} }

type noRollbackTransaction struct{ subject.Transaction }

func (noRollbackTransaction) Rollback() error { return nil }
