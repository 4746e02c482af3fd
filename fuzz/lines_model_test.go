package fuzz_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/shipwreck/shipwreck/reference/taildir"
)

// A charset has a second encoding if a byte order mark can ask for one.
type charset struct {
	name         string
	usual, other encoding.Encoding
}

var (
	utf16BE, utf16LE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf32BE, utf32LE = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)

	charsets = []charset{
		{"UTF-8", unicode.UTF8, nil}, {"UTF-16LE", utf16LE, utf16BE}, {"UTF-16", utf16BE, utf16LE}, {"UTF-32LE", utf32LE, utf32BE},
		{"GB18030", simplifiedchinese.GB18030, nil}, {"Shift_JIS", japanese.ShiftJIS, nil}, {"EUC-JP", japanese.EUCJP, nil},
		{"Big5", traditionalchinese.Big5, nil}, {"EUC-KR", korean.EUCKR, nil}, {"windows-1252", charmap.Windows1252, nil},
		{"IBM037", charmap.CodePage037, nil},
	}
)

// spell leaves out the characters that the encoding lacks. Bytes that are not
// UTF-8 go in as they are.
func spell(enc encoding.Encoding, text string) (spelt []byte) {
	encoder := enc.NewEncoder()
	for _, char := range characters(text) {
		if !utf8.ValidString(char) {
			spelt = append(spelt, char...)
		} else if encoded, err := encoder.String(char); err == nil {
			spelt = append(spelt, encoded...)
		}
	}
	return spelt
}

// characters takes the start of a character that was cut short for one.
func characters(text string) (chars []string) {
	for text != "" {
		n := 1
		for n < len(text) && !utf8.FullRuneInString(text[:n]) {
			n++
		}
		if n > 1 && utf8.FullRuneInString(text[:n]) && !utf8.ValidString(text[:n]) {
			n--
		}
		chars, text = append(chars, text[:n]), text[n:]
	}
	return chars
}

// orderOf returns the encoding that the file's byte order mark asks for.
func (c charset) orderOf(file []byte) encoding.Encoding {
	marked := []encoding.Encoding{utf32LE, utf32BE, utf16LE, utf16BE, unicode.UTF8}
	// The mark of UTF-32LE is also that of UTF-16LE and a NUL.
	unit := len(spell(c.usual, "\n"))
	if len(file) >= 8 && unit == 1 {
		if first := binary.LittleEndian.Uint32(file[4:]); first == 0 || first > utf8.MaxRune {
			unit = 2
		}
	}
	if unit == 2 {
		marked = marked[1:]
	}
	for _, enc := range marked {
		if bytes.HasPrefix(file, spell(enc, "\uFEFF")) {
			return enc
		}
	}
	return c.usual
}

// withoutHoles drops each run of NUL characters that has 512 bytes or more.
func withoutHoles(text, nul string) string {
	var kept strings.Builder
	for text != "" {
		n := 0
		for strings.HasPrefix(text[n:], nul) {
			n += len(nul)
		}
		if n < 512 {
			n = min(n+len(nul), len(text))
			kept.WriteString(text[:n])
		}
		text = text[n:]
	}
	return kept.String()
}

// A lineModel cuts a whole, finished file into records, the slow and obvious way.
type lineModel struct {
	taildir.Format
	enc encoding.Encoding

	// records are not yet split at the limit. valid counts those that came before
	// the first invalid byte, and is -1 if there was none.
	records []string
	valid   int
	// messages and groups are unfinished, and kept by a container's stream.
	messages, groups map[string]string
}

var criPrefix = regexp.MustCompile(`^[0-9][^ ]* (stdout|stderr) ([PF])(?::[^ ]*)?( |$)`)

func cutLines(format taildir.Format, enc encoding.Encoding, file []byte) *lineModel {
	m := &lineModel{Format: format, enc: enc, valid: -1, messages: map[string]string{}, groups: map[string]string{}}
	lf, nul := string(spell(enc, "\n")), string(spell(enc, "\x00"))
	text := withoutHoles(string(bytes.TrimPrefix(file, spell(enc, "\uFEFF"))), nul)
	start := 0
	for at := 0; at < len(text); at += len(lf) {
		switch {
		case at == start && strings.HasPrefix(text[at:], nul):
			start += len(nul)
		case strings.HasPrefix(text[at:], lf):
			m.line(text[start:at], string(spell(enc, "\r")))
			start = at + len(lf)
		}
	}
	if start < len(text) {
		m.line(text[start:], "")
	}
	streams := []string{"", "stdout", "stderr"}
	for _, stream := range streams {
		if message, open := m.messages[stream]; open {
			m.message(stream, message)
		}
	}
	for _, stream := range streams {
		m.closeGroup(stream)
	}
	return m
}

func (m *lineModel) line(line, cr string) {
	const longestPrefix = 128
	stream := ""
	if name, log, ok := dockerEntry(line); ok && m.Docker {
		var last bool
		if line, last = strings.CutSuffix(log, "\n"); !last {
			m.messages[name] += line
			return
		}
		stream, cr = name, string(spell(m.enc, "\r"))
	} else if m.CRI {
		if p := criPrefix.FindStringSubmatch(line); p != nil && len(p[0])-len(p[3]) < longestPrefix {
			if stream, line = p[1], line[len(p[0]):]; p[2] == "P" {
				m.messages[stream] += line
				return
			}
		}
	}
	line = m.messages[stream] + line
	delete(m.messages, stream)
	m.message(stream, strings.TrimSuffix(line, cr))
}

// dockerEntry reads a line with another decoder than the reference's. That one repairs
// what is not strictly JSON, so such lines are turned away first.
func dockerEntry(line string) (stream, log string, ok bool) {
	var members map[string]json.RawMessage
	ok = jsontext.Value(line).IsValid() && json.Unmarshal([]byte(line), &members) == nil && bytes.HasPrefix(members["log"], []byte(`"`)) &&
		json.Unmarshal(members["log"], &log) == nil && json.Unmarshal(members["stream"], &stream) == nil
	return stream, log, ok && (stream == "stdout" || stream == "stderr")
}

func (m *lineModel) message(stream, raw string) {
	text := m.decode(raw)
	group, open := m.groups[stream]
	switch {
	case m.Multiline == nil:
		m.records = append(m.records, text)
	case open && !m.Multiline.MatchString(text):
		m.groups[stream] = group + "\n" + text
	default:
		m.closeGroup(stream)
		m.groups[stream] = text
	}
}

func (m *lineModel) closeGroup(stream string) {
	if group, open := m.groups[stream]; open {
		m.records = append(m.records, group)
	}
}

// decode cannot tell an invalid byte from a U+FFFD that the file spells out,
// except in UTF-8.
func (m *lineModel) decode(raw string) string {
	const replacement = "\uFFFD"
	instead := map[taildir.DecodePolicy]string{"ignore": "", "keep": replacement, "replace": replacement, "fail": replacement}[m.Decode]
	var text string
	var invalid bool
	switch {
	case m.enc != unicode.UTF8:
		text, _ = m.enc.NewDecoder().String(raw) // It replaces what it cannot decode.
		text, invalid = strings.ReplaceAll(text, replacement, instead), strings.Contains(text, replacement)
	case m.Decode == "keep" || utf8.ValidString(raw):
		text = raw
	default:
		chars := characters(raw)
		for i := range chars {
			if !utf8.ValidString(chars[i]) {
				chars[i] = instead
			}
		}
		text, invalid = strings.Join(chars, ""), true
	}
	if invalid && m.valid < 0 {
		m.valid = len(m.records)
	}
	return text
}

// split gives each record as many characters as fit.
func (m *lineModel) split(records []string) (pieces []string) {
	for _, record := range records {
		for len(record) > m.MaxLine {
			n := 0
			for _, char := range characters(record[:min(len(record), m.MaxLine+utf8.UTFMax)]) {
				if n+len(char) > m.MaxLine {
					break
				}
				n += len(char)
			}
			pieces, record = append(pieces, record[:n]), record[n:]
		}
		pieces = append(pieces, record)
	}
	return pieces
}
