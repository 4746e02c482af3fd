package bench

import (
	"bytes"
	"iter"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
)

// arrivals wraps an audit that a sink's goroutines and a run share.
type arrivals struct {
	// keepsLF is the shipper's claim.
	keepsLF bool
	// settled has a value when nothing more is owed, or there is a violation.
	settled chan struct{}

	mu    sync.Mutex
	audit *traffic.Audit
	// latest is when the last fresh line arrived.
	latest time.Time
	// watch, if set, is told of each fresh line.
	watch func(number int, arrived time.Time)
}

func newArrivals(audit *traffic.Audit) *arrivals {
	return &arrivals{audit: audit, settled: make(chan struct{}, 1)}
}

func (a *arrivals) take(records iter.Seq[[]byte]) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.audit.Arrived
	for record := range records {
		if a.keepsLF {
			record = bytes.TrimSuffix(record, []byte("\n"))
		}
		if number, fresh := a.audit.Take(record); fresh && a.watch != nil {
			a.watch(number, now)
		}
	}
	if a.audit.Arrived > before {
		a.latest = now
	}
	if a.audit.Owed == 0 || a.audit.Violation != nil {
		select {
		case a.settled <- struct{}{}:
		default:
		}
	}
}

// with holds the audit still for the length of a call.
func (a *arrivals) with(call func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	call()
}

// snapshot returns the counts, and when the last fresh line arrived.
func (a *arrivals) snapshot() (traffic.Counts, time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.audit.Counts, a.latest
}
