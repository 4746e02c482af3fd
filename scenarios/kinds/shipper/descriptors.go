package shipper

import (
	"strconv"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// simulatedDescriptors holds the first argument of the setting descriptors.
var simulatedDescriptors = &script.Option{}

// descriptorsSetting has a number for each world, since a program's sockets and its runtime count too.
// The greatest is a hard limit that any system allows.
var descriptorsSetting = script.Setting{Usage: "SIMULATED REAL", Read: func(a *script.Args, s *script.Script) {
	const most = 1024
	s.Set(simulatedDescriptors, a.Count(8, most))
	s.Setup.Descriptors = a.Count(32, most)
}}

// limitDescriptors comes before the first start.
func (w *workload) limitDescriptors() {
	if w.Setup.Descriptors == 0 {
		return
	}
	if w.World.Realtime == nil {
		w.Setup.Descriptors = w.Script.Number(simulatedDescriptors)
		w.World.Machine.Disk().SetDescriptorLimit(w.Setup.Descriptors)
	}
	w.Recorder.Record(history.Event{Kind: history.DescriptorsLimited, Text: strconv.Itoa(w.Setup.Descriptors)})
}
