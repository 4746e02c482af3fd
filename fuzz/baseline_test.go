package fuzz_test

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func TestAStoredBaselineOpensAndKeepsItsComments(t *testing.T) {
	text, err := os.ReadFile("testdata/v1/known-causes")
	require.NoError(t, err)
	b, err := fuzz.ParseBaseline("known", text)
	require.NoError(t, err)
	assert.Equal(t, "my #1 shipper", b.Subject)
	assert.Equal(t, []fuzz.Cause{
		{Kind: fuzz.Taildir, Signature: verdict.Signature{Clause: spec.NoLoss, Crash: verdict.PowerLoss, Call: "sync:/state/wal/*.wal"}},
		{Kind: fuzz.Spooldir, Signature: verdict.Signature{Clause: spec.Intact, Traits: []string{"max-line", "size"}}},
	}, b.Causes)

	finding := func(clause spec.Clause, shrunk bool) *fuzz.Finding {
		cause := fuzz.Cause{Kind: fuzz.WAL, Signature: verdict.Signature{Clause: clause}}
		return &fuzz.Finding{Signature: cause, Shrunk: shrunk, Outcome: &scenarios.Outcome{Result: spec.Result{Scenario: "generated/wal-1-0"}}}
	}
	added, left := b.Add([]*fuzz.Finding{finding(spec.Live, true), finding(spec.Live, true), finding(spec.NoLoss, false)})
	assert.Equal(t, []int{1, 1}, []int{added, left})
	assert.Equal(t, string(text)+"wal live # generated/wal-1-0\n", string(b.Text()))
}

func TestBadBaselines(t *testing.T) {
	const head = "causes 1\nsubject \"s\"\n"
	for text, want := range map[string]string{
		"":                                 "known: a baseline of causes starts with",
		"causes 1\n":                       "known: a baseline of causes starts with",
		"causes 2\n":                       `known:1: it has version "2"`,
		"format 2\n":                       "known:1: this is no baseline of causes",
		"causes 1\nwal live\n":             "known:2: expected `subject",
		head + "wal":                       "known:3: a cause starts with a kind and a clause",
		head + "tail live":                 `kind "tail"`,
		head + "wal noloss":                `clause "noloss"`,
		head + "wal live need=stop":        `key "need"`,
		head + "wal live crash=reboot":     `crash "reboot"`,
		head + "wal live needs=":           "needs= takes one value",
		head + "wal live needs=a needs=be": "needs= takes one value",
	} {
		_, err := fuzz.ParseBaseline("known", []byte(text))
		require.ErrorContains(t, err, want, text)
	}
	_, err := fuzz.Explore(t.Context(), subjects.Reference(), fuzz.Campaign{Scenarios: 1, Baseline: fuzz.NewBaseline("other")})
	require.ErrorContains(t, err, `of the subject "other"`)
}

// A shortLog never gives the last record of a read that starts past the first.
type shortLog struct{ subject.Log }

func (l shortLog) Read(from uint64) ([]uint64, [][]byte, error) {
	offsets, records, err := l.Log.Read(from)
	if n := len(offsets) - 1; from > 0 && n > 0 {
		return offsets[:n], records[:n], err
	}
	return offsets, records, err
}

func TestAKnownCauseIsGreenOnNewSeedsAndHidesNoOther(t *testing.T) {
	t.Parallel()
	mutant := builtIn(t, "mutant/no-file-sync")
	known := fuzz.NewBaseline(mutant.Name)
	explore := func(subj *subject.Subject, seed uint64, findings int) fuzz.Totals {
		totals, err := fuzz.Explore(t.Context(), subj, fuzz.Campaign{
			Scenarios: 6, Seed: seed, Kinds: []fuzz.Kind{fuzz.WAL}, Jobs: 1, Baseline: known, Findings: findings,
		})
		require.NoError(t, err)
		return totals
	}
	known.Add(explore(mutant, 1, 0).Findings)
	// The known failures are more than the one finding that would end the campaign.
	green := explore(mutant, 2, 1)
	assert.Equal(t, []int{6, 0}, []int{green.Scenarios, green.Failures}, green.Findings)
	assert.Greater(t, slices.Max(green.Known), 1)

	worse := *mutant
	worse.OpenLog = func(env subject.Env) (subject.Log, error) {
		log, err := mutant.OpenLog(env)
		return shortLog{log}, err
	}
	red := explore(&worse, 2, 1)
	require.Len(t, red.Findings, 1)
	assert.Equal(t, verdict.NoCrash, red.Findings[0].Signature.Crash, red.Findings[0])
}

// The clock is the test's own, and moves only when the subject sleeps.
func TestTheDurationEndsAScenarioAndItsShrinking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := &subject.Subject{Name: "slow", OpenLog: func(env subject.Env) (subject.Log, error) {
			time.Sleep(time.Second)
			log, err := subjects.Reference().OpenLog(env)
			return emptiedLog{log}, err
		}}
		explore := func(duration time.Duration) fuzz.Totals {
			totals, err := fuzz.Explore(t.Context(), slow, fuzz.Campaign{Duration: duration, Jobs: 1, Seed: 1, Findings: 1})
			require.NoError(t, err)
			return totals
		}
		assert.Zero(t, explore(time.Millisecond))

		whole := explore(time.Hour).Findings[0]
		cut := explore(whole.After + time.Millisecond).Findings
		require.Len(t, cut, 1)
		assert.False(t, cut[0].Shrunk)
		assert.Greater(t, cut[0].Steps, whole.Steps)
		saved, err := scenarios.Parse("found.scenario", cut[0].Saved)
		require.NoError(t, err)
		again, err := scenarios.Replay(t.Context(), slow, saved)
		require.NoError(t, err)
		assert.Equal(t, spec.Fail, again.Verdict)
	})
}
