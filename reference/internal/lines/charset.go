package lines

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const replacement = string(utf8.RuneError)

// ErrUnknownEncoding means that a Format's Encoding is the name of no encoding.
var ErrUnknownEncoding = errors.New("unknown encoding")

// A charset is an encoding in one byte order.
type charset struct {
	name string
	// decoder is nil for UTF-8. It keeps no state between calls.
	decoder transform.Transformer
	// unit is the size of a code unit, and so of lf and cr.
	unit   int
	lf, cr []byte
	// bom and literal spell U+FEFF and U+FFFD, where the encoding has them.
	bom, literal []byte
}

var utf8Charset = &charset{name: "UTF-8", unit: 1, lf: []byte("\n"), cr: []byte("\r"), bom: []byte("\uFEFF")}

// lookupCharset returns the encoding of the files that have no byte order mark.
func lookupCharset(name string) (*charset, error) {
	var enc encoding.Encoding
	upper := strings.ToUpper(name)
	switch upper {
	case "", "UTF-8", "UTF8", "CSUTF8":
		return utf8Charset, nil
	case "UTF-16LE", "CSUTF16LE":
		enc = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "UTF-16", "CSUTF16", "UTF-16BE", "CSUTF16BE":
		enc = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "UTF-32", "CSUTF32", "UTF-32BE", "CSUTF32BE":
		enc = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case "UTF-32LE", "CSUTF32LE":
		enc = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "SHIFT-JIS":
		enc = japanese.ShiftJIS
	case "LATIN-1":
		return lookupCharset("ISO-8859-1")
	default:
		var err error
		if enc, err = ianaindex.IANA.Encoding(name); err != nil {
			return nil, fmt.Errorf("%w %q: want an IANA name such as UTF-8, UTF-16LE or GB18030", ErrUnknownEncoding, name)
		}
	}
	switch enc {
	case nil:
		return nil, fmt.Errorf("encoding %q is not supported", name)
	case unicode.UTF8:
		return utf8Charset, nil
	case japanese.ISO2022JP, simplifiedchinese.HZGB2312:
		return nil, fmt.Errorf("encoding %q has shift states, so reading could not resume inside a file", name)
	}
	return newCharset(upper, enc), nil
}

func newCharset(name string, enc encoding.Encoding) *charset {
	spell := func(text string) []byte {
		spelt, err := enc.NewEncoder().Bytes([]byte(text))
		if err != nil {
			return nil
		}
		return spelt
	}
	lf := spell("\n")
	return &charset{
		name: name, decoder: enc.NewDecoder(), unit: len(lf),
		lf: lf, cr: spell("\r"), bom: spell("\uFEFF"), literal: spell(replacement),
	}
}

// whole rounds n down to a number of whole code units.
func (c *charset) whole(n int) int { return n - n%c.unit }

// indexLF finds the first LF that starts on a code unit.
func (c *charset) indexLF(data []byte) int {
	if c.unit == 1 {
		return bytes.IndexByte(data, c.lf[0])
	}
	for from := 0; ; {
		i := bytes.Index(data[from:], c.lf)
		if i < 0 {
			return -1
		}
		if from += i; from%c.unit == 0 {
			return from
		}
		from++
	}
}

// lastLF finds the last LF that starts on a code unit.
func (c *charset) lastLF(data []byte) int {
	for {
		i := bytes.LastIndex(data, c.lf)
		if i < 0 || i%c.unit == 0 {
			return i
		}
		data = data[:i+c.unit-1]
	}
}

// leadingNULs counts the bytes of the NUL characters that data starts with.
func (c *charset) leadingNULs(data []byte) int {
	if len(data) == 0 || data[0] != 0 {
		return 0
	}
	n := 0
	for bytes.HasPrefix(data[n:], zeroBlock[:]) {
		n += len(zeroBlock)
	}
	for n < len(data) && data[n] == 0 {
		n++
	}
	return c.whole(n)
}

// trimNULs drops a last partial code unit, and then the NUL characters at the end.
func (c *charset) trimNULs(data []byte) []byte {
	n := c.whole(len(data))
	for bytes.HasSuffix(data[:n], zeroBlock[:]) {
		n -= len(zeroBlock)
	}
	for n > 0 && data[n-1] == 0 {
		n--
	}
	return data[:c.whole(n+c.unit-1)]
}

// next decodes the first character of text into scratch. size is 0 when that
// takes bytes which have yet to be written.
func (c *charset) next(scratch, text []byte, complete bool) (char []byte, size int, valid bool) {
	if c.decoder == nil {
		return nextUTF8(text, complete)
	}
	// The smallest buffer that the decoder will write to holds one character.
	for room := 1; room <= len(scratch); room++ {
		written, used, err := c.decoder.Transform(scratch[:room], text, complete)
		if used > 0 {
			char = scratch[:written]
			return char, used, string(char) != replacement || bytes.Equal(text[:used], c.literal)
		}
		if !errors.Is(err, transform.ErrShortDst) {
			break
		}
	}
	if complete {
		return nil, len(text), false
	}
	return nil, 0, false
}

// nextUTF8 takes a sequence that was cut short as one error, as Unicode advises.
func nextUTF8(text []byte, complete bool) (char []byte, size int, valid bool) {
	if !complete && !utf8.FullRune(text) {
		return nil, 0, false
	}
	r, size := utf8.DecodeRune(text)
	if r != utf8.RuneError || size > 1 {
		return text[:size], size, true
	}
	for size < len(text) && !utf8.FullRune(text[:size+1]) {
		size++
	}
	return nil, size, false
}

// cutUTF8 returns where to cut text, which is longer than limit, so as not to
// part a character. It looks at one byte past the limit and no further, so the
// answer does not change as more is written.
func cutUTF8(text []byte, limit int) int {
	for start := limit - 1; start > limit-utf8.UTFMax; start-- {
		if !utf8.RuneStart(text[start]) {
			continue
		}
		last := text[start : limit+1]
		if _, size := utf8.DecodeRune(last); size == len(last) || !utf8.FullRune(last) {
			return start
		}
		break
	}
	return limit
}
