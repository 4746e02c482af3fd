package check_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestALongLineThatRepeatsItself(t *testing.T) {
	split := spec.Claims{MaxLine: spec.MaxLine{Bytes: 8, Then: spec.Split}}
	const piece = "12345678"
	sent := func(pieces int) *builder {
		return begin().create(a, strings.Repeat(piece, 100)+"x\n").start().deliver(slices.Repeat([]string{piece}, pieces)...).deliver("x").settle()
	}
	runCases(t, []testCase{
		{name: "whole", events: sent(100), claims: split, want: "pass"},
		{name: "a piece short", events: sent(99), claims: split, want: "fail no-loss intact"},
	})
}

func TestAPieceThatFitsTheMiddleOfTwoLines(t *testing.T) {
	split := spec.Claims{MaxLine: spec.MaxLine{Bytes: 8, Then: spec.Split}}
	const first, second, shared = "aaaaaaaa", "bbbbbbbb", "12345678"
	both := func() *builder {
		return begin().create(a, first+shared+"x\n").create(b, second+shared+"y\n").start().deliver(first, second, shared)
	}
	runCases(t, []testCase{
		{name: "it was the later one's", events: both().deliver("y", shared, "x").settle(), claims: split, want: "pass"},
		{name: "the other never ends", events: both().deliver("y").settle(), claims: split, want: "fail no-loss"},
	})
}

func TestALastPieceThatFitsSeveralLines(t *testing.T) {
	split := everything
	split.MaxLine = spec.MaxLine{Bytes: 8, Then: spec.Split}
	afterLoss := func() *builder {
		return begin().create(a, "abcdefghx\n").start().deliver("abcdefgh").reboot("").write(a, "12345678x\n")
	}
	two := func() *builder { return begin().create(a, "abcdefghx\n1\n").create(b, "12345678x\n2\n").start() }
	runCases(t, []testCase{
		{name: "one is lost in a power loss", events: afterLoss().deliver("12345678", "x").settle(), claims: split, want: "pass"},
		{name: "the piece never comes", events: afterLoss().deliver("12345678").settle(), claims: split, want: "fail no-loss"},
		{name: "the earlier line ends first", events: two().deliver("abcdefgh", "12345678", "x", "1", "x", "2").settle(), claims: split, want: "pass"},
		{name: "the later line ends first", events: two().deliver("abcdefgh", "12345678", "x", "2", "x", "1").settle(), claims: split, want: "pass"},
		{name: "one piece for two lines", events: two().deliver("abcdefgh", "12345678", "x", "1", "2").settle(), claims: split, want: "fail no-loss"},
		{
			name: "it is also the middle of a longer line", claims: split, want: "pass",
			events: begin().create(a, "abcdefgh12345678x\n").create(b, "abcdefgh12345678\n").start().deliver("abcdefgh", "12345678", "x", "abcdefgh", "12345678").settle(),
		},
		{
			name: "and then does not end the shorter one", claims: split, want: "fail no-loss",
			events: begin().create(a, "abcdefgh12345678x\n").create(b, "abcdefgh12345678\n").start().deliver("abcdefgh", "12345678", "x").settle(),
		},
		{
			name: "it equals a record", claims: split, want: "pass",
			events: begin().create(a, "abcdefghx\n").create(b, "x\ny\n").start().deliver("abcdefgh", "x", "y", "x").settle(),
		},
	})
}

func TestALastLineIsFinishedAfterAPieceThatFitsTwo(t *testing.T) {
	split := everything
	split.MaxLine = spec.MaxLine{Bytes: 8, Then: spec.Split}
	finished := func() *builder {
		return begin().create(a, "abcdefghx").create(b, "12345678x").start().scan().
			named(a, "a.1").place(a, history.Beside).named(b, "b.1").place(b, history.Beside).after(time.Minute).
			deliver("abcdefgh", "12345678", "x", "x").write(a, "y\n")
	}
	runCases(t, []testCase{
		{name: "it comes again whole", events: finished().deliver("abcdefgh", "xy").settle(), claims: split, want: "pass"},
		{name: "its start comes once too often", events: finished().deliver("abcdefgh", "abcdefgh", "xy").settle(), claims: split, want: "fail no-repeat"},
	})
}
