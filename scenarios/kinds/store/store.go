// Package store is what the kinds of subject that clients call have in common: logs, brokers,
// queues and any other store. It is no kind itself.
//
// A kind embeds a [Workload] in its own, and gives it the [Calls] of its clients. In return it
// gets opening and reading back after every start, a test of liveness, concurrent clients whose
// order is a recorded choice, and damage to stored records. It knows no format: a record is found
// on the disk by its bytes, so one that the store compresses or encrypts cannot be damaged.
//
// Its names may change from one release to the next.
package store

import (
	"strconv"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// The limits of a scenario for a store.
const (
	MaxClients    = 64
	MaxCalls      = 20_000
	MaxPartitions = 16
)

// Calls are what the clients of one kind of store do.
type Calls interface {
	// Open is a [play.StoreOpener]. The other methods call the store that it last opened.
	Open(*subject.Subject, subject.Env, spec.Setup) (play.Store, error)
	// ReadAll reads back all that the store holds.
	ReadAll(*Client)
	// StoreFresh stores something new wherever the store must be able to, as the test of liveness.
	StoreFresh(*Client)
	// AnyCall is one turn of a client in the step clients. It picks with the run's Choices.
	AnyCall(*Client, *script.Step)
}

// A Record is one that the store has acknowledged. Label is the bytes by which it is found on
// the disk, and may be its Body.
type Record struct {
	Partition   int
	Offset      uint64
	Label, Body []byte
	// At is when it was first sent.
	At time.Duration
}

// A Workload is what the clients of a store know between them. It is a [play.Workload].
type Workload struct {
	*play.Interpreter
	calls Calls
	host  play.StoreHost

	// mu guards the rest, and the run's corpus, while clients are goroutines.
	mu           sync.Mutex
	acknowledged []Record
	// covered counts, for each partition, those that came before a batch that has
	// since been acknowledged too. Damage to the others looks like a torn tail.
	covered [MaxPartitions]int
	// waits counts the running store's waits since the last acknowledgement.
	waits  int
	serial int
	// mustReopen says that a call has failed after which the store is of no further use.
	mustReopen bool
}

// NewWorkload has the run's world host a store.
func NewWorkload(r *play.Interpreter, calls Calls) *Workload {
	return &Workload{Interpreter: r, calls: calls, host: r.World.HostStore(calls.Open)}
}

// Locked runs f, which may use what a kind's clients share, and may call no method that locks.
func (w *Workload) Locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// Acknowledged lists the records so far, in that order. The caller must not change them.
func (w *Workload) Acknowledged() (records []Record) {
	w.Locked(func() { records = w.acknowledged })
	return records
}

// Acknowledge enters a batch that was begun when that many records had been entered.
func (w *Workload) Acknowledge(batch []Record, begunAfter int) {
	w.Locked(func() {
		covered := &w.covered[batch[0].Partition]
		*covered, w.acknowledged = max(*covered, begunAfter), append(w.acknowledged, batch...)
		w.waits = 0
	})
}

// Serial gives a number that it has not given before.
func (w *Workload) Serial() (n int) {
	w.Locked(func() {
		w.serial++
		n = w.serial
	})
	return n
}

// UniqueBody makes up a record that is like no other. A size of 0 asks for none.
func (w *Workload) UniqueBody(size int) (body []byte) {
	if len(w.Corpus) > 0 && size == 0 {
		w.Locked(func() { body = append(append(body, w.FromCorpus()...), ' ') })
	}
	serial := w.Serial()
	body = strconv.AppendInt(append(body, "record "...), int64(serial), 10)
	return play.Fill(append(body, '.'), 0, size, serial, false)
}

// Reopen ends the work of all clients, and has the store closed and opened again, as a
// supervisor would.
func (w *Workload) Reopen() { w.Locked(func() { w.mustReopen = true }) }

// Launch starts the store and reads all of it, which shows what became of the calls that a
// crash interrupted.
func (w *Workload) Launch() error {
	w.mustReopen = false
	w.Note(history.Opening)
	if err := w.World.Start(w.Setup); err != nil || w.host.Process() == nil {
		return err
	}
	w.Note(history.Started)
	w.Alone(0, w.calls.ReadAll)
	return nil
}

// Perform does the work of a step as one client, and recovers from what happens to it.
func (w *Workload) Perform(work func(*Client)) error {
	_, err := w.perform(work)
	return err
}

func (w *Workload) perform(work func(*Client)) (crashed bool, err error) {
	if !w.Up() {
		return false, play.ErrNotRunning
	}
	w.Alone(0, work)
	return w.recoverOrReopen()
}

func (w *Workload) recoverOrReopen() (crashed bool, err error) {
	if crashed, err = w.Recover(); crashed || err != nil || !w.mustReopen {
		return crashed, err
	}
	if err := w.Stop(); err != nil {
		return false, err
	}
	return false, w.Start()
}

// Wait lets time pass, and the store do its housekeeping.
func (w *Workload) Wait(_ *script.Step, d time.Duration) error { return w.WaitAfter(func() {}, d) }

// WaitAfter is Wait, with something to do before each attempt to get through it without a crash.
func (w *Workload) WaitAfter(prepare func(), d time.Duration) error {
	if w.Up() && d >= time.Second {
		w.waits++
	}
	for {
		prepare()
		if crashed, err := w.Advance(play.Span{For: d}); !crashed || err != nil {
			return err
		}
	}
}

// Settle reopens the store with the script's own set-up, since one may rightly refuse writes
// after an error, and then asks it to keep and return a fresh record.
func (w *Workload) Settle() error {
	if err := w.HealDisk(); err != nil {
		return err
	}
	if w.Up() {
		if err := w.Stop(); err != nil {
			return err
		}
	}
	w.Setup = w.Script.Setup
	w.Note(history.Settling)
	if err := w.Start(); err != nil {
		return err
	}
	for {
		crashed, err := w.perform(func(c *Client) {
			w.calls.StoreFresh(c)
			w.calls.ReadAll(c)
		})
		if err != nil || !crashed {
			return err
		}
	}
}

// Finish has only to stop the store, since Settle has shown it alive.
func (w *Workload) Finish() error {
	w.World.Finish()
	return nil
}

// AfterPowerLoss has nothing to do, since all the files are the store's.
func (*Workload) AfterPowerLoss() error { return nil }

// Close has nothing to free.
func (*Workload) Close() {}
