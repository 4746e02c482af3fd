package shipper

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Looking through thousands of quiet files before each delivery would make a
// backlog take quadratic time. So while there is other work, a source that had
// nothing is left alone for a multiple of the time that it took to say so.
const (
	lullFactor  = 10
	longestLull = time.Second
)

// A round is the outcome of one step.
type round struct {
	busy bool
	// passedOver is true if a source was in its lull.
	passedOver bool
	// sourceErr is trouble with files. stallErr is trouble with the state
	// directory or the sink, which holds up every record.
	sourceErr, stallErr error
}

// Step does one bounded round: it reads a batch from each source, stores them,
// makes one delivery and trims the log. It never sleeps. busy means that another
// Step would make progress at once. An error is a report, after which Step
// should be called as usual; what failed is retried within MaxBackoff by the clock.
func (s *Shipper) Step(ctx context.Context) (busy bool, err error) {
	if err := s.usable(ctx); err != nil {
		return false, err
	}
	r := s.step(ctx)
	return r.busy, errors.Join(r.sourceErr, r.stallErr)
}

func (s *Shipper) usable(ctx context.Context) error {
	if s.closed {
		return ErrClosed
	}
	return ctx.Err()
}

func (s *Shipper) step(ctx context.Context) round {
	var r round
	if s.commitRetry.remaining(s.options.Now()) == 0 {
		if err := s.ingest(&r); err != nil {
			s.commitRetry.fail(s.options.Now(), s.options.MaxBackoff)
			s.storageFailed(&r, err)
		}
	}
	if s.ackUnstored() {
		// The log could not take it, and trimming may be what will free the disk.
		s.storageFailed(&r, s.store.moveBookmark(s.forwarder.acked))
	}
	// Delivering on while no acknowledgement can be stored would let a crash
	// repeat any number of records.
	if !s.ackUnstored() && s.forwarder.retry.remaining(s.options.Now()) == 0 {
		s.forward(ctx, &r)
	}
	s.storageFailed(&r, s.store.trim())
	s.publish()
	// No step may say that all is done without having asked every source.
	s.pressed, r.busy = r.busy, r.busy || r.passedOver
	return r
}

// ingest moves one batch from each source into the log.
func (s *Shipper) ingest(r *round) error {
	if !s.store.writable() {
		if err := s.store.heal(); err != nil {
			return err
		}
	}
	s.draft.reset()
	more, err := s.read(r)
	if err != nil {
		return err
	}
	if !s.draft.empty() || s.ackUnstored() {
		if err := s.store.begin(&s.draft); err != nil {
			return err
		}
		before := s.store.head.sequence
		if err := s.store.commit(&s.draft, s.forwarder.acked); err != nil {
			return fmt.Errorf("store a batch: %w", err)
		}
		s.counts.RecordsRead += s.store.head.sequence - before
	}
	s.commitRetry, r.busy = backoff{}, more
	for i := range s.inputs {
		if in := &s.inputs[i]; in.resumed {
			// A commit can give a source something to do, such as forgetting a file.
			r.busy, in.unstored = r.busy || in.unstored, false
			s.sourceFailed(r, in, in.Commit())
		}
	}
	return nil
}

// read drafts a batch from each source, unless the backlog is at its limit.
func (s *Shipper) read(r *round) (more bool, err error) {
	s.setPaused(s.backlog() >= uint64(s.options.MaxBuffer))
	sequence := s.store.head.sequence
	for i := range s.inputs {
		in := &s.inputs[i]
		if in.unstored || !in.resumed {
			err := in.Resume(s.store.marksOf(in.Name()))
			in.resumed, in.unstored = err == nil, false
			s.sourceFailed(r, in, err)
		}
		if !in.resumed || s.counts.Paused {
			continue
		}
		asked := s.options.Now()
		if s.pressed && asked.Sub(in.idleAt).Abs() < in.lull {
			r.passedOver = true
			continue
		}
		batch, again, err := in.Next()
		s.sourceFailed(r, in, err)
		if in.lull = 0; !again && batch.Empty() {
			in.idleAt = s.options.Now()
			in.lull = min(lullFactor*in.idleAt.Sub(asked), longestLull)
		}
		if more = more || again; batch.Empty() {
			continue
		}
		in.unstored = true
		if err := s.store.begin(&s.draft); err != nil {
			return false, err
		}
		sequence += s.draft.addBatch(in.Name(), sequence, batch)
	}
	return more, nil
}

func (s *Shipper) forward(ctx context.Context, r *round) {
	f := &s.forwarder
	before := f.acked
	// What was loaded before a bad entry is sound, and is delivered all the same.
	loadErr := f.load(s.store, &s.draft)
	s.storageFailed(r, loadErr)
	count, err := f.deliver(ctx, s.store.stream)
	if err != nil {
		s.counts.SinkErrors++
		r.stallErr = errors.Join(r.stallErr, err)
	}
	if err != nil || loadErr != nil {
		f.retry.fail(s.options.Now(), s.options.MaxBackoff)
	} else {
		f.retry = backoff{}
	}
	if count > 0 {
		s.counts.Deliveries++
		s.counts.RecordsDelivered += uint64(count)
	}
	if f.acked != before && (count > 0 || s.backlog() > 0 || s.counts.Paused) {
		r.busy = true
	}
}

func (s *Shipper) backlog() uint64 { return s.store.head.volume - s.forwarder.acked.volume }

// ackUnstored reports whether a crash now would repeat records.
func (s *Shipper) ackUnstored() bool { return s.forwarder.acked.sequence > s.store.acked.sequence }

func (s *Shipper) setPaused(paused bool) {
	if paused && !s.counts.Paused && s.forwarder.retry.failures > 0 {
		s.options.Logger.Warn("the buffer is full, so reading waits for the sink", "bytes", s.backlog())
	}
	s.counts.Paused = paused
}

func (s *Shipper) sourceFailed(r *round, in *input, err error) {
	if err != nil {
		s.counts.SourceErrors++
		r.sourceErr = errors.Join(r.sourceErr, fmt.Errorf("source %s: %w", in.Name(), err))
	}
}

func (s *Shipper) storageFailed(r *round, err error) {
	if err != nil {
		s.counts.StorageErrors++
		r.stallErr = errors.Join(r.stallErr, err)
	}
}
