package sink

import (
	"bytes"
	"cmp"
	"errors"
	"io"
)

func serveLines(c *conn) error {
	var refusal error
	err := readLines(c.in, &c.server.options, &c.batch, func(*batch) bool {
		if refusal = c.deliver(nil); errors.Is(refusal, errDropped) {
			refusal = nil
		}
		return refusal == nil
	})
	return cmp.Or(refusal, err)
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
	if err := readLines(r, &s.options, new(batch), s.take); errors.Is(err, errTooLarge) || errors.Is(err, errFlood) {
		s.complain(err)
	}
}

func (s *stdoutSink) take(b *batch) bool {
	if s.options.Inspect == nil {
		return b.recordAll(s.options.Record)
	}
	s.options.Inspect(b.all)
	return true
}

// readLines passes on lines, in b, until the input ends or take returns false. What no line
// feed has ended is no record: a sender's death may have cut it off.
func readLines(r io.Reader, limits *Options, b *batch, take func(*batch) bool) error {
	var unfinished []byte
	piece := make([]byte, readSize)
	for {
		if err := limits.checkMessageSize(len(unfinished)); err != nil {
			return err
		}
		n, err := r.Read(piece)
		end := bytes.LastIndexByte(piece[:n], '\n') + 1
		if end > 0 {
			b.reset()
			b.bodies, unfinished = append(b.bodies, unfinished...), recycle(unfinished)
			_ = b.addLines(piece[:end]) // One piece cannot hold too many.
		}
		if end > 0 && !take(b) || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		unfinished = append(grow(unfinished, n-end), piece[end:n]...)
	}
}
