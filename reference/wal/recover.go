package wal

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// A Cut is a tail that recovery removed. Normally it is a write that a crash
// interrupted before it was synced. Damage to a commit that was not yet known to be
// synced looks the same, so a caller should log it.
type Cut struct {
	// Segment is the path of the file that was cut.
	Segment string
	// Position is where the removed bytes started, and Bytes is their number.
	Position, Bytes int64
	// Suspect is true if the bytes are more than a write that the end of the file cuts short. Then the
	// power failed, a kill cut a long write inside padding, or they are a commit that was damaged afterwards.
	Suspect bool
	// Kept is the path of a copy of suspect bytes. It is empty without Options.KeepDir, or
	// if the copy failed, since a log must open on a full disk.
	Kept string
}

// recoverTail finds the end of the log and makes everything before it durable.
// Each step leaves a state that this function accepts, so it may be interrupted.
func (l *Log) recoverTail() error {
	found, err := list(l.fs, l.dir)
	if err != nil {
		return err
	}
	if err := found.missingEnd(); err != nil {
		return err
	}
	l.marker = found.marker
	for _, base := range found.bases {
		l.segments = append(l.segments, &segmentInfo{base: base})
	}
	l.head = found.head
	if len(l.segments) == 0 {
		l.segments, l.created = []*segmentInfo{{}}, true
		l.createHead()
		return l.startSegment(l.segments[0], undated)
	}

	last, err := l.findEnd(found)
	if err != nil {
		return err
	}
	l.createHead()
	if !last.blank || !l.options.Preallocate {
		l.cut = last.torn()
	} else {
		l.padding = last.torn()
	}
	if l.cut != nil && l.cut.Suspect && l.options.KeepDir != "" {
		l.cut.Kept = l.keepTail(last)
	}
	if last.offset == last.base && !last.headerDurable && len(l.segments) > 1 {
		if last, err = l.undoRoll(found, last); err != nil {
			return err
		}
	}
	if last.limit <= segmentHeaderSize && !last.headerDurable {
		// The log's very first start was interrupted.
		_ = last.file.Close()
		return l.startSegment(l.segments[0], undated)
	}
	if err = last.confirm(); err == nil {
		if l.marker != nil && l.marker.next < last.offset {
			// Readers are about to see these records. Maintain tries again, and reports.
			_ = l.moveMarker(marker{base: last.base, next: last.offset, size: last.position})
		}
		err = durable.SyncDir(l.fs, l.dir)
	}
	if err != nil {
		_ = last.file.Close()
		return err
	}
	for _, base := range found.trimmed {
		// The head is durable by now. What cannot be removed is left to the next Open.
		_ = l.fs.Remove(segmentPath(l.dir, base))
	}
	l.tail = &segment{
		boundary: last.boundary, file: last.file, base: last.base, index: last.index,
		synced: last.position, oldest: last.oldest, syncRecorded: last.syncRecorded,
	}
	return nil
}

func (l *Log) keepTail(last *tailScan) (path string) {
	tail, err := last.peek(last.limit - last.position)
	if err == nil {
		path, err = durable.Keep(l.fs, l.options.KeepDir, fmt.Sprintf("%s.from-%d", filepath.Base(last.path), last.position), tail)
	}
	if err != nil {
		return ""
	}
	return path
}

func (l *Log) findEnd(found *listing) (*tailScan, error) {
	last, err := found.openTail(os.O_RDWR)
	if err != nil {
		return nil, err
	}
	last.index = &l.segments[len(l.segments)-1].index
	if last.skip() {
		return last, nil
	}
	if err := last.scan(); err != nil {
		_ = last.file.Close()
		return nil, err
	}
	return last, nil
}

// undoRoll removes a last segment whose creation was interrupted, and returns the
// one before it. Finishing the roll instead would need space, and a log must open
// on a full disk if it is ever to be trimmed.
func (l *Log) undoRoll(found *listing, empty *tailScan) (*tailScan, error) {
	_ = empty.file.Close()
	found.bases, l.segments = found.bases[:len(found.bases)-1], l.segments[:len(l.segments)-1]
	previous, err := l.findEnd(found)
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

// confirm cuts the torn tail and makes the good frames durable. They may be
// readable only because the page cache outlived a kill or a failed sync. Even a
// file that looks untouched is synced, as an earlier cut may still be pending.
func (s *tailScan) confirm() error {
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
