package machine

import (
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A Summary is what happened to a machine.
type Summary struct {
	// plan is the part of its plan that was carried out.
	plan    Plan
	crashes []verdict.Crash
	// ranks is the most states that any of its power losses could have left.
	ranks int
	// calls counts the calls before which a crash could have been added.
	calls       map[faults.Op]int
	syncsUnseen bool
}

// Summary tells what has happened to the machine.
func (m *Machine) Summary() Summary {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Summary{plan: m.choices.Made(), crashes: slices.Clone(m.crashes), ranks: m.ranks, calls: maps.Clone(m.calls), syncsUnseen: m.syncsUnseen}
}

// Fill gives a run the facts of its disk. Its size is one for each crash, and one for each
// change that was lost.
func (r Summary) Fill(run *verdict.Run) {
	run.Choices, run.Crashes, run.AddedCrash = r.plan, r.crashes, r.plan.AddsCrash()
	for _, crash := range r.crashes {
		if run.Size++; crash.State != nil {
			run.Size += len(crash.State.Lost())
		}
	}
	run.Process.Mounted, run.Process.SyncsUnseen = true, r.syncsUnseen
	run.Process.StoredNothing = r.calls[faults.OpCreate]+r.calls[faults.OpWrite]+r.calls[faults.OpRename] == 0
}
