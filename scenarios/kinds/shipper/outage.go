package shipper

import (
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// An outage is a time in which the sink takes nothing.
type outage struct {
	// cause is the step that began it.
	cause *script.Step
	// refusals is the sink's count at that time.
	refusals int
}

func (w *workload) sink(s *script.Step) error {
	switch {
	case s.Word == "lose-ack":
		w.Expect(s, w.host.LoseAck())
	case s.Word == "drop":
		w.Expect(s, w.host.DropDelivery())
	case s.Word == "up" && !w.sinkDown:
		return play.Inapplicable("the sink is up already")
	case s.Word == "up":
		return w.endOutage()
	case w.sinkDown:
		return play.Inapplicable("the sink is down already")
	default:
		w.beginOutage(s)
	}
	return nil
}

func (w *workload) beginOutage(s *script.Step) {
	if w.sinkDown, w.outage = true, (outage{cause: s}); w.World.Realtime != nil {
		w.refusals = w.World.Realtime.Refusals()
	}
	if s.Word == "stall" {
		w.Recorder.Record(history.Event{Kind: history.SinkDown, Text: "it does not answer"})
		w.host.SinkStall(true)
	} else {
		w.Note(history.SinkDown)
		w.host.SinkDown(true)
	}
	if w.backlog != "" {
		w.checkBacklog(s)
		w.World.Realtime.Thaw()
	}
}

func (w *workload) endOutage() error {
	if !w.sinkDown {
		return nil
	}
	if err := w.awaitRefusal(); err != nil {
		return err
	}
	if w.World.Realtime != nil && !w.refusedSinceOutage() {
		w.Miss(w.cause, history.NothingSent)
	}
	if w.sinkDown = false; w.cause.Word == "stall" {
		w.host.SinkStall(false)
	} else {
		w.host.SinkDown(false)
	}
	w.Note(history.SinkUp)
	return nil
}

func (w *workload) refusedSinceOutage() bool { return w.World.Realtime.Refusals() > w.refusals }

// awaitRefusal waits for a subject that sends seldom to run into the outage.
func (w *workload) awaitRefusal() error {
	if w.World.Realtime == nil || !w.sinkDown || !w.Up() || w.paused || w.Missed(history.BacklogGone) {
		return nil
	}
	return w.until(w.World.Pace().Patience, w.refusedSinceOutage)
}
