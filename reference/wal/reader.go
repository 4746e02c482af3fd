package wal

import (
	"fmt"
	"io"
	"os"
	"sort"
	"sync"
)

// A Reader returns durable records in order. It is used by one goroutine at a
// time, while others append, trim and read.
type Reader struct {
	log    *Log
	closed bool
	// next is the offset that is wanted.
	next uint64

	scanner scanner
	// within is what the scanner's file held when the log was last asked. It is zero
	// if there is no file.
	within extent
	// sealed is true once the scanner's limit is that of a finished segment.
	sealed bool
	// body is the rest of the current frame, from the wanted record on, and ahead is the
	// frames after it that the scanner has passed.
	body  []byte
	ahead frameRun
}

// spareBuffers are those of closed readers. A server opens one for each fetch, and would
// spend more on clearing and collecting their windows than on reading.
var spareBuffers sync.Pool

// An extent is the durable part of one segment.
type extent struct {
	*segmentInfo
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
	r := &Reader{log: l, next: from}
	if spare, ok := spareBuffers.Get().(*buffers); ok {
		r.scanner.buffers = *spare
	}
	return r
}

// Next returns the next record, which is valid until the next call of Next or Close.
// At the end of the durable records it returns io.EOF. No error moves the Reader,
// so Next may be called again.
func (r *Reader) Next() (offset uint64, record []byte, err error) {
	if r.next >= r.within.end || r.next < r.log.readableFrom.Load() {
		if err := r.follow(); err != nil {
			return 0, nil, err
		}
	}
	for len(r.body) == 0 {
		if len(r.ahead) > 0 {
			r.body, r.ahead = r.ahead.cut()
		} else if err := r.load(); err != nil {
			// A descriptor can go bad for good, as on NFS.
			_ = r.leave()
			return 0, nil, err
		}
	}
	record, r.body = cutRecord(r.body)
	r.next++
	return r.next - 1, record, nil
}

// Close releases the Reader's descriptor and memory.
func (r *Reader) Close() error {
	if size := cap(r.scanner.window); size > 0 && size <= keptBufferBytes {
		spareBuffers.Put(new(r.scanner.buffers))
	}
	r.closed, r.scanner.buffers = true, buffers{}
	return r.leave()
}

// follow learns what the log has gained and lost, and moves to another segment if need be.
func (r *Reader) follow() error {
	within, err := r.locate()
	switch {
	case err != nil:
		return err
	case within.segmentInfo != r.within.segmentInfo:
		return r.enter()
	}
	r.within = within
	return nil
}

// locate finds the segment that holds the wanted record.
func (r *Reader) locate() (extent, error) {
	l := r.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.closed || l.closed {
		return extent{}, ErrClosed
	}
	if r.next = max(r.next, l.segments[0].base); r.next >= l.durableNext {
		return extent{}, io.EOF
	}
	after := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].base > r.next })
	if after == len(l.segments) {
		return extent{segmentInfo: l.segments[after-1], end: l.durableNext, limit: l.durableSize}, nil
	}
	return extent{segmentInfo: l.segments[after-1], end: l.segments[after].base}, nil
}

// enter opens the segment that holds the wanted record.
func (r *Reader) enter() error {
	// Nothing was written through the old descriptor, so its error loses nothing.
	_ = r.leave()
	r.log.removal.Lock()
	defer r.log.removal.Unlock()
	within, err := r.locate()
	if err != nil {
		return err
	}
	path := segmentPath(r.log.dir, within.base)
	file, err := openSegment(r.log.fs, path, os.O_RDONLY, r.next)
	if err != nil {
		return err
	}
	r.scanner = scanner{boundary: within.index.seek(r.next), file: file, path: path, index: &within.index, buffers: r.scanner.buffers}
	r.scanner.window = r.scanner.window[:0]
	r.within, r.sealed = within, false
	return nil
}

func (r *Reader) leave() error {
	file := r.scanner.file
	if file == nil {
		return nil
	}
	r.scanner.file, r.body, r.ahead, r.within = nil, nil, nil, extent{}
	if err := file.Close(); err != nil {
		return fmt.Errorf("close segment: %w", err)
	}
	return nil
}

// load verifies the frame that holds the wanted record, and perhaps some after it.
// Earlier frames are passed by their headers alone.
func (r *Reader) load() error {
	s, within := &r.scanner, &r.within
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
		if s.offset+header.count() <= r.next {
			s.index.pass(&s.boundary, header)
			continue
		}
		if s.gaps && header.gap() {
			lost := Range{r.next, s.offset + header.count()}
			return &DamageError{
				Segment: s.path, Position: s.position, Offset: lost.First, Resume: lost.Next,
				Reason: fmt.Sprintf("damage has destroyed the records at offsets %d to %d", lost.First, lost.Next-1),
			}
		}
		unwanted := r.next - s.offset
		if small := s.smallFrames(within.end); len(small) > 0 {
			r.body, r.ahead = small.cut()
		} else if _, r.body, err = s.frameOf(header); err != nil {
			return err
		}
		for range unwanted {
			_, r.body = cutRecord(r.body)
		}
		return nil
	}
}
