package traffic

import (
	"bytes"
	"fmt"
	"math/bits"
)

// An Audit checks records as they arrive. It keeps one bit for each line, and is used
// by one goroutine at a time.
type Audit struct {
	text      *Text
	linesEach int
	ordered   bool

	written, arrived int
	seen             []uint64
	// latest is the highest number that has arrived from each file.
	latest    []int
	violation *Violation
	// While countsRepeats, a line that arrives again adds to repeats, and is no violation.
	countsRepeats bool
	repeats       int
}

// A Violation is the first record that should not have arrived, or a line that has not.
type Violation struct {
	Kind ViolationKind
	// Number is that of the line, unless the record is Mangled.
	Number int
	Record []byte
}

// A ViolationKind says what is wrong.
type ViolationKind int

// The kinds of violation.
const (
	Mangled ViolationKind = iota
	Repeated
	Reordered
	// Skipped lines are missing though later lines of their file have arrived.
	Skipped
)

func (f *Violation) Error() string {
	switch f.Kind {
	case Repeated:
		return fmt.Sprintf("line %d arrived twice", f.Number)
	case Reordered:
		return fmt.Sprintf("line %d arrived after a later line of its file", f.Number)
	case Skipped:
		return fmt.Sprintf("line %d did not arrive, though later lines of its file did", f.Number)
	default:
		return fmt.Sprintf("a record arrived that is no line that was written: %.120q", f.Record)
	}
}

// Owe adds lines to the end of the last file.
func (a *Audit) Owe(lines int) {
	a.written += lines
	a.seen = append(a.seen, make([]uint64, (a.written+63)/64-len(a.seen))...)
}

// Owed counts the lines that have not arrived.
func (a *Audit) Owed() int { return a.written - a.arrived }

// Arrived counts the lines that have.
func (a *Audit) Arrived() int { return a.arrived }

// CountRepeats leaves it to the caller to decide about lines that arrive again from now on.
func (a *Audit) CountRepeats() { a.countsRepeats = true }

// Repeats counts the records that were lines which had already arrived.
func (a *Audit) Repeats() int { return a.repeats }

// Take returns the number of a line that is whole and new.
func (a *Audit) Take(record []byte) (number int, fresh bool) {
	number, whole := a.text.identify(record)
	if !whole || number >= a.written {
		a.note(Mangled, 0, record)
		return 0, false
	}
	word, bit := &a.seen[number/64], uint64(1)<<(number%64)
	if *word&bit != 0 {
		if a.repeats++; !a.countsRepeats {
			a.note(Repeated, number, nil)
		}
		return 0, false
	}
	*word |= bit
	a.arrived++
	if latest := &a.latest[a.fileOf(number)]; number > *latest {
		*latest = number
	} else if a.ordered {
		a.note(Reordered, number, nil)
	}
	return number, true
}

func (a *Audit) fileOf(number int) int {
	return min(int(uint32(number)/uint32(a.linesEach)), len(a.latest)-1)
}

func (a *Audit) note(kind ViolationKind, number int, record []byte) {
	if a.violation == nil {
		a.violation = &Violation{Kind: kind, Number: number, Record: bytes.Clone(record[:min(len(record), 400)])}
	}
}

// Violation is nil while every record that has arrived was due.
func (a *Audit) Violation() *Violation { return a.violation }

// Gap finds a line that was skipped. It is nil if all that is owed lies at the ends of
// files, which a slow shipper may only not have reached.
func (a *Audit) Gap() *Violation {
	for i, word := range a.seen {
		for missing := ^word; missing != 0; missing &= missing - 1 {
			if number := 64*i + bits.TrailingZeros64(missing); number < a.latest[a.fileOf(number)] {
				return &Violation{Kind: Skipped, Number: number}
			}
		}
	}
	return nil
}
