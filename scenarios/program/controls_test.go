package program

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func TestASlowProgramIsNotHeldToAScanIntervalThatItNeverClaimed(t *testing.T) {
	control := func(took, starved time.Duration) *Run {
		run := &Run{}
		run.Process.Starved = starved
		run.History = history.History{
			{Kind: history.Wrote}, {Kind: history.Delivered, At: 9 * time.Second}, {Kind: history.Wrote, At: 10 * time.Second},
			{Kind: history.Delivered, At: 10*time.Second + took, Data: []byte("new")}, {Kind: history.Delivered, At: time.Minute, Data: []byte("new")},
		}
		return run
	}
	assert.Equal(t, 5*time.Second, slowScan(control(4*time.Second, 0), spec.Claims{}))
	assert.Zero(t, slowScan(control(time.Second, 0), spec.Claims{}))
	assert.Zero(t, slowScan(control(4*time.Second, 3*time.Second), spec.Claims{}), "the machine was slow")
	assert.Zero(t, slowScan(control(4*time.Second, 0), spec.Claims{ScanInterval: time.Second}), "a claim stands")
}

func TestAControlIsPlayedAgainAfterAStopThatHung(t *testing.T) {
	failed := func(cause verdict.Code) *verdict.Reason {
		return &verdict.Reason{Code: verdict.ControlFailed, Cause: &verdict.Reason{Code: cause}}
	}
	assert.True(t, mayBeChance(failed(verdict.IgnoredStop), &Run{}))
	assert.False(t, mayBeChance(failed(verdict.NothingArrived), &Run{}))
	assert.False(t, mayBeChance(&verdict.Reason{Code: verdict.CannotRun}, &Run{}))
}

func TestALargeRunWaitsForRoom(t *testing.T) {
	backlog := mustParse("backlog app.log 10 100000\nstart\n")
	assert.Equal(t, 100_000, shipper.Bulk(backlog))
	require.NoError(t, linesInPlay.Acquire(t.Context(), linesAtOnce-50_000))
	defer linesInPlay.Release(linesAtOnce - 50_000)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	// With no subject, it could not be played.
	_, err := shipperProgram{}.play(ctx, Case{Script: backlog})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestAProgramFollowsChoicesThatItsScenarioDoesNotHold(t *testing.T) {
	first := func(choices faults.Source) machine.Plan {
		controls := NewControls(&subject.Subject{Program: &subject.Program{}})
		return controls.NewBackend(mustParse("write app.log 1\nstart\npowerloss\n"), nil, Search{Choices: choices}).firstPlan().crashes
	}
	plan := append(machine.Harsh(3), faults.Choice{Label: "crash before rename", Nth: 7, Value: int(play.PowerLoss)})
	assert.Equal(t, plan, first(faults.Saved(plan, nil)))
	assert.Empty(t, first(faults.Benign()))
}

func TestEveryFeatureHasAControl(t *testing.T) {
	files, err := filepath.Glob("../catalog/*/*.scenario")
	require.NoError(t, err)
	controlled := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		s := mustParse(string(text))
		if features := kinds.Of(s).Features(s); len(features) > 0 && kinds.Of(s).Concerns(&subject.Subject{Program: &subject.Program{}}) {
			control := featureControl(s, false)
			assert.Equal(t, features, kinds.Of(control).Features(control), file)
			controlled++
		}
	}
	assert.Positive(t, controlled)
}
