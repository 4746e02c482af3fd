package stores

import (
	"errors"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
	"github.com/hashicorp/raft-wal/metadb"

	"github.com/shipwreck/shipwreck/faults/crashtest"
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
		// The log may leave its metadata open.
		Close: func() error { return errors.Join(log.Close(), meta.Close()) },
	}, nil
}

func TestRaftWAL(t *testing.T) { runLog(t, crashtest.LogTest{Open: openRaftWAL}) }
