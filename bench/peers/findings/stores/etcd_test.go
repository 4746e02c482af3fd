package stores

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

// openEtcdWAL follows etcd's server, which repairs a torn tail once and serves entries from memory.
func openEtcdWAL(dir string) (_ crashtest.Log, err error) {
	dir, quiet := filepath.Join(dir, "wal"), zap.NewNop()
	var log *wal.WAL
	var held []*raftpb.Entry
	var failed error
	replay := func() (err error) {
		if log, err = wal.Open(quiet, dir, &walpb.Snapshot{}); err != nil {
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
			batch := make([]*raftpb.Entry, len(records))
			for i, record := range records {
				batch[i] = &raftpb.Entry{Index: new(index + uint64(i)), Term: new(uint64(1)), Data: record}
			}
			// The server exits at the first error.
			if failed == nil {
				failed = log.Save(&raftpb.HardState{Term: new(uint64(1))}, batch)
			}
			if failed == nil {
				held = append(held, batch...)
			}
			return failed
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

func TestEtcd(t *testing.T) {
	wal.SegmentSizeBytes = segmentBytes
	runLog(t, crashtest.LogTest{Open: openEtcdWAL, Claims: crashtest.Claims{SplitsBatches: true}})
}
