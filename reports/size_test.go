package reports_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// losing is a case that loses so many of its records in each run. One run is a simulation.
func losing(owed int, runs ...int) spec.Results {
	document := whole("a fail no-loss")
	r := &document.Results[0]
	r.World, r.Owed, r.Lost, r.Runs, r.Breaks[0].Runs = "proc", owed, runs[0], len(runs), 0
	e := spec.Extent{Clause: spec.NoLoss, Claimed: true, Least: runs[0]}
	for _, lost := range runs {
		if lost > 0 {
			e.Least, e.Most = min(e.Least, lost), max(e.Most, lost)
			r.Breaks[0].Runs++
		}
	}
	if len(runs) == 1 {
		r.World = "sim"
	}
	r.Extents, r.Conditions = []spec.Extent{e}, map[string]string{"world": r.World}
	return document
}

func TestAKnownViolationThatGrowsIsRed(t *testing.T) {
	hiding := func(e spec.Extent) spec.Results {
		document := losing(300, 1)
		document.Results[0].Extents = append(document.Results[0].Extents, e)
		return document
	}
	killed := func(document spec.Results) spec.Results {
		document.Results[0].Extents[0].Interrupted = true
		return document
	}
	old := func(document spec.Results) spec.Results {
		document.Results[0].Extents, document.Results[0].Conditions = nil, nil
		return document
	}
	for name, test := range map[string]struct {
		was, now      spec.Results
		want          spec.Verdict
		says, updated string
	}{
		"the same":                     {losing(300, 2), losing(300, 2), green, "", "no-loss=2"},
		"one more":                     {losing(300, 1), losing(300, 2), red, "VIOLATION GREW", "no-loss=2"},
		"fewer":                        {losing(300, 2), losing(300, 1), green, "VIOLATION SHRANK", "no-loss=1"},
		"in a later state":             {losing(300, 1), hiding(spec.Extent{Clause: spec.Intact, Claimed: true, Least: 1, Most: 1}), red, "NEWLY VIOLATED CLAUSE", "intact=1"},
		"as a later limit":             {losing(300, 1), hiding(spec.Extent{Clause: spec.NoLoss, Least: 9, Most: 9}), red, "NEWLY VIOLATED CLAUSE", "limit:no-loss=9"},
		"a steady program":             {losing(300, 1, 1, 1), losing(300, 2, 2, 2), red, "VIOLATION GREW", "no-loss=2"},
		"it turns out to race":         {losing(300, 1, 1, 1), losing(300, 4, 2, 9), green, "", "no-loss=1..9"},
		"a race":                       {losing(300, 1, 4, 2), losing(300, 9, 9, 9), green, "", "no-loss=1..4"},
		"one unlucky run":              {losing(300, 1, 4, 2), losing(300, 250, 3, 3), green, "", "no-loss=1..4"},
		"beyond the race":              {losing(300, 1, 4, 2), losing(300, 30, 40, 50), red, "VIOLATION GREW", "no-loss=30..50"},
		"a flaky violation":            {losing(300, 1, 0, 0), losing(300, 60, 0, 0), green, "", "no-loss=1"},
		"a flaky violation grows":      {losing(300, 1, 0, 0), losing(300, 201, 0, 0), red, "VIOLATION GREW", "no-loss=201"},
		"after a kill":                 {killed(losing(9, 1, 1, 1)), killed(losing(9, 5, 5, 5)), green, "", "no-loss=1"},
		"a kill in a backlog":          {killed(losing(3000, 248, 248, 248)), killed(losing(40000, 2110, 2110, 2110)), green, "", "no-loss=248"},
		"more than a backlog explains": {killed(losing(3000, 1, 1, 1)), killed(losing(3000, 201, 201, 201)), red, "VIOLATION GREW", "no-loss=201"},
		"a few records, then dozens":   {killed(losing(3000, 1, 1, 1)), killed(losing(3000, 40, 40, 40)), red, "VIOLATION GREW", "no-loss=40"},
		"results without sizes":        {old(losing(300, 1, 1, 1)), old(losing(300, 201, 201, 201)), red, "VIOLATION GREW", "no-loss=201"},
		"a baseline from those":        {old(losing(300, 1)), losing(300, 2), red, "PARTIAL BASELINE;VIOLATION GREW", "no-loss=2"},
	} {
		b, now := baseline(t, updatedText(t, new(reports.Baseline), load(t, folders(t, test.was)...))), load(t, folders(t, test.now)...)
		assert.Equal(t, test.want, b.Compare(now).Verdict(), name)
		assert.Equal(t, test.says, titles(t, b.Compare(now)), name)
		after := updatedText(t, b, now)
		assert.Contains(t, after, "\nsize s a "+test.updated+"\n", name)
		assert.Empty(t, changes(t, baseline(t, after).Compare(now)), name)
		assert.False(t, baseline(t, after).Compare(now).Outdated(), name)
	}
}

func TestAFlakyViolationKeepsItsSizeWhileItIsAway(t *testing.T) {
	b := baseline(t, updatedText(t, new(reports.Baseline), load(t, folders(t, losing(9, 1, 0, 0))...)))
	passed := whole("a pass")
	passed.Results[0].Conditions = map[string]string{"world": "proc"}
	assert.False(t, b.Compare(load(t, folders(t, passed)...)).Outdated())
}

func TestARaceSeldomTurnsTheGateRed(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, widest := range []int{5, 200, 3000} {
		run := func() *reports.Saved {
			return load(t, folders(t, losing(3000, 1+rng.IntN(widest), 1+rng.IntN(widest), 1+rng.IntN(widest)))...)
		}
		var runs []*reports.Saved
		for range 60 {
			runs = append(runs, run())
		}
		reds := 0
		for _, first := range runs {
			b, err := new(reports.Baseline).Compare(first).Updated()
			require.NoError(t, err)
			for _, later := range runs {
				if b.Compare(later).Verdict() != green {
					reds++
				}
			}
		}
		assert.Less(t, reds, len(runs)*len(runs)/100, widest)
	}
}
