package subject

import "github.com/shipwreck/shipwreck/scenarios/spec"

// A Log is an append-only sequence of records. Offsets rise, and are consecutive
// within a batch. A log whose own offsets count bytes can give a record the offset
// of its segment, plus the number of records before it there.
//
// An append is two calls, so that one goroutine can interleave many clients.
type Log interface {
	// Append adds a batch, and returns the offset of its first record. A crash
	// leaves all of it or none, unless the claims say SplitsBatches.
	Append(records [][]byte) (offset uint64, err error)
	// Wait returns once the batch at offset is durable. This is the acknowledgement.
	Wait(offset uint64) error
	// Read returns the durable records from an offset to the end. With an error it
	// may return those that came before it.
	Read(from uint64) (offsets []uint64, records [][]byte, err error)
	// Trim lets the log drop records before an offset. It may keep some, or all.
	Trim(before uint64) error
	// Close is a clean stop.
	Close() error
}

// A Broker is several logs, numbered from 0.
type Broker interface {
	// Produce is [Log.Append] for one partition. For a broker that claims
	// exactly-once delivery, sequence counts the records that this producer sent
	// there before, and a batch that is sent again, also after a crash, is stored
	// once and keeps its offset. Any other is sent each batch once, with sequence 0.
	Produce(partition int, producer string, sequence uint64, records [][]byte) (offset uint64, err error)
	// Wait is [Log.Wait] for one partition.
	Wait(partition int, offset uint64) error
	// Fetch is [Log.Read] for one partition. It starts at the oldest record if
	// retention has dropped the one at from.
	Fetch(partition int, from uint64) (offsets []uint64, records [][]byte, err error)
	// Maintain is called when time has passed, perhaps between a Produce and its Wait. It drops what is past the setup's
	// retention, unless the claims say KeepsExpired.
	Maintain() error
	// Close is a clean stop.
	Close() error
}

// Queues hold items, each a label and some content, and change them in atomic
// transactions. The order within a queue is free. Items of a queue that the setup
// does not name are kept until it does again.
type Queues interface {
	Begin() Transaction
	// List visits every committed item of a queue. No transaction is open.
	List(queue string, visit func(label string, content []byte)) error
	// Maintain is called when time has passed, perhaps with transactions open.
	Maintain() error
	// Close is a clean stop.
	Close() error
}

// A Transaction ends with Submit and Wait, with Rollback, or with an error from
// any method but Take, after which the queues are closed and opened again.
type Transaction interface {
	// Take leases an item that no other transaction holds. ok is false only if the
	// queue has none.
	Take(queue string) (label string, content []byte, ok bool, err error)
	// Forward sends the item of an earlier Take, counted from 0, to each of the
	// queues under a new label. Nil content keeps the old. With no queues the item
	// is dropped. Every item that was taken is forwarded before Submit.
	Forward(taken int, label string, content []byte, queues []string) error
	// Put adds a new item to each of the queues.
	Put(label string, content []byte, queues []string) error
	// Submit begins the commit, and Wait returns once it is durable and visible.
	Submit() error
	Wait() error
	// Rollback gives back what was taken, unchanged.
	Rollback() error
}

// An Opener is an [Open] of any type.
type Opener interface{ isOpener() }

// Open creates or recovers a store in env.State, for a kind that has no field in [Subject].
// S is the interface that the kind declares for its stores.
type Open[S any] func(env Env, setup spec.Setup) (S, error)

func (Open[S]) isOpener() {}

// OpenerOf gives the subject's first opener of an S, or nil if it is not of that kind.
func OpenerOf[S any](subj *Subject) Open[S] {
	for _, opener := range subj.Openers {
		if open, ok := opener.(Open[S]); ok {
			return open
		}
	}
	return nil
}
