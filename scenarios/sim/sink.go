package sim

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The simulated sink speaks plain HTTP. It cannot block a subject that is stepped, so a call
// that it would leave unanswered times out at once.
type sinkState struct {
	sinkFaults sinkfault.Set
	// held is the first batch of a stall, and holder the process that sent it.
	held   subject.Batch
	holder *faults.FS
	// changes counts the records that it has taken, and the faults that are spent by firing once.
	changes int
	// unanswered counts how often each record has been taken since the sink last changed.
	unanswered map[keyedRecord]int
}

type keyedRecord struct {
	stream   string
	sequence uint64
	body     string
}

// hasTakenOften counts a delivery that gets no answer, and reports whether it has nothing new. A
// late sink leaves such a one untaken. Its sender is right to retry for hours, which would flood it.
func (h *sinkState) hasTakenOften(batch subject.Batch) bool {
	const often = 8
	if h.unanswered == nil {
		h.unanswered = map[keyedRecord]int{}
	}
	stale := true
	for i, record := range batch.Records {
		key := keyedRecord{batch.Stream, batch.Sequence + uint64(i), string(record)}
		h.unanswered[key]++
		stale = stale && h.unanswered[key] > often
	}
	return stale
}

func (h *shipperHost) SinkFault() *sinkfault.Injection { return h.sinkFaults.Lasting() }

func (*shipperHost) SinkProtocol() sinkfault.Protocol { return sinkfault.HTTP }

// Inject takes what a living process sent first into a stall that ends, as a real sink does.
func (h *shipperHost) Inject(i *sinkfault.Injection) error {
	if h.sinkFaults.Inject(i); i.Kind.Once() {
		return nil
	}
	held := h.holder != nil && !h.holder.Dead()
	if h.holder, h.unanswered = nil, nil; held && h.sinkFaults.Refuse(sinkfault.HTTP, sinkfault.Request{Records: h.held.Records}).By == nil {
		h.take(h.held)
		h.recorder.Record(history.Event{Kind: history.AckLost})
	}
	return nil
}

func (h *shipperHost) hold(batch subject.Batch, process *faults.FS) {
	if h.holder != nil && !h.holder.Dead() {
		return
	}
	h.held, h.holder = subject.Batch{Stream: batch.Stream, Sequence: batch.Sequence}, process
	for _, record := range batch.Records {
		h.held.Records = append(h.held.Records, bytes.Clone(record))
	}
}

func (h *shipperHost) take(batch subject.Batch) {
	// The subject may reuse its records, so the history gets a copy.
	copied := slices.Concat(batch.Records...)
	for i, record := range batch.Records {
		data := copied[:len(record):len(record)]
		copied = copied[len(record):]
		h.recorder.Record(history.Event{Kind: history.Delivered, Data: data, Name: batch.Stream, Offset: batch.Sequence + uint64(i)})
		h.changes++
	}
}

// A sink is one process's connection to the sink, and dies with that process.
type sink struct {
	host    *shipperHost
	process *faults.FS
}

// A movedSink is where a redirect points.
type movedSink struct{ sink }

func (s sink) Deliver(batch subject.Batch) error      { return s.deliver(batch, false) }
func (s movedSink) Deliver(batch subject.Batch) error { return s.deliver(batch, true) }

func (s sink) survives(moment string, when verdict.Moment) bool {
	if !s.process.Dead() {
		s.host.offerCrash(moment, verdict.Crash{When: when})
	}
	return !s.process.Dead()
}

func (s sink) deliver(batch subject.Batch, moved bool) error {
	h := s.host
	if a := h.sinkFaults.Refuse(sinkfault.HTTP, sinkfault.Request{Records: batch.Records, Moved: moved}); a.By != nil && !s.process.Dead() {
		return s.fail(a, batch)
	}
	if len(batch.Records) == 0 && !s.process.Dead() {
		// It is a health check, which nothing that waits for a delivery is spent on.
		return nil
	}
	if !s.survives("deliver", verdict.BeforeDelivery) {
		return faults.ErrKilled
	}
	if h.sinkFaults.Lasting() == nil {
		if i := h.sinkFaults.StopReading(sinkfault.Size(batch.Records)); i != nil {
			return s.fail(sinkfault.Answer{By: i}, batch)
		}
	}
	a := h.sinkFaults.Accept(sinkfault.HTTP, len(batch.Records))
	if a.By != nil && a.By.Kind == sinkfault.Drop {
		h.recorder.RecordDrop()
		return s.fail(a, batch)
	}
	if a.By != nil && a.By.Kind == sinkfault.Late && h.hasTakenOften(batch) {
		return s.fail(a, batch)
	}
	h.take(subject.Batch{Stream: batch.Stream, Sequence: batch.Sequence, Records: batch.Records[:a.Take]})
	switch {
	case !s.survives("ack", verdict.BeforeAck):
		if a.By != nil && a.By.Kind.Once() {
			// The crash came first, so the fault waits for another delivery.
			h.sinkFaults.Inject(a.By)
		}
		return faults.ErrKilled
	case a.By != nil && a.By.Kind == sinkfault.Status:
		a.By.Fire()
	case a.By != nil:
		return s.fail(a, batch)
	}
	h.recorder.Record(history.Event{Kind: history.Acknowledged})
	s.survives("", verdict.AfterAck)
	return nil
}

// fail fires a fault, and returns what the sender learns of it.
func (s sink) fail(a sinkfault.Answer, batch subject.Batch) error {
	if a.By.Kind.Once() {
		// Otherwise the clock would go on speeding up, and a wait leave the subject too few turns to retry.
		s.host.changes++
	}
	h, kind := s.host, a.By.Kind
	for _, e := range a.Events(batch.Records) {
		h.recorder.Record(e)
	}
	if a.HidesTaking(sinkfault.HTTP) || kind == sinkfault.Late {
		h.recorder.Record(history.Event{Kind: history.AckLost})
	}
	if a.By.Fire(); kind.Hangs() {
		h.recorder.RecordHang(a.By.Fault)
		return &subject.SinkError{Failure: subject.TimedOut}
	}
	failure := &subject.SinkError{Status: a.Status, RetryAfter: a.By.RetryAfter}
	switch {
	case a.Status == http.StatusTemporaryRedirect || a.Status == http.StatusPermanentRedirect:
		failure.Location = movedSink{s}
	case a.Status != 0:
	case kind == sinkfault.Close:
		failure.Failure = subject.Unreachable
	case kind == sinkfault.Stall:
		h.hold(batch, s.process)
		fallthrough
	case kind == sinkfault.Late:
		failure.Failure = subject.TimedOut
	default:
		failure.Failure = subject.Disconnected
	}
	return failure
}
