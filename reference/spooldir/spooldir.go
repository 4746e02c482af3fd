// Package spooldir reads the files that are dropped into a directory, each
// once, and then renames, deletes or marks them.
//
// A file is synced before its records are handed over, and retired only after
// Commit has said that they are durable. Reading resumes in mid-file after any
// crash. A file that takes the name of an earlier one is new, even with the same
// inode and bytes. Compressed files are recognised by their content, and other
// binary files are set aside. Names that start with a dot are skipped.
//
// A producer may write in place. Whole lines are read as they come, the file is
// retired once it counts as finished, and even then it is followed in case it
// grows. A file whose earlier bytes change is read again from its start.
// One Source at a time may retire the files of a directory.
package spooldir

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// batchTurns ends a batch that neither its records nor its bytes have.
const batchTurns = 128

// ErrChanged reports a file that was rewritten, replaced or removed before it had
// been read to its end.
var ErrChanged = errors.New("a spooled file must not change")

// A Source is a spool directory, as a feed.Source. It holds at most five files
// open between calls.
type Source struct {
	fs      afero.Fs
	options Options
	lines   *lines.Reader
	counts  counters

	reading
}

// reading is all that Resume drops.
type reading struct {
	// entries holds the files that have been opened and not yet forgotten, by
	// their names relative to the directory.
	entries map[string]*entry
	// queue is what remains of the last listing.
	queue    []string
	scans    uint64
	nextScan time.Time
	current  *openFile
	// parked holds the files that stay open between two of their turns.
	parked map[*entry]*openFile
	// dir is the inode number of the directory, and special holds the names in it
	// of pipes, sockets and devices.
	dir     uint64
	special map[string]bool

	// A finished file moves through these lists, one Commit or Next at a time.
	retiring   []*entry
	moving     []*entry
	forgetting []string

	batch    feed.Batch
	records  int
	problems []error
	// again is true when there is work that the batch does not show.
	again bool
	// rewound is true after Rewind, when a marker does not show that its file's records are safe.
	rewound bool
}

var (
	_ feed.Source   = (*Source)(nil)
	_ feed.Reporter = (*Source)(nil)
)

func newReading() reading {
	return reading{entries: map[string]*entry{}, parked: map[*entry]*openFile{}}
}

// New checks the options. It does not touch the directory, which may appear later.
func New(fs afero.Fs, options Options) (*Source, error) {
	if err := options.complete(); err != nil {
		return nil, fmt.Errorf("spool directory: %w", err)
	}
	reader, err := lines.NewReader(options.Format)
	if err != nil {
		return nil, fmt.Errorf("spool directory %s: %w", options.Dir, err)
	}
	return &Source{fs: fs, options: options, lines: reader, reading: newReading()}, nil
}

// Name is "spooldir:" and the directory.
func (s *Source) Name() string { return "spooldir:" + s.options.Dir }

// Resume drops what the Source knows in favour of the stored marks.
func (s *Source) Resume(marks map[string][]byte) error {
	entries, err := decodeMarks(marks)
	if err != nil {
		return err
	}
	s.closeAll()
	s.reading = newReading()
	for _, e := range entries {
		if s.entries[e.name] = e; e.done && e.moved() {
			e.idle = true
		} else if e.done {
			s.queueRetirement(e)
		}
	}
	return nil
}

// Next reads one batch, which may span files. The batch is valid until the next
// Next, Resume or Close, and is to be stored even if there is an error.
func (s *Source) Next() (batch feed.Batch, more bool, err error) {
	s.lines.Reset()
	s.batch, s.records = feed.Batch{Runs: s.batch.Runs[:0], Marks: s.batch.Marks[:0]}, 0
	s.forget()
	if s.current == nil && len(s.queue) == 0 {
		s.scan()
		for _, e := range s.parkedEntries() {
			s.queue = append(s.queue, e.name)
		}
	}
	for range batchTurns {
		if s.records >= s.options.BatchRecords || s.lines.Buffered() >= s.options.BatchBytes {
			break
		}
		if s.current != nil {
			s.readCurrent()
		} else if len(s.queue) > 0 {
			s.openNext()
		}
	}
	more = s.again || s.current != nil || len(s.queue)+len(s.parked) > 0 || !s.batch.Empty()
	s.again = false
	return s.batch, more, s.takeProblems()
}

// Commit retires the files that have been read to their end.
func (s *Source) Commit() error {
	s.retire()
	return s.takeProblems()
}

// Close releases the open files.
func (s *Source) Close() error {
	s.closeAll()
	return nil
}

func (s *Source) parkedEntries() []*entry { return slices.SortedFunc(maps.Keys(s.parked), byName) }

func (s *Source) path(name string) string { return filepath.Join(s.options.Dir, name) }

func (s *Source) report(err error) {
	if err == nil {
		return
	}
	s.counts.errors.Add(1)
	// A directory full of unreadable files needs no error of that size.
	if len(s.problems) < batchTurns {
		s.problems = append(s.problems, err)
	}
}

func (s *Source) reportChange(e *entry, what string) {
	s.report(fmt.Errorf("%s %s: %w", s.path(e.name), what, ErrChanged))
}

func (s *Source) takeProblems() error {
	err := errors.Join(s.problems...)
	s.problems = nil
	return err
}
