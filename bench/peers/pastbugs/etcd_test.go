package pastbugs

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/raft/v3/raftpb"
	"go.etcd.io/etcd/server/v3/wal"
	"go.etcd.io/etcd/server/v3/wal/walpb"
	"go.uber.org/zap"

	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// openEtcdWAL follows etcd's server, which repairs a torn tail once and serves entries from memory.
func openEtcdWAL(dir string) (_ crashtest.Log, err error) {
	dir, quiet := filepath.Join(dir, "wal"), zap.NewNop()
	var log *wal.WAL
	var held []raftpb.Entry
	replay := func() (err error) {
		if log, err = wal.Open(quiet, dir, walpb.Snapshot{}); err != nil {
			return err
		}
		if _, _, held, err = log.ReadAll(); err != nil {
			return errors.Join(err, log.Close())
		}
		return nil
	}
	if !wal.Exist(dir) {
		log, err = wal.Create(quiet, dir, nil)
	} else if err = replay(); errors.Is(err, io.ErrUnexpectedEOF) && wal.Repair(quiet, dir) {
		err = replay()
	}
	return crashtest.Log{
		AppendAt: func(index uint64, records [][]byte) error {
			batch := make([]raftpb.Entry, len(records))
			for i, record := range records {
				batch[i] = raftpb.Entry{Index: index + uint64(i), Term: 1, Data: record}
			}
			if err := log.Save(raftpb.HardState{Term: 1}, batch); err != nil {
				return err
			}
			held = append(held, batch...)
			return nil
		},
		Read: func() (first uint64, records [][]byte, err error) {
			for _, entry := range held {
				records = append(records, entry.Data)
			}
			return 1, records, nil
		},
		Close: log.Close,
	}, err
}

// https://github.com/etcd-io/etcd/issues/15090
func TestLibraryEtcdCannotRepairARecordThatIsCutShort(t *testing.T) {
	wal.SegmentSizeBytes = segmentBytes
	// The server exits at the log's first error.
	claims := crashtest.Claims{SplitsBatches: true, NeedsReopenAfterError: true}
	test := crashtest.LogTest{Open: openEtcdWAL, Claims: claims, Options: quick(600)}
	assertCause(t, crashtest.RunLog, test, func(c search.Cause) bool {
		return c.Kind == search.TornWrite && named(c.Lost.Change.Path, "*.wal")
	})
}
