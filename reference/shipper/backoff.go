package shipper

import "time"

const firstBackoff = 100 * time.Millisecond

// A backoff spaces out attempts at something that keeps failing. The first
// retry is immediate, since one failure is often just a stale connection.
type backoff struct {
	failures int
	delay    time.Duration
	until    time.Time
}

func (b *backoff) fail(now time.Time, longest time.Duration) {
	if b.failures > 0 {
		b.delay = min(max(2*b.delay, firstBackoff), longest)
	}
	b.failures, b.until = b.failures+1, now.Add(b.delay)
}

// extend makes the present wait at least as long as the other side asked for.
func (b *backoff) extend(now time.Time, wait time.Duration) {
	if wait > b.delay {
		b.delay, b.until = wait, now.Add(wait)
	}
}

func (b *backoff) remaining(now time.Time) time.Duration {
	left := b.until.Sub(now)
	// A longer wait than the delay means that the clock was set back.
	if left < 0 || left > b.delay {
		return 0
	}
	return left
}
