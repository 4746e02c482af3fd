package spooldir

import "sync/atomic"

// Stats counts what a Source has done since it was made. Records that are read
// again, because a batch could not be stored, count again.
type Stats struct {
	Records      uint64 `json:"records"`
	RetiredFiles uint64 `json:"retired_files"`
	// LostFiles counts those that went away before they were read to their end.
	LostFiles uint64 `json:"lost_files"`
	Errors    uint64 `json:"errors"`
}

type counters struct {
	records, retired, lost, errors atomic.Uint64
}

// Stats may be called from any goroutine.
func (s *Source) Stats() Stats {
	c := &s.counts
	return Stats{Records: c.records.Load(), RetiredFiles: c.retired.Load(), LostFiles: c.lost.Load(), Errors: c.errors.Load()}
}
