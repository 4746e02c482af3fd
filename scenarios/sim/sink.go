package sim

import (
	"bytes"
	"errors"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

type sinkState struct {
	down, stalled bool
	// held is the first batch of a stall, and holder the process that sent it.
	held   subject.Batch
	holder *faults.FS
	// acksToLose counts those ordered, and acksLost those that have been. So it is with drops.
	acksToLose, acksLost int
	toDrop, dropped      int
	deliveries           int
}

var (
	errSinkDown = errors.New("the sink is down")
	errTimedOut = errors.New("the sink did not answer in time")
	errAckLost  = errors.New("the connection broke before the sink answered")
)

func (w *world) SinkDown(down bool) { w.down = down }

// SinkStall cannot block a subject that is stepped, so each call times out. As at a
// real sink, what a living process sent first is taken once the stall ends.
func (w *world) SinkStall(stalled bool) {
	if w.stalled = stalled; !stalled && w.holder != nil && !w.holder.Dead() {
		w.take(w.held)
		w.recorder.Record(history.Event{Kind: history.AckLost})
	}
	w.holder = nil
}

func (w *world) hold(batch subject.Batch, process *faults.FS) {
	if w.holder != nil && !w.holder.Dead() {
		return
	}
	w.held, w.holder = subject.Batch{Stream: batch.Stream, Sequence: batch.Sequence}, process
	for _, record := range batch.Records {
		w.held.Records = append(w.held.Records, bytes.Clone(record))
	}
}

func (w *world) LoseAck() func() bool {
	w.acksToLose++
	nth := w.acksToLose
	return func() bool { return w.acksLost >= nth }
}

func (w *world) DropDelivery() func() bool {
	w.toDrop++
	nth := w.toDrop
	return func() bool { return w.dropped >= nth }
}

func (w *world) take(batch subject.Batch) {
	// The subject may reuse its records, so the history gets a copy.
	copied := slices.Concat(batch.Records...)
	for i, record := range batch.Records {
		data := copied[:len(record):len(record)]
		copied = copied[len(record):]
		w.recorder.Record(history.Event{Kind: history.Delivered, Data: data, Name: batch.Stream, Offset: batch.Sequence + uint64(i)})
		w.deliveries++
	}
}

// A sink is one process's connection to the sink, and dies with that process.
type sink struct {
	world   *world
	process *faults.FS
}

func (s sink) Deliver(batch subject.Batch) error {
	w := s.world
	survives := func(moment string, when verdict.Moment) bool {
		if !s.process.Dead() {
			w.offerCrash(moment, verdict.Crash{When: when})
		}
		return !s.process.Dead()
	}
	if w.down && !s.process.Dead() {
		return errSinkDown
	}
	if w.stalled && !s.process.Dead() {
		w.hold(batch, s.process)
		return errTimedOut
	}
	if !survives("deliver", verdict.BeforeDelivery) {
		return faults.ErrKilled
	}
	if w.dropped < w.toDrop {
		w.dropped++
		w.recorder.RecordDrop()
		return errAckLost
	}
	w.take(batch)
	if !survives("ack", verdict.BeforeAck) {
		return faults.ErrKilled
	}
	if w.acksLost < w.acksToLose {
		w.acksLost++
		w.recorder.Record(history.Event{Kind: history.AckLost})
		return errAckLost
	}
	w.recorder.Record(history.Event{Kind: history.Acknowledged})
	survives("", verdict.AfterAck)
	return nil
}
