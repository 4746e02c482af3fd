package wal

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// A segment is the file at the end of the log, open for writing. Its place is
// where the next frame goes.
type segment struct {
	place
	file   afero.File
	base   uint64
	synced int64
	// vouched is true when no frame with records lacks a later one that says it
	// was synced.
	vouched bool
}

// createSegment returns once the header and the name are durable.
func createSegment(fs afero.Fs, dir string, base uint64, entropy io.Reader) (*segment, error) {
	var salt [saltSize]byte
	if _, err := io.ReadFull(entropy, salt[:]); err != nil {
		return nil, fmt.Errorf("draw a segment's salt: %w", err)
	}
	file, err := fs.OpenFile(segmentPath(dir, base), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return nil, fmt.Errorf("create segment: %w", err)
	}
	header, seed := encodeSegmentHeader(base, salt)
	created := &segment{place: firstPlace(base, seed), file: file, base: base, vouched: true}
	if err = created.store(header); err == nil {
		err = durable.SyncDir(fs, dir)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return created, nil
}

// fill stamps and stores the frames that start before limit, and at least one
// if the segment has no records. It returns the rest.
func (s *segment) fill(frames []byte, limit int64) (rest []byte, err error) {
	rest = frames
	for len(rest) > 0 && !s.full(limit) {
		header := frameHeader(rest)
		s.vouched = header.count() == 0
		s.stamp(rest[:header.size()], s.synced)
		rest = rest[header.size():]
	}
	return rest, s.store(frames[:len(frames)-len(rest)])
}

func (s *segment) full(limit int64) bool {
	return s.position >= limit && s.offset > s.base
}

// store writes and syncs the bytes between the synced position and the place.
func (s *segment) store(data []byte) error {
	if err := durable.WriteAt(s.file, data, s.synced); err != nil {
		return fmt.Errorf("write segment: %w", err)
	}
	if err := s.file.Sync(); err != nil {
		return fmt.Errorf("sync segment: %w", err)
	}
	s.synced = s.position
	return nil
}
