package wal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// Reads start small, for a fetch of a few records, and double for a replay.
const (
	minReadAhead = 16 << 10
	maxReadAhead = 256 << 10
)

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
	// Resume is zero unless Salvage has given the records up. Then it is the offset
	// after them, from which a new Reader goes on.
	Resume uint64
}

func (e *DamageError) Error() string {
	if e.Resume > 0 {
		return fmt.Sprintf("%s has a gap: %s", e.Segment, e.Reason)
	}
	return fmt.Sprintf("%s is damaged at byte %d (record %d): %s", e.Segment, e.Position, e.Offset, e.Reason)
}

// A scanner walks the frames of one segment. What it cannot verify it returns
// as a *DamageError, without moving.
type scanner struct {
	boundary
	file afero.File
	path string
	// index learns the boundaries that the scanner passes.
	index *index
	// limit is where reading stops. Bytes beyond it may still change, so they
	// never enter the window.
	limit int64

	buffers
	windowStart int64
}

type buffers struct {
	// window holds the file from windowStart on. gathered is scratch space for smallFrames.
	window, gathered []byte
}

// openSegment takes a missing file for damage to the record at wanted.
func openSegment(fs afero.Fs, path string, flag int, wanted uint64) (afero.File, error) {
	file, err := fs.OpenFile(path, flag, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil, missingSegment(path, wanted)
	} else if err != nil {
		return nil, fmt.Errorf("open segment: %w", err)
	}
	return file, nil
}

func missingSegment(path string, wanted uint64) error {
	return &DamageError{Segment: path, Offset: wanted, Reason: "the segment is missing"}
}

func (s *scanner) damage(reason string) error {
	// The next attempt should ask the disk again, in case the read was at fault.
	s.window = s.window[:0]
	return &DamageError{Segment: s.path, Position: s.position, Offset: s.offset, Reason: reason}
}

func (s *scanner) missing(end uint64) error {
	return s.damage(fmt.Sprintf("records %d to %d are missing", s.offset, end-1))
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
	if start := s.position - s.windowStart; start >= 0 && start+size <= int64(len(s.window)) && size <= s.limit-s.position {
		return s.window[start : start+size], nil
	}
	return s.refill(size)
}

// refill is peek for bytes that are not all in the window.
func (s *scanner) refill(size int64) ([]byte, error) {
	if size > s.limit-s.position {
		return nil, s.damage("the segment ends too early")
	}
	fill := min(max(2*int64(len(s.window)), minReadAhead), maxReadAhead)
	if size >= minReadAhead {
		// A large frame brings along only the next header. Reading further would fetch
		// part of the next large frame, only to have it read again.
		fill = size + frameHeaderSize
	}
	fill = min(fill, s.limit-s.position)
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
	s.boundary, s.window = boundary{offset: base}, s.window[:0]
	header, err := s.peek(segmentHeaderSize)
	if err != nil {
		return err
	}
	if flaw := segmentHeaderFlaw(header, base); flaw != "" {
		return s.damage(flaw)
	}
	if header[0] > gapsVersion {
		// This is no damage, or a salvage would destroy what a later release wrote.
		return fmt.Errorf("%s has format version %d, but this release reads only up to version %d", s.path, header[0], gapsVersion)
	}
	s.boundary = firstBoundary(header)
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
	return s.frameOf(header)
}

// frameOf is frame for a caller that has just had the header.
func (s *scanner) frameOf(verified frameHeader) (header frameHeader, body []byte, err error) {
	frame, err := s.peek(verified.size())
	if err != nil {
		return nil, nil, err
	}
	header, body = frame[:frameHeaderSize], frame[frameHeaderSize:]
	if s.chainOf(frame) != header.chain() {
		return nil, nil, s.damage("bad frame checksum")
	}
	if gap := s.gaps && header.gap(); !gap && !holdsRecords(body, header.count()) {
		return nil, nil, s.damage("the records do not fill their frame")
	}
	s.index.pass(&s.boundary, header)
	return header, body, nil
}

// headerBelow is header for a segment whose records are known to stop at end.
func (s *scanner) headerBelow(end uint64) (frameHeader, error) {
	if s.position == s.limit {
		return nil, s.missing(end)
	}
	header, err := s.header()
	if err == nil && s.offset+header.count() > end {
		return nil, s.damage("the frame overlaps the next segment")
	}
	return header, err
}

// examineRest looks at all that follows the last good frame. It reports whether
// some frame there was written after the bytes at the scanner's position had
// been synced, and otherwise whether there is nothing but NULs.
func (s *scanner) examineRest() (synced, blank bool, err error) {
	bad := s.position
	defer func() { s.position = bad }()
	for blank = true; ; {
		start := s.position
		chunk, err := s.peek(min(maxReadAhead, s.limit-start))
		if err != nil {
			return false, false, err
		}
		if bytes.Count(chunk, []byte{0}) < len(chunk) {
			blank = false
			for ; s.position+frameHeaderSize <= start+int64(len(chunk)); s.position++ {
				if header := frameHeader(chunk[s.position-start:]); header.synced() > bad && s.accepts(header) {
					return true, false, nil
				}
			}
		}
		if start+int64(len(chunk)) == s.limit {
			return false, blank, nil
		}
		// Chunks overlap, so that no header is missed for lying across two.
		s.position = start + int64(len(chunk)) - frameHeaderSize + 1
	}
}

func isDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}
