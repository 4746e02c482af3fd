package taildir

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

type source struct {
	env   subject.Env
	sink  subject.Sink
	group fileGroup

	// files is every inode that was ever seen. Nothing prunes it.
	files map[uint64]*tailFile
	// current are the inodes of the last poll, and all that the position file lists.
	current []uint64
	scanned time.Time

	// work is what remains of the poll that is under way.
	work       []task
	polls      int
	retrySleep time.Duration

	wake, nextPositionWrite, nextIdleCheck time.Time
}

// A task is a file to read until a batch comes short. A closing one takes the
// unterminated tail too.
type task struct {
	file    *tailFile
	closing bool
}

func start(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	dir, pattern := path.Split(path.Join(env.Logs, setup.Glob))
	s := &source{
		env: env, sink: sink, group: fileGroup{dir: path.Clean(dir), pattern: pattern},
		files: map[uint64]*tailFile{}, retrySleep: minSleep,
		nextPositionWrite: env.Now().Add(firstPositionWrite), nextIdleCheck: env.Now().Add(idleTimeout),
	}
	// This scan fills the table, and leaves the current list empty until a poll.
	_, err := s.scan(setup.SkipToEnd)
	if err == nil {
		err = s.loadPositions()
	}
	if err != nil {
		return nil, errors.Join(err, s.closeFiles())
	}
	return s, nil
}

// Step gives a turn to each timer that is due, and then to the polling thread.
func (s *source) Step() (busy bool, err error) {
	now := s.env.Now()
	if !now.Before(s.nextIdleCheck) {
		s.nextIdleCheck = now.Add(idleCheckInterval)
		for _, f := range s.files {
			f.idle = f.idle || f.handle != nil && now.After(f.committed.Add(idleTimeout))
		}
	}
	if !now.Before(s.nextPositionWrite) {
		s.nextPositionWrite = now.Add(positionInterval)
		err = s.writePositions()
	}
	if now.Before(s.wake) {
		return false, err
	}
	err = errors.Join(err, s.poll())
	return !now.Before(s.wake), err
}

// poll begins a poll or moves it on by one batch. Any error but a refusal ends it.
func (s *source) poll() (err error) {
	if len(s.work) == 0 {
		err = s.plan()
	} else {
		err = s.ship(s.work[0])
	}
	if errors.Is(err, errRefused) {
		s.wake, s.retrySleep = s.env.Now().Add(s.retrySleep), min(2*s.retrySleep, maxSleep)
	} else if err != nil || len(s.work) == 0 {
		// With no limit on batches, every poll ends with nothing left, and backs off.
		s.polls++
		s.work, s.wake = nil, s.env.Now().Add(min(time.Duration(s.polls)*minSleep, maxSleep))
	}
	return err
}

func (s *source) plan() (err error) {
	if s.current, err = s.scan(false); err != nil {
		return err
	}
	for _, inode := range s.current {
		if f := s.files[inode]; f.changed {
			s.work = append(s.work, task{file: f})
		}
	}
	for _, f := range s.table() {
		if f.idle {
			s.work = append(s.work, task{file: f, closing: true})
		}
	}
	return nil
}

var errRefused = errors.New("the sink refused a batch")

func (s *source) ship(t task) error {
	lines, end, err := t.file.readBatch(t.closing)
	if err != nil {
		return fmt.Errorf("reading %s: %w", t.file.path, err)
	}
	if len(lines) > 0 {
		if err := s.sink.Deliver(subject.Batch{Records: lines}); err != nil {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
		t.file.pos, t.file.committed, s.retrySleep = end, s.scanned, minSleep
	}
	if len(lines) == batchSize {
		return nil
	}
	if s.work = s.work[1:]; t.closing {
		return t.file.close()
	}
	return nil
}

func (s *source) Close() error { return errors.Join(s.writePositions(), s.closeFiles()) }

func (s *source) closeFiles() (err error) {
	for _, f := range s.table() {
		err = errors.Join(err, f.close())
	}
	return err
}

// table lists the known files in an order that every run repeats.
func (s *source) table() []*tailFile {
	files := make([]*tailFile, 0, len(s.files))
	for _, inode := range slices.Sorted(maps.Keys(s.files)) {
		files = append(files, s.files[inode])
	}
	return files
}
