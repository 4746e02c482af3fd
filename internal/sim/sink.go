package sim

import (
	"bytes"
	"errors"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

type sinkState struct {
	down bool
	// acksToLose counts those ordered, and acksLost those that have been.
	acksToLose, acksLost int
	deliveries           int
}

var (
	errSinkDown = errors.New("the sink is down")
	errAckLost  = errors.New("the connection broke before the sink answered")
)

func (w *world) SinkDown(down bool) { w.down = down }

func (w *world) LoseAck() func() bool {
	w.acksToLose++
	nth := w.acksToLose
	return func() bool { return w.acksLost >= nth }
}

// A sink is one process's connection to the sink, and dies with that process.
type sink struct {
	world   *world
	process *faults.FS
}

func (s sink) Deliver(batch subject.Batch) error {
	w := s.world
	survives := func(moment, description string) bool {
		if !s.process.Dead() {
			w.offerCrash(moment, func() string { return description })
		}
		return !s.process.Dead()
	}
	if w.down && !s.process.Dead() {
		return errSinkDown
	}
	if !survives("deliver", "before a delivery") {
		return faults.ErrKilled
	}
	for i, record := range batch.Records {
		w.recorder.Record(spec.Event{Kind: spec.Delivered, Data: bytes.Clone(record), Name: batch.Stream, Offset: batch.Sequence + uint64(i)})
		w.deliveries++
	}
	if !survives("ack", "between a delivery and its acknowledgement") {
		return faults.ErrKilled
	}
	if w.acksLost < w.acksToLose {
		w.acksLost++
		w.recorder.Record(spec.Event{Kind: spec.AckLost})
		return errAckLost
	}
	w.recorder.Record(spec.Event{Kind: spec.Acknowledged})
	survives("", "just after an acknowledgement")
	return nil
}
