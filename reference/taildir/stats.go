package taildir

// Stats counts what a Source has done since it was made. Lines that are read
// again, because a batch could not be stored, count again.
type Stats struct {
	// Files is how many are being followed now, and Open how many of them are open.
	Files, Open int

	Scans   uint64
	Records uint64
	// Bytes counts source bytes, after decompression.
	Bytes uint64
	// Truncations counts the inodes that no longer held what was read from them.
	Truncations uint64
	// Copies counts the files whose reading went on in a copy.
	Copies    uint64
	Forgotten uint64
	// LostBytes counts what was seen in a file and can no longer be shipped.
	LostBytes uint64
	Errors    uint64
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
