package subjects

import (
	"errors"
	"io"
	"slices"

	"github.com/shipwreck/shipwreck/reference/wal"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func openLog(env subject.Env) (subject.Log, error) {
	log, err := wal.Open(env.FS, env.State, wal.Options{SegmentBytes: segmentBytes, Now: env.Now, Rand: env.Rand})
	return logAdapter{log}, err
}

type logAdapter struct{ *wal.Log }

func (l logAdapter) Append(records [][]byte) (uint64, error) { return l.Log.Append(records...) }

func (l logAdapter) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	reader := l.NewReader(from)
	for {
		offset, record, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return offsets, records, reader.Close()
		} else if err != nil {
			return offsets, records, errors.Join(err, reader.Close())
		}
		if n := len(offsets); n > 0 && offset > offsets[n-1]+1 {
			// A trim has overtaken the reader. What follows is a whole read by itself,
			// and the model decides whether that much could be dropped.
			offsets, records = nil, nil
		}
		offsets, records = append(offsets, offset), append(records, slices.Clone(record))
	}
}
