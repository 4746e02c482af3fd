package shipper

import (
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// rarestGrowth is how many deliveries at most pass before a larger one is tried again.
const rarestGrowth = 255

const (
	// mostRetries bounds how often a delivery is retried whole. What a receiver has needed
	// is forgotten after retriesMemory in which it needed none.
	mostRetries   = 64
	retriesMemory = time.Minute
)

// firstRetries is how often a delivery is retried whole while nothing is known of the
// receiver. One unexplained failure is often just a stale connection, and a receiver that
// is unavailable gets every wait that Drain has.
var firstRetries = map[Cause]int{Refused: 0, Unexplained: 1, Unavailable: drainAttempts - 1}

// A span is the sequence numbers from start up to, but not including, end.
type span struct{ start, end uint64 }

func (s span) count() int { return int(s.end - s.start) }

// A sizer finds how much the sink takes at once. It halves a delivery that keeps
// failing, whatever the error, which also closes in on a record that causes one.
// When the same delivery fails and then passes, as under a rate limit, time was the
// matter. Later ones are then retried whole for longer than that took.
type sizer struct {
	// limit is in bytes. Zero means a whole window.
	limit int
	// failures counts those in a row, and kept those of them that left the limit alone.
	// unchanged is true if the last did, and cause is its cause.
	failures, kept int
	unchanged      bool
	cause          Cause
	// retries replaces firstRetries for the causes that have been seen to pass.
	retries  map[Cause]int
	learntAt time.Time
	// failedEnd is the end of the last delivery that was halved. The limit does not grow
	// before it, or a bad record would be met at full size again and again.
	failedEnd uint64
	// The limit doubles after more than growAfter deliveries have passed at it. growAfter
	// rises whenever that fails, so a receiver's fixed limit costs few requests.
	passed, growAfter int
	grown             bool
}

func (z *sizer) failing() bool { return z.failures > 0 }

// cut returns as many of the first records as the limit allows: at least one, and no
// more than most. limited is true if the limit kept one out.
func (z *sizer) cut(runs []feed.Run, most int) (part []feed.Run, limited bool) {
	if z.limit == 0 && most >= countRecords(runs) {
		return runs, false
	}
	count, size := 0, 0
	for i, run := range runs {
		for j, record := range run.Records {
			size += len(record.Body) + 1
			if limited = z.limit > 0 && size > z.limit && count > 0; limited || count == most {
				part = slices.Clone(runs[:i+min(j, 1)])
				if j > 0 {
					part[i].Records = run.Records[:j]
				}
				return part, limited
			}
			count++
		}
	}
	return runs, false
}

// fail reports whether the next delivery will be smaller.
func (z *sizer) fail(a attempt, cause Cause, now time.Time) (halved bool) {
	if z.failures++; z.failures == 1 && now.Sub(z.learntAt).Abs() > retriesMemory {
		z.retries = nil
	}
	retries, learnt := z.retries[cause]
	if !learnt {
		retries = firstRetries[cause]
	}
	if a.start < z.failedEnd && !z.transient(cause) {
		// It is part of a delivery that has had its retries.
		retries = min(retries, 1)
	}
	if z.cause, z.unchanged = cause, a.count() == 1 || z.kept < retries; z.unchanged {
		z.kept++
		return false
	}
	if z.grown {
		z.growAfter = min(2*z.growAfter+1, rarestGrowth)
	}
	if z.transient(cause) {
		// A refused request may use up a quota too, so each size gets its retries.
		z.kept = 0
	}
	z.limit, z.failedEnd, z.passed, z.grown = sizeOf(a.runs)/2, a.end, 0, false
	return true
}

func (z *sizer) pass(a attempt, now time.Time) {
	transient, retries := z.transient(z.cause), z.retries[z.cause]
	switch {
	case z.unchanged:
		if transient && z.failures > z.kept {
			// They may have run out too soon.
			retries++
		}
		z.learn(min(max(retries, firstRetries[z.cause], z.kept+z.kept/4+1), mostRetries), now)
		if z.unchanged = false; !transient || a.count() == 1 && z.failures > z.kept {
			// What failed has now passed as it was, so its size was not the matter.
			*z = sizer{retries: z.retries, learntAt: now}
			return
		}
	case z.failures > 0:
		// A smaller one has passed where a larger had just failed.
		z.learn(min(firstRetries[z.cause], 1), now)
	}
	if z.failures, z.kept = 0, 0; !a.limited || a.end < z.failedEnd {
		return
	}
	if z.grown {
		z.growAfter, z.grown = 0, false
	}
	if z.passed++; z.passed > z.growAfter {
		z.limit, z.passed, z.grown = 2*max(z.limit, sizeOf(a.runs)), 0, true
	}
}

// transient reports whether failures of this cause have been seen to pass with time.
func (z *sizer) transient(cause Cause) bool { return z.retries[cause] > 1 }

func (z *sizer) learn(retries int, now time.Time) {
	if z.retries == nil {
		z.retries = map[Cause]int{}
	}
	z.retries[z.cause], z.learntAt = retries, now
}

// retrying reports whether a delivery that has failed is yet to be tried smaller.
func (z *sizer) retrying() bool { return z.unchanged && z.kept <= z.retries[z.cause] }

// blameRecord is called when one record has turned out to be the cause.
func (z *sizer) blameRecord() { *z = sizer{limit: z.limit} }

// sizeOf counts a terminator for each record.
func sizeOf(runs []feed.Run) int { return feed.Size(runs, 1) }
