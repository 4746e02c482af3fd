package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// LineStart returns a cursor at the start of the line that offset falls in,
// without reading the lines before it.
func (r *Reader) LineStart(src io.ReadSeeker, offset int64) (Cursor, error) {
	if err := r.examine(src, offset); err != nil {
		return Cursor{}, err
	}
	// The steps grow, since each one back in a compressed file inflates it from its start.
	for to, step := offset-offset%int64(r.charset.unit), int64(leastRead); to > 0; step = min(2*step, chunkSize) {
		from := max(0, to-step)
		data, err := r.peek(src, from, to)
		if err != nil {
			return Cursor{}, fmt.Errorf("looking for the start of the line at offset %d: %w", offset, err)
		}
		if i := r.charset.lastLF(data); i >= 0 {
			return Cursor{Offset: from + int64(i+r.charset.unit), bom: r.cursor.bom}, nil
		}
		if to = from; r.charset.leadingNULs(data) >= minHole {
			to -= holeBefore(src, to)
		}
	}
	return Cursor{}, nil
}

// RecordStart moves a cursor from the start of a line past any lines that follow it
// now, and are the rest of a multiline record.
func (r *Reader) RecordStart(src io.ReadSeeker, c Cursor) (Cursor, error) {
	if r.format.Multiline == nil || r.format.Container() || c.Offset == 0 {
		return c, nil
	}
	size, err := src.Seek(0, io.SeekEnd)
	if err != nil {
		return c, fmt.Errorf("looking for the end: %w", err)
	}
	got, err := r.Read(src, c, Request{Size: size, Records: 1})
	if _, invalid := errors.AsType[*DecodeError](err); err != nil && !invalid {
		return c, err
	}
	held, after := r.Flush(got.Cursor)
	if records := slices.Concat(got.Records, held); len(records) == 1 && !after.inLine() {
		if first, _, _ := bytes.Cut(records[0].Body, []byte("\n")); !r.format.Multiline.Match(first) {
			return after, nil
		}
	}
	return c, nil
}

// Continue returns where to go on in a file that was read as finished up to c, and
// has since grown to size. If its last line had no LF and has become longer, that
// is the start of the line, so that the line arrives whole after its beginning did.
func (r *Reader) Continue(src io.ReadSeeker, c Cursor, size int64) (Cursor, error) {
	start, err := r.LineStart(src, c.Offset)
	if err != nil || start.Offset == c.Offset {
		return c, err
	}
	next, err := r.peek(src, c.Offset, min(size, c.Offset+int64(r.charset.unit)))
	if err != nil {
		return c, fmt.Errorf("reading at offset %d: %w", c.Offset, err)
	}
	if bytes.Equal(next, r.charset.lf) || bytes.Equal(next, r.charset.cr) {
		c.midLine = true
		return c, nil
	}
	return start, nil
}

// peek reads into the spare room of the buffer, which the next read writes over.
func (r *Reader) peek(src io.ReadSeeker, from, to int64) ([]byte, error) {
	first := len(r.raw)
	_, err := src.Seek(from, io.SeekStart)
	if err == nil {
		err = r.fill(src, int(to-from))
	}
	data := r.raw[first:]
	r.raw = r.raw[:first]
	return data, err
}
