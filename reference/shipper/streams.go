package shipper

// After a power loss, damage to the last commit can look like a write that was interrupted, or
// leave no trace at all. But the sink may have had those records, and would drop the next ones as
// repeats if they got the same numbers. No start can rule that out, so each run stores its records
// under a stream of its own, which a snapshot announces in the same commit as its first batch.
// The records before it keep theirs, since the sink may have had them too.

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

// beginBatch is begin for a buffer that is to take a source's batch. An acknowledgement numbers
// nothing, so a run that only drains its backlog needs no room for a snapshot.
func (s *store) beginBatch(d *entryBuffer) error {
	if d.empty() && s.stream == s.spent {
		return s.startStream(d)
	}
	return s.begin(d)
}

func (s *store) startStream(d *entryBuffer) error {
	stream, err := s.drawStream()
	if err == nil {
		s.addSnapshot(d, stream)
	}
	return err
}
