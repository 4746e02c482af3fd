package spooldir

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// Stats counts what a Source has done since it was made. Records that are read
// again, because a batch could not be stored, count again.
type Stats struct {
	Records      uint64 `json:"records"`
	RetiredFiles uint64 `json:"retired_files"`
	// UnfinishedFiles is how many were waiting for their producers at the last listing.
	UnfinishedFiles uint64 `json:"unfinished_files"`
	// SetAsideFiles counts those that are not text, cannot be decoded or are not regular files.
	SetAsideFiles uint64 `json:"set_aside_files"`
	// LostFiles counts those that went away before they were read to their end.
	LostFiles uint64 `json:"lost_files"`
	// LateWrites counts the times that a file grew after it counted as finished, and
	// SplitLines the last lines that had by then been shipped without their end.
	LateWrites uint64 `json:"late_writes"`
	SplitLines uint64 `json:"split_lines"`
	// Doubts counts the times that a finished file may have been written again with the same bytes.
	Doubts uint64 `json:"doubts"`
	// HoleBytes counts the NULs of holes, which are not shipped.
	HoleBytes uint64 `json:"hole_bytes"`
	Errors    uint64 `json:"errors"`
}

// Plus adds the counts of an earlier Source. UnfinishedFiles and SetAsideFiles stay,
// since every Source finds those files anew.
func (s Stats) Plus(earlier Stats) Stats {
	s.Records += earlier.Records
	s.RetiredFiles += earlier.RetiredFiles
	s.LostFiles += earlier.LostFiles
	s.LateWrites += earlier.LateWrites
	s.SplitLines += earlier.SplitLines
	s.Doubts += earlier.Doubts
	s.HoleBytes += earlier.HoleBytes
	s.Errors += earlier.Errors
	return s
}

type counters struct {
	records, retired, unfinished, setAside, lost, lateWrites, splitLines, doubts, holeBytes, errors atomic.Uint64
}

// Stats may be called from any goroutine.
func (s *Source) Stats() Stats {
	c := &s.counts
	return Stats{
		Records: c.records.Load(), RetiredFiles: c.retired.Load(), UnfinishedFiles: c.unfinished.Load(), SetAsideFiles: c.setAside.Load(),
		LostFiles: c.lost.Load(), LateWrites: c.lateWrites.Load(), SplitLines: c.splitLines.Load(), Doubts: c.doubts.Load(),
		HoleBytes: c.holeBytes.Load(), Errors: c.errors.Load(),
	}
}

// Leftovers names the files that wait for their producers or are set aside.
func (s *Source) Leftovers() (left []feed.Leftover) {
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		e := s.entries[name]
		if e.done || e.unfinished == "" && !e.idle {
			continue
		}
		// An archive's cursor counts inflated bytes.
		unread := e.stamp.size
		if !e.format.Readable() {
			unread -= e.cursor.Delivered()
		}
		left = append(left, feed.Leftover{Path: s.path(name), Bytes: unread, Reason: cmp.Or(e.unfinished, e.setAsideReason)})
	}
	return left
}
