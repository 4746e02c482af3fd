package pairs

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachSortOfLogHasEveryRotation(t *testing.T) {
	for sort := range 2 * len(rotations) {
		had := map[int]bool{}
		for i := range logsOfASort {
			for round := range rounds {
				had[turn(sort*logsOfASort+i, round)%len(rotations)] = true
			}
		}
		assert.Len(t, had, len(rotations))
	}
}

func TestNumberedRotationsMoveUpAndDatedOnesStay(t *testing.T) {
	all := maps.Collect(crowdScenarios())
	assert.Contains(t, all["pair/many-sizes-down"], "\nrename tiny-a.log.2 tiny-a.log.3\nrename tiny-a.log.1 tiny-a.log.2\nrename tiny-a.log tiny-a.log.1\n")
	assert.NotContains(t, all["pair/many-names-down"], "rename a.example.com.log.")
}
