package verdict

import (
	"bytes"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// A lineTally sets the few lines of a shipper's control run beside what arrived, byte for byte.
type lineTally struct {
	written map[history.FileID][][]byte
	// wrote and arrived count each text, since a corpus may have it more than once.
	wrote, arrived map[string]int
}

func tallyLines(events history.History) lineTally {
	t := lineTally{written: map[history.FileID][][]byte{}, wrote: map[string]int{}, arrived: map[string]int{}}
	for i := range events {
		switch e := &events[i]; {
		case e.Kind == history.Delivered:
			t.arrived[string(bytes.TrimSuffix(e.Data, []byte("\n")))]++
		case e.Kind != history.Wrote && e.Kind != history.Probed:
		case e.Framed:
			t.written[e.File] = append(t.written[e.File], e.Records...)
		default:
			t.written[e.File] = append(t.written[e.File], bytes.Split(bytes.TrimSuffix(e.Data, []byte("\n")), []byte("\n"))...)
		}
	}
	for _, lines := range t.written {
		for _, line := range lines {
			t.wrote[string(line)]++
		}
	}
	return t
}

func (t lineTally) came(line []byte) bool { return t.arrived[string(line)] >= t.wrote[string(line)] }

// oddOneInTheMiddle reports whether a line did not arrive as it is, though one before it and one
// after it in the same file did.
func (t lineTally) oddOneInTheMiddle() bool {
	for _, lines := range t.written {
		for i, line := range lines {
			if !t.came(line) && slices.ContainsFunc(lines[:i], t.came) && slices.ContainsFunc(lines[i+1:], t.came) {
				return true
			}
		}
	}
	return false
}

// someArrivedOnce leaves out a file's last line, whose repeat the run may not have waited for.
func (t lineTally) someArrivedOnce() bool {
	for _, lines := range t.written {
		if slices.ContainsFunc(lines[:max(0, len(lines)-1)], func(line []byte) bool { return t.arrived[string(line)] == 1 }) {
			return true
		}
	}
	return false
}

// joined reports whether a record starts with one line and goes on to hold the next.
func (t lineTally) joined() bool {
	for record := range t.arrived {
		for _, lines := range t.written {
			for i := 1; i < len(lines); i++ {
				if rest, starts := bytes.CutPrefix([]byte(record), lines[i-1]); starts && !t.came(lines[i]) && bytes.Contains(rest, lines[i]) {
					return true
				}
			}
		}
	}
	return false
}

// HoldsLastRecord reports whether all the records of a control run arrived, but for the last of some file.
func HoldsLastRecord(events history.History) (held bool) {
	t := tallyLines(events)
	for _, lines := range t.written {
		missing := slices.IndexFunc(lines, func(line []byte) bool { return !t.came(line) })
		if missing >= 0 && missing < len(lines)-1 {
			return false
		}
		held = held || missing > 0
	}
	return held
}
