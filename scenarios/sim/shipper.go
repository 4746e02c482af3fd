package sim

import (
	"io"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/subject"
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
		changes := h.changes
		busy := h.step()
		if h.pending != play.NoCrash || span.Until != nil && span.Until() {
			return nil
		}
		if h.changes > changes {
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
