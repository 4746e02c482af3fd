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

func (h *shipperHost) SinkDown(down bool) { h.down = down }

// SinkStall cannot block a subject that is stepped, so each call times out. As at a
// real sink, what a living process sent first is taken once the stall ends.
func (h *shipperHost) SinkStall(stalled bool) {
	if h.stalled = stalled; !stalled && h.holder != nil && !h.holder.Dead() {
		h.take(h.held)
		h.recorder.Record(history.Event{Kind: history.AckLost})
	}
	h.holder = nil
}

func (h *shipperHost) hold(batch subject.Batch, process *faults.FS) {
	if h.holder != nil && !h.holder.Dead() {
		return
	}
	h.held, h.holder = subject.Batch{Stream: batch.Stream, Sequence: batch.Sequence}, process
	for _, record := range batch.Records {
		h.held.Records = append(h.held.Records, bytes.Clone(record))
	}
}

func (h *shipperHost) LoseAck() func() bool {
	h.acksToLose++
	nth := h.acksToLose
	return func() bool { return h.acksLost >= nth }
}

func (h *shipperHost) DropDelivery() func() bool {
	h.toDrop++
	nth := h.toDrop
	return func() bool { return h.dropped >= nth }
}

func (h *shipperHost) take(batch subject.Batch) {
	// The subject may reuse its records, so the history gets a copy.
	copied := slices.Concat(batch.Records...)
	for i, record := range batch.Records {
		data := copied[:len(record):len(record)]
		copied = copied[len(record):]
		h.recorder.Record(history.Event{Kind: history.Delivered, Data: data, Name: batch.Stream, Offset: batch.Sequence + uint64(i)})
		h.deliveries++
	}
}

// A sink is one process's connection to the sink, and dies with that process.
type sink struct {
	host    *shipperHost
	process *faults.FS
}

func (s sink) Deliver(batch subject.Batch) error {
	h := s.host
	survives := func(moment string, when verdict.Moment) bool {
		if !s.process.Dead() {
			h.offerCrash(moment, verdict.Crash{When: when})
		}
		return !s.process.Dead()
	}
	if h.down && !s.process.Dead() {
		return errSinkDown
	}
	if h.stalled && !s.process.Dead() {
		h.hold(batch, s.process)
		return errTimedOut
	}
	if !survives("deliver", verdict.BeforeDelivery) {
		return faults.ErrKilled
	}
	if h.dropped < h.toDrop {
		h.dropped++
		h.recorder.RecordDrop()
		return errAckLost
	}
	h.take(batch)
	if !survives("ack", verdict.BeforeAck) {
		return faults.ErrKilled
	}
	if h.acksLost < h.acksToLose {
		h.acksLost++
		h.recorder.Record(history.Event{Kind: history.AckLost})
		return errAckLost
	}
	h.recorder.Record(history.Event{Kind: history.Acknowledged})
	survives("", verdict.AfterAck)
	return nil
}
