package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/shipwreck/shipwreck/bench/internal/stores"
	"github.com/shipwreck/shipwreck/bench/peers/internal/modules"
)

const (
	pebbleModule = "github.com/cockroachdb/pebble/v2"
	// pebbleOverhead is more than a chunk's header and its share of the blocks' ends.
	pebbleOverhead = 12
)

// pebbleRecord is set up as in a database that has been running for a while, where each
// log overwrites an old one. Here one file is large enough for everything, so it never rolls.
var pebbleRecord = stores.Subject{
	Name:    stores.Pebble,
	Version: modules.Version(pebbleModule),
	Sync:    "fdatasync before each return; its own group commit, in a recycled file",
	Reads:   "CRC-32C of every chunk",
	Create:  recyclePebble,
	Recover: func(dir string) (stores.Appender, error) {
		// A writer cannot resume a file, so a database reads the old one and starts the next.
		// It would also store what it read elsewhere, which is spared here.
		if err := replayPebble(dir, func([]byte) error { return nil }); err != nil {
			return nil, err
		}
		file, err := vfs.Default.Create(filepath.Join(dir, "2.log"), vfs.WriteCategoryUnspecified)
		if err != nil {
			return nil, err
		}
		return startPebble(dir, file, 1)
	},
	Replay: replayPebble,
}

// pebbleGrouped shows how much of any gap is owed to the size of the groups alone.
var pebbleGrouped = stores.Subject{
	Name:    "pebble, grouped",
	Version: modules.Version(pebbleModule),
	Sync:    "fdatasync before each return; our group commit, in a recycled file",
	Create:  recyclePebble,
	Replay:  replayPebble,
}

type pebbleLog struct {
	// mu stands for the commit pipeline's mutex.
	mu sync.Mutex
	*record.LogWriter
	commits []pebbleCommit
}

type pebbleCommit struct {
	synced sync.WaitGroup
	err    error
}

func recyclePebble(dir string, load stores.Load) (stores.Appender, error) {
	old, err := stores.Prewrite(filepath.Join(dir, "0.log"), int64(load.Records()+1)*(stores.RecordBytes+pebbleOverhead))
	if err != nil {
		return nil, err
	}
	if err := old.Close(); err != nil {
		return nil, err
	}
	file, err := vfs.Default.ReuseForWrite(old.Name(), filepath.Join(dir, "1.log"), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	return startPebble(dir, file, load.Writers)
}

func startPebble(dir string, file vfs.File, writers int) (stores.Appender, error) {
	names, err := vfs.Default.OpenDir(dir)
	if err == nil {
		err = errors.Join(names.Sync(), names.Close())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// The syncing file is what turns fsync into fdatasync.
	writer := record.NewLogWriter(vfs.NewSyncingFile(file, vfs.SyncingFileOptions{}), 1,
		record.LogWriterConfig{WriteWALSyncOffsets: func() bool { return false }})
	return &pebbleLog{LogWriter: writer, commits: make([]pebbleCommit, writers)}, nil
}

func (l *pebbleLog) Append(writer int, records [][]byte) error {
	commit := &l.commits[writer]
	if err := l.queue(records, commit); err != nil {
		return err
	}
	commit.synced.Wait()
	return commit.err
}

func (l *pebbleLog) queue(records [][]byte, commit *pebbleCommit) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(records) - 1
	for _, data := range records[:last] {
		if _, err := l.WriteRecord(data); err != nil {
			return err
		}
	}
	commit.synced.Add(1)
	_, err := l.SyncRecord(records[last], &commit.synced, &commit.err)
	return err
}

func replayPebble(dir string, visit func([]byte) error) error {
	err := replayPebbleFile(filepath.Join(dir, "1.log"), visit)
	if err == nil {
		if err = replayPebbleFile(filepath.Join(dir, "2.log"), visit); errors.Is(err, os.ErrNotExist) {
			return nil
		}
	}
	return err
}

func replayPebbleFile(path string, visit func([]byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The spare byte lets a record that is too long show.
	reader, buffer := record.NewReader(file, 1), make([]byte, stores.RecordBytes+1)
	for {
		chunks, err := reader.Next()
		if err != nil {
			// A recycled file that was never closed ends in what it held before.
			if errors.Is(err, io.EOF) || errors.Is(err, record.ErrUnexpectedEOF) {
				return nil
			}
			return err
		}
		size := 0
		for n := 0; err == nil && size < len(buffer); size += n {
			n, err = chunks.Read(buffer[size:])
		}
		if err != nil && err != io.EOF { //nolint:errorlint // Read returns it bare, and errors.Is would be timed.
			return err
		}
		if err := visit(buffer[:size]); err != nil {
			return err
		}
	}
}
