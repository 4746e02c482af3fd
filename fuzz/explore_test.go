package fuzz_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func TestAFindingIsShortReplaysAndCanJoinTheCatalogue(t *testing.T) {
	mutant := builtIn(t, "mutant/no-dir-sync")
	for _, kind := range fuzz.Kinds(mutant) {
		t.Run(string(kind), func(t *testing.T) {
			totals, err := fuzz.Explore(t.Context(), mutant, fuzz.Campaign{Scenarios: 100, Kinds: []fuzz.Kind{kind}, Findings: 1})
			require.NoError(t, err)
			require.Len(t, totals.Findings, 1)
			finding := totals.Findings[0]
			assert.LessOrEqual(t, finding.Steps, 6, finding)

			saved, err := scenarios.Parse("found.scenario", finding.Saved)
			require.NoError(t, err)
			assert.Contains(t, saved.Summary(), "mutant/no-dir-sync")
			again, err := scenarios.Replay(t.Context(), mutant, saved)
			require.NoError(t, err)
			assert.Equal(t, spec.Fail, again.Verdict)
			assert.Equal(t, finding.HistorySHA256, again.HistorySHA256)

			// A budget of one state leaves it to the saved choices to find the bug again.
			for subj, want := range map[*subject.Subject]spec.Verdict{mutant: spec.Fail, subjects.Reference(): spec.Pass} {
				outcome, err := scenarios.Run(t.Context(), subj, saved, scenarios.Options{States: 1})
				require.NoError(t, err)
				assert.Equal(t, want, outcome.Verdict, "%s: %s\n%s", subj.Name, outcome.Reason, finding)
			}
		})
	}
}

func TestShardsTogetherAreOneCampaign(t *testing.T) {
	explore := func(seed uint64, shard, shards int) fuzz.Totals {
		totals, err := fuzz.Explore(t.Context(), subjects.Reference(), fuzz.Campaign{Scenarios: 15, Seed: seed, Shard: shard, Shards: shards})
		require.NoError(t, err)
		require.Empty(t, totals.Findings)
		return totals
	}
	whole, even, odd := explore(1, 0, 1), explore(1, 0, 2), explore(1, 1, 2)
	assert.Equal(t, []int{15, 8, 7}, []int{whole.Scenarios, even.Scenarios, odd.Scenarios})
	assert.Equal(t, whole.CrashStates, even.CrashStates+odd.CrashStates)
	assert.NotEqual(t, even.CrashStates, explore(2, 0, 2).CrashStates)
}

func TestOneBugIsFoundOnceOrAFewTimes(t *testing.T) {
	totals, err := fuzz.Explore(t.Context(), builtIn(t, "mutant/no-file-sync"), fuzz.Campaign{Scenarios: 30, Kinds: []fuzz.Kind{fuzz.WAL}})
	require.NoError(t, err)
	assert.Greater(t, totals.Failures, 15)
	assert.Less(t, len(totals.Findings), totals.Failures/3)
}

func TestOnlyASubjectsFeaturesAreAskedFor(t *testing.T) {
	reference := subjects.Reference()
	modest := &subject.Subject{Name: "modest", Claims: reference.Claims, Rotated: subject.Outside}
	modest.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		assert.Equal(t, spec.Setup{Glob: setup.Glob}, setup)
		return reference.OpenShipper(env, setup, sink)
	}
	assert.Equal(t, []fuzz.Kind{fuzz.Taildir}, fuzz.Kinds(modest))
	totals, err := fuzz.Explore(t.Context(), modest, fuzz.Campaign{Scenarios: 30})
	require.NoError(t, err)
	assert.Greater(t, totals.Conclusive, 25)
}

func TestAnInterruptedCampaignSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	totals, err := fuzz.Explore(ctx, subjects.Reference(), fuzz.Campaign{Duration: time.Hour, Progress: func(fuzz.Totals) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	assert.Positive(t, totals.Scenarios)
}

func TestBadCampaigns(t *testing.T) {
	for want, campaign := range map[string]fuzz.Campaign{
		"needs a duration": {},
		"no shard 2 of 2":  {Scenarios: 1, Shard: 2, Shards: 2},
		`kind "tail"`:      {Scenarios: 1, Kinds: []fuzz.Kind{"tail"}},
	} {
		_, err := fuzz.Explore(t.Context(), subjects.Reference(), campaign)
		require.ErrorContains(t, err, want)
	}
	_, err := fuzz.Try(t.Context(), &subject.Subject{Name: "nothing"}, fuzz.WAL, nil, nil)
	require.ErrorContains(t, err, "cannot play")
}

func TestASavedFindingCanBePlayedAsWritten(t *testing.T) {
	saved, err := scenarios.Parse("found.scenario", []byte("start\nappend 1\nchoose \"crash\" 7 1\n"))
	require.NoError(t, err)
	outcome, err := scenarios.Run(t.Context(), subjects.Reference(), saved, scenarios.Options{States: scenarios.AsWritten})
	require.NoError(t, err)
	assert.Equal(t, spec.Pass, outcome.Verdict, outcome.Reason)
}

// An emptiedLog has lost its records.
type emptiedLog struct{ subject.Log }

func (emptiedLog) Read(uint64) ([]uint64, [][]byte, error) { return nil, nil, nil }

func TestAFindingThatDoesNotReplaySaysSo(t *testing.T) {
	var starts atomic.Int64
	fickle := &subject.Subject{Name: "fickle", OpenLog: func(env subject.Env) (subject.Log, error) {
		log, err := subjects.Reference().OpenLog(env)
		// Only the first run, which has two starts, goes wrong.
		if starts.Add(1) > 2 {
			return log, err
		}
		return emptiedLog{log}, err
	}}
	finding, err := fuzz.Try(t.Context(), fickle, fuzz.WAL, nil, nil)
	require.NoError(t, err)
	require.NotNil(t, finding)
	assert.Contains(t, finding.String(), "did not fail again")
}
