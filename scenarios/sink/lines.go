package sink

import (
	"bytes"
	"errors"
	"io"
)

// A lineSplitter gathers lines from text that comes in pieces. What no line feed has
// ended is no record: a sender's death may have cut it off.
type lineSplitter struct{ unfinished []byte }

// split adds the lines that piece finishes to b. A piece is at most readSize
// bytes, so they cannot be too many.
func (s *lineSplitter) split(piece []byte, b *batch) {
	end := bytes.LastIndexByte(piece, '\n') + 1
	if end > 0 {
		b.bodies, s.unfinished = append(b.bodies, s.unfinished...), recycle(s.unfinished)
		_ = b.addLines(piece[:end])
	}
	s.unfinished = append(grow(s.unfinished, len(piece)-end), piece[end:]...)
}

func serveLines(c *conn) error {
	var lines lineSplitter
	piece := make([]byte, readSize)
	for {
		n, err := c.in.Read(piece)
		if err != nil {
			return err
		}
		if lines.split(piece[:n], &c.batch); !c.batch.empty() {
			if err := c.deliver(nil); err != nil {
				return err
			}
		}
	}
}

type stdoutSink struct {
	complaints
	options Options
}

func openStdout(o Options) (Receiver, error) { return &stdoutSink{options: o}, nil }

func (*stdoutSink) Port() int    { return 0 }
func (*stdoutSink) Close() error { return nil }

// Flush has nothing to wait for, since Output returns when all is recorded.
func (*stdoutSink) Flush() {}

func (s *stdoutSink) Output(r io.Reader) {
	// A pipe fails only by being closed, which is how the runner ends the reading.
	if err := readLines(r, &s.options, s.take); errors.Is(err, errTooLarge) || errors.Is(err, errFlood) {
		s.complain(err)
	}
}

func (s *stdoutSink) take(b *batch) bool {
	if s.options.Inspect == nil {
		return b.recordTo(s.options.Record)
	}
	s.options.Inspect(b.all)
	return true
}

// readLines passes on lines until the input ends or take returns false.
func readLines(r io.Reader, limits *Options, take func(*batch) bool) error {
	var lines lineSplitter
	var b batch
	piece := make([]byte, readSize)
	for {
		if err := limits.checkMessageSize(len(lines.unfinished)); err != nil {
			return err
		}
		n, err := r.Read(piece)
		b.reset()
		if lines.split(piece[:n], &b); !take(&b) || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
