package program

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An unwrapper finds the record in what a pipeline delivers, so that the history has that in its place.
//
// It mends nothing. A delivery stands for a record only if it keeps as much of that as the input's
// deliveries did in the control run, and holds no other. Anything else that comes of the logs goes
// to the oracle as it is. What does not, such as the shipper's own messages, is left out.
type unwrapper struct {
	recorder *play.Recorder

	mu sync.Mutex
	writings
	// While it is learning, each input gets the most that was kept of any of its records.
	learning bool
	// foreign is the first delivery that came of no log.
	foreign []byte
	// joined says that a delivery held several records.
	joined bool
}

func newUnwrapper(p *subject.Pipeline, recorder *play.Recorder) *unwrapper {
	return &unwrapper{
		recorder: recorder, learning: p.Inputs[0].Wrapping.Keeps == subject.KeptUnknown,
		writings: writings{inputs: slices.Clone(p.Inputs), files: map[history.FileID]*writtenFile{}, byNumber: map[string]writtenRecord{}},
	}
}

func (u *unwrapper) learnt() (inputs []subject.Input, foreign []byte, joined bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.inputs), u.foreign, u.joined
}

// event reports whether anything is left of one from the sink.
func (u *unwrapper) event(e *history.Event) (kept bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if e.Kind == history.Delivered {
		e.Data, kept = u.unwrap(e.Data, e.Framed)
		e.Framed = false
		return kept
	}
	named := e.Records
	e.Records = nil
	for _, delivery := range named {
		if record, ours := u.unwrap(delivery, true); ours {
			e.Records = append(e.Records, record)
		}
	}
	return true
}

// A value is a text within a delivery.
type value struct {
	path string
	text []byte
}

// unwrap is told whether the delivery is encoded, and so may hold any byte.
func (u *unwrapper) unwrap(delivery []byte, encoded bool) (record []byte, ours bool) {
	if !u.learning && u.recorder.Expects(delivery) {
		return delivery, true
	}
	u.catchUp(u.recorder)
	var values []value
	for path, text := range sink.Values(delivery) {
		values = append(values, value{path, text})
	}
	named, numbers := u.namedIn(values)
	if numbers == 1 || u.learning && numbers == 0 {
		if found := u.wrappingOf(&named, values); found.Keeps != subject.KeptUnknown && u.accepts(named, found, values) {
			return named.whole, true
		}
	}
	// It is no whole record, so the oracle gets what stands in the place of one.
	placed := slices.DeleteFunc(slices.Clone(values), func(v value) bool {
		return v.path == "" || !slices.ContainsFunc(u.inputs, func(in subject.Input) bool { return in.Wrapping.Path == v.path })
	})
	switch record = delivery; {
	case numbers > 1:
		u.joined = true
	case len(placed) == 1 && (numbers == 0 || madeUpText().Match(placed[0].text)):
		record, encoded = placed[0].text, false
	case numbers > 0:
		record = innermost(values, madeUpText().Match).text
	}
	ours = numbers > 0 || u.recorder.Expects(record) || !encoded && isBinary(record) || u.isPiece(record)
	if !ours && u.foreign == nil {
		u.foreign = delivery
	}
	return record, ours
}

// namedIn counts the different numbers in a delivery, up to two, and returns the record of the first.
func (u *unwrapper) namedIn(values []value) (first writtenRecord, numbers int) {
	var number []byte
	for _, v := range values {
		for _, match := range madeUpText().FindAllSubmatch(v.text, -1) {
			record, written := u.byNumber[string(match[1])]
			switch {
			case !written || bytes.Equal(match[1], number):
			case number != nil:
				return first, 2
			default:
				first, number, numbers = record, match[1], 1
			}
		}
	}
	return first, numbers
}

// wrappingOf finds the most that any value keeps of a record. With none named, as for the lines
// of a corpus, it looks for any that is there whole, and names that.
func (u *unwrapper) wrappingOf(r *writtenRecord, values []value) (best subject.Wrapping) {
	for _, v := range values {
		if r.whole == nil {
			if i := slices.IndexFunc(u.records, func(w writtenRecord) bool { return bytes.Equal(w.whole, v.text) }); i >= 0 {
				*r = u.records[i]
			}
		}
		keeps := subject.KeptUnknown
		switch {
		case r.whole == nil || !bytes.Contains(v.text, r.text):
		case bytes.Equal(v.text, r.whole) || u.recorder.Expects(v.text):
			keeps = subject.KeptWhole
		case hasEachLine(v.text, r.whole):
			keeps = subject.KeptLines
		case hasOtherLines(values, r) && !cutInAWord(v.text, r.whole):
			keeps = subject.KeptText
		}
		// A string comes after the document that holds it.
		if keeps != subject.KeptUnknown && keeps >= best.Keeps && best.Keeps != subject.KeptWhole {
			best = subject.Wrapping{Keeps: keeps, Path: v.path, Bare: keeps == subject.KeptText && isBare(v.text, r)}
		}
	}
	return best
}

// hasEachLine allows for line feeds and indents that are escaped or dropped.
func hasEachLine(text, record []byte) bool {
	for line := range bytes.Lines(record) {
		var found bool
		if _, text, found = bytes.Cut(text, bytes.TrimSpace(line)); !found {
			return false
		}
	}
	return true
}

// hasOtherLines reports whether the lines of a record that lack its text are there, in any fields.
func hasOtherLines(values []value, r *writtenRecord) bool {
	for line := range bytes.Lines(r.whole) {
		if line = bytes.TrimSpace(line); !bytes.Contains(line, r.text) && !slices.ContainsFunc(values, func(v value) bool { return bytes.Contains(v.text, line) }) {
			return false
		}
	}
	return true
}

// isBinary tells a hole or an archive, read as lines, from any message of a shipper's own.
func isBinary(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\n\r\x1b", r) })
}

// cutInAWord tells a line that has lost some bytes from one that was parsed, and so divided between words.
func cutInAWord(text, record []byte) bool {
	inWord := func(at int) bool {
		return at > 0 && at < len(record) && !bytes.ContainsFunc(record[at-1:at+1], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	at := bytes.Index(record, text)
	return at >= 0 && (inWord(at) || inWord(at+len(text)))
}

func isBare(text []byte, r *writtenRecord) bool { return bytes.Equal(bytes.TrimSpace(text), r.text) }

// accepts wants a parsed record in the same field as ever, since one that is damaged usually fails
// to parse, and is passed on in another way.
func (u *unwrapper) accepts(r writtenRecord, found subject.Wrapping, values []value) bool {
	usual := &r.input.Wrapping
	if u.learning && found.Keeps > usual.Keeps {
		*usual = found
	}
	if usual.Keeps != subject.KeptText || found.Keeps == subject.KeptWhole {
		return found.Keeps >= usual.Keeps
	}
	return slices.ContainsFunc(values, func(v value) bool {
		return v.path == usual.Path && bytes.Contains(v.text, r.text) && (!usual.Bare || isBare(v.text, &r))
	})
}

func innermost(values []value, holds func([]byte) bool) (found value) {
	for _, v := range values {
		if holds(v.text) && (found.text == nil || len(v.text) < len(found.text)) {
			found = v
		}
	}
	return found
}
