package broker

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/shipwreck/shipwreck/reference/wal"
)

var errDropped = errors.New("retention dropped the record")

// A fetchBuffer holds the records of one fetch, and can be used again once they are not needed.
type fetchBuffer struct {
	records [][]byte
	// block has the latest records. Each is twice the last, so a short fetch stays small.
	block []byte
}

func (b *fetchBuffer) reset() {
	clear(b.records)
	b.records, b.block = b.records[:0], b.block[:0]
}

func (b *fetchBuffer) add(body []byte) {
	if b.block == nil || len(body) > cap(b.block)-len(b.block) {
		b.block = make([]byte, 0, max(len(body), min(2*cap(b.block), MaxFetchBytes)))
	}
	start := len(b.block)
	b.block = append(b.block, body...)
	b.records = append(b.records, slices.Clip(b.block[start:]))
}

func (p *partition) fetch(from uint64, maxBytes int, into *fetchBuffer) (first uint64, records [][]byte, err error) {
	for {
		log, err := p.readable()
		if err != nil {
			return from, nil, err
		}
		first, next := log.Bounds()
		if err := checkRange(from, first, next); err != nil {
			return first, nil, err
		}
		err = into.fill(log, from, next, maxBytes)
		// Retention or a reopening got in between, and the next round will show which.
		if errors.Is(err, errDropped) || errors.Is(err, wal.ErrClosed) {
			continue
		}
		records = into.records
		p.store.counters.recordsFetched.Add(uint64(len(records)))
		p.store.counters.bytesFetched.Add(uint64(totalBytes(records)))
		return from, records, p.store.withAdvice(err)
	}
}

func checkRange(from, first, next uint64) error {
	if from < first || from > next {
		return fmt.Errorf("%w: %d is not from %d to %d", ErrOutOfRange, from, first, next)
	}
	return nil
}

func (b *fetchBuffer) fill(log *wal.Log, from, next uint64, room int) error {
	b.reset()
	reader := log.NewReader(from)
	defer reader.Close()
	for offset := from; offset < next && (room > 0 || offset == from); offset++ {
		_, body, err := readEntry(reader, offset)
		if err != nil {
			return err
		}
		size := max(len(body), 1)
		if size > room && offset > from {
			break
		}
		b.add(body)
		room = max(room, size) - size
	}
	return nil
}

// readEntry reads the entry at offset, which the log has held durably. A reader
// skips what retention drops, and that must not pass for the next record.
func readEntry(reader *wal.Reader, offset uint64) (s stamp, body []byte, err error) {
	found, entry, err := reader.Next()
	switch {
	case err == io.EOF, err == nil && found != offset: //nolint:errorlint // A failed read can wrap io.EOF too.
		return stamp{}, nil, errDropped
	case err != nil:
		return stamp{}, nil, flagDamage(err)
	}
	if s, body, err = decodeEntry(entry); err != nil {
		return stamp{}, nil, fmt.Errorf("record %d: %w", offset, err)
	}
	return s, body, nil
}

func flagDamage(err error) error {
	switch damage, ok := errors.AsType[*wal.DamageError](err); {
	case !ok:
		return err
	case damage.Resume > 0:
		return &GapError{wal.Range{First: damage.Offset, Next: damage.Resume}}
	default:
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
}
