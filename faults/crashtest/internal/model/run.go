package model

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxClients is how many calls start together. The next ones wait for all of them, which
	// keeps the orders that porcupine must try to a handful.
	maxClients = 3
	// maxFailures and maxUnsynced bound the writes that may or may not have happened, since
	// each can double the contents that the store may hold. A run ends after that many
	// failed writes, and syncs after that many unsynced ones.
	maxFailures = 3
	maxUnsynced = 3
)

// A Disk says what may go wrong in a run.
type Disk uint8

// The disks.
const (
	Healthy Disk = iota
	FailsOnce
	StaysFull
)

// Run plays a plan on a new store in dir, and returns what it did wrong.
func (m *Model) Run(plan Plan, disk Disk, dir string, ack func(string)) error {
	r := &runner{Model: m, dir: dir, disk: disk, ack: ack}
	r.play(plan)
	return r.finish()
}

// Recover opens the store after a crash that followed acked, and returns what it did wrong.
// It reads everything, writes once, repeats any maintenance that the crash interrupted, and
// reads everything again after a reopen. That shows a store that has become stuck, or that
// writes over its old data or beside its debris.
func (m *Model) Recover(dir string, acked []string, ack func(string)) error {
	history, err := decode(acked)
	if err != nil {
		return err
	}
	plan := Plan{{pick: len(history)}}
	ends := endsOf(history)
	r := &runner{Model: m, dir: dir, ack: ack, history: history, recovering: true}
	for i, e := range history {
		if verb, repeats := repeated[e.Op]; repeats && e.Ends == 0 && (ends[i] == 0 || history[ends[i]].Err != "") {
			plan = append(plan[:1], step{verb: verb})
		}
		if e.Op.writes() {
			for _, v := range e.Values {
				r.lastID = max(r.lastID, v.ID)
			}
		}
	}
	r.record(event{Op: opCrash})
	r.play(append(plan, step{verb: reopen}))
	return r.finish()
}

var repeated = map[op]verb{opTrim: remove, opCut: undo, opCompact: compact}

// A runner plays one run. Only record is called by several goroutines at once.
type runner struct {
	*Model
	dir        string
	disk       Disk
	ack        func(string)
	recovering bool
	steps      int

	store Store
	open  bool
	// listing is the last whole read of a log, and next the index of its next record.
	listing event
	next    uint64
	lastID  int
	// stale says that the store has been called since its last whole read.
	stale              bool
	unsynced, failures int
	// failed says that a call has failed, and stopped that the run cannot go on.
	failed, stopped, panicked bool
	// spoiled says that the store must get no call but Close.
	spoiled bool
	mistake error

	mu      sync.Mutex
	history []event
}

// A call is an event that has not happened yet. Its function adds the answer to the event.
type call struct {
	event
	do func(*event) error
}

func plain(o op, do func() error) call {
	return call{event{Op: o}, func(*event) error { return do() }}
}

func (r *runner) play(plan Plan) {
	for len(plan) > 0 && r.ready() {
		n := 1
		for n < len(plan) && n < maxClients && r.joins(plan[:n], plan[n]) {
			n++
		}
		if !r.recovering {
			r.steps += n
		}
		r.round(plan[:n])
		plan = plan[n:]
	}
	if r.ready() {
		r.readAll()
	}
}

// ready opens the store if it is closed, and reports whether the run can go on.
func (r *runner) ready() bool {
	if r.spoiled && !r.stopped {
		r.close()
	}
	if !r.open && !r.stopped {
		r.open = r.do(call{event{Op: opOpen}, func(e *event) error {
			store, err := r.Open(r.dir)
			if err == nil {
				r.store, e.NeedsSync = store, store.Sync != nil
			}
			return err
		}})
		if r.open {
			r.mistake = r.validateStore(r.store)
			r.stopped = r.mistake != nil
			r.readAll()
		}
	}
	return r.usable()
}

func (r *runner) usable() bool { return !r.stopped && !r.spoiled }

// joins reports whether a step may start along with those before it.
func (r *runner) joins(round Plan, next step) bool {
	if !next.together || r.Serial || r.store.AppendAt != nil {
		return false
	}
	count := map[verb]int{next.verb: 1}
	for _, s := range round {
		count[s.verb]++
	}
	switch {
	case count[reopen]+count[flush] > 0, count[compact] > 1, r.SplitsBatches && count[writeBatch] > 0:
		return false
	case r.Log:
		// Few logs can be read whole while their head is being dropped.
		return count[undo] == 0 && count[remove] <= 1 && (count[read] == 0 || count[remove] == 0 && !r.ReadConsumes)
	}
	return true
}

func (r *runner) round(steps Plan) {
	switch steps[0].verb {
	case reopen:
		r.close()
		return
	case flush:
		r.sync()
		return
	default:
	}
	var calls []call
	for _, s := range steps {
		build := r.keyValueCall
		if r.Log {
			build = r.logCall
		}
		if s.verb == compact && r.store.Compact != nil {
			calls = append(calls, plain(opCompact, r.store.Compact))
		} else if c, ok := build(s); ok {
			calls = append(calls, c)
		}
	}
	if !r.usable() {
		return
	}
	// A read settles the order of concurrent writes, and what became of a failed one.
	if !r.do(calls...) || len(calls) > 1 {
		r.readAll()
	}
	if r.unsynced >= maxUnsynced {
		r.sync()
	}
}

func (r *runner) readAll() {
	switch {
	case !r.usable() || !r.stale:
	case r.Log:
		r.stale = !r.do(r.readLog())
		if end := r.history[len(r.history)-1]; !r.stale {
			r.listing, r.next = end, max(end.Index, 1)+uint64(len(end.Values))
		}
	default:
		r.stale = !r.do(r.getAll())
	}
}

func (r *runner) sync() {
	if r.store.Sync != nil && r.unsynced > 0 && r.usable() {
		r.unsynced = 0
		r.do(plain(opSync, r.store.Sync))
	}
}

func (r *runner) close() {
	// A sync need not cover what was written before the store was last opened.
	r.sync()
	if r.open && r.store.Close != nil {
		r.do(plain(opClose, r.store.Close))
	}
	r.open, r.spoiled, r.unsynced = false, false, 0
}

func (r *runner) finish() error {
	if r.panicked && r.open && r.store.Close != nil {
		// The panic may have left a lock held, for which Close would wait for ever.
		closed := make(chan error, 1)
		go func(do func() error) { closed <- guard(do) }(r.store.Close)
		select {
		case <-closed:
		case <-time.After(100 * time.Millisecond):
		}
	} else {
		r.close()
	}
	if r.mistake != nil {
		return r.mistake
	}
	return r.judge(r.history)
}

// do makes calls at the same time, and reports whether all succeeded. It announces them all
// before it starts any, so that no crash point can hold the work of a call that it has not heard of.
func (r *runner) do(calls ...call) bool {
	excused := r.disk != Healthy
	if r.disk == FailsOnce && r.failed && r.GoesOnAfterError {
		excused = false
	}
	for i := range calls {
		calls[i].Steps = r.steps
		calls[i].Ends = r.record(calls[i].event)
	}
	errs := make([]error, len(calls))
	var clients sync.WaitGroup
	for i, c := range calls {
		client := func() {
			if errs[i] = guard(func() error { return c.do(&c.event) }); errs[i] != nil {
				c.Err = cmp.Or(strings.NewReplacer(r.dir+"/", "", r.dir, ".").Replace(errs[i].Error()), "an error with no text")
				// A store may tell of an earlier error again when it is closed.
				c.Wrong = !excused && (c.Op != opClose || r.disk == Healthy) || errors.As(errs[i], new(wrongAnswer))
			}
			r.record(c.event)
			calls[i] = c
		}
		if i < len(calls)-1 {
			clients.Go(client)
		} else {
			client()
		}
	}
	clients.Wait()

	for i, c := range calls {
		r.stale = true
		if c.Op.writes() {
			r.unsynced++
		}
		if errs[i] == nil {
			continue
		}
		if !c.Op.reads() {
			r.failures++
		}
		r.failed = true
		r.panicked = r.panicked || errors.As(errs[i], new(panicError))
		// A failed open or close may leave a lock that lasts as long as the process, so
		// the next open is left to the recovery.
		r.stopped = r.stopped || c.Op == opOpen || c.Op == opClose || r.panicked || c.Wrong || r.failures >= maxFailures
	}
	succeeded := errors.Join(errs...) == nil
	r.spoiled = r.NeedsReopenAfterError && (r.spoiled || !succeeded)
	return succeeded
}

// record adds an event to the history, and returns its place, counted from 1.
func (r *runner) record(e event) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, e)
	r.ack(e.encode())
	return len(r.history)
}

// A wrongAnswer is an answer that no fault excuses, and that a history cannot hold.
type wrongAnswer struct{ error }

type panicError struct{ error }

// guard turns a panic into an error, as it does a read past the end of a mapped file. Some stores
// panic at an error of the disk on purpose, which is one way to refuse.
func guard(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if reason := recover(); reason != nil {
			err = panicError{fmt.Errorf("panic: %v", reason)}
		}
	}()
	return do()
}

// values makes the new values of a step.
func (r *runner) values(s step) []value {
	values := make([]value, 1)
	if s.verb == writeBatch {
		values = make([]value, 2+s.extra)
	}
	for i := range values {
		// The later values of a batch are smaller, so that one batch has several sizes.
		size := sizes[max(s.size-3*(i/2), 0)]
		if size > 0 {
			size += s.odd
		}
		if size = min(max(size, r.MinSize), r.MaxSize); size > 0 {
			r.lastID++
			values[i] = value{ID: r.lastID, Size: max(size, headerSize), NULs: s.nuls}
		}
	}
	return values
}

func contents(values []value) [][]byte {
	data := make([][]byte, len(values))
	for i, v := range values {
		data[i] = v.bytes()
	}
	return data
}

// lastCall returns the latest call of a kind, or the zero event.
func (r *runner) lastCall(o op) event {
	for _, e := range slices.Backward(r.history) {
		if e.Op == o {
			return e
		}
	}
	return event{}
}
