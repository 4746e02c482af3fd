package program

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRepeatsAreProgressOnlyAFewTimesAfterEachStart(t *testing.T) {
	var h progress
	circle := func() {
		for i := range 30 {
			h.note(fmt.Append(nil, "line ", i%3), 1<<20)
		}
	}
	circle()
	assert.Equal(t, 9, h.count())
	h.restart()
	circle()
	assert.Equal(t, 18, h.count())
}

func TestRecordsThatNobodyWroteStopBeingProgress(t *testing.T) {
	var h progress
	for i := range 1000 {
		h.note(fmt.Append(nil, "tick ", i), 500)
	}
	assert.InDelta(t, 8, h.count(), 1)
}
