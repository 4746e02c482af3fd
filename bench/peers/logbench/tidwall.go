package main

import (
	"errors"

	"github.com/tidwall/wal"

	"github.com/shipwreck/shipwreck/bench/internal/stores"
	"github.com/shipwreck/shipwreck/bench/peers/internal/modules"
)

var tidwall = stores.Subject{
	Name:    "tidwall/wal",
	Version: modules.Version("github.com/tidwall/wal"),
	Sync:    "fsync before each return; our group commit; no preallocation",
	Reads:   "nothing: it stores no checksums",
	Create:  func(dir string, _ stores.Load) (stores.Appender, error) { return openTidwall(dir) },
	Recover: func(dir string) (stores.Appender, error) { return openTidwall(dir) },
	Replay: func(dir string, visit func([]byte) error) error {
		log, err := openTidwall(dir)
		if err != nil {
			return err
		}
		for index := uint64(1); index <= log.last && err == nil; index++ {
			var record []byte
			if record, err = log.Read(index); err == nil {
				err = visit(record)
			}
		}
		return errors.Join(err, log.Close())
	},
}

type tidwallLog struct {
	*wal.Log
	batch wal.Batch
	last  uint64
}

func openTidwall(dir string) (*tidwallLog, error) {
	log, err := wal.Open(dir, &wal.Options{NoCopy: true, SegmentCacheSize: 1})
	if err != nil {
		return nil, err
	}
	last, err := log.LastIndex()
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return &tidwallLog{Log: log, last: last}, nil
}

func (l *tidwallLog) Append(_ int, records [][]byte) error {
	for _, record := range records {
		l.last++
		l.batch.Write(l.last, record)
	}
	return l.WriteBatch(&l.batch)
}
