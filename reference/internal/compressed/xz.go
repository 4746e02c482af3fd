package compressed

import (
	"bytes"
	"errors"
	"io"

	"github.com/ulikunitz/xz"
)

// An xzReader insists on the stream's footer. The library takes a file that is
// cut between two blocks for a whole one.
type xzReader struct {
	stream *xz.Reader
	input  lastBytes
}

func newXZReader(src io.Reader) (io.Reader, error) {
	r := &xzReader{input: lastBytes{src: src}}
	var err error
	r.stream, err = xz.NewReader(&r.input)
	return r, r.explain(err)
}

func (r *xzReader) Read(into []byte) (int, error) {
	n, err := r.stream.Read(into)
	return n, r.explain(err)
}

func (r *xzReader) explain(err error) error {
	if err != nil && r.input.ended && string(r.input.last[:]) != "YZ" {
		return io.ErrUnexpectedEOF
	}
	return err
}

// lastBytes remembers how its source ends, apart from the NULs that may pad it.
type lastBytes struct {
	src   io.Reader
	last  [2]byte
	ended bool
}

func (l *lastBytes) Read(into []byte) (int, error) {
	n, err := l.src.Read(into)
	read := bytes.TrimRight(into[:n], "\x00")
	for _, b := range read[max(0, len(read)-len(l.last)):] {
		l.last = [2]byte{l.last[1], b}
	}
	l.ended = errors.Is(err, io.EOF)
	return n, err
}
