package program

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func TestAViolationInTheRecordedRun(t *testing.T) {
	waited := func(end history.Kind, d time.Duration) *verdict.Run {
		run := &verdict.Run{}
		run.History = history.History{{Kind: history.Settling}, {Kind: end, At: d}}
		return run
	}
	violating := func() *verdict.Judged {
		return &verdict.Judged{Run: waited(history.Overdue, 20*time.Second), Violations: []verdict.Violation{{Violation: check.Violation{Clause: spec.NoLoss}}}}
	}
	starved := &verdict.Reason{Code: verdict.Starved}
	lingered := &verdict.Judged{Run: waited(history.Wrote, time.Minute)}
	broken, again, clean := violating(), violating(), &verdict.Judged{Run: waited(history.Waited, time.Second)}
	invalid := &verdict.Judged{Run: clean.Run, Violations: again.Violations, Invalid: starved, Inconclusive: starved}
	for name, c := range map[string]struct {
		onMount, onRealFiles, counts *verdict.Judged
		unswept                      *verdict.Unswept
	}{
		"is a race if the mount does not show it again": {onMount: clean, onRealFiles: clean, counts: broken},
		"is a race if only a step took as long":         {onMount: lingered, onRealFiles: clean, counts: broken},
		"is a race if real files show it too":           {onMount: violating(), onRealFiles: again, counts: again},
		"is the mount's doing if only that shows it, each time": {
			onMount: again, onRealFiles: clean, unswept: &verdict.Unswept{Why: verdict.BreaksOnlyOnTheMount, Text: "no-loss"},
		},
		"is no race if the second run was only given longer": {
			onMount: &verdict.Judged{Run: waited(history.Waited, 30*time.Second)}, onRealFiles: clean,
			unswept: &verdict.Unswept{Why: verdict.BreaksOnlyOnTheMount, Text: "no-loss"},
		},
		"is not the mount's doing if the runs on real files proved nothing": {
			onMount: again, onRealFiles: invalid, unswept: &verdict.Unswept{Why: verdict.RecordedRunInvalid, Reason: starved},
		},
		"accuses nobody if the second run proved nothing": {
			onMount: invalid, onRealFiles: invalid, unswept: &verdict.Unswept{Why: verdict.RecordedRunInvalid, Reason: starved},
		},
	} {
		counts, unswept := weigh(broken, c.onMount, []*verdict.Judged{invalid, c.onRealFiles})
		assert.Same(t, c.counts, counts, name)
		assert.Equal(t, c.unswept, unswept, name)
	}
}
