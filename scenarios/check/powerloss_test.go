package check_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (s *builder) cut() *builder { return s.then(history.PowerLost, history.Started) }

func TestAPowerLossExcusesNothingThatAStoreDidBeforeIt(t *testing.T) {
	log := func() *builder { return begin().start().append(0, "a").append(1, "b") }
	queue := func() *builder { return begin().start().list().commit(0, "in/a") }
	for name, c := range map[string]struct {
		events  *builder
		claimed []spec.Clause
	}{
		"lost before":               {log().read(0, "a").cut().read(0, "a"), []spec.Clause{spec.NoLoss, spec.Linearizable}},
		"mangled before":            {log().read(0, "a", "?").cut().read(0, "a", "b"), []spec.Clause{spec.Intact, spec.Linearizable}},
		"only stale before":         {log().read(0, "a").cut().read(0, "a", "b"), []spec.Clause{spec.Linearizable}},
		"an error before":           {log().call(0, "c").fail(0).cut().read(0, "a", "b"), []spec.Clause{spec.Live}},
		"an item lost before":       {queue().crash().list().cut().list(), []spec.Clause{spec.NoLoss, spec.Linearizable}},
		"lost after":                {log().cut().read(0, "a"), nil},
		"lost between two":          {log().cut().read(0, "a").cut().read(0, "a"), nil},
		"an open append, shown":     {log().call(1, "c").read(0, "a", "b", "c").cut().read(0), nil},
		"an open commit, taken":     {queue().take(0, "in/a").submit(0, "in/b").take(1, "in/b").cut().list("in/a"), nil},
		"cut in the liveness probe": {log().then(history.Settling, history.Started).call(0, "c").then(history.PowerLost, history.Reported), nil},
	} {
		result := decide(c.events.history, spec.Claims{})
		var claimed []spec.Clause
		for _, b := range result.Violations {
			if b.Claimed() {
				claimed = append(claimed, b.Clause)
			}
		}
		assert.NotEmpty(t, result.Violations, name)
		assert.Equal(t, c.claimed, claimed, name)
	}
}

func TestAPowerLossExcusesNothingThatAShipperDidBeforeIt(t *testing.T) {
	const line = "one line\n"
	start := history.History{{Kind: history.Placed, File: 1, Name: "app.log", Place: history.Watched}, {Kind: history.Started}, {Kind: history.Wrote, File: 1, Name: "app.log", Data: []byte(line)}, {Kind: history.Synced, File: 1}}
	cut := history.History{{Kind: history.PowerLost}, {Kind: history.Found, File: 1, Name: "app.log", Place: history.Watched, Data: []byte(line)}, {Kind: history.Started}}
	gaveUp := history.History{{Kind: history.Settling}, {Kind: history.Overdue, Text: "5s"}}
	arrived, mangled := history.History{{Kind: history.Delivered, Data: []byte("one line")}}, history.History{{Kind: history.Delivered, Data: []byte("on")}}
	died := history.History{{Kind: history.Died}}
	for name, c := range map[string]struct {
		rest    history.History
		claimed []spec.Clause
	}{
		"lost before":    {slices.Concat(gaveUp, cut), []spec.Clause{spec.NoLoss}},
		"stalled before": {slices.Concat(gaveUp, cut, arrived), []spec.Clause{spec.Live}},
		"mangled before": {slices.Concat(arrived, mangled, cut), []spec.Clause{spec.Intact}},
		"died before":    {slices.Concat(died, cut, arrived), []spec.Clause{spec.Live}},
		"lost after":     {slices.Concat(cut, gaveUp), nil},
		"mangled after":  {slices.Concat(arrived, cut, mangled), nil},
		"only late":      {slices.Concat(history.History{{Kind: history.Paused}}, cut, arrived), nil},
	} {
		events := slices.Concat(start, c.rest)
		for i := range events {
			events[i].At = time.Duration(i) * time.Minute
		}
		var claimed []spec.Clause
		for _, v := range decide(events, spec.Claims{}).Violations {
			if v.Claimed() {
				claimed = append(claimed, v.Clause)
			}
		}
		assert.Equal(t, c.claimed, claimed, name)
	}
}

func TestARemovalThatAPowerLossUndoes(t *testing.T) {
	backAs := func(name string) *builder {
		return shipped().on(history.Synced).place(a, history.Gone).then(history.PowerLost).
			add(history.Event{Kind: history.Found, File: a, Name: name, Place: history.Watched, Data: []byte("1\n2\n")}).start().deliver("1", "2").settle()
	}
	runCases(t, []testCase{
		{name: "in another directory", events: backAs("old/a"), claims: everything, want: "pass"},
		{name: "where it was", events: backAs("a"), claims: everything, want: "fail exactly-once"},
	})
}
