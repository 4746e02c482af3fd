package program

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// madeUpText matches the text by which a workload tells its records apart. The group is its number.
var madeUpText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`record (\d+)(?: [a-z\x{1F600}-\x{1F63F}]*)?`) })

// writings are the records in the first events of a history, kept so that a delivery can be traced to them.
type writings struct {
	// inputs are copies of a pipeline's, to which the records point.
	inputs   []subject.Input
	events   int
	files    map[history.FileID]*writtenFile
	records  []writtenRecord
	byNumber map[string]writtenRecord
	// begun are the starts of records that may never be finished, and may arrive all the same.
	begun [][]byte
}

type writtenFile struct {
	input *subject.Input
	// unfinished is its last line, while that has no line feed.
	unfinished []byte
}

type writtenRecord struct {
	input       *subject.Input
	whole, text []byte
}

// isPiece searches only so far back, since a shipper may have much to say. The record of a piece
// that it misses is lost or repeated too.
func (w *writings) isPiece(text []byte) bool {
	const searched = 2000
	for _, f := range w.files {
		if bytes.Contains(f.unfinished, text) {
			return true
		}
	}
	if slices.ContainsFunc(w.begun[max(0, len(w.begun)-searched):], func(start []byte) bool { return bytes.Contains(start, text) }) {
		return true
	}
	return slices.ContainsFunc(w.records[max(0, len(w.records)-searched):], func(r writtenRecord) bool { return bytes.Contains(r.whole, text) })
}

// catchUp takes in the writes since the last call. Each stands in the history before any delivery that it causes.
func (w *writings) catchUp(recorder *play.Recorder) {
	events := recorder.History()
	for ; w.events < len(events); w.events++ {
		switch e := &events[w.events]; {
		case e.Kind == history.Truncated && w.files[e.File] != nil:
			w.begun, w.files[e.File].unfinished = append(w.begun, w.files[e.File].unfinished), nil
		case e.Kind == history.Unfinished:
			w.begun = append(append(w.begun, []byte(e.Text)), e.Records...)
		case e.Kind == history.Wrote || e.Kind == history.Probed:
			w.noteWrite(e)
		}
	}
}

func (w *writings) noteWrite(e *history.Event) {
	f := w.files[e.File]
	if f == nil {
		f = &writtenFile{input: w.inputOf(e.Name)}
		w.files[e.File] = f
	}
	records := e.Records
	if e.Framed {
		w.begun = append(w.begun, []byte(e.Text))
	} else {
		records = bytes.Split(append(f.unfinished, e.Data...), []byte("\n"))
		records, f.unfinished = records[:len(records)-1], slices.Clip(records[len(records)-1])
	}
	for _, whole := range records {
		r := writtenRecord{input: f.input, whole: whole}
		if match := madeUpText().FindSubmatch(whole); match != nil {
			r.text = match[0]
			w.byNumber[string(match[1])] = r
		}
		w.records = append(w.records, r)
	}
}

// inputOf takes a file that no glob matches for a rotation, which is of the input that was written to last.
func (w *writings) inputOf(name string) *subject.Input {
	i := slices.IndexFunc(w.inputs, func(in subject.Input) bool { return doublestar.MatchUnvalidated(in.Glob, "/"+name) })
	if i < 0 && len(w.records) > 0 {
		return w.records[len(w.records)-1].input
	}
	return &w.inputs[max(i, 0)]
}
