// Package sink receives records from a shipper that runs as a child process, and
// records them as they come. Bodies stay bytes all the way.
package sink

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Receiver is one case's sink.
type Receiver interface {
	// Port is where it listens on 127.0.0.1, or 0.
	Port() int
	// Output reads the standard output of one process to its end.
	Output(io.Reader)
	Close() error
}

// A Refuser is a receiver that acknowledges, and so can be made to fail.
type Refuser interface {
	Receiver
	// Down makes it refuse, or accept again.
	Down(down bool)
	// LoseAck makes it take the next delivery and drop the connection, and returns
	// a function that tells whether it has.
	LoseAck() (happened func() bool)
}

// Record takes an event into the history. It returns false once the history is
// full, after which a receiver reads no more.
type Record func(spec.Event) bool

type kind struct {
	open    func(Record) (Receiver, error)
	refuses bool
}

var kinds = map[string]kind{
	"stdout":     {open: func(record Record) (Receiver, error) { return stdout{record}, nil }},
	"http-lines": {open: openHTTP, refuses: true},
}

// Names lists the sinks that a manifest may name.
func Names() []string { return slices.Sorted(maps.Keys(kinds)) }

// Refuses reports whether the named sink is a [Refuser].
func Refuses(name string) bool { return kinds[name].refuses }

// Open starts the named sink.
func Open(name string, record Record) (Receiver, error) {
	k, ok := kinds[name]
	if !ok {
		return nil, fmt.Errorf("unknown sink %q", name)
	}
	return k.open(record)
}

// longestRecord is more than a scenario may write, so a record that reaches it is
// corrupt whatever follows.
const longestRecord = 257 << 20

// readLines yields each record that a line feed ends. What is left at the end was
// cut off by the sender's death, and is no record.
func readLines(r io.Reader, yield func([]byte) bool) error {
	lines := bufio.NewReader(r)
	var line []byte
	for {
		part, err := lines.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case err == nil:
			line = line[:len(line)-1]
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		case len(line) < longestRecord:
			continue
		}
		if !yield(line) {
			return nil
		}
		line = nil
	}
}

type stdout struct{ record Record }

func (stdout) Port() int    { return 0 }
func (stdout) Close() error { return nil }

func (s stdout) Output(r io.Reader) {
	// A pipe fails only by being closed, which is how the world ends the reading.
	_ = readLines(r, func(line []byte) bool { return s.record(spec.Event{Kind: spec.Delivered, Data: line}) })
}
