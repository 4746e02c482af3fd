package shipper

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// A forwarder carries records from the log to the sink.
type forwarder struct {
	// window starts at what the sink has; the store learns of that with the next commit.
	window
	// ahead holds a probe that lies beyond the window.
	ahead  window
	size   sizer
	search search

	sink  Sink
	retry backoff
	// failure is why the first record of the backlog was last not taken.
	failure error
	// splitLoggedAt keeps a receiver's fixed limit from filling the log.
	splitLoggedAt time.Time

	attempt attempt
	// underway is true from an offer until its answer has been collected.
	underway bool
	// lent is true while that delivery may be using the latest entry buffer, and overdue
	// once a wait for its answer has run out.
	lent, overdue bool
	answer        chan error
}

// An attempt is the records of one delivery.
type attempt struct {
	span
	runs                 []feed.Run
	limited, late, probe bool
}

func (s *Shipper) forward(ctx context.Context, r *stepResult, concurrent bool) {
	f := &s.forwarder
	before := f.acked
	// What was loaded before a bad entry is sound, and is delivered all the same.
	loadErr := errors.Join(f.load(s.store, &s.entries), s.choose())
	s.storageFailed(r, loadErr)
	if f.attempt.count() == 0 {
		f.advance(0)
		r.busy = r.busy || f.acked != before && (s.backlog() > 0 || s.counts.Paused)
		s.recheck(ctx, r, loadErr)
		return
	}
	stream, _ := s.store.streamOf(f.attempt.start)
	if f.offer(ctx, stream, concurrent); loadErr != nil || !r.more && s.answered(r) {
		s.collect(r, loadErr)
	}
}

// answered waits for the answer to an offer, but only until the sources are due again. A sink
// that hangs must not keep them from being read, since their files may not outlast it.
func (s *Shipper) answered(r *stepResult) bool {
	f := &s.forwarder
	if len(f.answer) > 0 {
		return true
	}
	if !f.overdue || !r.more {
		select {
		case err := <-f.answer:
			f.answer <- err
			return true
		case <-time.After(s.options.Poll):
		}
	}
	f.overdue, r.busy = true, true
	return false
}

// choose sets the next attempt. After an error that is still one that can be made.
func (s *Shipper) choose() (err error) {
	f := &s.forwarder
	if f.search.left > 0 {
		if err = s.chooseProbe(); err == nil {
			return nil
		}
		f.search.probed(s.unacked(), s.options.Now(), false, Unavailable)
	}
	for f.attempt = (attempt{}); f.count() > 0; f.advance(1) {
		if most, late := f.search.inOrder(f.acked.sequence, f.count()); most > 0 {
			_, end := s.store.streamOf(f.acked.sequence)
			runs, limited := f.size.cut(f.runs, int(min(uint64(most), end-f.acked.sequence)))
			records := span{f.acked.sequence, f.acked.sequence + uint64(countRecords(runs))}
			f.attempt = attempt{span: records, runs: runs, limited: limited, late: late}
			break
		}
	}
	return err
}

func (s *Shipper) chooseProbe() error {
	f := &s.forwarder
	sequence, holder := f.search.nextProbe(s.unacked()), &f.window
	if sequence >= f.loaded.sequence {
		holder = &f.ahead
		if err := holder.seek(s.store.log, f.loaded, sequence); err != nil {
			return err
		}
	}
	f.attempt = attempt{span: span{sequence, sequence + 1}, runs: holder.record(sequence), probe: true}
	// After a crash, what the probe may have overtaken must be known to be late.
	return f.search.save(s.store)
}

// offer hands the attempt to the sink, on a goroutine if concurrent is set. Nothing
// that it points into may change before collect.
func (f *forwarder) offer(ctx context.Context, stream string, concurrent bool) {
	if f.offered = true; f.attempt.late {
		stream += LateSuffix
	}
	if delivery := (Delivery{Stream: stream, Sequence: f.attempt.start, Runs: f.attempt.runs}); concurrent {
		go f.deliver(ctx, delivery)
	} else {
		f.deliver(ctx, delivery)
	}
	f.underway, f.lent, f.overdue = true, true, false
}

func (f *forwarder) deliver(ctx context.Context, d Delivery) { f.answer <- f.sink.Deliver(ctx, d) }

// awaitDelivery collects the answer to a delivery that the last step left under way. If that is a
// refusal, the records are offered again as usual.
func (s *Shipper) awaitDelivery() stepResult {
	var r stepResult
	if s.forwarder.underway {
		s.collect(&r, nil)
		s.publish()
	}
	return r
}

// collect waits for the answer to an offer, and decides what follows.
func (s *Shipper) collect(r *stepResult, loadErr error) {
	f := &s.forwarder
	err := <-f.answer
	f.underway, f.lent = false, false
	failure, explained := errors.AsType[*DeliveryError](err)
	if !explained {
		failure = &noExplanation
	}
	if err != nil {
		s.counts.SinkErrors++
	} else {
		s.counts.Deliveries++
		s.counts.RecordsDelivered += uint64(f.attempt.count())
		f.retry = backoff{}
	}
	next, searched := retryNow, f.attempt.probe || f.search.failures > 0
	switch {
	case f.attempt.probe:
		next = f.search.probed(s.unacked(), s.options.Now(), err == nil, failure.Cause)
	case err != nil:
		f.failure = fmt.Errorf("deliver the records from %d on: %w", f.attempt.start, err)
		next = s.failed(failure, err)
	default:
		f.size.pass(f.attempt, s.options.Now())
		f.search.notePass(f.attempt, s.options.Now())
		f.advance(f.attempt.count())
		f.ahead.release()
	}
	f.detach()
	if next == setAside {
		next = s.setAside(r, err)
	}
	// Within a burst, the next probe's own save does for this one.
	if searched && f.search.left == 0 {
		s.storageFailed(r, f.search.save(s.store))
	}
	if failure.RetryAfter > s.options.MaxBackoff {
		s.options.Logger.Info("the sink asks for a pause", "wait", failure.RetryAfter)
	}
	waits := next == retryLater || failure.RetryAfter > 0
	if waits {
		r.stallErr = errors.Join(r.stallErr, f.failure)
	}
	if waits || loadErr != nil {
		f.retry.fail(s.options.Now(), s.options.MaxBackoff)
		f.retry.extend(s.options.Now(), failure.RetryAfter)
	}
	r.busy = r.busy || !waits
}

var noExplanation = DeliveryError{Cause: Unavailable}

// failed follows a failure of the backlog's first records.
func (s *Shipper) failed(failure *DeliveryError, err error) action {
	f := &s.forwarder
	f.search.noteFailure(f.attempt, failure.Cause, s.options.Now())
	cause := failure.Cause
	if failure.RetryAfter > 0 {
		// The receiver itself puts it down to the time.
		cause = Unavailable
	}
	halved := f.size.fail(f.attempt, cause, s.options.Now())
	switch {
	case f.attempt.count() == 1:
		f.search.transient = f.size.transient(cause)
		return f.search.decide(s.unacked(), s.options.Now())
	case !halved:
		return retryLater
	}
	if s.counts.Splits++; f.size.transient(cause) {
		// Each size gets the same waits, and not ever longer ones.
		f.retry = backoff{}
	}
	if cause != Unavailable && s.options.Now().Sub(f.splitLoggedAt).Abs() >= repeatAfter {
		f.splitLoggedAt = s.options.Now()
		s.options.Logger.Info("a delivery failed, so smaller ones are tried", "records", f.attempt.count(), "bytes", sizeOf(f.attempt.runs), "error", err)
	}
	// Halving ends within a few requests, and after a wait there would be no telling
	// whether the size or the time had helped.
	return retryNow
}

func (s *Shipper) setAside(r *stepResult, reason error) action {
	f := &s.forwarder
	path, err := s.store.keepRefused(f.attempt.start, f.runs[0])
	if err != nil {
		s.storageFailed(r, err)
		f.search.undecided = false
		return retryLater
	}
	s.counts.RecordsSetAside++
	s.options.Logger.Warn("set aside a record that the sink refuses while it takes others",
		"path", path, "sequence", f.attempt.start, "bytes", len(f.runs[0].Records[0].Body), "error", reason)
	f.advance(1)
	f.size.blameRecord()
	f.search.noteAside(s.options.Now())
	f.retry = backoff{}
	return retryNow
}

// recheck is what a step does with the sink when there is nothing to deliver.
func (s *Shipper) recheck(ctx context.Context, r *stepResult, loadErr error) {
	f := &s.forwarder
	var err error
	if sink, ok := f.sink.(Rechecker); ok {
		err = sink.Recheck(ctx)
	}
	if err != nil {
		s.counts.SinkErrors++
		r.stallErr = errors.Join(r.stallErr, err)
	}
	if err != nil || loadErr != nil {
		f.retry.fail(s.options.Now(), s.options.MaxBackoff)
	} else {
		f.retry = backoff{}
	}
}
