package shipping

import (
	"bytes"
	"iter"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/traffic"
)

// A tally is an audit that a sink's goroutines and a run share.
type tally struct {
	// keepsLF is the shipper's claim.
	keepsLF bool
	// news has a value when nothing more is owed, or there is a flaw.
	news chan struct{}

	mu    sync.Mutex
	audit *traffic.Audit
	// latest is when the last fresh line arrived.
	latest time.Time
	// watch, if set, is told of each fresh line.
	watch func(number int, arrived time.Time)
}

func newTally(audit *traffic.Audit) *tally { return &tally{audit: audit, news: make(chan struct{}, 1)} }

func (t *tally) take(records iter.Seq[[]byte]) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.audit.Arrived()
	for record := range records {
		if t.keepsLF {
			record = bytes.TrimSuffix(record, []byte("\n"))
		}
		if number, fresh := t.audit.Take(record); fresh && t.watch != nil {
			t.watch(number, now)
		}
	}
	if t.audit.Arrived() > before {
		t.latest = now
	}
	if t.audit.Owed() == 0 || t.audit.Flaw() != nil {
		select {
		case t.news <- struct{}{}:
		default:
		}
	}
}

// with holds the tally still for the length of a call.
func (t *tally) with(call func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	call()
}

// A standing is a tally at one moment.
type standing struct {
	arrived, owed int
	latest        time.Time
	flaw          *traffic.Flaw
}

func (t *tally) standing() standing {
	t.mu.Lock()
	defer t.mu.Unlock()
	return standing{t.audit.Arrived(), t.audit.Owed(), t.latest, t.audit.Flaw()}
}
