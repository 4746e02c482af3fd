package taildir

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/reference/internal/compressed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

var (
	// errDamaged says that a compressed file is wrong in a way that growing will not mend.
	errDamaged = errors.New("the compressed file is damaged")
	// errHalfWritten says that it is too short to tell what it is a copy of.
	errHalfWritten = errors.New("the compressed file is not complete")
	// errUnchecked says that the answer will be known when it has been checked.
	errUnchecked = errors.New("the compressed file is still to be surveyed")
)

func formatOf(path string, file io.ReadSeeker, size int64) (compressed.Format, error) {
	head, err := io.ReadAll(&section{file: file, end: min(size, compressed.HeadSize)})
	return compressed.Detect(path, head), err
}

// contentOf returns what a file holds, looking through the first size bytes of
// a compressed one.
func contentOf(file io.ReadSeeker, format compressed.Format, size int64) io.ReadSeeker {
	if format == compressed.Plain {
		return file
	}
	return &inflater{format: format, packed: section{file: file, end: size}}
}

// A section reads the start of a file. It keeps its own offset, so that the
// handle can be used for other things, or be replaced, between reads.
type section struct {
	file    io.ReadSeeker
	at, end int64
	// failure tells the file's errors from those of the decompressor above.
	failure error
}

func (s *section) Read(into []byte) (n int, err error) {
	if s.at >= s.end {
		return 0, io.EOF
	}
	if _, err = s.file.Seek(s.at, io.SeekStart); err == nil {
		n, err = s.file.Read(into[:min(int64(len(into)), s.end-s.at)])
	}
	if s.at += int64(n); err != nil && !errors.Is(err, io.EOF) {
		s.failure = err
	}
	return n, err
}

func (s *section) buffered() *bufio.Reader { return bufio.NewReaderSize(s, int(min(s.end, 64<<10))) }

// explain says what is behind a decompressor's error.
func (s *section) explain(err error) error {
	switch {
	case s.failure != nil:
		return s.failure
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errHalfWritten
	case err == nil || errors.Is(err, io.EOF):
		return err
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}

// An inflater reads the content of a compressed file. It can go back as far as the
// latest Seek at no cost, which is as far as a reader of lines ever goes.
type inflater struct {
	format compressed.Format
	packed section
	stream io.Reader
	// window holds the content from start to where the stream has got.
	window    []byte
	start, at int64
}

func (z *inflater) reached() int64 { return z.start + int64(len(z.window)) }

// Seek takes only offsets from the start.
func (z *inflater) Seek(offset int64, _ int) (int64, error) {
	if offset < z.start {
		z.stream, z.packed.at, z.window, z.start = nil, 0, z.window[:0], 0
	}
	passed := min(offset, z.reached()) - z.start
	z.window = z.window[:copy(z.window, z.window[passed:])]
	z.start, z.at = z.start+passed, offset
	return offset, nil
}

func (z *inflater) Read(into []byte) (n int, err error) {
	if z.at < z.reached() {
		n = copy(into, z.window[z.at-z.start:])
		z.at += int64(n)
		return n, nil
	}
	if err = z.catchUp(); err != nil {
		return 0, err
	}
	n, err = z.stream.Read(into)
	z.window, z.at = append(z.window, into[:n]...), z.at+int64(n)
	return n, z.packed.explain(err)
}

// catchUp inflates as far as the latest Seek.
func (z *inflater) catchUp() (err error) {
	if z.stream == nil {
		if z.stream, err = z.format.NewReader(z.packed.buffered()); err != nil {
			z.stream = nil
			return z.packed.explain(err)
		}
	}
	if gap := z.at - z.reached(); gap > 0 {
		gap, err = io.CopyN(io.Discard, z.stream, gap)
		z.start += gap
	}
	return z.packed.explain(err)
}

// An archiveCheck inflates a compressed file without shipping it, to learn how much of it
// is whole. Bytes that a power loss has spoilt inflate to plausible lines, and only
// the checksum at the end of a member gives them away.
type archiveCheck struct {
	format compressed.Format
	packed section
	input  *bufio.Reader
	// member is nil between two members.
	member  io.Reader
	content identity.Sample
	size    int64
	// inner is the format of the content, which is not text if this is an archive.
	inner compressed.Format
	// start covers the file as it was when the check began.
	start identity.Fingerprint
	// wanted are the offsets still ahead at which to note a fingerprint in starts.
	wanted []int64
	starts map[int64]identity.Fingerprint

	// The whole members so far end at packedEnd, and fingerprint covers their content.
	packedEnd   int64
	fingerprint identity.Fingerprint
}

func newArchiveCheck(g *generation, start identity.Fingerprint) *archiveCheck {
	v := &archiveCheck{
		format: g.format, packed: section{end: start.End}, start: start,
		wanted: slices.Sorted(maps.Keys(g.starts)), starts: make(map[int64]identity.Fingerprint),
	}
	v.input = v.packed.buffered()
	return v
}

// Write takes the inflated content.
func (v *archiveCheck) Write(content []byte) (int, error) {
	if v.size == 0 {
		v.inner = compressed.Detect("", content)
	}
	rest := content
	for ; len(v.wanted) > 0 && v.wanted[0]-v.size <= int64(len(rest)); v.wanted = v.wanted[1:] {
		n := v.wanted[0] - v.size
		v.content.Extend(rest[:n])
		v.size, rest, v.starts[v.wanted[0]] = v.wanted[0], rest[n:], v.content.Fingerprint()
	}
	v.content.Extend(rest)
	v.size += int64(len(rest))
	return len(content), nil
}

// step inflates about budget bytes. It returns io.EOF at the end of a whole file.
func (v *archiveCheck) step(budget int64) error {
	for budget > 0 {
		if v.member == nil {
			member, err := v.format.NewMemberReader(v.input)
			if err != nil {
				return v.packed.explain(err)
			}
			v.member = member
		}
		n, err := io.CopyN(v, v.member, budget)
		if err != nil && !errors.Is(err, io.EOF) {
			return v.packed.explain(err)
		}
		// Members count for something even when they are empty.
		if budget -= n + 1024; err != nil {
			v.packedEnd, v.fingerprint, v.member = v.packed.at-int64(v.input.Buffered()), v.content.Fingerprint(), nil
		}
	}
	return nil
}
