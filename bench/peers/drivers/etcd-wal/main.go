// Command etcd-wal is a driver for etcd's wal package. It follows etcd's server: the
// log is opened at its last valid snapshot and repaired once if its tail is torn, the
// member elects itself, entries are then served from memory, and a trim is a snapshot
// and a purge.
package main

import (
	"errors"
	"io"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"

	"github.com/shipwreck/shipwreck/bench/peers/drivers/internal/serve"
	"github.com/shipwreck/shipwreck/scenarios/driver"
)

// member is the id of the cluster's only member.
const member uint64 = 1

var (
	quiet  = zap.NewNop()
	voters = &raftpb.ConfState{Voters: []uint64{member}}
)

func main() {
	wal.SegmentSizeBytes = serve.SegmentBytes
	serve.Main("go.etcd.io/etcd/server/v3", func(dir string) (driver.Log, error) {
		e := &entries{dir: filepath.Join(dir, "wal")}
		if err := e.open(); err != nil {
			return nil, err
		}
		return driver.Indexed(e), e.elect()
	})
}

type entries struct {
	*wal.WAL
	dir  string
	term uint64
	// held are the entries that follow the index snapshot.
	snapshot uint64
	held     []*raftpb.Entry
}

func (e *entries) open() (err error) {
	if !wal.Exist(e.dir) {
		e.WAL, err = wal.Create(quiet, e.dir, nil)
		return err
	}
	snapshots, err := wal.ValidSnapshotEntries(quiet, e.dir)
	if err != nil {
		return err
	}
	latest := &walpb.Snapshot{}
	if len(snapshots) > 0 {
		latest = snapshots[len(snapshots)-1]
	}
	if err = e.replay(latest); errors.Is(err, io.ErrUnexpectedEOF) && wal.Repair(quiet, e.dir) {
		err = e.replay(latest)
	}
	return err
}

func (e *entries) replay(from *walpb.Snapshot) (err error) {
	if e.WAL, err = wal.Open(quiet, e.dir, from); err != nil {
		return err
	}
	e.snapshot = from.GetIndex()
	_, state, held, err := e.ReadAll()
	if err != nil {
		return errors.Join(err, e.Close())
	}
	e.term, e.held = state.GetTerm(), held
	return nil
}

// elect stores the vote that a lone member gives itself at each start, before it serves
// anything. A new term is always synced, and with it whatever was replayed from the cache.
func (e *entries) elect() error {
	e.term++
	return e.Save(e.committed(e.snapshot), nil)
}

func (e *entries) FirstIndex() (uint64, error) { return e.snapshot + 1, nil }
func (e *entries) LastIndex() (uint64, error)  { return e.snapshot + uint64(len(e.held)), nil }

func (e *entries) Get(index uint64) ([]byte, error) { return e.held[index-e.snapshot-1].GetData(), nil }

func (e *entries) committed(index uint64) *raftpb.HardState {
	return &raftpb.HardState{Term: new(e.term), Vote: new(member), Commit: &index}
}

func (e *entries) Store(first uint64, records [][]byte) error {
	batch := make([]*raftpb.Entry, len(records))
	for i, record := range records {
		batch[i] = &raftpb.Entry{Index: new(first + uint64(i)), Term: new(e.term), Data: record}
	}
	if err := e.Save(e.committed(first-1), batch); err != nil {
		return err
	}
	e.held = append(e.held, batch...)
	return nil
}

func (e *entries) Drop(_, end uint64) error {
	index := end - 1
	// A snapshot counts only if the hard state has committed its index. The snapshot's sync covers both.
	if err := e.Save(e.committed(e.snapshot+uint64(len(e.held))), nil); err != nil {
		return err
	}
	if err := e.SaveSnapshot(&walpb.Snapshot{Index: &index, Term: new(e.held[index-e.snapshot-1].GetTerm()), ConfState: voters}); err != nil {
		return err
	}
	e.snapshot, e.held = index, e.held[index-e.snapshot:]
	if err := e.ReleaseLockTo(index); err != nil {
		return err
	}
	return e.purge()
}

// purge runs one round of the server's background purge, which spares locked files.
func (e *entries) purge() error {
	stop := make(chan struct{})
	close(stop)
	done, failure := fileutil.PurgeFileWithDoneNotify(quiet, e.dir, "wal", 1, time.Hour, stop)
	<-done
	select {
	case err := <-failure:
		return err
	default:
		return nil
	}
}
