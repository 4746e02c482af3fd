package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func judged(breaks ...spec.Violation) *attempt {
	return &attempt{
		played: program.Case{Subject: &subject.Subject{}}, run: &program.Run{},
		judgement: check.Result{Counts: spec.Counts{Owed: 1}, Violations: breaks},
	}
}

func voided(breaks ...spec.Violation) *attempt {
	a := judged(breaks...)
	a.void, a.doubt = "too busy", "too busy"
	return a
}

func searchOf(runs ...*attempt) *search {
	s := &search{worst: runs[0]}
	for _, a := range runs {
		s.visit(a)
	}
	return s
}

func TestASearchKeepsTheRunThatShowsMost(t *testing.T) {
	lost, died := spec.Violation{Clause: spec.NoLoss, Claimed: true}, spec.Violation{Clause: spec.Live, Claimed: true}
	excused, repeated := spec.Violation{Clause: spec.NoLoss}, spec.Violation{Clause: spec.ExactlyOnce}
	for name, runs := range map[string]struct{ lesser, greater *attempt }{
		"a fail over a graver one that is void": {voided(lost), judged(died)},
		"a void fail over a limit":              {judged(excused), voided(died)},
		"a limit over a graver one in doubt":    {voided(excused), judged(repeated)},
	} {
		assert.Same(t, runs.greater, searchOf(judged(), runs.lesser, runs.greater).worst, name)
		assert.Same(t, runs.greater, searchOf(judged(), runs.greater, runs.lesser).worst, name)
	}
	for name, runs := range map[string]struct{ harsh, mild *attempt }{
		"the milder state is no excuse": {judged(excused), judged(lost)},
		"the milder state loses lines":  {judged(repeated), judged(excused)},
	} {
		s := searchOf(runs.harsh)
		s.narrow(runs.mild)
		s.narrow(runs.harsh)
		assert.Same(t, runs.mild, s.worst, name)
	}
}

func TestASearchOwnsUpToRunsThatProvedNothing(t *testing.T) {
	s := searchOf(judged(), voided())
	assert.Contains(t, s.String(), "1 more that proved nothing")
	assert.Empty(t, s.doubt())
	s.visit(voided())
	assert.Equal(t, "2 of 3 runs proved nothing: too busy", s.doubt())
}

func TestAProgramFollowsChoicesThatItsScenarioDoesNotHold(t *testing.T) {
	s := mustParse("write app.log 1\nstart\npowerloss\n")
	plan := append(machine.Harsh(3), faults.Choice{Label: "crash before rename", Nth: 7, Value: int(script.PowerLoss)})
	assert.Equal(t, plan, firstPlan(s, Options{Choices: faults.Saved(plan, nil)}))
	assert.Empty(t, firstPlan(s, Options{Choices: faults.Benign()}))
}

func TestAPowerLossExcusesNothingThatCameBeforeIt(t *testing.T) {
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
		trial := &trial{Case: Case{&subject.Subject{}, &Scenario{script: mustParse(plainControl)}}}
		var claimed []spec.Clause
		for _, b := range trial.withEarlierBreaks(events, trial.check(&script.Run{History: events}).Violations) {
			if b.Claimed {
				claimed = append(claimed, b.Clause)
			}
		}
		assert.Equal(t, c.claimed, claimed, name)
	}
}
