// Command mylog is the driver that the manual shows.
package main

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/shipwreck/shipwreck/scenarios/driver"
)

func main() { driver.Main(open) }

// A log keeps each batch in a file, which is named after its first offset.
type log struct {
	mu      sync.Mutex
	dir     *os.File
	records [][]byte
}

func (l *log) next() string { return fmt.Sprintf("%s/%d", l.dir.Name(), len(l.records)) }

func open(path string) (driver.Log, error) {
	dir, err := os.Open(path)
	l := &log{dir: dir}
	for err == nil {
		var data []byte
		var batch [][]byte
		if data, err = os.ReadFile(l.next()); errors.Is(err, fs.ErrNotExist) {
			return l, dir.Sync() // A kill may have left the last name unsynced.
		}
		err = errors.Join(err, gob.NewDecoder(bytes.NewReader(data)).Decode(&batch))
		l.records = append(l.records, batch...)
	}
	return nil, err
}

func (l *log) Append(batch [][]byte) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f, err := os.Create(l.next() + ".new")
	if err != nil {
		return 0, err
	}
	if err := errors.Join(gob.NewEncoder(f).Encode(batch), f.Sync(), f.Close()); err != nil {
		return 0, err
	}
	if err := errors.Join(os.Rename(f.Name(), l.next()), l.dir.Sync()); err != nil {
		return 0, err
	}
	l.records = append(l.records, batch...)
	return uint64(len(l.records) - len(batch)), nil
}

func (l *log) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := from; i < uint64(len(l.records)); i++ {
		offsets, records = append(offsets, i), append(records, l.records[i])
	}
	return offsets, records, nil
}

func (l *log) Trim(uint64) error { return nil }
func (l *log) Close() error      { return l.dir.Close() }
