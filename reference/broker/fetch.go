package broker

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/shipwreck/shipwreck/reference/internal/varint"
	"github.com/shipwreck/shipwreck/reference/wal"
)

var errDropped = errors.New("retention dropped the record")

// A cursor gathers the records of a fetch. If the next fetch goes on where that one ended, the
// cursor spares it opening the segment, and reading again a batch that the two share.
type cursor struct {
	log    *wal.Log
	reader *wal.Reader
	// records are those from the offset first on, within maxBytes.
	first    uint64
	maxBytes int
	records  recordList
	// bytes counts their bodies, and room is what they leave of maxBytes.
	bytes, room int
	// held is the next record, if it has been read and did not fit. It is the reader's memory.
	held    []byte
	holding bool
	// continued is true once a fetch has gone on from the one before.
	continued bool
}

// spareLists spare the collector a megabyte a fetch, without idle connections keeping any.
var spareLists sync.Pool

// seek keeps what has been gathered if it is the start of the answer.
func (c *cursor) seek(log *wal.Log, from uint64, maxBytes int) {
	if c.continued = c.log == log && c.first == from && c.maxBytes == maxBytes; c.continued {
		return
	}
	c.release()
	*c = cursor{log: log, reader: log.NewReader(from), first: from, maxBytes: maxBytes, room: maxBytes}
	if spare, ok := spareLists.Get().(*varint.Writer); ok {
		c.records.encoded = (*spare)[:0]
	}
}

// release ends the use of the records.
func (c *cursor) release() {
	if c.reader != nil {
		// Nothing was written through it, so its error loses nothing.
		_ = c.reader.Close()
		if cap(c.records.encoded) <= DefaultMaxFrameBytes {
			spareLists.Put(new(c.records.encoded))
		}
		*c = cursor{}
	}
}

func (c *cursor) end() uint64 { return c.first + uint64(c.records.count) }

// fill gathers the records below next that fit.
func (c *cursor) fill(next uint64) (err error) {
	for offset := c.end(); offset < next && (c.room > 0 || offset == c.first); offset++ {
		body := c.held
		if !c.holding {
			if _, body, err = readEntry(c.reader, offset); err != nil {
				return err
			}
		}
		size := max(len(body), 1)
		if c.holding = size > c.room && offset > c.first; c.holding {
			c.held = body
			break
		}
		c.records.add(body)
		c.bytes, c.room = c.bytes+len(body), max(c.room, size)-size
	}
	return nil
}

// advance moves past the records, and reports whether the log has more. For a consumer that reads
// on and on, it gathers those while the consumer is busy with these.
func (c *cursor) advance() bool {
	c.first, c.records, c.bytes, c.room = c.end(), recordList{encoded: c.records.encoded[:0]}, 0, c.maxBytes
	_, next := c.log.Bounds()
	// A new cursor would meet an error again, when there is a fetch to report it to.
	return c.first < next && (!c.continued || c.fill(next) == nil)
}

// fetch leaves the records in c.
func (p *partition) fetch(from uint64, maxBytes int, c *cursor) (first uint64, records recordList, err error) {
	for {
		log, err := p.readable()
		if err != nil {
			return from, recordList{}, err
		}
		first, next := log.Bounds()
		if err := checkRange(from, first, next); err != nil {
			return first, recordList{}, err
		}
		c.seek(log, from, maxBytes)
		err = c.fill(next)
		// Retention or a reopening got in between, and the next round will show which.
		if errors.Is(err, errDropped) || errors.Is(err, wal.ErrClosed) {
			c.release()
			continue
		}
		p.store.counters.recordsFetched.Add(uint64(c.records.count))
		p.store.counters.bytesFetched.Add(uint64(c.bytes))
		return from, c.records, p.store.withAdvice(err)
	}
}

func checkRange(from, first, next uint64) error {
	if from < first || from > next {
		return fmt.Errorf("%w: %d is not from %d to %d", ErrOutOfRange, from, first, next)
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
