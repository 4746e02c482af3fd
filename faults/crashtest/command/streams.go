package command

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// An excerpt keeps the beginning and the end of what is written to it. Most programs give their
// reason last, but one that dies with a stack trace may give it first.
type excerpt struct {
	head, tail []byte
	size       int
}

const excerptBytes = 4 << 10

func (e *excerpt) Write(data []byte) (int, error) {
	e.head = append(e.head, data[:min(len(data), excerptBytes-len(e.head))]...)
	e.tail = append(e.tail, data[max(0, len(data)-excerptBytes):]...)
	e.tail, e.size = e.tail[max(0, len(e.tail)-excerptBytes):], e.size+len(data)
	return len(data), nil
}

// String returns up to eight short lines, none of them blank.
func (e *excerpt) String() string {
	const first, last = 2, 5
	head, tail := shortLines(e.head), shortLines(e.tail)
	switch whole := e.size <= excerptBytes; {
	case whole && len(tail) <= first+1+last:
		return strings.Join(tail, "\n")
	case len(head)+len(tail) == 0:
		return ""
	}
	return strings.Join(slices.Concat(head[:min(first, len(head))], []string{"…"}, tail[max(0, len(tail)-last):]), "\n")
}

func shortLines(text []byte) (lines []string) {
	const half = 150
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, " \t\r\n"); len(line) > 2*half {
			line = strings.ToValidUTF8(line[:half]+"…"+line[len(line)-half:], "")
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// A transcript keeps all that is written to it, up to a limit. It is safe for concurrent use.
type transcript struct {
	limit int
	// full is closed once the limit is passed.
	full chan struct{}

	mu   sync.Mutex
	data []byte
}

func newTranscript(limit int) *transcript {
	return &transcript{limit: limit, full: make(chan struct{})}
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.data) > t.limit {
		return 0, io.ErrShortWrite
	}
	if t.data = append(t.data, data...); len(t.data) > t.limit {
		close(t.full)
	}
	return len(data), nil
}

func (t *transcript) bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.data
}

// An output is a program's standard output. It is a pipe, since a program that opens /dev/stdout
// would truncate a file, and with it the promises that it had made.
type output struct {
	*transcript
	// theirs is the program's end.
	ours, theirs *os.File
	raw          syscall.RawConn
	// reading keeps bytes from being out of the pipe and not yet in the transcript.
	reading sync.Mutex
	buffer  [64 << 10]byte
}

func newOutput() (o *output, err error) {
	o = &output{transcript: newTranscript(MaxOutput)}
	if o.ours, o.theirs, err = os.Pipe(); err == nil {
		o.raw, err = o.ours.SyscallConn()
	}
	if err != nil {
		return nil, fmt.Errorf("making a pipe: %w", err)
	}
	go func() { _ = o.raw.Read(o.drain) }() // It ends when the pipe is closed.
	return o, nil
}

// drain empties the pipe without waiting, and reports whether no more is to be read.
func (o *output) drain(fd uintptr) (done bool) {
	o.reading.Lock()
	defer o.reading.Unlock()
	for {
		n, err := syscall.Read(int(fd), o.buffer[:])
		if n <= 0 {
			return !errors.Is(err, syscall.EAGAIN)
		}
		if _, err := o.Write(o.buffer[:n]); err != nil {
			return true
		}
	}
}

// mark counts every byte whose write has returned to the program, and none that it has yet to write.
func (o *output) mark() int {
	_ = o.raw.Control(func(fd uintptr) { o.drain(fd) }) // It fails only once the pipe is closed.
	return len(o.bytes())
}

func (o *output) close() {
	o.ours.Close()
	o.theirs.Close()
}

// maxInput bounds a standard input that has to be kept in memory for later runs.
const maxInput = 1 << 30

// An input gives each run of a program the same standard input.
type input struct {
	source *os.File
	// start is where a regular file stood, and negative for any other kind.
	start int64
	// copied is what the first run was given, if that cannot be read a second time.
	copied *transcript
}

func newInput(source *os.File, repeated bool) *input {
	in := &input{source: source, start: -1}
	if source == nil || !repeated {
		return in
	}
	if info, err := source.Stat(); err == nil && info.Mode().IsRegular() {
		if at, err := source.Seek(0, io.SeekCurrent); err == nil {
			in.start = at
			return in
		}
	}
	in.copied = newTranscript(maxInput)
	return in
}

// open returns one run's input, which may be nil. Where it can, it gives the first run the source
// itself, so that nothing is taken from it that the program does not read.
func (in *input) open(first bool) (_ *os.File, release func(), err error) {
	switch {
	case in.source == nil || first && in.copied == nil:
		return in.source, func() {}, nil
	case first:
		return feed(io.TeeReader(in.source, in.copied))
	case in.copied != nil:
		return feed(bytes.NewReader(in.copied.bytes()))
	}
	// Runs overlap, so each needs an offset of its own.
	again, err := os.Open(fmt.Sprintf("/proc/self/fd/%d", in.source.Fd()))
	if err != nil {
		return feed(io.NewSectionReader(in.source, in.start, 1<<62))
	}
	if _, err := again.Seek(in.start, io.SeekStart); err != nil {
		again.Close()
		return nil, nil, fmt.Errorf("reading standard input again: %w", err)
	}
	return again, func() { again.Close() }, nil
}

// full is closed if the first run has read more than can be kept.
func (in *input) full() <-chan struct{} {
	if in.copied == nil {
		return nil
	}
	return in.copied.full
}

// feed returns a pipe that holds what source does.
func feed(source io.Reader) (_ *os.File, release func(), err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, nil, fmt.Errorf("making a pipe: %w", err)
	}
	go func() {
		defer ours.Close()
		_, _ = io.Copy(ours, source) // A program need not read to the end.
	}()
	return theirs, func() { theirs.Close() }, nil
}
