package program

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// canaryMark starts a canary line, which is shorter than the least max-line.
const canaryMark = "~canary~"

// receive runs on the sink's goroutines.
func (w *shipperWorld) receive(e history.Event) bool {
	defer w.notify()
	if w.overfull() {
		return false
	}
	if w.unwrapper != nil && !w.unwrapper.event(&e) {
		w.deliveriesLeft.Add(-1)
		return true
	}
	if e.Kind == history.Delivered {
		// Working through the canaries is work too.
		w.progress.note(e.Data, countedSends*(w.recorder.Written()+int(w.canaries.Load())*2*play.RecordWeight))
	}
	if e.Kind == history.Delivered && w.Canary && bytes.Contains(e.Data, []byte(canaryMark)) {
		w.canaryArrived.Store(true)
		return true
	}
	if w.recorder.Record(e); e.Kind == history.Delivered {
		w.deliveriesLeft.Add(-1)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freezeWhen != nil && w.child != nil && w.freezeWhen() {
		w.freezeWhen, w.frozen = nil, true
		w.child.Signal(syscall.SIGSTOP)
	}
	return true
}

// overfull reports whether the history has grown out of all proportion to the
// scenario. The recorder's own bound alone would let a backlog take gigabytes.
func (w *shipperWorld) overfull() bool { return w.deliveriesLeft.Load() < 0 || w.recorder.Flooded() }

// withdraw takes out of a run the deliveries that its sink no longer holds.
func withdraw(run *history.Run, deliveries []uint64) {
	kept, step := run.History[:0], 0
	for i, e := range run.History {
		for ; step < len(run.Steps) && run.Steps[step].Began == i; step++ {
			run.Steps[step].Began = len(kept)
		}
		if _, gone := slices.BinarySearch(deliveries, e.Offset); !gone || e.Kind != history.Delivered {
			kept = append(kept, e)
		}
	}
	run.History = kept
}

func (w *shipperWorld) FreezeWhen(condition func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.freezeWhen = condition
}

func (w *shipperWorld) Drain() {
	w.sink.Flush()
	// Standard output has no flush but its end, so it gets until it falls silent.
	for seen := -1; w.child != nil && seen != w.progress.count(); time.Sleep(process.ClockTick) {
		seen = w.progress.count()
	}
}

func (w *shipperWorld) Thaw() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.frozen && w.child != nil {
		w.child.Signal(syscall.SIGCONT)
	}
	w.freezeWhen, w.frozen = nil, false
}

// AwaitCanary keeps adding lines, since a program may start at a file's end or wait
// for a file to be long enough.
func (w *shipperWorld) AwaitCanary(path string, encode func(string, bool) []byte) error {
	const gap = 50 * time.Millisecond
	began := time.Now()
	file, err := w.workDir.openCanary(path)
	if err != nil {
		return err
	}
	var lastWrite time.Time
	heard, err := w.await(w.Pace().Patience, false, func() (over bool, err error) {
		if w.noticeDeath(); w.canaryArrived.Load() || w.child == nil {
			return true, nil
		}
		if time.Since(lastWrite) >= gap {
			nth := w.canaries.Add(1) - 1
			_, err = file.Write(encode(fmt.Sprint(canaryMark, nth), nth == 0))
			lastWrite = time.Now()
		}
		return false, err
	})
	w.run.CanaryLost = w.run.CanaryLost || !heard
	w.reproducer.wait(time.Since(began), true)
	return errors.Join(err, file.Close())
}

var deliveryMoments = map[string]sink.Point{"deliver": sink.BeforeDelivery, "ack": sink.BeforeAck}

// Arm can only kill in a delivery, unless the world has a machine.
func (w *shipperWorld) Arm(crash play.Crash, moment string) func() bool {
	at, inDelivery := deliveryMoments[moment]
	switch {
	case !inDelivery:
		return w.machine.Arm(crash, moment)
	case w.machine != nil:
		return w.crashOnMount(crash, at)
	default:
		return w.killAt(at)
	}
}

func (w *shipperWorld) killAt(at sink.Point) func() bool {
	killed := make(chan struct{})
	w.injector().Interrupt(at, func() {
		w.mu.Lock()
		c := w.child
		// A delivery may outlive its sender, which then cannot be killed in it.
		alive := c != nil && !closed(c.LeaderDone())
		if alive {
			w.killedInDelivery.Store(true)
			close(killed)
		}
		w.mu.Unlock()
		if alive {
			w.measureMemory(c)
			c.Kill()
			w.notify()
		}
	})
	return func() bool { return closed(killed) }
}

func (w *shipperWorld) crashOnMount(crash play.Crash, at sink.Point) func() bool {
	when := verdict.BeforeDelivery
	if at == sink.BeforeAck {
		when = verdict.BeforeAck
	}
	crashBegun := make(chan struct{})
	w.injector().Interrupt(at, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		// A delivery may outlive its sender. The kill keeps the program from seeing
		// the connection go, and the rest of the crash is the interpreter's to notice.
		if w.child != nil && !closed(w.child.LeaderDone()) && w.machine.BeginCrash(crash, when) {
			w.measureMemory(w.child)
			w.child.Signal(syscall.SIGKILL)
			close(crashBegun)
		}
	})
	return func() bool { return closed(crashBegun) }
}
