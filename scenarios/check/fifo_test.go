package check_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestOrder(t *testing.T) {
	one := func(text string) *builder { return begin().create(a, text).start() }
	two := func() *builder { return begin().create(a, "1\nx\n2\n").create(b, "8\nx\n9\n").start() }
	runCases(t, []testCase{
		{name: "swapped", events: one("1\n2\n").deliver("2", "1").settle(), claims: everything, want: "fail linearizable"},
		{name: "swapped, not claimed", events: one("1\n2\n").deliver("2", "1").settle(), want: "limit linearizable"},
		{name: "a gap is only loss", events: one("1\n2\n3\n").deliver("1", "3").settle(), claims: everything, want: "fail no-loss"},
		{
			name: "a repeat is no disorder", events: one("1\n2\n").deliver("1", "2").then(history.Killed).start().deliver("1").settle(),
			claims: spec.Claims{Ordered: true}, want: "limit exactly-once",
		},
		{name: "equal lines in order", events: one("x\ny\nx\n").deliver("x", "y", "x").settle(), claims: everything, want: "pass"},
		{name: "equal lines out of order", events: one("x\ny\nx\n").deliver("x", "x", "y").settle(), claims: everything, want: "fail linearizable"},
		{name: "the newer file first", events: two().deliver("8", "x", "9", "1", "x", "2").settle(), claims: everything, want: "pass"},
		{name: "a shared line too late for both", events: two().deliver("8", "9", "1", "2", "x", "x").settle(), claims: everything, want: "fail linearizable"},
		{
			name: "generations are separate queues", claims: everything, want: "pass",
			events: one("1\n").scan().on(history.Truncated).write(a, "22\n").deliver("22", "1").settle(),
		},
	})
}

// The check works in windows, and a swap must not hide at the edge of one.
func TestEverySwapInALongFileIsFound(t *testing.T) {
	records := make([]string, 200)
	for i := range records {
		records[i] = strconv.Itoa(i)
	}
	for i := 1; i < len(records); i++ {
		swapped := slices.Clone(records)
		swapped[i-1], swapped[i] = swapped[i], swapped[i-1]
		s := begin().create(a, strings.Join(records, "\n")+"\n").start().deliver(swapped...).settle()
		assert.Equal(t, "fail linearizable", summary(decide(s.history, everything)), "swap at %d", i)
	}
}

// Lines drawn from three bodies make nearly every arrival ambiguous.
func TestAnyFairMergeOfTwoFilesPasses(t *testing.T) {
	lines := gen.SliceOf(gen.OneConstOf("x", "y", "z"))
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MaxSize = 2000, 8
	properties := gopter.NewProperties(parameters)
	properties.Property("no false accusation", prop.ForAll(func(first, second []string, turns uint64) bool {
		first = append(first, "end")
		s := begin().create(a, strings.Join(first, "\n")+"\n").place(b, history.Watched)
		for _, line := range second {
			s.write(b, line+"\n")
		}
		for s.start(); len(first)+len(second) > 0; turns >>= 1 {
			next := &first
			if len(first) == 0 || turns&1 == 1 && len(second) > 0 {
				next = &second
			}
			s.deliver((*next)[0])
			*next = (*next)[1:]
		}
		return decide(s.settle().history, everything).Verdict == spec.Pass
	}, lines, lines, gen.UInt64()))
	properties.TestingRun(t)
}

func TestACopyThatAPowerLossSpoiltIsNoWitnessOfOrder(t *testing.T) {
	rebooted := func(copied string) *builder {
		return begin().create(a, "1\n2\n").start().copy(history.Beside).then(history.PowerLost).
			add(history.Event{Kind: history.Found, File: a, Place: history.Watched, Data: []byte("1\n2\n")}).
			add(history.Event{Kind: history.Found, File: b, Place: history.Beside, Data: []byte(copied)}).start()
	}
	runCases(t, []testCase{
		{name: "it gives a later line first", events: rebooted("x\n2\n").deliver("x", "2", "1", "2").settle(), claims: everything, want: "pass"},
		{name: "a sound copy would not", events: rebooted("1\n2\n").deliver("2", "1", "2").settle(), claims: everything, want: "fail linearizable"},
	})
}

func TestACopyOfAnUnreadFileMayGiveAnEqualLineFirst(t *testing.T) {
	const log = b + 1
	copied := func(rotationOf string) *builder {
		return begin().create(log, "1\n2\nx\n").start().place(a, history.Elsewhere).write(a, "x\n").
			add(history.Event{Kind: history.Placed, File: b, Name: "b.1", Place: history.Beside, Text: rotationOf}).
			add(history.Event{Kind: history.Copied, File: b, Source: a})
	}
	runCases(t, []testCase{
		{name: "as a missed generation", events: copied("b").deliver("1", "x", "2", "x").settle(), claims: everything, want: "pass"},
		{name: "the other lines keep their order", events: copied("b").deliver("2", "x", "1", "x").settle(), claims: everything, want: "fail linearizable"},
		{name: "not if it is no rotation", events: copied("").deliver("1", "x", "2").settle(), claims: everything, want: "fail linearizable"},
	})
}
