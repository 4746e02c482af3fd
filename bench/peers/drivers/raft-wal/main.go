// Command raft-wal is a driver for github.com/hashicorp/raft-wal. It calls the
// LogStore as hashicorp/raft does, with default options but for the size of a segment.
package main

import (
	"errors"

	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
	"github.com/hashicorp/raft-wal/metadb"

	"github.com/shipwreck/shipwreck/bench/peers/drivers/internal/serve"
	"github.com/shipwreck/shipwreck/scenarios/driver"
)

func main() {
	serve.Main("github.com/hashicorp/raft-wal", func(dir string) (driver.Log, error) {
		meta := &metadb.BoltMetaDB{}
		log, err := wal.Open(dir, wal.WithSegmentSize(serve.SegmentBytes), wal.WithMetaStore(meta))
		if err != nil {
			return nil, err
		}
		e := entries{log, meta}
		return driver.Indexed(e), e.becomeLeader()
	})
}

type entries struct {
	*wal.WAL
	// meta is the store that the library makes by default.
	meta *metadb.BoltMetaDB
}

// Close also closes the store, whose lock the library keeps until its process ends.
func (e entries) Close() error { return errors.Join(e.WAL.Close(), e.meta.Close()) }

// becomeLeader stores the empty entry with which a leader begins, before it applies any other.
// Its sync covers whatever recovery read from the cache.
func (e entries) becomeLeader() error {
	last, err := e.LastIndex()
	if err != nil {
		return err
	}
	return e.StoreLogs([]*raft.Log{{Index: last + 1, Term: 1, Type: raft.LogNoop}})
}

func (e entries) Get(index uint64) ([]byte, error) {
	var entry raft.Log
	err := e.GetLog(index, &entry)
	if err == nil && entry.Type == raft.LogNoop {
		return nil, driver.ErrNoRecord
	}
	return entry.Data, err
}

func (e entries) Drop(first, end uint64) error { return e.DeleteRange(first, end-1) }

// CutFrom is what a follower does with entries that conflict with its leader's.
func (e entries) CutFrom(index uint64) error {
	last, err := e.LastIndex()
	if err != nil {
		return err
	}
	return e.DeleteRange(index, last)
}

func (e entries) Store(first uint64, records [][]byte) error {
	batch := make([]*raft.Log, len(records))
	for i, record := range records {
		batch[i] = &raft.Log{Index: first + uint64(i), Term: 1, Type: raft.LogCommand, Data: record}
	}
	return e.StoreLogs(batch)
}
