package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// excuse keeps a program from failing on a state that has not been seen on a real ext4.
// What was plain before there was such a state stays a fail.
func (t *trial) excuse(run *program.Run, breaks []spec.Violation) []spec.Violation {
	events := run.History
	fairUntil := firstModelledCut(events, run.Machine.Excuse(breaks))
	if step, at := t.staging(run); at < len(events) {
		fairUntil = min(fairUntil, at)
		for i := range breaks {
			if b := &breaks[i]; b.Claimed {
				b.Claimed = false
				b.Detail += fmt.Sprintf("; the scenario stages a state that has not been seen on a real ext4 (%s)", step)
			}
		}
	}
	switch before := events[:fairUntil:fairUntil]; {
	case fairUntil == len(events):
		return t.withEarlierBreaks(events, breaks)
	case t.Scenario.script.IsStore():
		return t.withBreaksOfLog(before, breaks)
	default:
		// A staged state ends what can be held against a shipper, as a power loss does.
		return t.withEarlierBreaks(append(before, history.Event{Kind: history.PowerLost}), breaks)
	}
}

// withBreaksOfLog puts the claimed breaks of the start of a history in place of those
// of the whole.
func (t *trial) withBreaksOfLog(before history.History, breaks []spec.Violation) []spec.Violation {
	if len(breaks) == 0 {
		return breaks
	}
	// The test of liveness may have been cut short.
	before = slices.DeleteFunc(slices.Clone(before), func(e history.Event) bool { return e.Kind == history.Settling })
	for _, b := range t.check(&script.Run{History: before}).Violations {
		if i := slices.IndexFunc(breaks, func(whole spec.Violation) bool { return whole.Clause == b.Clause }); b.Claimed && i >= 0 {
			breaks[i] = b
		}
	}
	return breaks
}

// powerLosses lists the places of the power losses in a history.
func powerLosses(events history.History) (places []int) {
	for i := range events {
		if events[i].Kind == history.PowerLost {
			places = append(places, i)
		}
	}
	return places
}

// firstModelledCut is the place of the first power loss whose state only the model
// allows, or else the end of the history.
func firstModelledCut(events history.History, modelled []bool) int {
	switch cuts, nth := powerLosses(events), slices.Index(modelled, true); {
	case nth < 0 || len(cuts) == 0:
		return len(events)
	case len(cuts) != len(modelled):
		// Two in a row are one event, so any of them may be the one.
		return cuts[0]
	default:
		return cuts[nth]
	}
}

// staging finds the step that first made a state which ext4 has not been seen to leave,
// and the place in the history where it did. With none, that is the end.
func (t *trial) staging(run *program.Run) (source string, at int) {
	s, cuts := t.Scenario.script, powerLosses(run.History)
	lostData := run.Machine.Harm() > len(run.Machine.Crashes)
	at = len(run.History)
	for i, began := range run.Steps {
		step, alone := s.Steps[i], script.Script{Steps: s.Steps[i : i+1]}
		missed := slices.ContainsFunc(run.Unmet, func(why string) bool { return strings.HasPrefix(why, fmt.Sprintf("line %d, ", step.Line)) })
		switch next, _ := slices.BinarySearch(cuts, began); {
		case missed || began >= at:
		case alone.Staged() != "":
			source, at = step.Source, began
		case alone.FailsASync() != "" && s.IsStore() && lostData && next < len(cuts):
			// Once a page is written again, its loss no longer shows that a failed sync was the cause.
			source, at = step.Source, min(at, cuts[next])
		}
	}
	return source, at
}
