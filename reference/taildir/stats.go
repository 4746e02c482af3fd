package taildir

// Stats counts what a Source has done since it was made. Lines that are read
// again, because a batch could not be stored, count again.
type Stats struct {
	// Files is how many are being followed now, and Open how many of them are open.
	Files int `json:"files"`
	Open  int `json:"open"`

	Scans   uint64 `json:"scans"`
	Records uint64 `json:"records"`
	// Bytes counts source bytes, after decompression.
	Bytes uint64 `json:"bytes"`
	// Truncations counts the inodes that no longer held what was read from them.
	Truncations uint64 `json:"truncations"`
	// Copies counts the files whose reading went on in a copy.
	Copies    uint64 `json:"copies"`
	Forgotten uint64 `json:"forgotten"`
	// LostBytes counts what was seen in a file and can no longer be shipped.
	LostBytes uint64 `json:"lost_bytes"`
	// HoleBytes counts the NULs that were left out because they came in a long run.
	HoleBytes uint64 `json:"hole_bytes"`
	// Missed counts the generations that may have held lines and were not found, and the
	// files that were left because nothing showed them to be rotations.
	Missed uint64 `json:"missed"`
	// PassedOver counts the files in a format that cannot be read.
	PassedOver uint64 `json:"passed_over"`
	// Doubts counts the files that may have been written again with the same text, and
	// were not read again.
	Doubts uint64 `json:"doubts"`
	Errors uint64 `json:"errors"`
}

// Plus adds the counts of an earlier Source. Files and Open describe the present, so they stay.
func (s Stats) Plus(earlier Stats) Stats {
	s.Scans += earlier.Scans
	s.Records += earlier.Records
	s.Bytes += earlier.Bytes
	s.Truncations += earlier.Truncations
	s.Copies += earlier.Copies
	s.Forgotten += earlier.Forgotten
	s.LostBytes += earlier.LostBytes
	s.HoleBytes += earlier.HoleBytes
	s.Missed += earlier.Missed
	s.PassedOver += earlier.PassedOver
	s.Doubts += earlier.Doubts
	s.Errors += earlier.Errors
	return s
}

// Stats returns the counters as of the last Next. Any goroutine may call it.
func (s *Source) Stats() Stats {
	s.published.Lock()
	defer s.published.Unlock()
	return s.published.Stats
}

func (s *Source) publish() {
	s.counts.Files, s.counts.Open = len(s.generations), s.handles.count()
	s.published.Lock()
	defer s.published.Unlock()
	s.published.Stats = s.counts
}
