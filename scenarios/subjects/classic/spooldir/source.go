package spooldir

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

type source struct {
	config
	env  subject.Env
	sink subject.Sink

	// current is nil between files.
	current *spooled
	refused bool
	backoff time.Duration
	wake    time.Time
	fatal   error
}

// A spooled is the file that is being read.
type spooled struct {
	path    string
	opened  fs.FileInfo
	lines   *lineReader
	tracker *tracker
	// begun: it has been read from since it was opened.
	begun bool
}

func start(env subject.Env, sink subject.Sink, c config) (subject.Shipper, error) {
	s := &source{config: c, env: env, sink: sink, backoff: minBackoff}
	if err := s.checkPermissions(); err != nil {
		return nil, fmt.Errorf("trying out the spool directory: %w", err)
	}
	if info, err := env.FS.Stat(s.trackerPath()); err == nil && info.Size() == 0 {
		if err := env.FS.Remove(s.trackerPath()); err != nil {
			return nil, fmt.Errorf("removing an empty tracker: %w", err)
		}
	}
	return s, nil
}

func (s *source) checkPermissions() error {
	canary := path.Join(s.env.Logs, ".canary")
	if err := afero.WriteFile(s.env.FS, canary, []byte("canary\n"), 0o644); err != nil {
		return err
	}
	if _, err := afero.ReadFile(s.env.FS, canary); err != nil {
		return err
	}
	return s.env.FS.Remove(canary)
}

// Step opens a file, ships one batch of it or retires it.
func (s *source) Step() (busy bool, err error) {
	now := s.env.Now()
	if s.fatal != nil || now.Before(s.wake) {
		return false, s.fatal
	}
	if s.current == nil {
		// A failure here is only logged, and the same file is tried at the next poll.
		if s.current, err = s.openNext(); s.current == nil {
			s.wake = now.Add(pollDelay)
		}
		return s.current != nil, err
	}
	lines, err := s.readBatch()
	if err != nil {
		return false, s.halt(fmt.Errorf("reading %s: %w", s.current.path, err))
	}
	if len(lines) == 0 {
		return true, s.halt(s.retireCurrent())
	}
	if err := s.sink.Deliver(subject.Batch{Records: lines}); err != nil {
		s.refused, s.wake, s.backoff = true, now.Add(s.backoff), min(2*s.backoff, maxBackoff)
		return false, fmt.Errorf("delivering a batch: %w", err)
	}
	s.refused, s.backoff = false, minBackoff
	return true, s.halt(s.current.tracker.store(s.current.lines.offset))
}

// halt makes an error fatal, if there is one.
func (s *source) halt(err error) error {
	if err != nil {
		s.fatal = fmt.Errorf("halted until a restart: %w", err)
	}
	return s.fatal
}

func (s *source) readBatch() ([][]byte, error) {
	f := s.current
	if s.refused {
		if err := f.lines.seek(f.tracker.offset); err != nil {
			return nil, err
		}
	}
	var lines [][]byte
	for len(lines) < s.batchSize {
		line, ok, err := f.lines.next()
		if err != nil {
			return nil, err
		} else if !ok {
			break
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 && !f.begun && s.emptyEvent {
		lines = [][]byte{{}}
	}
	f.begun = true
	return lines, nil
}

func (s *source) Close() error {
	if s.current == nil {
		return nil
	}
	return s.current.close()
}

func (f *spooled) close() error { return errors.Join(f.lines.file.Close(), f.tracker.file.Close()) }
