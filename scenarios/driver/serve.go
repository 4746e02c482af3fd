package driver

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
)

// A Log is what a driver in Go serves. Append, Read and Trim are called from several
// goroutines at once.
type Log interface {
	// Append returns once the batch is durable, with the offset of its first record.
	Append(records [][]byte) (offset uint64, err error)
	// Read returns the durable records from an offset to the end. With an error it
	// may return those that came before it.
	Read(from uint64) (offsets []uint64, records [][]byte, err error)
	// Trim lets the log drop records before an offset.
	Trim(before uint64) error
	// Close stops the log's background work and lets go of its files. The same process may
	// then open a log at the same path, on another disk.
	Close() error
}

// A Cutter is a [Log] or an [Entries] whose caller can remove its newest records, as a follower in
// Raft does.
type Cutter interface {
	// CutFrom returns once the records from an offset on are gone for good. No other call is in flight.
	CutFrom(offset uint64) error
}

// offered reports whether the caller knows an option.
func offered(option string) bool {
	return slices.Contains(strings.Fields(os.Getenv(OptionsVariable)), option)
}

// maxRequestBytes holds, in hexadecimal, the most that a scenario may write.
const maxRequestBytes = 520 << 20

type server struct {
	open  func() (Log, error)
	log   Log
	calls sync.WaitGroup

	mu      sync.Mutex
	answers io.Writer
	failure error
}

// Main is the whole of a driver's main function. It serves, on standard input and output, the
// log in the directory that is the program's only argument, and exits if that goes wrong.
func Main(open func(dir string) (Log, error)) {
	err := fmt.Errorf("usage: %s DIR", os.Args[0])
	if len(os.Args) == 2 {
		// What the log prints must not be taken for an answer.
		answers := os.Stdout
		os.Stdout = os.Stderr
		err = Serve(os.Stdin, answers, func() (Log, error) { return open(os.Args[1]) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

// Serve answers requests. It returns when they end, or at one that is malformed, and closes
// the log if that is still open. open creates or recovers the log. It is called again after
// each Close, and must take all that it knows from the files.
func Serve(requests io.Reader, answers io.Writer, open func() (Log, error)) error {
	s := &server{open: open, answers: answers}
	first := greeting
	if offered(reopens) {
		first += " " + reopens
	}
	s.write([]byte(first + "\n"))
	// The last request may lack its line feed, as when it is typed into printf.
	err := s.serve(bufio.NewReader(io.MultiReader(requests, strings.NewReader("\n"))))
	if s.calls.Wait(); s.log != nil {
		err = errors.Join(err, s.log.Close())
	}
	return errors.Join(err, s.failure)
}

func (s *server) serve(requests *bufio.Reader) error {
	for number := 1; ; number++ {
		line, err := readLine(requests, func() int { return maxRequestBytes })
		if errors.Is(err, io.EOF) {
			return nil
		}
		if words := bytes.Fields(line); err == nil && len(words) > 0 {
			err = s.begin(words)
		}
		if err != nil {
			return fmt.Errorf("line %d of the requests: %w", number, err)
		}
	}
}

func (s *server) begin(words [][]byte) error {
	id, err := parseNumber("an id", words[0])
	if err != nil {
		return err
	}
	verb, arguments := "", words[min(2, len(words)):]
	if len(words) > 1 {
		verb = string(words[1])
	}
	cutter, canCut := s.log.(Cutter)
	switch log := s.log; {
	case verb == "open" && len(arguments) == 0 && log == nil:
		if log, err = s.open(); err == nil {
			s.log = log
		}
		options := ""
		if _, canCut = log.(Cutter); canCut && offered(cuts) {
			options = " " + cuts
		}
		s.answer(id, nil, options, err)
	case verb == "close" && len(arguments) == 0 && log != nil:
		s.calls.Wait()
		s.log = nil
		s.answer(id, nil, "", log.Close())
	case verb == "append" && len(arguments) > 0 && log != nil:
		return s.beginAppend(id, arguments)
	case (verb == "read" || verb == "trim" || verb == "cut" && canCut) && len(arguments) == 1 && log != nil:
		offset, err := parseNumber("an offset", arguments[0])
		if err != nil {
			return err
		}
		switch verb {
		case "read":
			s.calls.Go(func() { s.read(id, log, offset) })
		case "trim":
			s.calls.Go(func() { s.answer(id, nil, "", log.Trim(offset)) })
		default:
			s.calls.Go(func() { s.answer(id, nil, "", cutter.CutFrom(offset)) })
		}
	case log == nil:
		return errors.New("the log is not open, so the request must be: ID open")
	default:
		return errors.New("a request to an open log is an id and then append RECORD…, read OFFSET, trim OFFSET or close")
	}
	return nil
}

func (s *server) beginAppend(id uint64, words [][]byte) (err error) {
	log, records := s.log, make([][]byte, len(words))
	for i, word := range words {
		if records[i], err = parseRecord(word); err != nil {
			return err
		}
	}
	s.calls.Go(func() {
		offset, err := log.Append(records)
		s.answer(id, nil, fmt.Sprint(" ", offset), err)
	})
	return nil
}

func (s *server) read(id uint64, log Log, from uint64) {
	offsets, records, err := log.Read(from)
	if len(offsets) != len(records) {
		// This is the driver's mistake, so it must not be answered as an error of the log.
		s.write(fmt.Appendf(nil, "Read returned %d offsets for %d records\n", len(offsets), len(records)))
		return
	}
	var lines []byte
	for i, record := range records {
		lines = append(appendRecord(fmt.Appendf(lines, "%d record %d", id, offsets[i]), record), '\n')
	}
	s.answer(id, lines, "", err)
}

// answer writes some lines, and after them the one that ends a call.
func (s *server) answer(id uint64, lines []byte, result string, err error) {
	if err != nil {
		s.write(fmt.Appendf(lines, "%d error %s\n", id, strings.Join(strings.Fields(err.Error()), " ")))
	} else {
		s.write(fmt.Appendf(lines, "%d ok%s\n", id, result))
	}
}

func (s *server) write(lines []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return
	}
	if _, err := s.answers.Write(lines); err != nil {
		s.failure = fmt.Errorf("answering: %w", err)
	}
}
