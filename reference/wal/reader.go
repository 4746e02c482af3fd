package wal

import (
	"fmt"
	"io"
	"os"
	"sort"
)

// A Reader returns durable records in order. It is used by one goroutine at a
// time, while others append, trim and read.
type Reader struct {
	log    *Log
	closed bool
	// next is the offset that is wanted.
	next uint64

	scanner scanner
	base    uint64
	// sealed is true once the scanner's limit is that of a finished segment.
	sealed bool
	// body is the rest of the current frame, from the record at bodyOffset.
	body       []byte
	bodyOffset uint64
}

// An extent is the durable part of one segment.
type extent struct {
	*span
	end uint64
	// limit is zero for a segment that is no longer the last.
	limit int64
}

// NewReader returns a Reader that starts at from. Whenever its position has
// been trimmed it goes on from the oldest record, as the offsets will show.
//
// The log remembers where frames lie in every part of a segment that it has
// written or read, so a Reader that starts there reads little that it skips.
func (l *Log) NewReader(from uint64) *Reader {
	return &Reader{log: l, next: from}
}

// Next returns the next record, which is valid until the next call. At the end
// of the durable records it returns io.EOF. No error moves the Reader, so Next
// may be called again.
func (r *Reader) Next() (offset uint64, record []byte, err error) {
	within, err := r.locate()
	if err != nil {
		return 0, nil, err
	}
	if r.scanner.file == nil || r.base != within.base {
		if within, err = r.enter(); err != nil {
			return 0, nil, err
		}
	}
	if len(r.body) == 0 {
		if err := r.load(within); err != nil {
			// A descriptor can go bad for good, as on NFS.
			_ = r.leave()
			return 0, nil, err
		}
	}
	for ; r.bodyOffset <= r.next; r.bodyOffset++ {
		record, r.body, _ = cutRecord(r.body)
	}
	r.next++
	return r.next - 1, record, nil
}

// Close releases the Reader's descriptor.
func (r *Reader) Close() error {
	r.closed = true
	return r.leave()
}

// locate finds the segment that holds the wanted record.
func (r *Reader) locate() (extent, error) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.closed || l.closed {
		return extent{}, ErrClosed
	}
	if r.next = max(r.next, l.spans[0].base); r.next >= l.durableNext {
		return extent{}, io.EOF
	}
	after := sort.Search(len(l.spans), func(i int) bool { return l.spans[i].base > r.next })
	if after == len(l.spans) {
		return extent{span: l.spans[after-1], end: l.durableNext, limit: l.durableSize}, nil
	}
	return extent{span: l.spans[after-1], end: l.spans[after].base}, nil
}

// enter opens the segment that holds the wanted record.
func (r *Reader) enter() (extent, error) {
	// Nothing was written through the old descriptor, so its error loses nothing.
	_ = r.leave()
	r.log.removal.Lock()
	defer r.log.removal.Unlock()
	within, err := r.locate()
	if err != nil {
		return extent{}, err
	}
	path := segmentPath(r.log.dir, within.base)
	file, err := openSegment(r.log.fs, path, os.O_RDONLY, r.next)
	if err != nil {
		return extent{}, err
	}
	r.scanner = scanner{place: within.index.seek(r.next), file: file, path: path, index: &within.index, window: r.scanner.window[:0]}
	r.base, r.sealed = within.base, false
	return within, nil
}

func (r *Reader) leave() error {
	file := r.scanner.file
	if file == nil {
		return nil
	}
	r.scanner.file, r.body = nil, nil
	if err := file.Close(); err != nil {
		return fmt.Errorf("close segment: %w", err)
	}
	return nil
}

// load verifies the frame that holds the wanted record. Earlier frames are
// passed by their headers alone.
func (r *Reader) load(within extent) error {
	s := &r.scanner
	if within.limit > 0 {
		s.limit = within.limit
	} else if !r.sealed {
		if err := s.measure(); err != nil {
			return err
		}
		r.sealed = true
	}
	if s.position == 0 {
		if err := s.start(within.base); err != nil {
			return err
		}
	}
	for {
		header, err := s.headerBelow(within.end)
		if err != nil {
			return err
		}
		if s.offset+header.count() > r.next {
			r.bodyOffset = s.offset
			_, r.body, err = s.frame()
			return err
		}
		s.index.pass(&s.place, header)
	}
}
