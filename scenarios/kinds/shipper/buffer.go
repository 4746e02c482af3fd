package shipper

import (
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// simulatedBuffer holds the first argument of the setting buffer.
var simulatedBuffer = &script.Option{}

// bufferSetting has a size for each world, as a backlog does. Real programs take none below 1 MiB.
var bufferSetting = script.Setting{Usage: "SIMULATED REAL", Read: func(a *script.Args, s *script.Script) {
	s.Set(simulatedBuffer, a.Count(1<<10, script.MaxBytes))
	s.Setup.Buffer, s.Features = a.Count(1<<20, script.MaxBytes), append(s.Features, spec.FeatureBuffer)
}}

// boundBuffer comes before the first start.
func (w *workload) boundBuffer() {
	if w.Setup.Buffer == 0 {
		return
	}
	if w.Note(history.Bounded); w.World.Realtime == nil {
		w.Setup.Buffer = w.Script.Number(simulatedBuffer)
	}
}
