package fuzz

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz/internal/generate"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

var asWritten = scenarios.Options{States: scenarios.AsWritten}

func TestAFindingInWhichNothingWasOwedPassesOnceFixed(t *testing.T) {
	neverSkips := subjects.Reference()
	neverSkips.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return subjects.Reference().OpenShipper(env, spec.Setup{Glob: setup.Glob}, sink)
	}
	failing := player{subj: neverSkips, session: scenarios.NewSession(neverSkips), kind: Taildir, name: "generated/skip"}
	s := generate.Scenario{Settings: []string{"skip-to-end"}, Steps: []string{"write app.log 1"}}
	outcome, err := failing.play(t.Context(), s, asWritten)
	require.NoError(t, err)
	require.Equal(t, spec.Fail, outcome.Verdict)

	finding, err := failing.shrink(t.Context(), s, outcome, func(Cause) bool { return false }).finding(t.Context())
	require.NoError(t, err)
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
	outcome, err := player{subj: subjects.Reference(), session: scenarios.NewSession(subjects.Reference()), kind: WAL, name: "generated/unfired"}.play(t.Context(), s, asWritten)
	require.NoError(t, err)
	require.Positive(t, outcome.Run.Checked.Owed)
	assert.False(t, proved(outcome))
}

func TestOnlyAVerdictOnOwedRecordsProvesAnything(t *testing.T) {
	owing := &verdict.Judged{Checked: check.Result{Counts: spec.Counts{Owed: 1}}}
	for v, want := range map[spec.Verdict]bool{spec.Pass: true, spec.Limit: true, spec.Fail: true, spec.Inconclusive: false, spec.Unsupported: false} {
		assert.Equal(t, want, proved(&scenarios.Decision{Result: verdict.Result{Verdict: v, Run: owing}}), v)
	}
}
