package scenarios_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports/describe"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
	"github.com/shipwreck/shipwreck/scenarios/subjects/classic/taildir"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func summariesOf(t *testing.T, subj *subject.Subject, states int, globs ...string) (summaries []string) {
	t.Helper()
	selected := slices.DeleteFunc(scenarios.Catalog(), func(s *scenarios.Scenario) bool {
		return !slices.ContainsFunc(globs, func(glob string) bool { return scenarios.Match(glob, s.Name()) })
	})
	outcomes, err := scenarios.RunAll(t.Context(), scenarios.Cases([]*subject.Subject{subj}, selected), scenarios.Options{Seed: 1, States: states}, nil)
	require.NoError(t, err)
	var results []spec.Result
	for _, o := range outcomes {
		results = append(results, o.Result)
	}
	for _, c := range verdict.Causes(results) {
		summaries = append(summaries, describe.Cause(c).Summary)
	}
	return summaries
}

func TestASyncThatIsDroppedEverywhereIsOneCause(t *testing.T) {
	summaries := summariesOf(t, mutantNamed(t, "no-file-sync"), 20, "wal/*-reopen", "wal/segment-roll", "broker/*power-loss*", "flow/*power-loss*", "basic/*-lines", "rotation/rename*")
	require.Len(t, summaries, 1)
	assert.Contains(t, summaries[0], "Loses records when the power fails before it has synced /state/")
}

// forgivingSink takes an outage for a delivery.
type forgivingSink struct{ subject.Sink }

func (s forgivingSink) Deliver(batch subject.Batch) error {
	_ = s.Sink.Deliver(batch) // That is the bug.
	return nil
}

func TestUnrelatedBugsInOneSubjectAreSeparateCauses(t *testing.T) {
	const outage = "Loses lines when the sink is down"
	for name, want := range map[string]string{
		"blank-lines-dropped": "Loses lines when a line is empty or has white space at an end",
		"no-dir-sync":         "Loses lines when the power fails before it has synced the directory /state",
	} {
		one := mutantNamed(t, name)
		both := *one
		both.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
			return one.OpenShipper(env, setup, forgivingSink{sink})
		}
		summaries := summariesOf(t, &both, 200, "sink/outage*", "sink/*-during-outage", "framing/*empty-line*", "basic/*-lines", "rotation/rename", "crash/kill")
		assert.Subset(t, summaries, []string{outage, want})
		assert.LessOrEqual(t, len(summaries), 3)
	}
}

func TestEachRecordIsPutDownToWhatHappenedToItsOwnLog(t *testing.T) {
	o := play(t, taildir.Subject(), `write app.log 3
		write other.log 1
		start
		settle
		rename other.log other.log.1
		pause
		truncate app.log
		write app.log 5
		resume
		settle
		kill
		start`, scenarios.Options{States: scenarios.AsWritten})
	require.Equal(t, spec.NoLoss, o.Breaks[0].Clause)
	assert.Equal(t, []spec.Suspect{{Triggers: []spec.Trigger{spec.Behind, spec.Regrown}}}, o.Breaks[0].Suspects)
	assert.Equal(t, []spec.Trigger{spec.Behind, spec.Killed, spec.Regrown, spec.Renamed}, o.Triggers)
}

func TestOnlyExcusedLinesThatNeverArrivedCountAsMissing(t *testing.T) {
	o := play(t, subjects.Reference(), `write app.log 2
		start
		settle
		pause
		write app.log 1
		truncate app.log
		resume
		write app.log 3
		wait 500ms
		remove app.log`, scenarios.Options{States: scenarios.AsWritten})
	require.Equal(t, spec.Pass, o.Verdict)
	assert.Equal(t, 4, o.Excused)
	assert.Equal(t, map[spec.Excuse]int{spec.DestroyedUnread: 1}, o.ExcusedMissing)
}
