package script

import (
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// The limits of a scenario for a log, a broker or queues.
const (
	maxClients     = 64
	maxClientCalls = 20_000
	maxPartitions  = 16
)

// storeState is what the clients of a store know between them.
type storeState struct {
	// mu guards this, the content and the outcome while clients are goroutines.
	mu sync.Mutex
	// acknowledged are the records and items that were stored, in that order.
	acknowledged []stored
	// hadEmpty: the one empty record has been appended. Records must differ.
	hadEmpty bool
	// abandoned are kept only for a broker with retention, which may drop them too.
	abandoned []abandoned
	// covered counts, for each partition, those that came before a batch that has
	// since been acknowledged too. Damage to the others looks like a torn tail.
	covered [maxPartitions]int
	// waits counts the running store's waits since the last acknowledgement.
	waits int
	// failed: a call has failed since the store was opened.
	failed    bool
	producers map[producerKey]*producer
}

// A client makes one call at a time. Its code reads straight through, and pauses
// wherever another client may move.
type client struct {
	*run
	id    int
	store *Store
	yield func() bool
	// impatient: it sends each batch again before the first is answered.
	impatient bool
	// shape, if set, changes each record that it appends.
	shape func([]byte) []byte
}

// pause reports whether the store is still alive afterwards. If it is not, the
// client's call stays open for ever, as its answer would never come.
func (c *client) pause() bool { return c.store.Alive() && c.yield() && c.store.Alive() }

// call records a request, runs its stages with a pause around each, and records the
// answer that they filled in.
func (c *client) call(request history.Event, answer *history.Event, stages ...func() error) (succeeded bool) {
	if !c.store.Alive() {
		return false
	}
	request.Client = c.id
	c.Recorder.Record(request)
	var err error
	for _, stage := range stages {
		if !c.pause() {
			return false
		}
		if err = c.store.Guard(stage); err != nil {
			break
		}
	}
	if !c.pause() {
		return false
	}
	if answer.Kind, answer.Client = history.Returned, c.id; err != nil {
		answer.Kind, answer.Text = history.Failed, err.Error()
		c.locked(func() {
			c.failed = c.failed || request.Kind == history.CommitCalled || request.Kind == history.RollbackCalled
		})
	}
	c.Recorder.Record(*answer)
	return err == nil
}

func (r *run) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *run) acknowledgedSoFar() (n int) {
	r.locked(func() { n = len(r.acknowledged) })
	return n
}

// acknowledge enters a batch that was begun when that many records had been entered.
func (r *run) acknowledge(batch []stored, begunAfter int) {
	r.locked(func() {
		covered := &r.covered[batch[0].partition]
		*covered, r.acknowledged = max(*covered, begunAfter), append(r.acknowledged, batch...)
		r.waits = 0
	})
}

// solo does some work as one client, with nobody else about.
func (r *run) solo(id int, work func(*client)) {
	if store := r.host.Store(); store != nil {
		work(&client{run: r, id: id, store: store, yield: func() bool { return true }})
	}
}

// perform is solo for a step, and recovers from what happens to it.
func (r *run) perform(work func(*client)) (crashed bool, err error) {
	if !r.up {
		return false, notRunning
	}
	r.solo(0, work)
	return r.recoverStore()
}

// recoverStore also reopens queues after a failed commit, as a supervisor would:
// until then nobody can know whether it happened.
func (r *run) recoverStore() (crashed bool, err error) {
	if crashed, err = r.recoverFromCrashes(); crashed || err != nil || !r.failed {
		return crashed, err
	}
	if err := r.stop(nil); err != nil {
		return false, err
	}
	return false, r.start(nil)
}

// openStore starts the store and reads all of it, which shows what became of the
// calls that a crash interrupted. A broker's producers then send those again.
func (r *run) openStore() error {
	r.failed = false
	r.record(history.Opening)
	if err := r.world.Start(r.setup); err != nil || r.host.Store() == nil {
		return err
	}
	r.record(history.Started)
	r.solo(0, (*client).readAll)
	r.resendInterrupted()
	return nil
}

func (c *client) readAll() {
	if c.script.Kind == Queues {
		c.list()
		return
	}
	for partition := range max(c.setup.Partitions, 1) {
		c.read(partition, 0)
	}
}

// Overlaps reports whether a step has two clients or more, and as many calls.
func (s *Script) Overlaps() bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.is("clients") && step.count > 1 && step.calls != 1 })
}

// clients runs concurrent calls. A crash ends those that are open, and the rest
// are made after the restart.
func (r *run) clients(s *Step) error {
	if !r.up {
		return notRunning
	}
	left := s.calls
	if left == 0 {
		left = 4 * s.count
	}
	work := func(c *client) {
		for more := true; more && c.pause(); {
			r.locked(func() {
				if more = left > 0 && !r.failed; more {
					left--
				}
			})
			if more && r.script.Kind == Queues {
				c.anySession(s.size)
			} else if more {
				c.anyLogCall(s.size)
			}
		}
	}
	for left > 0 && r.host.Store() != nil {
		if r.Goroutines {
			r.inParallel(s.count, work)
		} else {
			r.interleaved(s.count, work, s.maintain)
		}
		if _, err := r.recoverStore(); err != nil {
			return err
		}
	}
	return nil
}

// interleaved runs the clients as coroutines. The choice stream says who moves next.
// With maintain, one more lets time pass, as a store's background timer would.
func (r *run) interleaved(count int, work func(*client), maintain bool) {
	store := r.host.Store()
	works := slices.Repeat([]func(*client){work}, count)
	if maintain {
		works = append(works, (*client).keepHouse)
	}
	var movers []func() (struct{}, bool)
	for id, work := range works {
		move, stop := iter.Pull(func(yield func(struct{}) bool) {
			work(&client{run: r, id: id, store: store, yield: func() bool { return yield(struct{}{}) }})
		})
		defer stop()
		movers = append(movers, move)
	}
	for len(movers) > 0 && store.Alive() {
		i := r.Choices.Pick("client", len(movers))
		if _, more := movers[i](); !more {
			movers = append(movers[:i], movers[i+1:]...)
		}
	}
}

func (c *client) keepHouse() {
	const rounds = 8
	for round := 0; round < rounds && c.pause(); round++ {
		_ = c.world.Advance(Span{For: time.Minute}) // For a store it only records what went wrong.
	}
}

func (r *run) inParallel(count int, work func(*client)) {
	store := r.host.Store()
	var running sync.WaitGroup
	for id := range count {
		running.Go(func() {
			work(&client{run: r, id: id, store: store, yield: func() bool {
				runtime.Gosched()
				return true
			}})
		})
	}
	running.Wait()
}

// waitStore lets time pass, and the store do its housekeeping.
func (r *run) waitStore(d time.Duration) error {
	if r.up && d >= time.Second {
		r.waits++
	}
	for {
		r.permitExpiry(d, 0)
		if crashed, err := r.advance(Span{For: d}); !crashed || err != nil {
			return err
		}
	}
}

// settleStore reopens the store, since one may rightly refuse writes after an
// error, and then asks it to keep and return a fresh record.
func (r *run) settleStore() error {
	if r.up {
		if err := r.stop(nil); err != nil {
			return err
		}
	}
	r.setup.Queues = r.script.Setup.Queues
	r.record(history.Settling)
	if err := r.start(nil); err != nil {
		return err
	}
	for {
		crashed, err := r.perform(func(c *client) {
			if r.script.Kind == Queues {
				c.session(session{put: 1, to: r.setup.Queues[:1]})
			} else {
				for partition := range max(r.setup.Partitions, 1) {
					c.append(partition, 1, 0)
				}
			}
			c.readAll()
		})
		if err != nil || !crashed {
			return err
		}
	}
}
