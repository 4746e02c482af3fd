package program

import (
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// Lacks says which of the capabilities a program cannot have, on this machine and with its
// sink. It is nil if it has them all.
func Lacks(program *subject.Program, needed []spec.Capability) *verdict.Reason {
	lacking := map[spec.Capability]bool{
		spec.ExactTiming: true, spec.LongWaits: true, spec.Trimming: program.NoTrim,
		spec.SinkFaults: !sink.Listens(program.Sink), spec.SinkAcks: !sink.Acknowledges(program.Sink),
		spec.SinkStatuses: !sink.HasStatuses(program.Sink), spec.FramedRecords: !sink.Frames(program.Sink),
		spec.SinkRedirects: sink.LacksRedirects(program.Sink),
	}
	for _, capability := range needed {
		if lacking[capability] {
			return &verdict.Reason{Code: verdict.NeedsCapability, Capability: capability}
		}
	}
	mounted, onDisk := runnerOf(program).needsMount(needed)
	if !mounted {
		return nil
	}
	if err := machine.Available(); err != nil {
		return &verdict.Reason{Code: verdict.NeedsFUSE, Capability: onDisk, Text: err.Error()}
	}
	return nil
}
