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
	// leastBlindRest holds where no probe can show that the receiver is taking records.
	leastBlindRest = time.Second
	longestRest    = time.Minute

	// ownRests is how many records of a run get a rest each. Then the 8th does, the 16th, and so on.
	ownRests = 4

	// Each time that a good record was seen to fail in a row, up to mostFlukes, adds
	// strikesPerFluke. That is forgotten after flukeMemory without another.
	strikesPerFluke = 8
	mostFlukes      = 32
	flukeMemory     = 10 * time.Minute
)

// A history is what is known of when the receiver takes records.
type history struct {
	// since is when it last took any, or else first failed.
	since time.Time
	// rest is how long it had then gone without, the last time that a failure came between.
	// longest is the most that it has been for the probes of this search.
	rest, longest time.Duration
	known, failed bool
	// asides counts the records set aside since then.
	asides uint

	// flukes is the most failures in a row of a record that was then taken, and flukeRest
	// the longest rest that such a record needed.
	flukes    int
	flukeRest time.Duration
	flukeAt   time.Time
	// recurring is true if there was more than one such record, so it was no mere outage.
	recurring bool
}

func (y *history) fail(now time.Time) {
	if y.since.IsZero() {
		y.since, y.rest = now, max(y.rest, unknownRest)
	}
	if (!y.failed || !y.recurring) && now.Sub(y.flukeAt).Abs() > flukeMemory {
		y.flukes, y.flukeRest = 0, 0
	}
	y.failed = true
}

// pass hears of records that were taken after they had failed so many times on their own.
func (y *history) pass(now time.Time, failures int) {
	switch rest := min(now.Sub(y.since).Abs(), longestRest); {
	case !y.failed:
	case !y.known:
		y.rest = max(rest, unknownRest)
	case y.asides > 0 && failures == 0:
		// The wait for a verdict was ours, and must not lengthen the next.
		y.rest = min(rest, y.rest)
	default:
		y.rest = rest
	}
	if y.longest = max(y.longest, y.rest); failures > 0 {
		y.recurring = y.flukes > 0
		y.flukes, y.flukeRest, y.flukeAt = min(max(y.flukes, failures), mostFlukes), max(y.flukeRest, y.rest), now
	}
	y.since, y.known, y.failed, y.asides = now, true, false, 0
}

// setAside gives the next record a rest of its own, since the requests for this one may
// have used up a quota. That is spared only in a long run, at a receiver with no flukes.
func (y *history) setAside(now time.Time) {
	if y.asides++; y.asides <= ownRests || bits.OnesCount(y.asides) == 1 || y.flukes > 0 {
		y.since = now
	}
}

// rested reports whether a failure is a strike. witnessed is true if the last
// deliveries that the receiver took were probes.
func (y *history) rested(now time.Time, witnessed bool) bool {
	rest := y.rest
	if y.asides > 0 {
		// This record was overtaken, perhaps by probes that used up a saved quota.
		if rest = max(rest, y.flukeRest); y.asides < ownRests {
			rest = max(rest, y.longest)
		}
	}
	if !witnessed {
		rest = max(rest, y.flukeRest, leastBlindRest)
	}
	return now.Sub(y.since).Abs() >= 2*rest
}
