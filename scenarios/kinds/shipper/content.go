package shipper

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/shape"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// content is the state from which the workload makes up its records.
type content struct {
	serial, styles int
	// partials are the records of container logs that await a fragment or a line, by path and stream.
	partials map[[2]string][]byte
}

// A payload is bytes to write, and the records that they will complete.
type payload struct {
	data    []byte
	records [][]byte
	// ends says how much of data each record takes to be complete.
	ends []int
	// begun is the start of a record that a later payload is to complete.
	begun []byte
	// stream is 1 for records that keep their order only among those of a container's stderr.
	stream int
}

// unfinished is the record that the bytes taken so far have begun, or are about to.
func (p *payload) unfinished() string {
	if len(p.records) > 0 {
		return string(p.records[0])
	}
	return string(p.begun)
}

func (p *payload) add(data, record []byte) {
	p.data = append(p.data, data...)
	p.records, p.ends = append(p.records, record), append(p.ends, len(p.data))
}

// take removes the first n bytes, and the records that they complete.
func (p *payload) take(n int) (data []byte, records [][]byte) {
	complete, _ := slices.BinarySearch(p.ends, n+1)
	data, records = p.data[:n:n], p.records[:complete:complete]
	p.data, p.records, p.ends = p.data[n:], p.records[complete:], p.ends[complete:]
	for i := range p.ends {
		p.ends[i] -= n
	}
	return data, records
}

// nextStyle gives each generation lines of another length than the last, so that
// an offset carried over from it lands inside a line.
func (c *content) nextStyle() int {
	c.styles++
	return c.styles * 7 % 23
}

// compose makes the bytes of a write or spool step.
func (w *workload) compose(f *file, s *script.Step) (payload, error) {
	var p payload
	setup := &w.Script.Setup
	if s.Given(yieldsOption) {
		if len(s.Records) > 0 && !bytes.HasPrefix(s.Records[0], f.begun) {
			return p, play.Inapplicablef("the first record that this yields must start with the unfinished line %q", string(f.begun))
		}
		p.data, p.records, f.begun = []byte(s.Text), s.Records, nil
		p.ends = slices.Repeat([]int{len(s.Text)}, len(s.Records))
		return p, nil
	}
	if s.Literal && (setup.Multiline != "" || isContainer(*setup) || setup.Decode != "" && !utf8.ValidString(s.Text)) {
		return p, play.Inapplicable("say with yields= which records this text makes")
	}
	encode := encoderOf(setup.Encoding)
	var err error
	emit := func(text []byte) []byte {
		encoded, failure := encode(text)
		if failure != nil {
			err = play.Inapplicablef("the text cannot be written in %s", setup.Encoding)
		}
		return encoded
	}
	if s.Given(bomOption) || f.size == 0 && (setup.Encoding == "utf-16" || setup.Encoding == "utf-32") {
		p.data = emit([]byte("\ufeff"))
	}
	for piece := range strings.Lines(s.Text) {
		text, ended := strings.CutSuffix(piece, "\n")
		if f.begun = append(f.begun, text...); ended && w.framed {
			p.add(emit([]byte(piece)), f.begun)
		} else {
			p.data = append(p.data, emit([]byte(piece))...)
		}
		if ended || !w.framed {
			f.begun = nil
		}
	}
	terminator := "\n"
	if s.Given(crlfOption) {
		terminator = "\r\n"
	}
	if !w.framed {
		p.data = slices.Grow(p.data, s.Count*(cmp.Or(w.size(s), usualSize(f, s)+2)+len(terminator)))
	}
	form := w.shapeAt(s.Path)
	record := func(to []byte, i int) []byte {
		if form == nil {
			return w.appendBody(to, f, s, w.size(s), i)
		}
		// The text takes up what the shape leaves of the size.
		size := w.size(s)
		if size > 0 {
			size = max(size-form.Around(), leastText)
		}
		to, failure := form.Append(to, w.appendBody(nil, f, s, size, i), time.Now())
		err = cmp.Or(err, failure)
		return to
	}
	for i := range s.Count {
		switch {
		case isContainer(*setup):
			if err := w.appendMessages(&p, s.Path, record(nil, i)); err != nil {
				return p, err
			}
		case w.framed:
			body := record(nil, i)
			p.add(emit(append(slices.Clip(body), terminator...)), append(f.begun, body...))
			f.begun = nil
		default:
			p.data = append(record(p.data, i), terminator...)
		}
	}
	return p, err
}

// shapeAt is that of the records which are written through a path, or nil. A path that no
// input matches is a rotation of the only one.
func (w *workload) shapeAt(name string) *shape.Shape {
	if len(w.Script.Inputs) == 0 {
		return nil
	}
	i := slices.IndexFunc(w.Script.Inputs, func(in script.Input) bool { return doublestar.MatchUnvalidated(in.Glob, name) })
	return w.Script.Inputs[max(i, 0)].Shape
}

// leastText leaves room for letters after a record's number.
const leastText = 24

// size is that of the step's records in this world, or zero if it gives none.
func (w *workload) size(s *script.Step) int {
	if w.World.Realtime != nil && s.Given(realOption) {
		return s.Number(realOption)
	}
	return s.Number(script.Size)
}

// usualSize is the least size of a record whose step gives none.
func usualSize(f *file, s *script.Step) int { return s.Number(prefixOption) + leastText + f.style }

// appendBody makes up the step's ith record.
func (w *workload) appendBody(to []byte, f *file, s *script.Step, size, i int) []byte {
	w.serial++
	start, variety := len(to), w.serial
	unique := !s.Given(sameOption) && !s.Given(sharedOption)
	switch {
	case s.Given(sameOption):
		to, variety = append(to, "heartbeat"...), 0
	case s.Given(sharedOption):
		to, variety = fmt.Appendf(to, "header line %d", i+1), i
	// A cut that is counted from the end must fall in the last line, however short a corpus's are.
	case len(w.Corpus) > 0 && !w.framed && size == 0 && s.Number(prefixOption) == 0 && !s.Given(emojiOption) && (s.Number(firstOption) >= 0 || s.Count == 1):
		return append(to, w.FromCorpus()...)
	default:
		size = cmp.Or(size, usualSize(f, s)+w.serial%3)
		to = play.Fill(slices.Grow(to, size), start, s.Number(prefixOption), 0, false)
		to = strconv.AppendInt(append(to, "record "...), int64(w.serial), 10)
	}
	if lines := s.Number(linesOption); lines > 1 && !unique {
		// A record that began with all of a shorter one would look like that one, written with a pause.
		to = fmt.Appendf(to, " in %d lines", lines)
	}
	to = play.Fill(to, start, size, variety, s.Given(emojiOption))
	for frame := 1; frame < s.Number(linesOption); frame++ {
		to = fmt.Appendf(to, "\n    at frame %d of record %d", frame, variety)
	}
	return to
}

func encoderOf(name string) func([]byte) ([]byte, error) {
	if name == "" {
		return func(text []byte) ([]byte, error) { return bytes.Clone(text), nil }
	}
	return spec.EncodingNamed(name).NewEncoder().Bytes
}
