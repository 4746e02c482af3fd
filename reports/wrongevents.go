package reports

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A saved event does not name its records, so those that went wrong are found by their bytes.
// Both sides have Go's escapes.

// eventsPerRecord bounds, for each kind of event, those that are marked for one record. A
// record may be repeated without end.
const eventsPerRecord = 3

// partialWrites bounds the writes that are marked because a wrong record may be in the part that was not saved.
const partialWrites = 20

// A wrongRecordFinder notes which events of a history wrote, acknowledged or delivered wrong records.
type wrongRecordFinder struct {
	records []spec.BadRecord
	// byText gives places in records, and marked counts the events of each.
	byText map[string][]int
	marked []map[string]int
	// of gives, for the number of an event, the places of its records.
	of map[int][]int
	// unfinished has each file's last line while that lacks its line feed.
	unfinished map[int32]unfinishedLine
	// pending has the wrong records of each client's call until that returns.
	pending map[int][]int
	// partial numbers the first writes that were too large to be saved whole.
	partial []int
}

type unfinishedLine struct {
	text   string
	writes []int
}

func newWrongRecordFinder(records []spec.BadRecord) *wrongRecordFinder {
	f := &wrongRecordFinder{
		records: records, byText: map[string][]int{}, marked: make([]map[string]int, len(records)),
		of: map[int][]int{}, unfinished: map[int32]unfinishedLine{}, pending: map[int][]int{},
	}
	for i, r := range records {
		f.marked[i] = map[string]int{}
		texts := r.Arrived
		if wasWritten(r) {
			texts = slices.Concat(texts, []string{r.Written})
		}
		for _, text := range texts {
			f.byText[bothEnds(text)] = append(f.byText[bothEnds(text)], i)
		}
	}
	return f
}

// wasWritten is false for bytes that arrived and are no record's.
func wasWritten(r spec.BadRecord) bool { return r.Line != "" || r.Written != "" || len(r.Arrived) == 0 }

// bothEnds is what a text has in common with its abridged forms.
func bothEnds(text string) string {
	const end = 100
	if len(text) <= 2*end {
		return text
	}
	return text[:end] + text[len(text)-end:]
}

func (f *wrongRecordFinder) read(e spec.SavedEvent) {
	var found []int
	for _, record := range e.Records {
		found = append(found, f.mark(record, e.Kind, e.N)...)
	}
	if len(f.partial) < partialWrites && isPartial(e) {
		f.partial = append(f.partial, e.N)
	}
	switch e.Kind {
	case "wrote":
		f.readWrite(e)
	case "truncated":
		delete(f.unfinished, e.File)
	case "delivered":
		f.mark(e.Data, e.Kind, e.N)
	case "append", "commit", "call":
		f.pending[e.Client] = found
	case "returned", "failed":
		f.of[e.N] = append(f.of[e.N], f.pending[e.Client]...)
		delete(f.pending, e.Client)
	}
}

// isPartial reports whether a write has reached the bounds of a saved event.
func isPartial(e spec.SavedEvent) bool {
	const savedRecords, savedBytes = 100, 64 << 10
	return shapes[e.Kind].Shape == "write" && (len(e.Records) >= savedRecords || len(e.Data) > savedBytes)
}

func (f *wrongRecordFinder) readWrite(e spec.SavedEvent) {
	line := f.unfinished[e.File]
	for rest := e.Data; rest != ""; {
		var piece string
		var whole bool
		piece, rest, whole = cutEscapedLine(rest)
		line = unfinishedLine{bothEnds(line.text + piece), append(line.writes[:min(len(line.writes), eventsPerRecord-1)], e.N)}
		// A last line with no line feed may be a record too.
		if f.mark(line.text, e.Kind, line.writes...); whole {
			line = unfinishedLine{}
		}
	}
	f.unfinished[e.File] = line
}

// cutEscapedLine cuts at the first escape of a line feed, which an escaped backslash before an n is not.
func cutEscapedLine(text string) (line, rest string, found bool) {
	for i := 0; i+1 < len(text); i++ {
		if text[i] == '\\' {
			if i++; text[i] == 'n' {
				return text[:i-1], text[i+1:], true
			}
		}
	}
	return text, "", false
}

// mark notes the events for each wrong record that has the text, and returns those records.
func (f *wrongRecordFinder) mark(text, kind string, events ...int) (found []int) {
	for _, i := range f.byText[bothEnds(text)] {
		if f.marked[i][kind] >= eventsPerRecord || slices.Contains(f.of[events[len(events)-1]], i) {
			continue
		}
		f.marked[i][kind]++
		for _, n := range events {
			f.of[n] = append(f.of[n], i)
		}
		found = append(found, i)
	}
	return found
}

// note names the wrong records of an event, and is empty if it has none.
func (f *wrongRecordFinder) note(event int) string {
	const named = 4
	places := slices.Compact(slices.Sorted(slices.Values(f.of[event])))
	if len(places) == 0 && slices.Contains(f.partial, event) && f.unplaced() > 0 {
		return "saved only in part, and may hold a wrong record"
	}
	var names []string
	for _, i := range places[:min(len(places), named)] {
		r, text := f.records[i], f.records[i].Written
		if !wasWritten(r) {
			text = r.Arrived[0]
		}
		names = append(names, string(r.Fate)+": "+cmp.Or(r.Line, `"`+firstRunes(text, 40)+`"`))
	}
	if more := len(places) - named; more > 0 {
		names = append(names, grouped(more)+" more")
	}
	return clipped(strings.Join(names, "; "))
}

func firstRunes(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

// unplaced counts the records that no event was found for.
func (f *wrongRecordFinder) unplaced() (n int) {
	for _, kinds := range f.marked {
		if len(kinds) == 0 {
			n++
		}
	}
	return n
}
