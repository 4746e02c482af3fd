package taildir

import (
	"fmt"
	"hash/fnv"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/varint"
)

// startKey is the key of the mark that says the first scan is over. Its value
// is a version byte and a digest of the Flume positions that were applied.
const startKey = "start"

// A start says where the files of the first scan begin. It has to be applied
// only once, or it would skip the first lines of files that came later.
type start struct {
	skipToEnd bool
	flume     map[flumeFile]int64
	digest    uint64

	// skipping and importing are set until a scan has applied the above.
	skipping, importing bool
}

func newStart(options Options) (start, error) {
	st := start{skipToEnd: options.SkipToEnd}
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
	var applied uint64
	if value, ok := marks[startKey]; ok {
		r := varint.NewReader(value)
		version := r.Uint()
		if applied = r.Uint(); version != markVersion || r.Finish() != nil {
			return fmt.Errorf("reading mark %s: it is damaged or of another version", startKey)
		}
	}
	st.skipping = st.skipToEnd && len(marks) == 0
	st.importing = st.flume != nil && st.digest != applied
	return nil
}

// finish returns the mark to store with those of the first scan.
func (st *start) finish() (mark feed.Mark, changed bool) {
	if !st.skipping && !st.importing {
		return mark, false
	}
	st.skipping, st.importing = false, false
	var value varint.Writer
	value.Uint(markVersion)
	value.Uint(st.digest)
	return feed.Mark{Key: startKey, Value: value}, true
}
