package verdict

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

func wrote(lines string) fact {
	return func(r *Run) { r.History = append(r.History, history.Event{Kind: history.Wrote, Data: []byte(lines)}) }
}

// delivered takes records with commas between them.
func delivered(records string) fact {
	return func(r *Run) {
		r.Process.Sink = "http-json"
		for record := range strings.SplitSeq(records, ",") {
			r.History = append(r.History, history.Event{Kind: history.Delivered, Data: []byte(record)})
		}
	}
}

func malformed(r *Run) { r.Process.Complaints, r.Process.Malformed = []string{"bad JSON"}, true }

func TestAControlExcusesASetUpAndNoBug(t *testing.T) {
	abcd, overdue, stopped := wrote("a\nb\nc\nd\n"), event(history.Overdue), event(history.Stopped)
	for name, c := range map[string]struct {
		policy Policy
		run    *Run
		want   Code
	}{
		"a line from the middle":              {shipper, run(abcd, delivered("a,b,d"), overdue, lost), ""},
		"one that is mangled there":           {shipper, run(abcd, delivered("a,x,c,d"), overdue, lost, mangled), ""},
		"or sent as broken JSON":              {shipper, run(abcd, delivered("a,c,d"), overdue, lost, malformed), ""},
		"unless the sink may be at fault":     {shipper, run(abcd, delivered("a,c,d"), overdue, lost, complained), SinkComplained},
		"nothing but broken JSON":             {shipper, run(abcd, overdue, lost, malformed), SinkComplained},
		"starting at the end":                 {shipper, run(abcd, delivered("c,d"), overdue, lost), SomeArrived},
		"also with a corpus that comes round": {shipper, run(wrote("a\nb\nc\na\nb\nd\n"), delivered("a,b,d"), overdue, lost), SomeArrived},
		"reading once":                        {shipper, run(abcd, delivered("a,b"), overdue, lost), SomeArrived},
		"joining lines":                       {shipper, run(abcd, delivered("a,b\nc,d"), overdue, lost, mangled), JoinsLines},
		"every line twice":                    {shipper, run(abcd, delivered("a,a,b,b,c,c,d"), leaked), Violated},
		"one line twice":                      {shipper, run(abcd, delivered("a,b,b,c,d"), leaked), ""},
		"a log that a reopen harms":           {logDriver, run(stopped, lost), ""},
		"a driver that is wrong before it":    {logDriver, run(lost, stopped), Violated},
		"a log that keeps nothing in .State":  {logDriver, run(stopped, lost, storedNothing), Violated},
	} {
		var got Code
		c.policy.Checker = marked{}
		if failure := (Control{}).Judge(c.policy, c.run); failure != nil {
			got = failure.Reason.Cause.Code
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestAFailureAfterARestartIsToldFromOneBeforeIt(t *testing.T) {
	started, stopped, overdue := event(history.Started), event(history.Stopped), event(history.Overdue)
	afterRestart := func(facts ...fact) bool {
		return Control{Restart: true}.Judge(Policy{Checker: marked{}}, run(facts...)).AfterRestart
	}
	assert.True(t, afterRestart(started, delivered("a"), stopped, started, overdue))
	assert.True(t, afterRestart(started, delivered("a"), stopped, started, dies(Exited)))
	assert.False(t, afterRestart(started, delivered("a"), stopped, started, dies(KilledFromOutside)))
	assert.False(t, afterRestart(started, overdue, stopped, started, overdue))
	assert.False(t, afterRestart(started, delivered("a"), dies(Exited), stopped, started))
}

func TestWhatASinkComplainsOfAndWhatACorpusLeavesOut(t *testing.T) {
	assert.Equal(t, "fail no-loss", summary(rule{policy: shipper, attempts: runs(run(lost, malformed))}.decide()))

	own := func(facts ...fact) string {
		failure := Control{}.Judge(Policy{Checker: marked{}}, run(facts...)).OfOwnLines()
		return summary(Decide(shipper, &Facts{Control: failure}))
	}
	assert.Equal(t, "unsupported needs-own-lines nothing-arrived", own(lost, event(history.Overdue)))
	assert.Equal(t, "inconclusive control-failed starved", own(invalid(Starved)))
}

func TestARunThatHasWaitedForACallIsNotTriedAgain(t *testing.T) {
	for p, want := range map[*Policy]bool{&shipper: false, &logDriver: true} {
		policy := *p
		policy.Checker = marked{}
		assert.Equal(t, want, Judge(policy, run(missed(history.NoSuchCall))).WantsRetry())
	}
}
