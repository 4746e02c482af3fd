package traffic

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

// ErrRepeated is wrapped by the violation of a line that arrives again.
var ErrRepeated = errors.New("arrived twice")

// A Counts is what an audit has found so far.
type Counts struct {
	// Arrived counts the lines that have arrived, and Owed those that have not.
	Arrived, Owed int
	// Repeats counts the records that were lines which had already arrived.
	Repeats int
	// Violation tells of the first record that should not have arrived. It is kept here,
	// since a shipper would only retry at an error.
	Violation error
}

// Finish takes the result of work that should have delivered every line.
func (t Counts) Finish(err error) error {
	switch {
	case t.Violation != nil:
		return fmt.Errorf("%w: %w", measure.ErrWrong, t.Violation)
	case err == nil && t.Owed > 0:
		return fmt.Errorf("%w: %d lines are missing", measure.ErrWrong, t.Owed)
	}
	return err
}

// An Audit checks records as they arrive. It keeps one bit for each line, allocates
// nothing for one that is due, and is used by one goroutine at a time.
type Audit struct {
	Counts
	// While AllowsRepeats, a line that arrives again is only counted, and the caller decides.
	AllowsRepeats bool

	text      *Text
	linesEach int
	ordered   bool
	seen      []uint64
	// latest is the highest number that has arrived from each file.
	latest []int
}

// Owe adds lines to the end of the last file.
func (a *Audit) Owe(lines int) {
	a.Owed += lines
	a.seen = append(a.seen, make([]uint64, (a.Arrived+a.Owed+63)/64-len(a.seen))...)
}

// Take returns the number of a line that is whole and new.
func (a *Audit) Take(record []byte) (number int, fresh bool) {
	number, whole := a.text.identify(record)
	if !whole || number >= a.Arrived+a.Owed {
		a.note("a record arrived that is no line that was written: %.120q", record)
		return 0, false
	}
	word, bit := &a.seen[number/64], uint64(1)<<(number%64)
	if *word&bit != 0 {
		if a.Repeats++; !a.AllowsRepeats {
			a.note("line %d %w", number, ErrRepeated)
		}
		return 0, false
	}
	*word |= bit
	a.Arrived++
	a.Owed--
	if latest := &a.latest[a.fileOf(number)]; number > *latest {
		*latest = number
	} else if a.ordered {
		a.note("line %d arrived after a later line of its file", number)
	}
	return number, true
}

func (a *Audit) fileOf(number int) int {
	return min(int(uint32(number)/uint32(a.linesEach)), len(a.latest)-1)
}

func (a *Audit) note(format string, args ...any) {
	if a.Violation == nil {
		a.Violation = fmt.Errorf(format, args...)
	}
}

// Gap finds a line that was skipped. It is nil if all that is owed lies at the ends of
// files, which a slow shipper may only not have reached.
func (a *Audit) Gap() error {
	for i, word := range a.seen {
		for missing := ^word; missing != 0; missing &= missing - 1 {
			if number := 64*i + bits.TrailingZeros64(missing); number < a.latest[a.fileOf(number)] {
				return fmt.Errorf("line %d did not arrive, though later lines of its file did", number)
			}
		}
	}
	return nil
}
