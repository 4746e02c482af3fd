package machine

import (
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Record is what happened to a machine. The zero Record is that of a run with none.
type Record struct {
	// Plan is the part of its plan that was carried out.
	Plan Plan
	// Crashes are in order.
	Crashes []Incident
	// calls counts the calls before which a crash could have been added.
	calls       map[faults.Op]int
	missesSyncs bool
}

// Harm weighs the run's crashes: one for each, and one for each change that was lost.
func (r Record) Harm() (harm int) {
	for _, crash := range r.Crashes {
		if harm++; crash.State != nil {
			harm += len(crash.State.Lost())
		}
	}
	return harm
}

// LostPower reports whether any crash was a power loss.
func (r Record) LostPower() bool {
	return slices.ContainsFunc(r.Crashes, func(i Incident) bool { return i.State != nil })
}

// Unused reports whether the program never tried to store anything on the disk.
func (r Record) Unused() bool {
	return r.calls[faults.OpCreate]+r.calls[faults.OpWrite]+r.calls[faults.OpRename] == 0
}

// Explain tells each crash, and what did not survive it.
func (r Record) Explain() (lines []string) {
	for _, crash := range r.Crashes {
		lines = append(lines, script.ExplainCrash(crash.When, crash.State)...)
	}
	if r.missesSyncs && len(lines) > 0 {
		lines = append(lines, "this system does not let its calls of sync and syncfs be seen, so they saved nothing")
	}
	return lines
}

// Excuse keeps breaks from being fails if a power loss left a kind of state that only
// the model allows. It returns, for each power loss in turn, whether it left one.
func (r Record) Excuse(breaks []spec.Violation) (modelled []bool) {
	var kinds []faults.Kind
	for _, crash := range r.Crashes {
		if crash.State != nil {
			left := unseen(crash.State)
			kinds, modelled = slices.Concat(kinds, left), append(modelled, len(left) > 0)
		}
	}
	for i := range breaks {
		if b := &breaks[i]; b.Claimed && len(kinds) > 0 {
			b.Claimed = false
			b.Detail += fmt.Sprintf("; it took a kind of state that has not been seen on a real ext4 (%s)", kinds[0])
		}
	}
	return modelled
}
