package program

import (
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

func (w *shipperWorld) Refusals() int { return 0 }

// A program may try a refused request a few times before it divides it or gives it up. So
// the first refusals of a fault that lets other requests pass count as progress.
const (
	countedRefusals  = 10
	refusalsCountFor = 15 * time.Second
)

func (w *shipperWorld) injector() sink.FaultInjector { return w.sink.(sink.FaultInjector) }

func (w *shipperWorld) SinkFault() *sinkfault.Injection {
	if injector, listens := w.sink.(sink.FaultInjector); listens {
		return injector.Lasting()
	}
	return nil
}

func (w *shipperWorld) SinkProtocol() sinkfault.Protocol { return w.injector().Protocol() }

// Inject also allows for the program's backing off afterwards.
func (w *shipperWorld) Inject(i *sinkfault.Injection) error {
	w.reproducer.ask("from here on, the sink " + i.String())
	switch began := time.Now(); {
	case i.Kind.Once():
		w.armed = append(w.armed, i)
		if i.Kind.Hangs() {
			w.hangs++
		}
		i.Then = func() {
			if i.Kind == sinkfault.Drop {
				w.recorder.RecordDrop()
			} else if i.Kind.Hangs() {
				w.recorder.RecordHang(i.Fault)
			}
			w.sinkFaulted.Store(true)
		}
	case !i.Outage():
		w.sinkFaulted.Store(true)
		i.Then = func() {
			if nth := i.Firings(); nth < countedRefusals && time.Since(began) < refusalsCountFor {
				w.progress.note(fmt.Append(nil, "refusal ", nth), w.recorder.Capacity())
			}
		}
	}
	return w.injector().Inject(i)
}
