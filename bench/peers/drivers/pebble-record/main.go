// Command pebble-record is a driver for the record package of Pebble, which frames
// one file and leaves the rest to its caller. It follows Pebble: a batch is one
// record, concurrent batches share a sync, and an unexpected end of the newest file is
// the end of the log. Pebble never appends to a recovered file, but flushes its content
// and starts another, so the driver copies it to a new one. It cannot trim.
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/record"

	"github.com/shipwreck/shipwreck/bench/peers/drivers/internal/serve"
	"github.com/shipwreck/shipwreck/scenarios/driver"
)

// logNumber tells a recycled file's old chunks from new ones. No file is recycled here.
const logNumber = 1

func main() { serve.Main("github.com/cockroachdb/pebble/v2", open) }

type log struct {
	mu     sync.Mutex
	writer *record.LogWriter
	// records have been handed to the writer, and the first durable of them synced.
	records [][]byte
	durable int
}

func open(dir string) (driver.Log, error) {
	path := filepath.Join(dir, "log")
	recovered, err := replay(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path + ".new")
	if err != nil {
		return nil, err
	}
	l := &log{writer: record.NewLogWriter(file, logNumber, record.LogWriterConfig{WriteWALSyncOffsets: func() bool { return true }})}
	if _, err := l.Append(recovered); err != nil {
		return nil, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	parent, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	return l, errors.Join(parent.Sync(), parent.Close())
}

func replay(path string) (records [][]byte, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for reader := record.NewReader(bytes.NewReader(data), logNumber); err == nil; {
		var batch [][]byte
		if batch, err = nextBatch(reader); err == nil {
			records = append(records, batch...)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, record.ErrUnexpectedEOF) {
		return records, nil
	}
	return nil, err
}

func nextBatch(reader *record.Reader) (batch [][]byte, err error) {
	content, err := reader.Next()
	if err != nil {
		return nil, err
	}
	packed, err := io.ReadAll(content)
	for err == nil && len(packed) > 0 {
		size, n := binary.Uvarint(packed)
		if n <= 0 || size > uint64(len(packed)-n) {
			return nil, errors.New("a record passed its checksum and is not a batch")
		}
		batch, packed = append(batch, packed[n:][:size]), packed[n:][size:]
	}
	return batch, err
}

func (l *log) Append(batch [][]byte) (uint64, error) {
	var packed []byte
	for _, r := range batch {
		packed = append(binary.AppendUvarint(packed, uint64(len(r))), r...)
	}
	var synced sync.WaitGroup
	var syncErr error
	synced.Add(1)
	l.mu.Lock()
	first := len(l.records)
	_, err := l.writer.SyncRecord(packed, &synced, &syncErr)
	l.records = append(l.records, batch...)
	l.mu.Unlock()
	if err != nil {
		return 0, err
	}
	if synced.Wait(); syncErr != nil {
		return 0, syncErr
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.durable = max(l.durable, first+len(batch))
	return uint64(first), nil
}

func (l *log) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := from; i < uint64(l.durable); i++ {
		offsets, records = append(offsets, i), append(records, l.records[i])
	}
	return offsets, records, nil
}

func (l *log) Trim(uint64) error { return nil }
func (l *log) Close() error      { return l.writer.Close() }
