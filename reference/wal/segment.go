package wal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// A segment is the file at the end of the log, open for writing. Its boundary is
// where the next frame goes.
type segment struct {
	boundary
	file    afero.File
	base    uint64
	index   *index
	synced  int64
	padding durable.Padding
	// oldest is the time of the first frame.
	oldest int64
	// syncRecorded is true when no frame with records lacks a later one that says it
	// was synced.
	syncRecorded bool
}

// createSegment returns once the header and the name are durable.
func createSegment(fs afero.Fs, dir string, at *segmentInfo, written int64, entropy io.Reader) (*segment, error) {
	var salt [saltSize]byte
	if _, err := io.ReadFull(entropy, salt[:]); err != nil {
		return nil, fmt.Errorf("draw a segment's salt: %w", err)
	}
	file, err := fs.OpenFile(segmentPath(dir, at.base), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return nil, fmt.Errorf("create segment: %w", err)
	}
	header, first := encodeSegmentHeader(formatVersion, at.base, salt, written)
	created := &segment{boundary: first, file: file, base: at.base, index: &at.index, syncRecorded: true}
	if err = durable.WriteAt(file, header, 0); err != nil {
		err = fmt.Errorf("write segment header: %w", err)
	} else if err = created.sync(); err == nil {
		err = durable.SyncDir(fs, dir)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return created, nil
}

func (s *segment) empty() bool  { return s.offset == s.base }
func (s *segment) dirty() bool  { return s.synced < s.position }
func (s *segment) padded() bool { return s.padding.End > s.position }

func (s *segment) full(limit int64) bool { return !s.empty() && s.position >= limit }

func (s *segment) olderThan(age time.Duration, now int64) bool {
	return !s.empty() && age > 0 && time.Duration(now-s.oldest) >= age
}

// fill writes the frames that start before the size limit, and at least one if
// the segment has no records. It returns the rest.
func (s *segment) fill(frames []byte, written int64, options *Options) (rest []byte, err error) {
	if written != undated {
		// After the clock steps back, new records must not look older than old ones.
		written = max(written, s.written)
	}
	if s.empty() {
		s.oldest = written
	}
	start := s.boundary
	for rest = frames; len(rest) > 0 && !s.full(options.SegmentBytes); {
		frame := rest[:frameHeader(rest).size()]
		s.stamp(frame, s.synced, written)
		s.index.pass(&s.boundary, frame)
		rest = rest[len(frame):]
	}
	frames, s.syncRecorded = frames[:len(frames)-len(rest)], false
	err = writeData(s.file, frames, start.position)
	if err == nil && options.Preallocate {
		err = s.padding.Extend(s.file, start.position, s.position, options.SegmentBytes)
	}
	if err != nil {
		return nil, s.undoWrite(start, err)
	}
	return rest, nil
}

// undoWrite removes whatever a failed write has left. Should that fail too, or be
// undone by a power loss, recovery cuts the fragment, as nothing can follow it.
func (s *segment) undoWrite(to boundary, cause error) error {
	s.boundary, s.padding.End = to, 0
	return fmt.Errorf("write segment: %w", errors.Join(cause, s.file.Truncate(to.position)))
}

func (s *segment) sync() error {
	if err := durable.SyncData(s.file); err != nil {
		return fmt.Errorf("sync segment: %w", err)
	}
	s.synced = s.position
	return nil
}

// seal writes a closing frame after frames that have all been synced.
func (s *segment) seal() error {
	start, frame := s.boundary, appendFrame(nil, nil)
	s.stamp(frame, s.synced, s.written)
	s.pass(frame)
	if err := durable.WriteAt(s.file, frame, start.position); err != nil {
		return s.undoWrite(start, err)
	}
	s.syncRecorded = true
	return nil
}

// finish drops the padding and syncs the file with its mtime.
func (s *segment) finish() error {
	if s.padded() {
		if err := s.file.Truncate(s.position); err != nil {
			return fmt.Errorf("drop a segment's padding: %w", err)
		}
	}
	if err := s.file.Sync(); err != nil {
		return fmt.Errorf("sync segment: %w", err)
	}
	s.synced, s.padding.End = s.position, 0
	return nil
}
