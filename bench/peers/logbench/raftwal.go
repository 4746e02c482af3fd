package main

import (
	"errors"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
	"github.com/hashicorp/raft-wal/fs"
	"github.com/hashicorp/raft-wal/metadb"
	"github.com/hashicorp/raft-wal/segment"
	"github.com/hashicorp/raft-wal/types"

	"github.com/shipwreck/shipwreck/bench/internal/stores"
	"github.com/shipwreck/shipwreck/bench/peers/internal/modules"
)

var raftWAL = stores.Subject{
	Name:    "raft-wal",
	Version: modules.Version("github.com/hashicorp/raft-wal"),
	Sync:    "fsync before each return; our group commit; its own fallocate",
	Reads:   "nothing, except the last batch in a recovery",
	Create:  func(dir string, _ stores.Load) (stores.Appender, error) { return openRaftWAL(dir) },
	Recover: openRaftWAL,
	// GetLog reads 64 KiB for each record, so the call that is meant for dumps is faster.
	Replay: func(dir string, visit func([]byte) error) error {
		var (
			codec wal.BinaryCodec
			entry raft.Log
		)
		return segment.NewFiler(dir, fs.New()).DumpLogs(0, 0, func(_ types.SegmentInfo, stored types.LogEntry) (bool, error) {
			err := codec.Decode(stored.Data, &entry)
			if err == nil {
				err = visit(entry.Data)
			}
			return err == nil, err
		})
	},
}

type raftLog struct {
	log *wal.WAL
	// meta is ours to close, since the log leaves it open and locked.
	meta    *metadb.BoltMetaDB
	entries []*raft.Log
	last    uint64
}

func openRaftWAL(dir string) (_ stores.Appender, err error) {
	l := &raftLog{meta: &metadb.BoltMetaDB{}}
	if l.log, err = wal.Open(dir, wal.WithMetaStore(l.meta), wal.WithLogger(hclog.NewNullLogger())); err != nil {
		return nil, errors.Join(err, l.meta.Close())
	}
	if l.last, err = l.log.LastIndex(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *raftLog) Append(_ int, records [][]byte) error {
	for i, record := range records {
		if i == len(l.entries) {
			l.entries = append(l.entries, &raft.Log{})
		}
		l.last++
		l.entries[i].Index, l.entries[i].Data = l.last, record
	}
	return l.log.StoreLogs(l.entries[:len(records)])
}

func (l *raftLog) Close() error { return errors.Join(l.log.Close(), l.meta.Close()) }
