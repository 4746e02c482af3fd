package program

import (
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// measureMemory must run before each life ends, since the kernel's figure goes with the process.
// The sink's goroutines call it too. c may be nil.
func (w *shipperWorld) measureMemory(c *process.Process) {
	if c == nil {
		return
	}
	if usage, _ := c.Usage(); usage.PeakBytes > w.lifePeak.Load() {
		w.lifePeak.Store(usage.PeakBytes)
	}
}

// overMemory is nil unless the program has passed its ceiling in this life. Every wait asks, so a
// program that grows by a gigabyte a second gets about a third of that beyond it.
func (w *shipperWorld) overMemory() *verdict.Death {
	if time.Since(w.measuredAt) >= 3*process.ClockTick {
		w.measureMemory(w.child)
		w.measuredAt = time.Now()
	}
	if ceiling := w.Subject.Claims.Memory(); w.lifePeak.Load() > ceiling {
		return &verdict.Death{Cause: verdict.TookTooMuchMemory, Status: fmt.Sprintf("%d MiB", ceiling>>20)}
	}
	return nil
}
