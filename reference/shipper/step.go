package shipper

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// Looking through thousands of quiet files before each delivery would make a
// backlog take quadratic time. So while there is other work, a source that had
// nothing is left alone for a multiple of the time that it took to say so.
const (
	idleBackoffFactor = 10
	maxIdleBackoff    = time.Second
)

// maxDiskBackoff bounds the rest that a failing disk gets. Nothing is read meanwhile, so
// a longer one would leave files unread, and perhaps destroyed, after the disk is mended.
const maxDiskBackoff = 500 * time.Millisecond

// A stepResult is the outcome of one step.
type stepResult struct {
	busy bool
	// more is true if a source has more to give at once.
	more bool
	// passedOver is true if a source was in its idle backoff.
	passedOver bool
	// sourceErr is trouble with files. stallErr is trouble with the state
	// directory or the sink, which holds up every record.
	sourceErr, stallErr error
}

// A stepMode is what differs between Step and the loops of Run and Drain.
type stepMode struct {
	// concurrent lets a delivery run on another goroutine.
	concurrent bool
	// stop ends when no further delivery is to begin.
	stop context.Context
}

// Step does one bounded round: it reads a batch from each source, stores them,
// makes one delivery and trims the log. It never sleeps. busy means that another
// Step would make progress at once. An error is a report, after which Step
// should be called as usual; what failed is retried within MaxBackoff by the clock.
// While a source has more, a delivery's outcome is reported by the next Step.
func (s *Shipper) Step(ctx context.Context) (busy bool, err error) {
	if err := s.usable(ctx); err != nil {
		return false, err
	}
	r := s.step(ctx, stepMode{stop: ctx})
	return r.busy, errors.Join(r.sourceErr, r.stallErr)
}

func (s *Shipper) usable(ctx context.Context) error {
	if s.closed {
		return ErrClosed
	}
	return ctx.Err()
}

// step leaves a delivery's answer for the next step while the sources have more, so that
// the sink and the disk can work at once. They really do only in the concurrent mode. The
// writes to the log are the same either way, so a simulation of one holds for the other.
// An answer that takes longer than Poll is left too, and reading goes on as in an outage.
func (s *Shipper) step(ctx context.Context, p stepMode) stepResult {
	var r stepResult
	stored := s.commitRetry.remaining(s.options.Now()) == 0 && s.committed(&r, s.ingest(&r))
	if s.forwarder.underway && s.answered(&r) {
		if s.collect(&r, nil); stored && s.ackUnstored() {
			s.committed(&r, s.commit())
		}
	}
	if s.ackUnstored() {
		// The log could not take it, and trimming may be what will free the disk.
		s.storageFailed(&r, s.store.moveBookmark(s.forwarder.acked))
	}
	switch {
	case s.forwarder.underway:
	case s.ackUnstored():
		// Delivering on would let a crash repeat any number of records.
		r.busy = false
	case p.stop.Err() != nil:
		// One begun now might not get its answer in time, and would be repeated.
		r.busy = true
	case s.forwarder.retry.remaining(s.options.Now()) == 0:
		s.forward(ctx, &r, p.concurrent)
	}
	s.storageFailed(&r, s.store.trim())
	if !r.busy {
		s.storageFailed(&r, s.store.markIfIdle())
	}
	s.publish()
	// No step may say that all is done without having asked every source.
	s.backlogged, r.busy = r.busy, r.busy || r.passedOver
	return r
}

// ingest moves one batch from each source into the log.
func (s *Shipper) ingest(r *stepResult) error {
	if !s.store.writable() {
		if err := s.store.reopen(); err != nil {
			return err
		}
	}
	if s.forwarder.lent {
		s.entries, s.inFlight, s.forwarder.lent = s.inFlight, s.entries, false
	}
	s.entries.reset()
	more, err := s.read(r)
	if err != nil {
		return err
	}
	if !s.entries.empty() || s.ackUnstored() {
		if err := s.commit(); err != nil {
			return err
		}
	}
	s.commitRetry, r.busy, r.more = backoff{}, more, more
	for i := range s.inputs {
		if in := &s.inputs[i]; in.resumed {
			// A commit can give a source something to do, such as forgetting a file.
			r.busy, in.unstored = r.busy || in.unstored, false
			s.sourceFailed(r, in, in.Commit())
		}
	}
	return nil
}

func (s *Shipper) commit() error {
	if err := s.store.begin(&s.entries); err != nil {
		return err
	}
	before := s.store.head.sequence
	if err := s.store.commit(&s.entries, s.forwarder.acked); err != nil {
		return fmt.Errorf("store a batch: %w", err)
	}
	s.counts.RecordsRead += s.store.head.sequence - before
	return nil
}

// committed reports whether err is nil, and otherwise gives the disk a rest.
func (s *Shipper) committed(r *stepResult, err error) bool {
	if err != nil {
		s.commitRetry.fail(s.options.Now(), min(s.options.MaxBackoff, max(s.options.MaxPoll, maxDiskBackoff)))
		s.storageFailed(r, err)
	}
	return err == nil
}

// read buffers a batch from each source, unless the backlog is at its limit.
func (s *Shipper) read(r *stepResult) (more bool, err error) {
	s.setPaused(s.backlog() >= uint64(s.options.MaxBuffer) && !s.forwarder.search.needsRecords(s.unacked()))
	sequence := s.store.head.sequence
	for i := range s.inputs {
		in := &s.inputs[i]
		if in.unstored || !in.resumed {
			err := in.Resume(s.store.marksOf(in.Name()))
			in.resumed, in.unstored = err == nil, false
			s.sourceFailed(r, in, err)
		}
		if !in.resumed {
			continue
		}
		asked := s.options.Now()
		if s.backlogged && asked.Sub(in.idleAt).Abs() < in.idleBackoff {
			r.passedOver = true
			continue
		}
		batch, again, err := in.next(s.counts.Paused)
		s.sourceFailed(r, in, err)
		if in.idleBackoff = 0; !again && batch.Empty() {
			in.idleAt = s.options.Now()
			in.idleBackoff = min(idleBackoffFactor*in.idleAt.Sub(asked), maxIdleBackoff)
		}
		if more = more || again; batch.Empty() {
			continue
		}
		in.unstored = true
		if err := s.store.beginBatch(&s.entries); err != nil {
			return false, err
		}
		sequence += s.entries.addBatch(in.Name(), sequence, batch)
	}
	return more, nil
}

// next lets a source that may not be read still keep hold of its files.
func (in *input) next(paused bool) (batch feed.Batch, more bool, err error) {
	if !paused {
		return in.Next()
	}
	if watcher, ok := in.Source.(feed.Watcher); ok {
		batch, err = watcher.Watch()
	}
	return batch, false, err
}

func (s *Shipper) backlog() uint64 { return s.store.head.volume - s.forwarder.acked.volume }

func (s *Shipper) unacked() span { return span{s.forwarder.acked.sequence, s.store.head.sequence} }

// ackUnstored reports whether a crash now would repeat records.
func (s *Shipper) ackUnstored() bool { return s.forwarder.acked.sequence > s.store.acked.sequence }

func (s *Shipper) setPaused(paused bool) {
	// The buffer can fill before the sink's first failure is known, as well as after.
	if s.pauseLogged = s.pauseLogged && paused; paused && !s.pauseLogged && s.forwarder.retry.failures > 0 {
		s.pauseLogged = true
		s.options.Logger.Warn("the buffer is full, so reading waits for the sink", "bytes", s.backlog())
	}
	s.counts.Paused = paused
}

func (s *Shipper) sourceFailed(r *stepResult, in *input, err error) {
	if err != nil {
		s.counts.SourceErrors++
		r.sourceErr = errors.Join(r.sourceErr, fmt.Errorf("source %s: %w", in.Name(), err))
	}
}

func (s *Shipper) storageFailed(r *stepResult, err error) {
	if err != nil {
		s.counts.StorageErrors++
		r.stallErr = errors.Join(r.stallErr, err)
	}
}
