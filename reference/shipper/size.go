package shipper

import (
	"slices"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// rarestGrowth is how many deliveries at most pass before a larger one is tried again.
const rarestGrowth = 255

// A span is the sequence numbers from start up to, but not including, end.
type span struct{ start, end uint64 }

func (s span) count() int { return int(s.end - s.start) }

// A sizer finds how much the sink takes at once. It halves a delivery that keeps
// failing, whatever the error, which also closes in on a record that causes one.
type sizer struct {
	// limit is in bytes. Zero means a whole window.
	limit int
	// failures counts those in a row. unchanged is true if the last left the limit alone.
	failures  int
	unchanged bool
	// failedEnd is the end of the last delivery that was halved. The limit does not grow
	// before it, or a bad record would be met at full size again and again.
	failedEnd uint64
	// The limit doubles after more than patience deliveries have passed at it. Patience
	// rises whenever that fails, so a receiver's fixed limit costs few requests.
	passed, patience int
	grown            bool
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

// fail reports whether the next delivery will be smaller. One failure that the sink
// does not put down to the request is often just a stale connection.
func (z *sizer) fail(a attempt, cause Cause) (halved bool) {
	z.failures++
	if z.unchanged = a.count() == 1 || cause != Refused && z.failures == 1; z.unchanged {
		return false
	}
	if z.grown {
		z.patience = min(2*z.patience+1, rarestGrowth)
	}
	z.limit, z.failedEnd, z.passed, z.grown = sizeOf(a.runs)/2, a.end, 0, false
	return true
}

func (z *sizer) pass(a attempt) {
	if z.unchanged {
		// What failed has now passed as it was, so its size was not the matter.
		*z = sizer{}
		return
	}
	if z.failures = 0; !a.limited || a.end < z.failedEnd {
		return
	}
	if z.grown {
		z.patience, z.grown = 0, false
	}
	if z.passed++; z.passed > z.patience {
		z.limit, z.passed, z.grown = 2*max(z.limit, sizeOf(a.runs)), 0, true
	}
}

// explain is called when one record has turned out to be the cause.
func (z *sizer) explain() { *z = sizer{limit: z.limit} }

func sizeOf(runs []feed.Run) (size int) {
	for _, run := range runs {
		for _, record := range run.Records {
			size += len(record.Body) + 1
		}
	}
	return size
}
