package shipper

// A rate limit and a receiver that fails at random both refuse one record and take the
// next, just as a bad record makes them do. So a failure counts against a record, as a
// strike, only if the receiver had rested for longer than it needed to take another, and
// it takes more strikes than chance would give. Rest is the time since anything was taken,
// so that one rest can serve many records of a long run of bad ones.

import (
	"math/bits"
	"time"
)

const (
	// unknownRest is assumed before the first delivery of a run that is taken.
	unknownRest = 3 * time.Second
	// leastUnprobedRest holds where no probe can show that the receiver is taking records.
	leastUnprobedRest = time.Second
	longestRest       = time.Minute

	// ownRests is how many records of a run get a rest each. Then the 8th does, the 16th, and so on.
	ownRests = 4

	// Each time that a good record was seen to fail in a row, up to mostTransients, adds
	// strikesPerTransient. That is forgotten after transientMemory without another.
	strikesPerTransient = 8
	mostTransients      = 32
	transientMemory     = 10 * time.Minute
)

// A receiverHistory is what is known of when the receiver takes records.
type receiverHistory struct {
	// since is when it last took any, or else first failed.
	since time.Time
	// rest is how long it had then gone without, the last time that a failure came between.
	// longest is the most that it has been for the probes of this search.
	rest, longest time.Duration
	known, failed bool
	// setAsides counts the records set aside since then.
	setAsides uint

	// transientFailures is the most failures in a row of a record that was then taken, and transientRest
	// the longest rest that such a record needed.
	transientFailures int
	transientRest     time.Duration
	transientAt       time.Time
	// recurring is true if there was more than one such record, so it was no mere outage.
	recurring bool
}

func (y *receiverHistory) fail(now time.Time) {
	if y.since.IsZero() {
		y.since, y.rest = now, max(y.rest, unknownRest)
	}
	if (!y.failed || !y.recurring) && now.Sub(y.transientAt).Abs() > transientMemory {
		y.transientFailures, y.transientRest = 0, 0
	}
	y.failed = true
}

// pass hears of records that were taken after they had failed so many times on their own.
func (y *receiverHistory) pass(now time.Time, failures int) {
	switch rest := min(now.Sub(y.since).Abs(), longestRest); {
	case !y.failed:
	case !y.known:
		y.rest = max(rest, unknownRest)
	case y.setAsides > 0 && failures == 0:
		// The wait before setting it aside was ours, and must not lengthen the next.
		y.rest = min(rest, y.rest)
	default:
		y.rest = rest
	}
	if y.longest = max(y.longest, y.rest); failures > 0 {
		y.recurring = y.transientFailures > 0
		y.transientFailures, y.transientRest, y.transientAt = min(max(y.transientFailures, failures), mostTransients), max(y.transientRest, y.rest), now
	}
	y.since, y.known, y.failed, y.setAsides = now, true, false, 0
}

// setAside gives the next record a rest of its own, since the requests for this one may
// have used up a quota. That is spared only in a long run, at a receiver with no transient failures.
func (y *receiverHistory) setAside(now time.Time) {
	if y.setAsides++; y.setAsides <= ownRests || bits.OnesCount(y.setAsides) == 1 || y.transientFailures > 0 {
		y.since = now
	}
}

// rested reports whether a failure is a strike. probesPassed is true if the last
// deliveries that the receiver took were probes.
func (y *receiverHistory) rested(now time.Time, probesPassed bool) bool {
	rest := y.rest
	if y.setAsides > 0 {
		// This record was overtaken, perhaps by probes that used up a saved quota.
		if rest = max(rest, y.transientRest); y.setAsides < ownRests {
			rest = max(rest, y.longest)
		}
	}
	if !probesPassed {
		rest = max(rest, y.transientRest, leastUnprobedRest)
	}
	return now.Sub(y.since).Abs() >= 2*rest
}
