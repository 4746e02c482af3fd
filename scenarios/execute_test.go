package scenarios

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestOneStallCannotBecomeAFail(t *testing.T) {
	subj := &subject.Subject{Program: &subject.Program{}}
	run := func(round int, stall time.Duration, breaks ...spec.Violation) *attempt {
		return &attempt{
			played: program.Case{Subject: subj, Script: mustParse(plainControl)}, run: &program.Run{LongestStall: stall}, round: round,
			judgement: check.Result{Counts: spec.Counts{Owed: 1}, Violations: breaks},
		}
	}
	const stall = time.Second
	loss, unclaimed := spec.Violation{Clause: spec.NoLoss, Claimed: true}, spec.Violation{Clause: spec.NoRepeat}
	for name, c := range map[string]struct {
		runs      series
		verdict   spec.Verdict
		broken    int
		wantsMore bool
	}{
		"one calm run":          {series{run(0, 0, loss), run(1, 0), run(1, 0)}, spec.Fail, 1, false},
		"one stalled run":       {series{run(0, stall, loss), run(1, 0), run(1, 0)}, spec.Inconclusive, 1, true},
		"two stalls":            {series{run(0, stall, loss), run(1, stall, loss), run(1, 0)}, spec.Fail, 2, false},
		"two runs in one stall": {series{run(0, 0, unclaimed), run(1, stall, loss), run(1, stall, loss)}, spec.Inconclusive, 2, true},
		"worse when repeated":   {series{run(0, 0, unclaimed), run(1, 0, loss), run(1, 0, unclaimed)}, spec.Fail, 1, false},
		"a limit now and then":  {series{run(0, stall, unclaimed), run(1, 0), run(1, 0, unclaimed)}, spec.Limit, 2, false},
	} {
		assert.Equal(t, c.wantsMore, c.runs.wantsRound(2), name)
		trial := &trial{Case: Case{subj, &Scenario{}}}
		trial.conclude(c.runs)
		assert.Equal(t, c.verdict, trial.Verdict, name)
		assert.Equal(t, []int{c.broken, 3}, []int{trial.BrokenRuns, trial.Runs}, name)
	}
}

func TestNoStallExplainsAnExitAfterAKill(t *testing.T) {
	exited := program.Death{Cause: program.Exited}
	for name, c := range map[string]struct {
		death  program.Death
		before []history.Kind
		proves bool
	}{
		"at the restart":     {exited, []history.Kind{history.Delivered, history.Killed, history.Started}, true},
		"after it came back": {exited, []history.Kind{history.Killed, history.Started, history.Delivered}, false},
		"with no kill":       {exited, []history.Kind{history.Started}, false},
		"out of memory":      {program.Death{Cause: program.Exited, Exit: process.Exit{Status: "signal: killed", Killed: true}}, []history.Kind{history.Killed, history.Started}, false},
	} {
		a := &attempt{
			played: program.Case{Subject: &subject.Subject{}}, run: &program.Run{Death: &c.death, LongestStall: time.Second},
			judgement: check.Result{Violations: []spec.Violation{{Clause: spec.Live, Claimed: true}}},
		}
		for _, kind := range append(c.before, history.Died) {
			a.run.History = append(a.run.History, history.Event{Kind: kind})
		}
		assert.Equal(t, c.proves, series{a}.proof() != nil, name)
	}
}

func TestOneKillFromOutsideCannotBecomeAFail(t *testing.T) {
	killed := func(round int) *attempt {
		a := judged(spec.Violation{Clause: spec.Live, Claimed: true})
		a.run.Death, a.round = &program.Death{Cause: program.Exited, Exit: process.Exit{Status: "signal: killed", Killed: true}}, round
		return a
	}
	_, reason := series{killed(0), judged(), judged()}.decisive()
	assert.Contains(t, reason, "killed from outside (signal: killed)")
	assert.NotNil(t, series{killed(0), killed(1)}.proof(), "it brings that on itself")
}

func TestAShippersUnsupportedCaseTellsItsLimits(t *testing.T) {
	a := judged(spec.Violation{Clause: spec.NoLoss, Detail: "a line is gone"})
	a.played.Subject.Program, a.played.Script = &subject.Program{}, mustParse(plainControl)
	a.run.Moot, a.doubt = "it never syncs", "it never happened"
	trial := &trial{Case: Case{a.played.Subject, &Scenario{}}}
	trial.conclude(series{a})
	assert.Equal(t, spec.Unsupported, trial.Verdict)
	assert.Equal(t, "it never syncs; the other steps showed a limit: no-loss", trial.Reason)
	assert.Equal(t, a.judgement.Violations, trial.Breaks)
}

func TestAControlRefusesRepeatsThatUnreadAnswersWouldExcuse(t *testing.T) {
	a := &attempt{run: &program.Run{}}
	a.run.History = history.History{{Kind: history.Delivered}, {Kind: history.AckLost}}
	assert.Empty(t, trouble(a))
	a.judgement.Repeated = 1
	assert.Contains(t, trouble(a), "it sent lines twice")
}

func TestASlowProgramIsNotHeldToAScanIntervalThatItNeverClaimed(t *testing.T) {
	control := func(took, starved time.Duration) *program.Run {
		run := &program.Run{Starved: starved}
		run.History = history.History{
			{Kind: history.Wrote}, {Kind: history.Delivered, At: 9 * time.Second}, {Kind: history.Wrote, At: 10 * time.Second},
			{Kind: history.Delivered, At: 10*time.Second + took}, {Kind: history.Delivered, At: time.Minute},
		}
		return run
	}
	assert.Equal(t, 5*time.Second, slowScan(control(4*time.Second, 0), spec.Claims{}))
	assert.Zero(t, slowScan(control(time.Second, 0), spec.Claims{}))
	assert.Zero(t, slowScan(control(4*time.Second, 3*time.Second), spec.Claims{}), "the machine was slow")
	assert.Zero(t, slowScan(control(4*time.Second, 0), spec.Claims{ScanInterval: time.Second}), "a claim stands")
}

func TestAStretchedPauseInARecordAccusesNobody(t *testing.T) {
	broke := func(clause spec.Clause, overstayed time.Duration) *attempt {
		return &attempt{run: &program.Run{Overstayed: overstayed}, judgement: check.Result{Violations: []spec.Violation{{Clause: clause, Claimed: true}}}}
	}
	assert.Contains(t, broke(spec.Intact, time.Second).flushedByAStall(), "half written for 1s longer")
	assert.Empty(t, broke(spec.Intact, 0).flushedByAStall())
	assert.Empty(t, broke(spec.NoLoss, time.Second).flushedByAStall())
}

func TestALargeRunWaitsForRoom(t *testing.T) {
	backlog := builtIn(t, "crash/kill-during-backlog").script
	assert.Equal(t, 100_000, backlog.Bulk())
	require.NoError(t, linesInPlay.Acquire(t.Context(), linesAtOnce-50_000))
	defer linesInPlay.Release(linesAtOnce - 50_000)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	// With no subject, it could not be played.
	_, err := new(trial).attempt(ctx, program.Case{Script: backlog})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func builtIn(t *testing.T, name string) *Scenario {
	t.Helper()
	i := slices.IndexFunc(catalog(), func(s *Scenario) bool { return s.name == name })
	require.GreaterOrEqual(t, i, 0, name)
	return catalog()[i]
}

func TestWhatALimitCannotExcuse(t *testing.T) {
	cited := spec.Citation{Why: "It says so.", Source: "https://example.com/"}
	subj := &subject.Subject{Limits: []spec.Disclaimer{{Scenarios: []string{"*"}, Clauses: []spec.Clause{spec.NoLoss, spec.Releases}, Citation: cited}}}
	for name, hazard := range map[string]string{
		"identity/inode-reused-while-stopped": "inode reuse",
		"identity/new-device-number":          "a new device number",
		"identity/short-file":                 "short files",
		"identity/shared-header":              "shared headers",
		"identity/long-common-prefix":         "shared headers",
		"rotation/truncate-and-regrow":        "a file that is truncated and grows back",
		"rotation/truncate-to-the-same-size":  "a file that is truncated and grows back",
		"encoding/emoji-cut-by-writes":        "split characters",
		"io/read-error":                       "passing errors",
		"rotation/unread-at-rename":           "unread lines in an open, rotated file",
		"rotation/copytruncate-inside-glob":   "",
		"rotation/late-writer":                "",
		"framing/nul-inside-a-line":           "",
		"encoding/invalid-byte":               "",
		"sink/outage-then-kill":               "",
	} {
		breaks := []spec.Violation{{Clause: spec.NoLoss, Claimed: true}, {Clause: spec.Intact, Claimed: true}, {Clause: spec.Releases, Claimed: true}}
		Case{subj, builtIn(t, name)}.disclaim(breaks)
		want := spec.Violation{Clause: spec.NoLoss, Disclaimed: &cited}
		if hazard != "" {
			want = spec.Violation{Clause: spec.NoLoss, Claimed: true, Detail: "; it declares this as a limit, but no limit excuses " + hazard}
		}
		assert.Equal(t, []spec.Violation{want, {Clause: spec.Intact, Claimed: true}, {Clause: spec.Releases, Disclaimed: &cited}}, breaks, name)
	}
}

func TestRotatedFilesInsideTheGlob(t *testing.T) {
	assert.Equal(t, "*.log*", builtIn(t, "rotation/copytruncate").script.KeepingRotated().Setup.Glob)
	assert.Equal(t, "*.log", builtIn(t, "basic/outside-the-glob").script.KeepingRotated().Setup.Glob)
	archived := Case{&subject.Subject{Rotated: subject.Inside}, builtIn(t, "rotation/rename-to-another-directory")}
	assert.Equal(t, "rotates files out of the glob", archived.Unsupported())
}

func TestEveryFeatureHasAControl(t *testing.T) {
	for _, s := range catalog() {
		if features := s.script.Features(); len(features) > 0 && !s.script.IsStore() {
			assert.Equal(t, features, s.script.Control().Features(), s.name)
		}
	}
}

func TestPowerLossesThatCouldLoseNothingAreNoPass(t *testing.T) {
	a := judged()
	a.played.Subject.Program = &subject.Program{}
	a.run.History = slices.Repeat(history.History{{Kind: history.PowerLost}, {Kind: history.Started}}, machine.MostCuts)
	assert.Empty(t, a.sheltered())
	a.run.History = append(a.run.History, history.Event{Kind: history.PowerLost})
	assert.Contains(t, a.sheltered(), "only the first 64 power losses")
}
