package spooldir

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/durable"
)

// measureBytes is how much of an archive one turn inflates.
const measureBytes = 128 << 10

var (
	gzipMagic     = []byte{0x1f, 0x8b, 0x08}
	errBadArchive = errors.New("it is not a whole gzip file")
)

// content is the bytes that a file's records are made of. Seek takes only
// io.SeekStart.
type content interface {
	io.ReadSeeker
	// measure does a bounded share of finding the length.
	measure() (size int64, known bool, err error)
}

func openContent(file afero.File, size int64) (content, error) {
	head := make([]byte, min(size, int64(len(gzipMagic))))
	if err := durable.ReadAt(file, head, 0); err != nil {
		return nil, err
	}
	section := io.NewSectionReader(file, 0, size)
	if bytes.Equal(head, gzipMagic) {
		return &archive{compressed: section}, nil
	}
	return plain{section}, nil
}

type plain struct{ *io.SectionReader }

func (p plain) measure() (int64, bool, error) { return p.Size(), true, nil }

// An archive is inflated twice. The first pass finds its length and verifies
// its checksum, so that no record is taken from a damaged or unfinished one.
type archive struct {
	compressed *io.SectionReader
	inflater   *gzip.Reader
	size       int64
	measured   bool

	// kept holds what has been inflated from start on, because the next read
	// begins at the first line that the last one left unfinished.
	kept            []byte
	start, position int64
}

func (a *archive) rewind() (err error) {
	a.kept, a.start, a.position = a.kept[:0], 0, 0
	a.inflater, err = gzip.NewReader(io.NewSectionReader(a.compressed, 0, a.compressed.Size()))
	return err
}

func (a *archive) measure() (size int64, known bool, err error) {
	if a.measured {
		return a.size, true, nil
	}
	if a.inflater == nil {
		err = a.rewind()
	}
	if err == nil {
		size, err = io.CopyN(io.Discard, a.inflater, measureBytes)
		a.size += size
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.EOF):
		a.measured, err = true, a.rewind()
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("%w: %w", errBadArchive, err)
	}
	return a.size, a.measured, err
}

func (a *archive) Seek(offset int64, _ int) (int64, error) {
	if offset < a.start {
		if err := a.rewind(); err != nil {
			return 0, err
		}
	}
	inflated := a.start + int64(len(a.kept))
	if _, err := io.CopyN(io.Discard, a.inflater, max(0, offset-inflated)); err != nil {
		return 0, err
	}
	a.kept = slices.Delete(a.kept, 0, int(min(offset, inflated)-a.start))
	a.start, a.position = offset, offset
	return offset, nil
}

func (a *archive) Read(into []byte) (n int, err error) {
	if n = copy(into, a.kept[a.position-a.start:]); n == 0 {
		n, err = a.inflater.Read(into)
		a.kept = append(a.kept, into[:n]...)
	}
	a.position += int64(n)
	return n, err
}
