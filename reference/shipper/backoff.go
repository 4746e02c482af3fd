package shipper

import "time"

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

// A backoff spaces out attempts at something that keeps failing. The first
// retry is immediate, since one failure is often just a stale connection.
type backoff struct {
	failures int
	until    time.Time
}

func (b *backoff) fail(now time.Time) {
	var delay time.Duration
	if b.failures > 0 {
		delay = min(firstBackoff<<min(b.failures-1, 16), maxBackoff)
	}
	b.failures, b.until = b.failures+1, now.Add(delay)
}

func (b *backoff) remaining(now time.Time) time.Duration {
	left := b.until.Sub(now)
	// A longer wait than the cap means that the clock was set back.
	if left < 0 || left > maxBackoff {
		return 0
	}
	return left
}
