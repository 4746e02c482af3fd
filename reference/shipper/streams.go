package shipper

// Damage to the last commit can look like a write that a crash interrupted, and is then cut from
// the log. But the sink may have had those records, and would drop the next ones as repeats if they
// got the same numbers. So after a cut the log goes on under a new stream, which a snapshot
// announces. The records before it keep theirs, since the sink may have had them too.

import (
	"math"
	"slices"
)

// An endedStream is one that the log has gone on from.
type endedStream struct {
	name string
	// end is the number after its last record, and snapshot the offset of the last entry to name it.
	end, snapshot uint64
}

// streamOf returns the stream of an unacknowledged record, and the number at which that ends.
func (l *logState) streamOf(sequence uint64) (stream string, end uint64) {
	for _, ended := range l.ended {
		if sequence < ended.end {
			return ended.name, ended.end
		}
	}
	return l.stream, math.MaxUint64
}

func (l *logState) hasStream(stream string) bool {
	return stream == l.stream || slices.ContainsFunc(l.ended, func(ended endedStream) bool { return ended.name == stream })
}

// oldestSnapshot is the offset of the first snapshot that a restart needs.
func (l *logState) oldestSnapshot() uint64 {
	for _, ended := range l.ended {
		if l.acked.sequence < ended.end {
			return ended.snapshot
		}
	}
	return l.snapshot.offset
}

// endStream stores the change at once, since the next start would find no cut. A full disk must
// not keep the log from opening, so after a failure the change goes with the next commit.
func (s *store) endStream() {
	s.spent = s.stream
	var d entryBuffer
	if s.stream != "" && s.begin(&d) == nil {
		_ = s.commit(&d, s.acked)
	}
}
