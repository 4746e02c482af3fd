package lines

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// A bomKind is the byte order mark that a file starts with. The values are stored.
type bomKind int

const (
	// unexamined has the start of the file looked at by the next Read. So has 1,
	// which older cursors hold for the byte order opposite to the format's.
	unexamined bomKind = 0
	noBOM      bomKind = iota + 1
	bomUTF8
	bomUTF16LE
	bomUTF16BE
	bomUTF32LE
	bomUTF32BE
	bomKinds
)

// bomBytes is how much of a file can be needed to tell its mark.
const bomBytes = 8

// bomCharsets gives the encoding of a file with each mark. A mark wins over the format's
// encoding, in which the file might never show a line feed. These decoders ignore
// marks and so keep no state, which lets all Readers share them.
var bomCharsets = [bomKinds]*charset{
	bomUTF8:    utf8Charset,
	bomUTF16LE: newCharset("UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
	bomUTF16BE: newCharset("UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
	bomUTF32LE: newCharset("UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)),
	bomUTF32BE: newCharset("UTF-32BE", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)),
}

// findBOM returns the mark that head starts with. sure is false if more bytes
// could change the answer.
func (r *Reader) findBOM(head []byte) (found bomKind, sure bool) {
	found, sure = noBOM, true
	for m := noBOM; m < bomKinds; m++ {
		if bom := r.charsets[m].bom; bytes.HasPrefix(head, bom) {
			found = m
		} else if bytes.HasPrefix(bom, head) {
			sure = false
		}
	}
	// The mark of UTF-32LE is also that of UTF-16LE and a NUL, which may be the
	// start of a hole. The format decides, or else the character that follows.
	switch unit := r.charsets[noBOM].unit; {
	case found != bomUTF32LE || unit == 4:
		return found, sure
	case unit == 2:
		return bomUTF16LE, true
	case len(head) < bomBytes:
		return found, false
	}
	if first := binary.LittleEndian.Uint32(head[4:]); first == 0 || first > utf8.MaxRune {
		return bomUTF16LE, true
	}
	return found, true
}

// use sets the encoding for the current call.
func (r *Reader) use(m bomKind) {
	r.cursor.bom, r.charset, r.policy = m, r.charsets[max(m, noBOM)], r.format.Decode
	if r.policy == Keep && r.charset.decoder != nil {
		r.policy = Replace
	}
}

// examine reads the mark of a file for a cursor that is past it.
func (r *Reader) examine(src io.ReadSeeker, size int64) error {
	head, err := r.peek(src, 0, min(size, bomBytes))
	if err != nil {
		return fmt.Errorf("looking for a byte order mark: %w", err)
	}
	found, _ := r.findBOM(head)
	r.use(found)
	return nil
}

// HasBOM reports whether head starts with the byte order mark of UTF-16 or UTF-32.
func HasBOM(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) || bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff"))
}

// Wide reports whether the file has the byte order mark of UTF-16 or UTF-32.
func (c Cursor) Wide() bool { return c.bom > bomUTF8 }

// AfterTruncation returns the cursor at which to start c's file again. A writer does
// not know that its file was truncated, and goes on in its encoding with no new mark.
func (c Cursor) AfterTruncation() Cursor { return Cursor{bom: c.bom} }
