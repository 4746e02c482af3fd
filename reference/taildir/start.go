package taildir

import (
	"cmp"
	"fmt"
	"hash/fnv"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// startKey is the key of the mark that says the first scan is over. Its value is
// a version byte, a digest of the Flume positions that were applied and, from
// version 2, the time of that scan.
const startKey = "start"

// A start says where the files of the first scan begin. It has to be applied
// only once, or it would skip the first lines of files that came later.
type start struct {
	flume           map[flumeFile]int64
	digest, applied uint64

	// first is set until the very first scan is over.
	first bool
	// importing is set until a scan has applied Flume's positions.
	importing bool
	// began is the time of the first scan. cutoff is a later one by which the source
	// was running: an older rotation of a log that it did not know is not its business.
	began, cutoff int64
}

func newStart(options Options) (start, error) {
	var st start
	if len(options.FlumePositions) > 0 {
		var err error
		if st.flume, err = parseFlume(options.FlumePositions, options.Logger); err != nil {
			return st, fmt.Errorf("reading Flume's positions: %w", err)
		}
		hash := fnv.New64a()
		hash.Write(options.FlumePositions)
		st.digest = hash.Sum64()
	}
	return st, st.resume(nil)
}

func (st *start) resume(marks map[string][]byte) error {
	st.applied, st.began = 0, 0
	if value, ok := marks[startKey]; ok {
		r := varint.NewReader(value)
		version := r.Uint()
		if st.applied = r.Uint(); version == markVersion {
			st.began = r.Int()
		}
		if version < 1 || version > markVersion || r.Finish() != nil {
			return fmt.Errorf("reading mark %s: it is damaged or of another version", startKey)
		}
	}
	st.first, st.cutoff = len(marks) == 0, st.began
	st.importing = st.flume != nil && st.digest != st.applied
	return nil
}

// begin settles the cutoff for a scan at the given time.
func (st *start) begin(now int64) {
	if st.began == 0 || st.cutoff > now {
		st.cutoff = min(cmp.Or(st.began, now), now)
	}
}

// finish returns the mark to store with those of the first scan.
func (st *start) finish() (mark feed.Mark, changed bool) {
	if st.began != 0 && !st.importing {
		return mark, false
	}
	if st.importing {
		st.applied = st.digest
	}
	st.first, st.importing, st.began = false, false, st.cutoff
	var value varint.Writer
	value.Uint(markVersion)
	value.Uint(st.applied)
	value.Int(st.began)
	return feed.Mark{Key: startKey, Value: value}, true
}
