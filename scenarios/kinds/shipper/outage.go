package shipper

import (
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (w *workload) sink(s *script.Step) error {
	switch {
	case s.Word == "lose-ack":
		w.Expect(s, w.host.LoseAck())
	case s.Word == "drop":
		w.Expect(s, w.host.DropDelivery())
	case s.Word == "up" && w.outage == nil:
		return play.Inapplicable("the sink is up already")
	case s.Word == "up":
		return w.endOutage()
	case w.outage != nil:
		return play.Inapplicable("the sink is down already")
	default:
		w.beginOutage(s)
	}
	return nil
}

func (w *workload) beginOutage(s *script.Step) {
	if w.outage = s; w.World.Realtime != nil {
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
	if w.outage == nil {
		return nil
	}
	if err := w.awaitRefusal(); err != nil {
		return err
	}
	if w.World.Realtime != nil && !w.refusedSinceOutage() {
		w.Miss(w.outage, history.NothingSent)
	}
	if w.outage.Word == "stall" {
		w.host.SinkStall(false)
	} else {
		w.host.SinkDown(false)
	}
	w.outage = nil
	w.Note(history.SinkUp)
	return nil
}

func (w *workload) refusedSinceOutage() bool { return w.World.Realtime.Refusals() > w.refusals }

// awaitRefusal waits for a subject that sends seldom to run into the outage.
func (w *workload) awaitRefusal() error {
	if w.World.Realtime == nil || w.outage == nil || !w.Up() || w.paused || w.Missed(history.BacklogGone) {
		return nil
	}
	return w.until(w.World.Pace().Patience, w.refusedSinceOutage)
}

var sinkVerbs = play.Verbs[*workload]{
	"sink": {Do: (*workload).sink, Verb: script.Verb{Usage: "down|stall|up|drop|lose-ack", Read: readSink, Needs: spec.SinkFaults}},
}

func readSink(a *script.Args, s *script.Step) {
	s.Word = a.OneOf("sink state", "down", "stall", "up", "drop", "lose-ack")
}
