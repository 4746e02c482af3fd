package play

import (
	"bytes"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Recorder collects a history from the workload and the sink, which may be
// different goroutines.
type Recorder struct {
	now     func() time.Duration
	mu      sync.Mutex
	history history.History
	claims  spec.Claims
	model   *check.DeliveryModel
	// written and delivered weigh the data that went in and came out.
	written, delivered int
}

// RecordWeight is what a record weighs besides its bytes.
const RecordWeight = 64

// NewRecorder returns a recorder that stamps events with now.
func NewRecorder(claims spec.Claims, now func() time.Duration) *Recorder {
	return &Recorder{now: now, claims: claims, model: check.NewDeliveryModel(claims)}
}

// Reuse has an empty recorder overwrite buffer, which saves it from growing a history.
func (r *Recorder) Reuse(buffer history.History) { r.history = buffer[:0] }

// Record adds an event, whose data must not change afterwards.
func (r *Recorder) Record(e history.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.At = r.now()
	r.add(e)
}

// Continue has an empty recorder begin with the events of another run.
func (r *Recorder) Continue(events history.History) {
	for _, e := range events {
		r.add(e)
	}
}

func (r *Recorder) add(e history.Event) {
	switch e.Kind {
	case history.Delivered:
		r.delivered += len(e.Data) + RecordWeight
	case history.Wrote, history.Found:
		r.written += len(e.Data) + RecordWeight*bytes.Count(e.Data, []byte("\n"))
	default:
	}
	r.history = append(r.history, e)
	r.model.Apply(&r.history[len(r.history)-1])
}

// RecordDrop adds the cutting of a connection, which is an outage of no length.
func (r *Recorder) RecordDrop() {
	r.Record(history.Event{Kind: history.SinkDown, Text: "it cuts a connection"})
	r.Record(history.Event{Kind: history.SinkUp})
}

// RecordHang adds the firing of a fault that leaves a connection silent.
func (r *Recorder) RecordHang(f sinkfault.Fault) {
	r.Record(history.Event{Kind: history.Hung, Text: "the sink " + f.String()})
}

// History is the events so far.
func (r *Recorder) History() history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history
}

// Flooded reports whether the subject has delivered so much more than was written
// that its world should end it, to keep the history bounded.
func (r *Recorder) Flooded() bool { return r.Capacity() < 0 }

// Capacity is how many more bytes the subject may deliver before it has flooded the sink.
func (r *Recorder) Capacity() int {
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

// Claims are those of the subject.
func (r *Recorder) Claims() spec.Claims { return r.claims }

// Now is the time that an event would get.
func (r *Recorder) Now() time.Duration { return r.now() }

// Outstanding counts the records that the last wait asked for, and that have not arrived.
func (r *Recorder) Outstanding() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.model.Outstanding()
}

// AwaitsPromised reports whether the subject promises to keep any of them across a crash.
func (r *Recorder) AwaitsPromised() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.model.AwaitsPromised()
}

// Expects reports whether the bytes are a form in which some record may arrive.
func (r *Recorder) Expects(data []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.model.Expects(data)
}

// LinesWritten counts those that went through a path.
func (r *Recorder) LinesWritten(path string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.model.Written(path)
}

// Undelivered reports whether a line of the path's last generation is still to
// arrive. It asks a model of its own, since the question must leave no trace.
func (r *Recorder) Undelivered(path string) bool {
	events, model := r.History(), check.NewDeliveryModel(r.claims)
	for i := range events {
		model.Apply(&events[i])
	}
	model.Apply(&history.Event{Kind: history.Awaiting, At: r.now(), Name: path, Offset: uint64(model.Written(path))})
	return model.Outstanding() > 0
}
