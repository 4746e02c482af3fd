package pastbugs

import (
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
	"github.com/hashicorp/raft-wal/metadb"

	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

func openRaftWAL(dir string) (crashtest.Log, error) {
	meta := &metadb.BoltMetaDB{}
	log, err := wal.Open(dir, wal.WithSegmentSize(segmentBytes), wal.WithMetaStore(meta), wal.WithLogger(hclog.NewNullLogger()))
	if err != nil {
		return crashtest.Log{}, errors.Join(err, meta.Close())
	}
	return crashtest.Log{
		AppendAt: func(index uint64, records [][]byte) error {
			batch := make([]*raft.Log, len(records))
			for i, record := range records {
				batch[i] = &raft.Log{Index: index + uint64(i), Term: 1, Data: record}
			}
			return log.StoreLogs(batch)
		},
		Read: func() (first uint64, records [][]byte, err error) {
			first, err = log.FirstIndex()
			last, lastErr := log.LastIndex()
			err = errors.Join(err, lastErr)
			for i := first; err == nil && i != 0 && i <= last; i++ {
				var entry raft.Log
				err = log.GetLog(i, &entry)
				records = append(records, entry.Data)
			}
			return first, records, err
		},
		Trim: func(before uint64) error { return log.DeleteRange(0, before-1) },
		Cut: func(from uint64) error {
			last, err := log.LastIndex()
			if err != nil {
				return err
			}
			return log.DeleteRange(from, last)
		},
		// The log of v0.4.0 leaves its metadata open.
		Close: func() error { return errors.Join(log.Close(), meta.Close()) },
	}, nil
}

// https://github.com/hashicorp/raft-wal/issues/31
func TestLibraryRaftWALCannotBeReadAfterACut(t *testing.T) {
	assertCause(t, crashtest.RunLog, crashtest.LogTest{Open: openRaftWAL, Options: quick(100)}, func(c search.Cause) bool {
		return c.Where == search.NoCrash && c.Fault == nil && strings.Contains(c.Failure, "sealed segment has no index block")
	})
}

// https://github.com/hashicorp/raft-wal/pull/32
func TestLibraryRaftWALIsStuckAfterAFailedWrite(t *testing.T) {
	test := crashtest.LogTest{Open: openRaftWAL, Claims: crashtest.Claims{GoesOnAfterError: true}, Options: quick(300, crashtest.IOError)}
	assertCause(t, crashtest.RunLog, test, func(c search.Cause) bool {
		return c.Kind == search.MishandledFault && named(c.Fault.At.Path, "*.wal") && strings.Contains(c.Failure, "non-monotonic append")
	})
}
