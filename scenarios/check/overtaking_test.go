package check_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestARecordThatIsSentAhead(t *testing.T) {
	split := everything
	split.MaxLine = spec.MaxLine{Bytes: 8, Then: spec.Split}
	after := func(text string, outage ...history.Kind) *builder {
		return begin().create(a, text).start().then(outage...).scan().then(history.SinkUp)
	}
	unexplained := func(text string) *builder { return after(text, history.SinkDown, history.Unexplained) }
	runCases(t, []testCase{
		{name: "after an unexplained outage", events: unexplained("1\n2\n3\n").deliver("3", "1", "2").settle(), claims: everything, want: "pass"},
		{name: "after a plain one", events: after("1\n2\n3\n", history.SinkDown).deliver("3", "1", "2").settle(), claims: everything, want: "fail linearizable"},
		{name: "two of them", events: unexplained("1\n2\n3\n").deliver("2", "3", "1").settle(), claims: everything, want: "fail linearizable"},
		{name: "a piece", events: unexplained("abcdefgh12345678x\n").deliver("12345678", "abcdefgh", "x").settle(), claims: split, want: "pass"},
		{name: "a piece whose start never comes", events: unexplained("abcdefghx\n").deliver("x").settle(), claims: split, want: "fail no-loss intact"},
	})
}
