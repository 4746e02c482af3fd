package verdict_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func TestDecideCrash(t *testing.T) {
	found := func(standings ...search.Standing) *search.Report {
		r := &search.Report{Coverage: search.Coverage{Points: 5, States: 9}}
		for _, standing := range standings {
			r.Causes = append(r.Causes, &search.Cause{Standing: standing})
		}
		return r
	}
	faulted := found()
	faulted.Coverage.FaultRuns = 1
	type facts = verdict.CrashFacts
	for _, c := range []struct {
		rule    string
		facts   facts
		verdict spec.Verdict
		reason  verdict.CrashCode
	}{
		{"states were checked and none was bad", facts{Report: found()}, spec.Pass, ""},
		{"a cause that counts fails", facts{Report: found(search.Excused, search.Counts)}, spec.Fail, ""},
		{"an excused cause is no pass", facts{Report: found(search.Excused)}, spec.Limit, ""},
		{"an unproved cause is neither", facts{Report: found(search.Excused, search.Unproved)}, spec.Inconclusive, verdict.Unproved},
		{"a fail stands beside doubts", facts{Report: found(search.Unproved, search.Counts), Stopped: verdict.Interrupted, Faults: true}, spec.Fail, ""},
		{"an interrupted search does not pass", facts{Report: found(), Stopped: verdict.Interrupted}, spec.Inconclusive, verdict.Interrupted},
		{"nor is it a limit", facts{Report: found(search.Excused), Stopped: verdict.Interrupted}, spec.Inconclusive, verdict.Interrupted},
		{"a command that fails by itself is not judged", facts{Stopped: verdict.CommandFailed}, spec.Inconclusive, verdict.CommandFailed},
		{"no facts are no pass", facts{}, spec.Inconclusive, verdict.NothingChecked},
		{"too few states are no pass", facts{Report: &search.Report{Coverage: search.Coverage{Points: 5, States: 1, TooSmall: true}}}, spec.Inconclusive, verdict.NothingChecked},
		{"no calls are no pass", facts{Report: &search.Report{Coverage: search.Coverage{Points: 1, States: 1}}}, spec.Inconclusive, verdict.NothingChecked},
		{"a check that fails with no crash accuses nobody", facts{Report: &search.Report{Control: &search.Control{}}}, spec.Inconclusive, verdict.CheckFailsAnyway},
		{"a check that cannot fail passes nobody", facts{Report: found(), CannotFail: true}, spec.Inconclusive, verdict.CheckCannotFail},
		{"faults that were asked for must fire", facts{Report: found(), Faults: true}, spec.Inconclusive, verdict.NoFaultFired},
		{"and then they pass", facts{Report: faulted, Faults: true}, spec.Pass, ""},
	} {
		if got, reason := verdict.DecideCrash(c.facts); got != c.verdict || reason != c.reason {
			t.Errorf("%s: got %v %q, want %v %q", c.rule, got, reason, c.verdict, c.reason)
		}
	}
}

func TestOfReplay(t *testing.T) {
	for _, c := range []struct {
		failed, timedOut, usersLimit bool
		want                         spec.Verdict
	}{
		{false, false, true, spec.Pass},
		{true, false, false, spec.Fail},
		{false, true, true, spec.Fail},
		{false, true, false, spec.Inconclusive},
	} {
		if got := verdict.OfReplay(c.failed, c.timedOut, c.usersLimit); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
