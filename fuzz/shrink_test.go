package fuzz

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz/internal/generate"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

var asWritten = scenarios.Options{States: scenarios.AsWritten}

func TestAFindingInWhichNothingWasOwedPassesOnceFixed(t *testing.T) {
	neverSkips := subjects.Reference()
	neverSkips.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return subjects.Reference().OpenShipper(env, spec.Setup{Glob: setup.Glob}, sink)
	}
	failing := player{subj: neverSkips, kind: Taildir, name: "generated/skip"}
	s := generate.Scenario{Settings: []string{"skip-to-end"}, Steps: []string{"write app.log 1"}}
	outcome, err := failing.play(t.Context(), s, asWritten)
	require.NoError(t, err)
	require.Equal(t, spec.Fail, outcome.Verdict)

	finding := failing.shrink(t.Context(), s, outcome, time.Minute)
	saved, err := scenarios.Parse("found.scenario", finding.Saved)
	require.NoError(t, err)
	for subj, want := range map[*subject.Subject]spec.Verdict{neverSkips: spec.Fail, subjects.Reference(): spec.Pass} {
		outcome, err := scenarios.Run(t.Context(), subj, saved, asWritten)
		require.NoError(t, err)
		assert.Equal(t, want, outcome.Verdict, "%s\n%s", outcome.Reason, finding)
	}
}

func TestAScenarioWhoseFaultNeverFiredIsNotCountedAsConclusive(t *testing.T) {
	s := generate.Scenario{Steps: []string{"start", "append 1", "fault EIO remove @state skip=99"}}
	outcome, err := player{subj: subjects.Reference(), kind: WAL, name: "generated/unfired"}.play(t.Context(), s, asWritten)
	require.NoError(t, err)
	require.Positive(t, outcome.Owed)
	assert.False(t, proved(outcome))
}

func TestOnlyAVerdictOnOwedRecordsProvesAnything(t *testing.T) {
	for verdict, want := range map[spec.Verdict]bool{spec.Pass: true, spec.Limit: true, spec.Fail: true, spec.Inconclusive: false, spec.Unsupported: false} {
		assert.Equal(t, want, proved(&scenarios.Outcome{Result: spec.Result{Verdict: verdict, Counts: spec.Counts{Owed: 1}}}), verdict)
	}
}
