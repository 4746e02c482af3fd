package wal

import (
	"fmt"
	"os"
)

// A tailScan finds the end of the last segment without changing it. Afterwards its
// scanner rests behind the last good frame, or at 0 if the header is torn.
type tailScan struct {
	scanner
	listing *listing
	base    uint64
	// marker is nil unless it names this segment.
	marker *marker
	// headerDurable is true if the header is known to have been durable.
	headerDurable bool
	// visit, if set, is shown each good frame.
	visit frameVisitor

	// unchanged is true if the file looks as Close left it.
	unchanged bool
	// confirmed is the position up to which a sync is known to have succeeded.
	confirmed    int64
	oldest       int64
	syncRecorded bool
	// blank is true if only NULs follow the last good frame.
	blank bool
	// suspect is true if no kill can have left what follows it.
	suspect bool
}

// openTail opens the last segment. The caller closes its file.
func (ls *listing) openTail(flag int) (*tailScan, error) {
	base := ls.bases[len(ls.bases)-1]
	path := segmentPath(ls.dir, base)
	file, err := openSegment(ls.fs, path, flag, base)
	if err != nil {
		return nil, err
	}
	var info os.FileInfo
	if info, err = file.Stat(); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("measure segment: %w", err)
	}
	s := &tailScan{scanner: scanner{file: file, path: path, limit: info.Size()}, listing: ls, base: base, syncRecorded: true}
	if ls.marker != nil && ls.marker.base == base {
		s.marker, s.unchanged = ls.marker, ls.marker.describes(info)
	}
	// A segment's predecessor is not removed before its own header is durable.
	s.headerDurable = s.marker != nil || base > 0 && len(ls.bases) == 1
	return s, nil
}

// skip goes straight to the end of a segment that is as Close left it. On any
// doubt it returns false, and scan then finds out what is wrong.
func (s *tailScan) skip() bool {
	if !s.unchanged || s.start(s.base) != nil {
		return false
	}
	first, err := s.header()
	if err != nil {
		return false
	}
	s.oldest = first.written()
	s.position = s.limit - frameHeaderSize
	closing, err := s.header()
	if err != nil || closing.size() != frameHeaderSize || closing.synced() != s.position {
		return false
	}
	s.pass(closing)
	s.offset, s.confirmed = s.marker.next, s.position
	return true
}

// scan verifies every frame, and stops without an error at a torn tail.
func (s *tailScan) scan() error {
	if err := s.start(s.base); err != nil {
		if isDamage(err) && s.limit <= segmentHeaderSize && !s.headerDurable {
			return nil
		}
		return err
	}
	for s.position < s.limit {
		first := s.offset
		header, body, err := s.frame()
		if err != nil {
			return s.acceptTornTail(err)
		}
		if first == s.base {
			s.oldest = header.written()
		}
		s.confirmed, s.syncRecorded = header.synced(), header.count() == 0
		if s.visit != nil {
			if err := s.visit(first, header, body); err != nil {
				return err
			}
		}
	}
	if s.short() {
		return s.missing(s.listing.knownSynced(s.base, s.seed).next)
	}
	return nil
}

// short reports whether the marker or the file "synced" knows of records that the scan has not found.
func (s *tailScan) short() bool { return s.offset < s.listing.knownSynced(s.base, s.seed).next }

// acceptTornTail returns nil if a crash can explain the frame that could not be read.
func (s *tailScan) acceptTornTail(cause error) error {
	if !isDamage(cause) || s.short() {
		return cause
	}
	synced, blank, err := s.examineRest()
	if synced {
		return cause
	}
	if s.blank = blank; err == nil && !blank {
		s.suspect, err = s.mayBeWhole()
	}
	return err
}

// mayBeWhole reports whether the tail is anything but a frame that the end of the file cuts short, as
// a kill does. A kill can also leave a frame that ends in padding, but so may a record end in NULs.
func (s *tailScan) mayBeWhole() (bool, error) {
	rest := s.limit - s.position
	if rest < frameHeaderSize {
		return false, nil
	}
	header, err := s.peek(frameHeaderSize)
	if err != nil {
		return false, err
	}
	return !s.accepts(header) || frameHeader(header).size() <= rest, nil
}

// torn returns what follows the last good frame, or nil.
func (s *tailScan) torn() *Cut {
	if s.position == s.limit && s.position > 0 {
		return nil
	}
	return &Cut{Segment: s.path, Position: s.position, Bytes: s.limit - s.position, Suspect: s.suspect}
}
