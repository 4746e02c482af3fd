package wal

import (
	"errors"
	"fmt"
	"os"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// A Cut is a tail that recovery removed. Normally it is a write that a crash
// interrupted and that was never acknowledged. Damage to the last commit before
// an unclean stop looks the same, so a caller should log it.
type Cut struct {
	// Segment is the path of the file that was cut.
	Segment string
	// Position is where the removed bytes started, and Bytes is their number.
	Position, Bytes int64
}

// A survey is what a scan of one of the last segments found. Its scanner rests
// at the end of the last good frame.
type survey struct {
	scanner
	base uint64
	// confirmed is the position up to which a sync is known to have succeeded.
	confirmed int64
	vouched   bool
}

// recoverTail finds the end of the log and makes everything before it durable.
// Each step leaves a state that this function accepts, so it may be interrupted.
func (l *Log) recoverTail() error {
	names, err := durable.Names(l.fs, l.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if base, ok := parseSegmentName(name); ok {
			l.bases = append(l.bases, base)
		}
	}
	if len(l.bases) == 0 {
		l.bases = []uint64{0}
		l.tail, err = createSegment(l.fs, l.dir, 0, l.entropy)
		return err
	}

	last, err := l.survey(l.bases[len(l.bases)-1])
	if err != nil {
		return err
	}
	if last.position < last.limit || last.position == 0 {
		l.cut = &Cut{Segment: last.path, Position: last.position, Bytes: last.limit - last.position}
	}
	if last.offset == last.base && len(l.bases) > 1 {
		if last, err = l.undoRoll(last); err != nil {
			return err
		}
	}
	if last.position == 0 {
		_ = last.file.Close()
		l.tail, err = createSegment(l.fs, l.dir, last.base, l.entropy)
		return err
	}
	if err = last.confirm(); err == nil {
		err = durable.SyncDir(l.fs, l.dir)
	}
	if err != nil {
		_ = last.file.Close()
		return err
	}
	l.tail = &segment{place: last.place, file: last.file, base: last.base, synced: last.position, vouched: last.vouched}
	return nil
}

// undoRoll removes a last segment that never got a record, and returns the one
// before it. Finishing the roll instead would need space, and a log must open
// on a full disk if it is ever to be trimmed.
func (l *Log) undoRoll(empty *survey) (*survey, error) {
	_ = empty.file.Close()
	l.bases = l.bases[:len(l.bases)-1]
	previous, err := l.survey(l.bases[len(l.bases)-1])
	if err != nil {
		return nil, err
	}
	if previous.offset != empty.base {
		err = previous.damage(fmt.Sprintf("the next segment starts at record %d", empty.base))
	} else if err = l.fs.Remove(empty.path); err != nil {
		err = fmt.Errorf("remove an unused segment: %w", err)
	}
	if err != nil {
		_ = previous.file.Close()
		return nil, err
	}
	return previous, nil
}

func (l *Log) survey(base uint64) (*survey, error) {
	path := segmentPath(l.dir, base)
	file, err := l.fs.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("open segment: %w", err)
	}
	found := &survey{scanner: scanner{file: file, path: path}, base: base, vouched: true}
	if err := found.scan(); err != nil {
		_ = file.Close()
		return nil, err
	}
	return found, nil
}

// scan stops without an error at a torn tail, and at position 0 if the tear is
// in the segment's header.
func (s *survey) scan() error {
	if err := s.measure(); err != nil {
		return err
	}
	if err := s.start(s.base); err != nil {
		if isDamage(err) && s.limit <= segmentHeaderSize {
			return nil
		}
		return err
	}
	for s.position < s.limit {
		header, _, err := s.frame()
		if err != nil {
			return s.excuse(err)
		}
		s.confirmed, s.vouched = header.synced(), header.count() == 0
	}
	return nil
}

// excuse returns nil if a crash can explain the frame that could not be read.
func (s *survey) excuse(cause error) error {
	if !isDamage(cause) {
		return cause
	}
	synced, err := s.vouchedFor()
	if synced {
		return cause
	}
	return err
}

// confirm cuts the torn tail and makes the good frames durable. They may be
// readable only because the page cache outlived a kill or a failed sync.
func (s *survey) confirm() error {
	if s.position < s.limit {
		if err := s.file.Truncate(s.position); err != nil {
			return fmt.Errorf("cut the torn tail: %w", err)
		}
	}
	if err := durable.Rewrite(s.file, s.confirmed, s.position); err != nil {
		return fmt.Errorf("rewrite the unconfirmed tail: %w", err)
	}
	if err := s.file.Sync(); err != nil {
		return fmt.Errorf("sync the recovered tail: %w", err)
	}
	return nil
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}
