package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLargeCasesLeaveJobsForTheOthers(t *testing.T) {
	q := &queue{roomForLarge: 1, waiting: []queued{{index: 0, large: true}, {index: 1, large: true}, {index: 2, large: true}, {index: 3}, {index: 4}}}
	var order []int
	next := func(finished queued) queued {
		c, more := q.next(finished)
		assert.True(t, more)
		order = append(order, c.index)
		return c
	}
	large, small := next(queued{}), next(queued{})
	next(large)
	next(next(small))
	assert.Equal(t, []int{0, 3, 1, 4, 2}, order)
	_, more := q.next(queued{})
	assert.False(t, more)
}
