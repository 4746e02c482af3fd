package check_test

import (
	"strings"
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
	// The sink refuses so many lines for their own sake, and two good ones follow them.
	refused := func(count int) *builder {
		bad := strings.Split("abcdefghijklmnop"[:count], "")
		return begin().create(a, strings.Join(bad, "\n")+"\n1\n2\n").start().turnAway(history.Discarded, bad...).scan()
	}
	runCases(t, []testCase{
		{name: "after an unexplained outage", events: unexplained("1\n2\n3\n").deliver("3", "1", "2").settle(), claims: everything, want: "pass"},
		{name: "after a plain one", events: after("1\n2\n3\n", history.SinkDown).deliver("3", "1", "2").settle(), claims: everything, want: "fail linearizable"},
		{name: "after a long run of refused records", events: refused(16).deliver("2", "1").settle(), claims: everything, want: "pass"},
		{name: "after a shorter one", events: refused(15).deliver("2", "1").settle(), claims: everything, want: "fail linearizable"},
		{name: "two of them", events: unexplained("1\n2\n3\n").deliver("2", "3", "1").settle(), claims: everything, want: "fail linearizable"},
		{name: "a piece", events: unexplained("abcdefgh12345678x\n").deliver("12345678", "abcdefgh", "x").settle(), claims: split, want: "pass"},
		{name: "a piece whose start never comes", events: unexplained("abcdefghx\n").deliver("x").settle(), claims: split, want: "fail no-loss intact"},
	})
}
