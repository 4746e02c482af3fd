package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A trial is a case on its way to an outcome.
type trial struct {
	Case
	Outcome
	corpus   [][]byte
	findings []spec.BadRecord
}

func (t *trial) check(run *script.Run) check.Result {
	j := check.Check(run.History, t.Scenario.script.Claims(t.Subject.Claims))
	t.disclaim(j.Violations)
	return j
}

const nothingOwed = "no record was owed, so nothing was tested"

// doubt gives the reason why a run of the scenario as written proves nothing.
func doubt(j check.Result, run *script.Run) string {
	switch {
	case j.Undecided != "":
		return j.Undecided
	case len(run.Unmet) > 0:
		return strings.Join(run.Unmet, "; ")
	case j.Owed == 0 && len(j.Violations) == 0:
		return nothingOwed
	default:
		return ""
	}
}

// decide makes one run the evidence for the verdict. A fail stands whatever else
// is in doubt, since the history that shows it is real.
func (t *trial) decide(j check.Result, run *script.Run, reason string, pins script.Replay) {
	t.Counts, t.Breaks, t.Broken = j.Counts, j.Violations, j.Broken()
	if t.Verdict = j.Verdict(); t.Verdict != spec.Fail && reason != "" {
		t.Verdict, t.Reason = spec.Inconclusive, reason
	}
	if t.Verdict == spec.Inconclusive && run.Moot != "" && len(run.Unmet) == 1 && len(j.Violations) == 0 && reason == run.Unmet[0] {
		t.Verdict, t.Reason = spec.Unsupported, run.Moot
	}
	if t.Verdict == spec.Inconclusive && t.Reason == "" {
		t.Reason = nothingOwed
	}
	t.Transcript, t.View = transcript(t.Scenario.script, run), j.View()
	if len(j.Violations) > 0 {
		t.pin(j, run, pins)
	}
	if t.Subject.Program == nil && t.Verdict != spec.Pass && t.Verdict != spec.Unsupported {
		t.Evidence = t.simulatedEvidence(run)
	}
}

// pin finds the records behind a run's breaks, and saves the run for a replay.
func (t *trial) pin(j check.Result, run *script.Run, pins script.Replay) {
	s := t.Scenario.script
	if s.IsStore() {
		t.findings = j.Findings()
	} else {
		t.Damage, t.findings = check.Examine(run.History, s.Claims(t.Subject.Claims))
	}
	pins.Scenario, pins.Subject, pins.Broke, pins.DropsSteps = t.Result.Scenario, t.Result.Subject, t.Broken, s.DropsSteps
	if prog := t.Subject.Program; prog != nil {
		pins.Subject = cmp.Or(prog.Manifest, pins.Subject)
	}
	pins.Bodies = t.corpus[:min(run.CorpusUsed, len(t.corpus))]
	t.Saved = s.Pinned(pins)
}

// transcript sets each event under the step during which it happened. A long run
// of deliveries is abridged.
func transcript(s *script.Script, run *script.Run) []string {
	const shownInARow = 20
	var lines []string
	step, inARow := 0, 0
	abridge := func() {
		if inARow > shownInARow {
			lines = append(lines, fmt.Sprintf("%15s… and %d more deliveries", "", inARow-shownInARow))
		}
		inARow = 0
	}
	for i := 0; i <= len(run.History); i++ {
		for ; step < len(run.Steps) && run.Steps[step] == i; step++ {
			abridge()
			lines = append(lines, fmt.Sprintf("line %d: %s", s.Steps[step].Line, s.Steps[step].Source))
		}
		if i == len(run.History) {
			break
		}
		e := run.History[i]
		if e.Kind == history.Delivered {
			inARow++
		} else if e.Kind != history.Acknowledged {
			abridge()
		}
		if inARow <= shownInARow {
			lines = append(lines, fmt.Sprintf("  %10.3fs  %s", e.At.Seconds(), e))
		}
	}
	abridge()
	return lines
}

// breaksAll reports whether a judgement is as bad as another, in the same clauses.
func breaksAll(j, other check.Result) bool {
	return !slices.ContainsFunc(other.Violations, func(want spec.Violation) bool {
		return !slices.ContainsFunc(j.Violations, func(got spec.Violation) bool { return got.Clause == want.Clause && got.Claimed == want.Claimed })
	})
}
