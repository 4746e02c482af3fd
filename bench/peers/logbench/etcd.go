package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/shipwreck/shipwreck/bench/internal/stores"
	"github.com/shipwreck/shipwreck/bench/peers/internal/modules"
)

var etcd = stores.Subject{
	Name:    "etcd",
	Version: modules.Version("go.etcd.io/etcd/server/v3"),
	Sync:    "fdatasync before each return; our group commit; its own fallocate",
	Reads:   "a rolling CRC-32C of every record",
	Create: func(dir string, _ stores.Load) (stores.Appender, error) {
		log, err := wal.Create(zap.NewNop(), filepath.Join(dir, "wal"), nil)
		return &etcdLog{WAL: log}, err
	},
	Recover: func(dir string) (stores.Appender, error) {
		log, err := wal.Open(zap.NewNop(), filepath.Join(dir, "wal"), &walpb.Snapshot{})
		if err != nil {
			return nil, err
		}
		// It takes no write until it has been read.
		_, _, entries, err := log.ReadAll()
		if err != nil {
			return nil, errors.Join(err, log.Close())
		}
		return &etcdLog{WAL: log, last: uint64(len(entries))}, nil
	},
	Replay: replayEtcd,
}

type etcdLog struct {
	*wal.WAL
	state   raftpb.HardState
	entries []*raftpb.Entry
	last    uint64
}

func (l *etcdLog) Append(_ int, records [][]byte) error {
	for i, record := range records {
		if i == len(l.entries) {
			l.entries = append(l.entries, &raftpb.Entry{Index: new(uint64)})
		}
		l.last++
		*l.entries[i].Index, l.entries[i].Data = l.last, record
	}
	return l.Save(&l.state, l.entries[:len(records)])
}

// replayEtcd uses the decoder, as ReadAll would keep the whole log in memory.
func replayEtcd(dir string, visit func([]byte) error) error {
	dir = filepath.Join(dir, "wal")
	names, err := fileutil.ReadDir(dir, fileutil.WithExt(".wal"))
	if err != nil {
		return err
	}
	var files []fileutil.FileReader
	for _, name := range names {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		files = append(files, fileutil.NewFileReader(file))
	}
	var (
		decoder = wal.NewDecoder(files...)
		frame   walpb.Record
		entry   raftpb.Entry
	)
	for {
		switch err = decoder.Decode(&frame); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case frame.GetType() == wal.CrcType:
			decoder.UpdateCRC(frame.GetCrc())
		case frame.GetType() == wal.EntryType:
			if err = proto.Unmarshal(frame.Data, &entry); err == nil {
				err = visit(entry.Data)
			}
		}
		if err != nil {
			return err
		}
	}
}
