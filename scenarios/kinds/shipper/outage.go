package script

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// An outage is a time in which the sink takes nothing.
type outage struct {
	// cause is the step that began it.
	cause *Step
	// refusals is the sink's count at that time.
	refusals int
}

func (r *run) sink(s *Step) error {
	switch {
	case s.word == "lose-ack":
		r.promises = append(r.promises, promise{s, r.world.LoseAck()})
	case s.word == "drop":
		r.promises = append(r.promises, promise{s, r.world.DropDelivery()})
	case s.word == "up" && !r.sinkDown:
		return misfit("the sink is up already")
	case s.word == "up":
		return r.endOutage()
	case r.sinkDown:
		return misfit("the sink is down already")
	default:
		r.beginOutage(s)
	}
	return nil
}

func (r *run) beginOutage(s *Step) {
	if r.sinkDown, r.outage = true, (outage{cause: s}); r.real != nil {
		r.refusals = r.real.Refusals()
	}
	if s.word == "stall" {
		r.Recorder.Record(history.Event{Kind: history.SinkDown, Text: "it does not answer"})
		r.world.SinkStall(true)
	} else {
		r.record(history.SinkDown)
		r.world.SinkDown(true)
	}
	if r.backlog != "" {
		r.checkBacklog(s)
		r.real.Thaw()
	}
}

func (r *run) endOutage() error {
	if !r.sinkDown {
		return nil
	}
	if err := r.letOutageBeFelt(); err != nil {
		return err
	}
	if r.real != nil && !r.outageFelt() {
		r.unmet(r.cause, history.NothingSent)
	}
	if r.sinkDown = false; r.cause.word == "stall" {
		r.world.SinkStall(false)
	} else {
		r.world.SinkDown(false)
	}
	r.record(history.SinkUp)
	return nil
}

func (r *run) outageFelt() bool { return r.real.Refusals() > r.refusals }

// letOutageBeFelt waits for a subject that sends seldom to run into the outage.
func (r *run) letOutageBeFelt() error {
	if r.real == nil || !r.sinkDown || !r.up || r.paused || slices.ContainsFunc(r.outcome.Missed, func(m history.Miss) bool { return m.Kind == history.BacklogGone }) {
		return nil
	}
	return r.until(r.world.Pace().Patience, r.outageFelt)
}
