package script

import (
	"bytes"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Recorder collects a history from the workload and the sink, which may be
// different goroutines.
type Recorder struct {
	now     func() time.Duration
	mu      sync.Mutex
	history history.History
	claims  spec.Claims
	ledger  *check.DeliveryModel
	// written and delivered weigh the data that went in and came out.
	written, delivered int
}

// RecordWeight is what a record weighs besides its bytes.
const RecordWeight = 64

// NewRecorder returns a recorder that stamps events with now.
func NewRecorder(claims spec.Claims, now func() time.Duration) *Recorder {
	return &Recorder{now: now, claims: claims, ledger: check.NewDeliveryModel(claims)}
}

// Use has an empty recorder overwrite room, which saves it from growing a history.
func (r *Recorder) Use(room history.History) { r.history = room[:0] }

// Record adds an event, whose data must not change afterwards.
func (r *Recorder) Record(e history.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.At = r.now()
	switch e.Kind {
	case history.Delivered:
		r.delivered += len(e.Data) + RecordWeight
	case history.Wrote, history.Found:
		r.written += len(e.Data) + RecordWeight*bytes.Count(e.Data, []byte("\n"))
	default:
	}
	r.history = append(r.history, e)
	r.ledger.Apply(&r.history[len(r.history)-1])
}

// RecordDrop adds the cutting of a connection, which is an outage of no length.
func (r *Recorder) RecordDrop() {
	r.Record(history.Event{Kind: history.SinkDown, Text: "it cuts a connection"})
	r.Record(history.Event{Kind: history.SinkUp})
}

// History is the events so far.
func (r *Recorder) History() history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history
}

// Flooded reports whether the subject has delivered so much more than was written
// that its world should end it, to keep the history bounded.
func (r *Recorder) Flooded() bool { return r.Room() < 0 }

// Room is how many more bytes the subject may deliver before it has flooded the sink.
func (r *Recorder) Room() int {
	const times, slack = 50, 4 << 20
	r.mu.Lock()
	defer r.mu.Unlock()
	return times*r.written + slack - r.delivered
}

// Written weighs what the workload has written.
func (r *Recorder) Written() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.written
}

func (r *Recorder) outstanding() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger.Outstanding()
}

func (r *Recorder) linesWritten(path string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger.Written(path)
}

// undelivered reports whether a line of the path's last generation is still to
// arrive. It asks a ledger of its own, since the question must leave no trace.
func (r *Recorder) undelivered(path string) bool {
	events, ledger := r.History(), check.NewDeliveryModel(r.claims)
	for i := range events {
		ledger.Apply(&events[i])
	}
	ledger.Apply(&history.Event{Kind: history.Awaiting, At: r.now(), Name: path, Offset: uint64(ledger.Written(path))})
	return ledger.Outstanding() > 0
}
