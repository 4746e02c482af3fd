package example

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"

	"github.com/spf13/afero"
)

// A Log keeps batches of records in one file, and syncs each as it is appended.
// It never drops any. It serves one goroutine at a time.
//
// A batch is a checksum, a length and its records, each behind its own length. All
// three are 32 bits, little-endian.
type Log struct {
	file    afero.File
	size    int
	records [][]byte
	// broken is for good: after a failed sync, nothing says what the disk holds.
	broken error
}

const word = 4

var order = binary.LittleEndian

// OpenLog creates a log, or recovers it up to the first batch that is not whole.
// That is right for a torn tail and wrong for damage before it, as its test shows.
func OpenLog(files afero.Fs, name string) (*Log, error) {
	data, err := afero.ReadFile(files, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the log: %w", err)
	}
	l, end := &Log{}, 0
	for rest := data; len(rest) >= 2*word; rest = data[end:] {
		size := 2*word + int(order.Uint32(rest[word:]))
		if size > len(rest) || checksum(end, rest[word:size]) != order.Uint32(rest) {
			break
		}
		l.remember(rest[2*word : size])
		end += size
	}
	if l.file, err = files.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o644); err != nil {
		return nil, fmt.Errorf("opening the log: %w", err)
	}
	// What was read may be only in the cache, so it is written again.
	l.size, err = l.file.Write(data[:end])
	if err := errors.Join(err, l.file.Truncate(int64(end)), l.file.Sync(), syncDir(files, name)); err != nil {
		return nil, errors.Join(fmt.Errorf("repairing the log: %w", err), l.file.Close())
	}
	return l, nil
}

// checksum covers a batch's place too, so that stale bytes do not pass.
func checksum(place int, batch []byte) uint32 {
	return crc32.Update(uint32(place), crc32.IEEETable, batch)
}

func (l *Log) remember(batch []byte) {
	for len(batch) > 0 {
		end := word + order.Uint32(batch)
		l.records, batch = append(l.records, batch[word:end]), batch[end:]
	}
}

// Append stores the records, all or none, and returns the offset of the first.
func (l *Log) Append(records [][]byte) (uint64, error) {
	if l.broken != nil {
		return 0, l.broken
	}
	batch := make([]byte, 2*word)
	for _, record := range records {
		batch = append(order.AppendUint32(batch, uint32(len(record))), record...)
	}
	order.PutUint32(batch[word:], uint32(len(batch)-2*word))
	order.PutUint32(batch, checksum(l.size, batch[word:]))
	if _, l.broken = l.file.Write(batch); l.broken == nil {
		l.broken = l.file.Sync()
	}
	if l.broken != nil {
		return 0, l.broken
	}
	offset := uint64(len(l.records))
	l.remember(batch[2*word:])
	l.size += len(batch)
	return offset, nil
}

// Read returns the records from an offset to the end.
func (l *Log) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	for offset := from; offset < uint64(len(l.records)); offset++ {
		offsets, records = append(offsets, offset), append(records, l.records[offset])
	}
	return offsets, records, nil
}

// Close lets the file go.
func (l *Log) Close() error { return l.file.Close() }
