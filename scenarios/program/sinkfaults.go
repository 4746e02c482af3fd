package program

import "github.com/shipwreck/shipwreck/scenarios/sink"

func (w *shipperWorld) injector() sink.FaultInjector { return w.sink.(sink.FaultInjector) }

func (w *shipperWorld) Refusals() int { return w.injector().Refused() }

func (w *shipperWorld) SinkDown(down bool) {
	w.noteOutage(down, "make the sink refuse everything")
	w.injector().Down(down)
}

func (w *shipperWorld) SinkStall(stalled bool) {
	w.noteOutage(stalled, "make the sink stop answering, with its connections open")
	w.injector().Stall(stalled)
}

func (w *shipperWorld) noteOutage(begins bool, how string) {
	if !begins {
		how = "make the sink accept again"
		w.sinkFaulted.Store(true)
	}
	w.reproducer.ask(how)
}

func (w *shipperWorld) LoseAck() func() bool {
	w.reproducer.ask("have the sink take the next delivery, and cut its connection without an answer")
	return w.interrupt(sink.BeforeAck, func() { w.sinkFaulted.Store(true) })
}

func (w *shipperWorld) DropDelivery() func() bool {
	w.reproducer.ask("have the sink cut the connection of the next delivery, without taking it")
	return w.interrupt(sink.BeforeDelivery, func() {
		w.recorder.RecordDrop()
		w.sinkFaulted.Store(true)
	})
}

// interrupt sets a fault after which the program may back off.
func (w *shipperWorld) interrupt(at sink.Point, then func()) func() bool {
	happened := w.injector().Interrupt(at, then)
	w.armed = append(w.armed, happened)
	return happened
}
