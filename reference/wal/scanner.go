package wal

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

const readAhead = 256 << 10

// A DamageError says that bytes which had been synced are now wrong or missing.
type DamageError struct {
	// Segment is the path of the damaged file.
	Segment string
	// Position is where the bad frame or header starts in that file, in bytes.
	Position int64
	// Offset is the first record that cannot be read.
	Offset uint64
	// Reason says which check failed.
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d (record %d): %s", e.Segment, e.Position, e.Offset, e.Reason)
}

// A scanner walks the frames of one segment. What it cannot verify it returns
// as a *DamageError, without moving.
type scanner struct {
	place
	file afero.File
	path string
	// limit is where reading stops. Bytes beyond it may still change, so they
	// never enter the window.
	limit int64

	window      []byte
	windowStart int64
}

func (s *scanner) damage(reason string) error {
	// The next attempt should ask the disk again, in case the read was at fault.
	s.window = s.window[:0]
	return &DamageError{Segment: s.path, Position: s.position, Offset: s.offset, Reason: reason}
}

// measure lets the scanner read to the end of the file.
func (s *scanner) measure() error {
	info, err := s.file.Stat()
	if err != nil {
		return fmt.Errorf("measure segment: %w", err)
	}
	s.limit = info.Size()
	return nil
}

// peek returns the next size bytes, which are valid until the next call.
func (s *scanner) peek(size int64) ([]byte, error) {
	if size > s.limit-s.position {
		return nil, s.damage("the segment ends too early")
	}
	if start := s.position - s.windowStart; start >= 0 && start+size <= int64(len(s.window)) {
		return s.window[start : start+size], nil
	}
	fill := min(max(size, readAhead), s.limit-s.position)
	if room := int64(cap(s.window)); room < fill || room > max(4*fill, keptBufferBytes) {
		s.window = make([]byte, fill, fill+fill/4)
	}
	s.window, s.windowStart = s.window[:fill], s.position
	switch err := durable.ReadAt(s.file, s.window, s.position); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, s.damage("the segment has shrunk")
	case err != nil:
		s.window = s.window[:0]
		return nil, fmt.Errorf("read %s: %w", s.path, err)
	}
	return s.window[:size], nil
}

// start verifies the segment header and moves to the first frame.
func (s *scanner) start(base uint64) error {
	s.place, s.window = place{offset: base}, s.window[:0]
	header, err := s.peek(segmentHeaderSize)
	if err != nil {
		return err
	}
	seed, flaw := decodeSegmentHeader(header, base)
	if flaw != "" {
		return s.damage(flaw)
	}
	s.place = firstPlace(base, seed)
	return nil
}

// header returns the next frame's verified header.
func (s *scanner) header() (frameHeader, error) {
	header, err := s.peek(frameHeaderSize)
	if err != nil {
		return nil, err
	}
	if !s.accepts(header) {
		return nil, s.damage("bad frame header checksum")
	}
	return header, nil
}

// frame verifies the next frame in full and moves past it.
func (s *scanner) frame() (header frameHeader, body []byte, err error) {
	if header, err = s.header(); err != nil {
		return nil, nil, err
	}
	frame, err := s.peek(header.size())
	if err != nil {
		return nil, nil, err
	}
	header, body = frame[:frameHeaderSize], frame[frameHeaderSize:]
	if s.chainOf(frame) != header.chain() {
		return nil, nil, s.damage("bad frame checksum")
	}
	if !holdsRecords(body, header.count()) {
		return nil, nil, s.damage("the records do not fill their frame")
	}
	s.pass(header)
	return header, body, nil
}

// vouchedFor reports whether a later frame was written after the bytes at the
// scanner's position had been synced.
func (s *scanner) vouchedFor() (bool, error) {
	bad := s.position
	defer func() { s.position = bad }()
	for s.position++; s.position+frameHeaderSize <= s.limit; s.position++ {
		header, err := s.peek(frameHeaderSize)
		if err != nil {
			return false, err
		}
		if frameHeader(header).synced() > bad && s.accepts(header) {
			return true, nil
		}
	}
	return false, nil
}
