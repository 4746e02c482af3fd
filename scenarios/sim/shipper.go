package sim

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A shipperHost steps a shipper as time passes, and is its sink.
type shipperHost struct {
	*world
	opener play.ShipperOpener
	// shipper is the last that was opened.
	shipper    subject.Shipper
	paused     bool
	lastReport string
	sinkState
}

func (w *world) hostShipper(opener play.ShipperOpener) play.ShipperHost {
	h := &shipperHost{world: w, opener: opener}
	w.host = h
	return h
}

func (h *shipperHost) open(env subject.Env, process *faults.FS) (_ io.Closer, err error) {
	h.shipper, err = h.opener(h.Subject, env, h.setup, sink{h, process})
	return h.shipper, err
}

// report leaves out an error that is the last one again.
func (h *shipperHost) report(err error) {
	if text := err.Error(); text != h.lastReport {
		h.lastReport = text
		h.recorder.Record(history.Event{Kind: history.Reported, Text: text})
	}
}

// idleBetweenSteps is false, since a shipper may go on recovering for several steps.
func (*shipperHost) idleBetweenSteps() bool { return false }

func (h *shipperHost) Pause(paused bool) { h.paused = paused }

func (h *shipperHost) Held() []string {
	if h.process == nil {
		return nil
	}
	return h.process.OpenDeleted()
}

func (h *shipperHost) step() (busy bool) {
	if h.paused || !h.wanted {
		return false
	}
	if h.opened == nil {
		h.launch()
	}
	if h.opened == nil {
		return false
	}
	_ = h.callAndReport(func() (err error) { // The error is in the history.
		busy, err = h.shipper.Step()
		return err
	})
	if h.process != nil && h.recorder.Flooded() {
		h.die("it flooded the sink")
	}
	if !busy && h.process != nil {
		h.recovering = false
	}
	return busy
}

// advance steps the subject until it is idle, and only then moves the clock: by
// half a scan interval at first, and ever faster while nothing happens.
func (h *shipperHost) advance(span play.Span) error {
	// spinLimit keeps a subject that is always busy from stopping the clock.
	const spinLimit = 1000
	scan, end := h.Subject.Claims.Scan(), h.elapsed+span.For
	quietSince, spins := h.elapsed, 0
	for {
		if err := h.ctx.Err(); err != nil {
			return err
		}
		if span.Meanwhile != nil {
			if err := span.Meanwhile(); err != nil {
				return err
			}
		}
		delivered := h.deliveries
		busy := h.step()
		if h.pending != play.NoCrash || span.Until != nil && span.Until() {
			return nil
		}
		if h.deliveries > delivered {
			quietSince, spins = h.elapsed, 0
		}
		if spins++; busy && span.Meanwhile == nil && spins < spinLimit {
			continue
		}
		if h.elapsed >= end {
			return nil
		}
		tick := max(scan/2, h.elapsed-quietSince, 1)
		if span.Meanwhile != nil && busy {
			tick = max(scan/10, 1)
		}
		h.elapsed, spins = min(end, h.elapsed+tick), 0
	}
}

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
