package check_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (s *story) cut() *story { return s.then(history.PowerLost, history.Started) }

func TestAPowerLossExcusesNothingThatAStoreDidBeforeIt(t *testing.T) {
	log := func() *story { return begin().start().append(0, "a").append(1, "b") }
	queue := func() *story { return begin().start().list().commit(0, "in/a") }
	for name, c := range map[string]struct {
		story   *story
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
		j := check.Check(c.story.history, spec.Claims{})
		var claimed []spec.Clause
		for _, b := range j.Violations {
			if b.Claimed {
				claimed = append(claimed, b.Clause)
			}
		}
		assert.NotEmpty(t, j.Violations, name)
		assert.Equal(t, c.claimed, claimed, name)
	}
}
