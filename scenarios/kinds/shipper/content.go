package script

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// content is the state from which the workload makes up its records.
type content struct {
	serial, styles int
	// partials are the container log messages that await their last fragment.
	partials map[[2]string][]byte
}

// A payload is bytes to write, and the records that they will complete.
type payload struct {
	data    []byte
	records [][]byte
	// ends says how much of data each record takes to be complete.
	ends []int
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
func (r *run) compose(f *file, s *Step) (payload, error) {
	var p payload
	setup := &r.script.Setup
	if s.declared {
		p.data, p.records, f.begun = []byte(s.text), s.yields, nil
		p.ends = slices.Repeat([]int{len(s.text)}, len(s.yields))
		return p, nil
	}
	if s.literal && (setup.Multiline != "" || setup.CRI || setup.Decode != "" && !utf8.ValidString(s.text)) {
		return p, misfit("say with yields= which records this text makes")
	}
	encode := encoderOf(setup.Encoding)
	var err error
	emit := func(text []byte) []byte {
		encoded, failure := encode(text)
		if failure != nil {
			err = misfitf("the text cannot be written in %s", setup.Encoding)
		}
		return encoded
	}
	if s.bom || f.size == 0 && (setup.Encoding == "utf-16" || setup.Encoding == "utf-32") {
		p.data = emit([]byte("\ufeff"))
	}
	for piece := range strings.Lines(s.text) {
		text, ended := strings.CutSuffix(piece, "\n")
		if f.begun = append(f.begun, text...); ended && r.framed {
			p.add(emit([]byte(piece)), f.begun)
		} else {
			p.data = append(p.data, emit([]byte(piece))...)
		}
		if ended || !r.framed {
			f.begun = nil
		}
	}
	terminator := "\n"
	if s.crlf {
		terminator = "\r\n"
	}
	if !r.framed {
		p.data = slices.Grow(p.data, s.count*(cmp.Or(s.size, usualSize(f, s)+2)+len(terminator)))
	}
	for i := range s.count {
		switch {
		case setup.CRI:
			r.appendCRI(&p, s.path, "stdout", "F", r.appendBody(nil, f, s, i))
		case r.framed:
			body := r.appendBody(nil, f, s, i)
			p.add(emit(append(slices.Clip(body), terminator...)), append(f.begun, body...))
			f.begun = nil
		default:
			p.data = append(r.appendBody(p.data, f, s, i), terminator...)
		}
	}
	return p, err
}

func (c *content) appendCRI(p *payload, path, stream, tag string, text []byte) {
	if c.partials == nil {
		c.partials = map[[2]string][]byte{}
	}
	key := [2]string{path, stream}
	line := fmt.Appendf(nil, "2026-01-01T00:00:00.000000000Z %s %s %s\n", stream, tag, text)
	if c.partials[key] = append(c.partials[key], text...); tag == "P" {
		p.data = append(p.data, line...)
		return
	}
	p.add(line, c.partials[key])
	delete(c.partials, key)
}

// usualSize is the least size of a record whose step gives none.
func usualSize(f *file, s *Step) int { return s.prefix + 24 + f.style }

// appendBody makes up the step's ith record.
func (r *run) appendBody(to []byte, f *file, s *Step, i int) []byte {
	r.serial++
	start, size, variety := len(to), s.size, r.serial
	switch {
	case s.same:
		to, variety = append(to, "heartbeat"...), 0
	case s.shared:
		to, variety = fmt.Appendf(to, "header line %d", i+1), i
	// A cut that is counted from the end must fall in the last line, however short a corpus's are.
	case len(r.Corpus) > 0 && !r.framed && s.size == 0 && s.prefix == 0 && !s.emoji && (s.first >= 0 || s.count == 1):
		return append(to, r.fromCorpus()...)
	default:
		size = cmp.Or(size, usualSize(f, s)+r.serial%3)
		to = fillFrom(slices.Grow(to, size), start, s.prefix, 0, false)
		to = strconv.AppendInt(append(to, "record "...), int64(r.serial), 10)
	}
	to = fillFrom(to, start, size, variety, s.emoji)
	for frame := 1; frame < s.lines; frame++ {
		to = fmt.Appendf(to, "\n    at frame %d of record %d", frame, r.serial)
	}
	return to
}

func (r *run) fromCorpus() []byte {
	r.outcome.CorpusUsed++
	return r.Corpus[(r.outcome.CorpusUsed-1)%len(r.Corpus)]
}

// fill pads a body to size with text that has no period, so that no part of one
// record can pass for a part of another.
func fill(body []byte, size, variety int, emoji bool) []byte {
	return fillFrom(body, 0, size, variety, emoji)
}

// fillFrom is fill for the body that is to[start:].
func fillFrom(to []byte, start, size, variety int, emoji bool) []byte {
	end := start + size
	if len(to) >= end {
		return to
	}
	if to = slices.Grow(to, end-len(to)); len(to) > start && len(to) < end-1 {
		to = append(to, ' ')
	}
	state := uint64(variety)
	next := func() uint32 {
		state = state*6364136223846793005 + 1442695040888963407
		return uint32(state >> 40)
	}
	const faces, firstFace = 64, 0x1F600
	for emoji && end-len(to) >= utf8.UTFMax {
		to = utf8.AppendRune(to, rune(firstFace+next()%faces))
	}
	letters := to[len(to):end]
	for i := range letters {
		letters[i] = byte('a' + next()%26)
	}
	return to[:end]
}

// encodingNamed returns nil for a name that it does not know. Where a name leaves
// the byte order open, the workload writes little-endian behind a byte order mark.
func encodingNamed(name string) encoding.Encoding {
	switch name {
	case "utf-16":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf-32", "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	}
	known, _ := ianaindex.IANA.Encoding(name) // An unknown name gives nil too.
	return known
}

func encoderOf(name string) func([]byte) ([]byte, error) {
	if name == "" {
		return func(text []byte) ([]byte, error) { return bytes.Clone(text), nil }
	}
	return encodingNamed(name).NewEncoder().Bytes
}

func (a *args) encodingName() string {
	name := strings.ToLower(a.text())
	if encodingNamed(name) == nil {
		a.among("encoding", name, []string{
			"utf-8", "utf-16", "utf-16le", "utf-16be", "utf-32", "utf-32le", "utf-32be", "gbk", "gb18030", "shift_jis", "iso-8859-1",
		})
	}
	return name
}
