package driver

import (
	"errors"
	"sync"
)

// ErrNoRecord is what [Entries.Get] says of an entry that the library's caller writes for itself.
var ErrNoRecord = errors.New("the entry holds no record")

// Entries is a library whose caller numbers the entries, from 1 and without gaps.
type Entries interface {
	// FirstIndex and LastIndex are 0 for an empty log.
	FirstIndex() (uint64, error)
	LastIndex() (uint64, error)
	Get(index uint64) ([]byte, error)
	// Store returns once the records are durable.
	Store(first uint64, records [][]byte) error
	// Drop removes the entries from the first to just before end. One always remains.
	Drop(first, end uint64) error
	// Close is as in [Log].
	Close() error
}

// Indexed returns a log whose offsets are the indexes of the entries. It makes one call at a
// time, since the next index depends on the last write. It is a [Cutter] if the entries are.
func Indexed(entries Entries) Log {
	log := &indexed{Entries: entries}
	if cutter, canCut := entries.(Cutter); canCut {
		return struct {
			Log
			Cutter
		}{log, cutter}
	}
	return log
}

type indexed struct {
	Entries
	mu sync.Mutex
}

// Append stores a batch after the last entry.
func (l *indexed) Append(records [][]byte) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, err := l.LastIndex()
	if err != nil {
		return 0, err
	}
	return last + 1, l.Store(last+1, records)
}

func (l *indexed) bounds() (first, last uint64, err error) {
	if first, err = l.FirstIndex(); err == nil {
		last, err = l.LastIndex()
	}
	return first, last, err
}

// Read gets one entry after another.
func (l *indexed) Read(from uint64) (offsets []uint64, records [][]byte, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, last, err := l.bounds()
	for index := max(from, first, 1); err == nil && index <= last; index++ {
		var record []byte
		if record, err = l.Get(index); err == nil {
			offsets, records = append(offsets, index), append(records, record)
		} else if errors.Is(err, ErrNoRecord) {
			err = nil
		}
	}
	return offsets, records, err
}

// Trim keeps the last entry, from which the next index is known.
func (l *indexed) Trim(before uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	first, last, err := l.bounds()
	if err != nil || min(before, last) <= first {
		return err
	}
	return l.Drop(first, min(before, last))
}
