package shipper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
)

const (
	// stopGrace lets a delivery under way finish, since one that is abandoned has
	// to be repeated.
	stopGrace = 5 * time.Second
	// repeatAfter keeps a lasting fault from filling the log at every poll.
	repeatAfter = 30 * time.Second
	// drainAttempts spans about three seconds of a sink's backoff.
	drainAttempts = 7
)

// Run steps until ctx ends, and then returns nil. Errors are logged and retried,
// except for damaged state, which no retry can mend and which Run returns.
func (s *Shipper) Run(ctx context.Context) error {
	if s.closed {
		return ErrClosed
	}
	graceful, release := withGrace(ctx)
	defer release()
	defer s.awaitDelivery()
	var sources, stalls repeatFilter
	poll, began := s.options.Poll, time.Now()
	for ctx.Err() == nil {
		r := s.step(graceful, stepMode{concurrent: true, stop: ctx})
		if errors.Is(r.stallErr, ErrDamaged) && s.stuck() {
			return r.stallErr
		}
		if sources.admit(r.sourceErr, s.options.Now()) {
			s.options.Logger.Warn("trouble with a source", "error", r.sourceErr)
		}
		// A delivery that the stop cut short is no fault, and the next run makes it.
		if graceful.Err() == nil && stalls.admit(r.stallErr, s.options.Now()) {
			s.options.Logger.Error("shipping is held up and will be retried", "error", r.stallErr)
		}
		if stalls.logged && r.stallErr == nil && s.failures() == 0 && !s.forwarder.size.failing() {
			s.options.Logger.Info("shipping has resumed")
			stalls = repeatFilter{}
		}
		if r.busy {
			poll = s.options.Poll
			continue
		}
		rest := poll
		if wait := s.retryWait(); wait > 0 {
			rest = min(rest, wait)
		}
		s.rest(ctx, rest, began)
		poll, began = min(2*poll, s.options.MaxPoll), time.Now()
	}
	return nil
}

// rest ends early if a source has news, but no sooner than MinPoll after the last round began, nor
// before the sources' idle backoff is over: news of one means a look at all, which must not fill a core.
func (s *Shipper) rest(ctx context.Context, duration time.Duration, began time.Time) {
	resting, wake := context.WithTimeout(ctx, duration)
	defer wake()
	least := s.options.MinPoll - time.Since(began)
	for i := range s.inputs {
		least = max(least, s.inputs[i].idleBackoff)
	}
	sleep(resting, least)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	for i := range s.inputs {
		// With a full buffer or a failing disk nothing would be read.
		if source, ok := s.inputs[i].Source.(feed.Notifier); ok && !s.counts.Paused && s.commitRetry.failures == 0 {
			waiting.Go(func() {
				if source.AwaitChange(resting) {
					wake()
				}
			})
		}
	}
	<-resting.Done()
}

// Drain ships what the sources have and returns when all is acknowledged. It
// gives up on a sink or a disk that fails seven times in a row, or a few more while it
// finds out whether the size or one record is the cause. A source's error does not stop the others,
// but the first is returned in the end. A record that is set aside is no error.
func (s *Shipper) Drain(ctx context.Context) error {
	graceful, release := withGrace(ctx)
	defer release()
	defer s.awaitDelivery()
	// Earlier failures must not use up this call's attempts.
	s.commitRetry, s.forwarder.retry = backoff{}, backoff{}
	var sourceErr, stallErr error
	for {
		if err := s.usable(ctx); err != nil {
			return errors.Join(sourceErr, cmp.Or(s.awaitDelivery().stallErr, stallErr), err)
		}
		r := s.step(graceful, stepMode{concurrent: true, stop: ctx})
		if sourceErr == nil {
			sourceErr = r.sourceErr
		}
		if r.stallErr != nil || s.failures() == 0 {
			stallErr = r.stallErr
		}
		switch {
		case r.busy:
		case s.failures() == 0:
			return errors.Join(sourceErr, stallErr)
		case s.commitRetry.failures >= drainAttempts, s.failures() >= drainAttempts && !s.forwarder.search.undecided && !s.forwarder.size.retrying():
			return errors.Join(sourceErr, fmt.Errorf("gave up after %d attempts: %w", s.failures(), stallErr))
		default:
			sleep(ctx, s.retryWait())
			// The wait is over even if Options.Now does not follow real time.
			s.commitRetry.until, s.forwarder.retry.until = time.Time{}, time.Time{}
		}
	}
}

// failures counts the present run of failed attempts.
func (s *Shipper) failures() int { return max(s.commitRetry.failures, s.forwarder.retry.failures) }

// stuck allows for one bad read before damage is believed.
func (s *Shipper) stuck() bool { return s.failures() > 1 }

func (s *Shipper) retryWait() time.Duration {
	now := s.options.Now()
	return max(s.commitRetry.remaining(now), s.forwarder.retry.remaining(now))
}

// A repeatFilter keeps the log from showing the same line twice within repeatAfter. It
// decides nothing else.
type repeatFilter struct {
	logged bool
	line   string
	at     time.Time
}

// admit reports whether err is worth logging, and if so remembers it.
func (f *repeatFilter) admit(err error, now time.Time) bool {
	if err == nil || f.logged && err.Error() == f.line && now.Sub(f.at).Abs() < repeatAfter {
		return false
	}
	*f = repeatFilter{logged: true, line: err.Error(), at: now}
	return true
}

// withGrace returns a context that ends stopGrace after ctx does.
func withGrace(ctx context.Context) (context.Context, func()) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		sleep(graceful, stopGrace)
		cancel()
	})
	return graceful, func() {
		stop()
		cancel()
	}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
