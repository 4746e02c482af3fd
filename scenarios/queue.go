package scenarios

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A queue hands out cases to jobs. The long ones of each program come first, so that none holds
// up the end of the run. Large ones take turns, and would keep every job waiting if they all began at once.
type queue struct {
	mu      sync.Mutex
	waiting []queued
	// roomForLarge is how many more of those may begin while there is anything else to do.
	roomForLarge int
}

type queued struct {
	index, subject int
	length         time.Duration
	large          bool
}

// newQueue takes the cases of programs, or the others. For one job they keep their order.
func newQueue(cases []Case, programs bool, jobs int) *queue {
	q, first := &queue{roomForLarge: max(jobs/4, 1)}, map[*subject.Subject]int{}
	for i, c := range cases {
		if (c.Subject.Program != nil) != programs {
			continue
		}
		if _, seen := first[c.Subject]; !seen {
			first[c.Subject] = i
		}
		next := queued{index: i, subject: first[c.Subject]}
		if programs && jobs > 1 {
			next.length, next.large = program.RoughLength(c.Scenario.script), program.TakesTurns(c.Scenario.script)
		}
		q.waiting = append(q.waiting, next)
	}
	slices.SortStableFunc(q.waiting, func(a, b queued) int { return cmp.Or(a.subject-b.subject, cmp.Compare(b.length, a.length)) })
	return q
}

// take yields the indexes of one job's cases. Each counts as running until the next is asked for.
func (q *queue) take(yield func(int) bool) {
	for c, more := q.next(queued{}); more && yield(c.index); {
		c, more = q.next(c)
	}
}

func (q *queue) next(finished queued) (c queued, more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if finished.large {
		q.roomForLarge++
	}
	if len(q.waiting) == 0 {
		return c, false
	}
	i := max(0, slices.IndexFunc(q.waiting, func(c queued) bool { return !c.large || q.roomForLarge > 0 }))
	if c = q.waiting[i]; c.large {
		q.roomForLarge--
	}
	// Few are passed over, so it is those that move.
	copy(q.waiting[1:], q.waiting[:i])
	q.waiting = q.waiting[1:]
	return c, true
}
