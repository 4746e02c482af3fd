package program

import (
	"sync"
	"time"
)

// A stopwatch gives a history its times. A crash is recorded only once the program is
// gone and its disk is back, so the watch is stopped meanwhile: records fall due with
// time, and a program that is frozen or dead cannot read them.
type stopwatch struct {
	mu      sync.Mutex
	counted time.Duration
	// since is zero while it is stopped.
	since time.Time
}

func (s *stopwatch) run() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.since.IsZero() {
		s.since = time.Now()
	}
}

func (s *stopwatch) reset(to time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counted, s.since = to, time.Time{}
}

func (s *stopwatch) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counted, s.since = s.reading(), time.Time{}
}

func (s *stopwatch) read() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reading()
}

func (s *stopwatch) reading() time.Duration {
	if s.since.IsZero() {
		return s.counted
	}
	return s.counted + time.Since(s.since)
}
