package spooldir

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/compressed"
	"github.com/shipwreck/shipwreck/reference/internal/durable"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

const (
	// stepBytes is how much one step inflates or checks.
	stepBytes = 128 << 10
	// headBytes is how much of a file shows whether it is text.
	headBytes = 4 << 10
)

var (
	errBadArchive = errors.New("it is damaged or cut short")
	errNotText    = errors.New("it is not text")
)

func readHead(file afero.File, size int64) ([]byte, error) {
	head := make([]byte, min(size, headBytes))
	return head, durable.ReadAt(file, head, 0)
}

// checkText refuses the content that starts with head unless it is text. A user who
// names another encoding or a decode policy has said that it is, short of a signature.
func (s *Source) checkText(name string, head []byte) error {
	if format := compressed.Detect(name, head); format != compressed.Plain {
		return fmt.Errorf("%w but %s data", errNotText, format)
	}
	format := s.options.Format
	if (format.Encoding == "" || strings.EqualFold(format.Encoding, "utf-8")) && format.Decode == "" && looksBinary(head) {
		return errNotText
	}
	return nil
}

// looksBinary has to let through logs in any ASCII-based encoding, and those with
// colours, with a few control characters as separators, or with a stray NUL. Binary
// data has many kinds of control character, or many more NULs than lines.
func looksBinary(head []byte) bool {
	if lines.HasBOM(head) {
		return false
	}
	var seen [' ']bool
	var controls, kinds, nuls, nulRuns int
	for i, b := range head {
		switch {
		case b == 0:
			if nuls++; i == 0 || head[i-1] != 0 {
				nulRuns++
			}
		case b < ' ' && (b < '\a' || b > '\x0f' && b != '\x1b'):
			if controls++; !seen[b] {
				seen[b] = true
				kinds++
			}
		}
	}
	mixed := kinds >= 8 || kinds >= 4 && (nuls > 0 || !utf8.Valid(head))
	return mixed && controls*40 >= len(head)-nuls ||
		nulRuns >= 8 && nulRuns > 2*bytes.Count(head, []byte("\n")) ||
		bytes.HasPrefix(head, []byte("%PDF-"))
}

// An archive is the content of a compressed file. It is inflated twice. The first
// pass finds its length and verifies its checksum, so that no record is taken from
// a damaged or unfinished one.
type archive struct {
	format   compressed.Format
	packed   packed
	inflater io.Reader
	size     int64
	head     []byte
	measured bool

	// kept holds what has been inflated from start on, because the next read
	// begins at the first line that the last one left unfinished.
	kept            []byte
	start, position int64
}

// packed remembers a failed read, which a decompressor reports like damage.
type packed struct {
	*io.SectionReader
	failure error
}

func (p *packed) Read(into []byte) (int, error) {
	n, err := p.SectionReader.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		p.failure = err
	}
	return n, err
}

func (a *archive) rewind() (err error) {
	a.kept, a.start, a.position = a.kept[:0], 0, 0
	if _, err = a.packed.Seek(0, io.SeekStart); err == nil {
		a.inflater, err = a.format.NewReader(bufio.NewReader(&a.packed))
	}
	return err
}

// measure does one step of the first pass.
func (a *archive) measure() (err error) {
	var head bytes.Buffer
	into := io.Discard
	if a.inflater == nil {
		into, err = &head, a.rewind()
	}
	if err == nil {
		var size int64
		size, err = io.Copy(into, io.LimitReader(a.inflater, stepBytes))
		a.size, a.measured = a.size+size, err == nil && size < stepBytes
		a.head = append(a.head, head.Bytes()[:min(head.Len(), headBytes)]...)
	}
	switch {
	case a.packed.failure != nil:
		return a.packed.failure
	case err != nil:
		return fmt.Errorf("%w: %s: %w", errBadArchive, a.format, err)
	case a.measured:
		return a.rewind()
	}
	return nil
}

// approach inflates one step towards offset, and reports whether that is near.
func (a *archive) approach(offset int64) (near bool, err error) {
	next := a.start + int64(len(a.kept)) + stepBytes
	if offset > next {
		_, err = a.Seek(next, io.SeekStart)
	}
	return offset <= next, err
}

// Seek takes only io.SeekStart.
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
