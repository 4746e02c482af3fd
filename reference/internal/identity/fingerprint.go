// Package identity tells whether a file is one that has been seen before.
//
// No single fact can. Paths are renamed, inode numbers are reused, device
// numbers change between mounts, and different files can start with the same
// bytes. So a [Status] says which names and handles lead to one file right now,
// and a [Fingerprint], which can be stored, says whether a file still holds what
// was read from it.
//
// A fingerprint covers the first KiB and the last KiB before an offset. It is
// blind to what lies between, and it is a checksum: it guards against accidents,
// not against someone who sets out to forge a match.
package identity

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

const (
	// Window is how many bytes a fingerprint covers at each end. It is part of
	// the stored form: with another value no stored fingerprint would match.
	Window = 1 << 10
	// LeadSize is the most bytes that a lead covers.
	LeadSize = 128
)

// A Fingerprint stands for the first End bytes of a file. The zero value stands
// for no bytes, and matches every file.
type Fingerprint struct {
	End int64
	// Lead is the [Lead] of those bytes.
	Lead uint64
	Sum  uint64
}

// Lead sums the first line of head, or its first LeadSize bytes if that is less.
// It is zero when head is too short to tell. Unlike a whole fingerprint it stays
// the same as a file grows, so likely copies can be looked up by it.
func Lead(head []byte) uint64 {
	head = head[:min(len(head), LeadSize)]
	if i := bytes.IndexByte(head, '\n'); i >= 0 {
		head = head[:i+1]
	} else if len(head) < LeadSize {
		return 0
	}
	return sum(head, nil) | 1
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// sum joins two CRCs, because processors compute both and neither is wide enough.
func sum(head, tail []byte) uint64 {
	high := crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, tail)
	low := crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, tail)
	return uint64(high)<<32 | uint64(low)
}

// A Sample holds the bytes that a fingerprint is made of. The zero value is a
// sample of no bytes. Reusing one saves its buffers.
type Sample struct {
	end        int64
	head, tail []byte
}

// Fingerprint returns the fingerprint of the sampled bytes.
func (s *Sample) Fingerprint() Fingerprint {
	return Fingerprint{End: s.end, Lead: Lead(s.head), Sum: sum(s.head, s.tail)}
}

// Take samples the first end bytes of src, and returns their fingerprint. If src
// is shorter than that, the error wraps [io.ErrUnexpectedEOF].
func (s *Sample) Take(src io.ReadSeeker, end int64) (Fingerprint, error) {
	n := min(end, Window)
	var err error
	s.end = end
	if s.head, err = readAt(src, s.head, 0, n); err == nil {
		if end > Window {
			s.tail, err = readAt(src, s.tail, end-n, n)
		} else {
			s.tail = append(s.tail[:0], s.head...)
		}
	}
	if err != nil {
		s.end = 0
		return Fingerprint{}, fmt.Errorf("sampling the first %d bytes: %w", end, err)
	}
	return s.Fingerprint(), nil
}

// Matches reports whether src starts with the bytes that want stands for. If it
// does, the sample holds them afterwards.
func (s *Sample) Matches(src io.ReadSeeker, want Fingerprint) (bool, error) {
	got, err := s.Take(src, want.End)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return false, nil
	}
	return err == nil && got == want, err
}

// Extend moves the end of the sample over the bytes that follow it.
func (s *Sample) Extend(next []byte) {
	s.end += int64(len(next))
	s.head = append(s.head, next[:min(len(next), Window-len(s.head))]...)
	next = next[max(0, len(next)-Window):]
	kept := s.tail[max(0, len(s.tail)+len(next)-Window):]
	s.tail = append(append(s.tail[:0], kept...), next...)
}

// ExtendHole moves the end of the sample over n NULs.
func (s *Sample) ExtendHole(n int64) {
	if n > 0 {
		visible := min(n, Window)
		s.Extend(make([]byte, visible))
		s.end += n - visible
	}
}

func readAt(src io.ReadSeeker, buffer []byte, offset, n int64) ([]byte, error) {
	if n == 0 {
		return buffer[:0], nil
	}
	if int64(cap(buffer)) < n {
		buffer = make([]byte, min(2*n, Window))
	}
	if _, err := src.Seek(offset, io.SeekStart); err != nil {
		return buffer[:0], err
	}
	_, err := io.ReadFull(src, buffer[:n])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return buffer[:n], err
}

// Tail sums the end of the sample alone.
func (s *Sample) Tail() uint32 { return crc32.Checksum(s.tail, castagnoli) }

// PunchedOut reports whether the sample has the given end and tail, and only NULs at its start.
func (s *Sample) PunchedOut(end int64, tail uint32) bool {
	return s.end == end && end > 2*Window && len(s.head) == Window && len(bytes.Trim(s.head, "\x00")) == 0 && s.Tail() == tail
}
