package program

import (
	"context"

	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A runner is all that differs between the two sorts of program.
type runner interface {
	// needsMount reports whether a scenario with these needs runs on a simulated disk, and which
	// of them is the reason, if one is.
	needsMount([]spec.Capability) (needed bool, reason spec.Capability)
	// policy has the fields that are not the same for every program.
	policy(*script.Script) verdict.Policy
	releasesUnchecked(*subject.Subject) bool

	// firstControls come before any case, mountControls before one on the mount, and
	// featureControls after one that has violated a clause.
	firstControls(context.Context, *Controls) controlResult
	mountControls(context.Context, *Controls) controlResult
	featureControls(context.Context, *Controls, *script.Script) controlResult

	play(context.Context, Case) (*Run, error)
	// method says how a scenario is searched on a budget, and variations are the runs of that search.
	method(s *script.Script, states int) spec.Search
	variations(first machine.Record, states int) []machine.Plan
}

func runnerOf(program *subject.Program) runner {
	if program.Log {
		return logDriver{}
	}
	return shipperProgram{}
}
