package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An Episode is a trigger, with the places in a history of its first and last events.
type Episode struct {
	Trigger  spec.Trigger
	From, To int
	// Concerns reports whether it bears on the log with that path. It is nil if it bears on all.
	Concerns func(path string) bool
}

func (e Episode) meets(s check.Span) bool {
	return e.From <= s.To && s.From <= e.To && (e.Concerns == nil || s.Path == "" || e.Concerns(s.Path))
}

// Triggers are all that a case put its subject through: the episodes of its deciding run, and the
// crashes of its search.
func (r Result) Triggers(episodes []Episode) (triggers []spec.Trigger) {
	for _, e := range episodes {
		triggers = append(triggers, e.Trigger)
	}
	switch {
	case r.Search == spec.Sweep || r.Search == spec.Random || r.Recorded != nil && !r.Recorded.KillsOnly:
		if triggers = append(triggers, spec.PowerLost); r.Run.Checked.Trace != nil {
			triggers = append(triggers, spec.LogUndone)
		}
	case r.Search == spec.SweepKills || r.Recorded != nil:
		triggers = append(triggers, spec.Killed)
	}
	return spec.Narrowest(triggers)
}

// mostSuspects bounds those of one violation.
const mostSuspects = 8

// Suspects says what the records of a violation went through. traced are the run's violations with
// their spans. Of two records, the one that took less to go wrong says more, so a suspect that
// holds all of another is left out.
func (r Result) Suspects(v Violation, traced []check.Violation, episodes []Episode) (suspects []spec.Suspect) {
	run, lost := r.Run.Run, losses(r.Run.Run)
	var sets [][]spec.Trigger
	for _, span := range spansOf(v, traced, run.History) {
		set := r.triggersOf(span, episodes)
		if span.Path = ""; set == nil {
			// Nothing happened to its own log, so what happened to another may be why.
			set = r.triggersOf(span, episodes)
		}
		switch {
		case !slices.Contains(set, spec.PowerLost) || !slices.ContainsFunc(run.Crashes, Crash.lostPower):
		case len(lost) == 0:
			// Shrinking has shown that a kill does as much harm.
			set = slices.DeleteFunc(set, func(t spec.Trigger) bool { return t == spec.PowerLost })
		case !slices.ContainsFunc(lost, func(l loss) bool { return !l.inLogs() }):
			set = append(set, spec.LogUndone)
		}
		sets = append(sets, spec.Broadened(set))
	}
	slices.SortFunc(sets, func(a, b []spec.Trigger) int { return cmp.Or(len(a)-len(b), slices.Compare(a, b)) })
	var kept [][]spec.Trigger
	for _, set := range sets {
		holds := func(smaller []spec.Trigger) bool {
			return !slices.ContainsFunc(smaller, func(t spec.Trigger) bool { return !slices.Contains(set, t) })
		}
		if len(kept) < mostSuspects && !slices.ContainsFunc(kept, holds) {
			kept = append(kept, set)
			suspects = append(suspects, spec.Suspect{Triggers: append([]spec.Trigger{}, spec.Narrowest(set)...), Lost: unsynced(run, set)})
		}
	}
	return suspects
}

func (r Result) triggersOf(span check.Span, episodes []Episode) (triggers []spec.Trigger) {
	for _, e := range episodes {
		// The scenario passes without its added crash, wherever that fell.
		isNeeded := r.Run.Run.AddedCrash && r.AsWritten == spec.Pass && (e.Trigger == spec.Killed || e.Trigger == spec.PowerLost)
		if !slices.Contains(triggers, e.Trigger) && (isNeeded || e.meets(span)) {
			triggers = append(triggers, e.Trigger)
		}
	}
	return spec.Broadened(triggers)
}

// spansOf falls back on the whole run. If the subject died, whatever it had met by then may be why.
func spansOf(v Violation, traced []check.Violation, events history.History) []check.Span {
	i := slices.IndexFunc(traced, func(t check.Violation) bool { return t.Clause == v.Clause && t.Detail == v.Detail })
	if i < 0 {
		// It was found in the start of the history, or is a death.
		i = slices.IndexFunc(traced, func(t check.Violation) bool { return t.Clause == v.Clause })
	}
	spans := []check.Span{{To: len(events)}}
	if i >= 0 && len(traced[i].Spans) > 0 {
		spans = slices.Clone(traced[i].Spans)
	}
	if died := events.Index(history.Died); died >= 0 {
		// A death may be noticed only after a wait has been given up.
		lastSign := slices.Max(append(events[:died].Indexes(history.Delivered), 0))
		for i, s := range spans {
			if s.From <= died && lastSign <= s.To {
				spans[i] = check.Span{To: died}
			}
		}
	}
	return spans
}

// A loss is a change that a power loss took, with the call that the power loss came before.
type loss struct {
	faults.Loss
	next faults.Call
}

func losses(run *Run) (all []loss) {
	for _, c := range run.Crashes {
		if c.lostPower() {
			for _, l := range c.State.Lost() {
				all = append(all, loss{l, c.Next})
			}
		}
	}
	return all
}

func (l loss) inLogs() bool { return strings.HasPrefix(l.MissingSync.Path+"/", logsDir+"/") }

func (l loss) change() spec.LostChange {
	return spec.LostChange{Path: varying.ReplaceAllString(l.MissingSync.Path, "*"), Dir: l.MissingSync.Op == faults.OpSyncDir}
}

// unsynced lists the subject's changes that a power loss took, and that a sync would have saved.
func unsynced(run *Run, triggers []spec.Trigger) (changes []spec.LostChange) {
	if !slices.Contains(triggers, spec.PowerLost) {
		return nil
	}
	if run.Recovery != nil && run.Recovery.Cause != nil {
		c, l := run.Recovery.Cause, loss{Loss: run.Recovery.Cause.Lost}
		if change := l.change(); !l.inLogs() && (c.Kind == search.MissingSync || c.Kind == search.TornWrite) {
			change.Torn = c.Kind == search.TornWrite
			return []spec.LostChange{change}
		}
		return nil
	}
	for _, l := range losses(run) {
		switch {
		case l.Reason == faults.SyncFailed:
			return nil
		case l.next == l.MissingSync:
			// That sync is not missing. To lose the change is to have been killed before it.
		case l.Reason != faults.EarlierCallLost && !l.inLogs() && !slices.Contains(changes, l.change()) && len(changes) < mostSuspects:
			changes = append(changes, l.change())
		}
	}
	return changes
}
