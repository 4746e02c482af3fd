package spooldir

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/afero"
)

// A lineReader hands out UTF-16 units one at a time, as a Java reader does, and
// makes lines of them.
type lineReader struct {
	config
	file   afero.File
	buffer *bufio.Reader
	// offset follows the last character that was decoded.
	offset int64
	// low is the second half of that character, until it is handed out.
	low rune
}

func newLineReader(file afero.File, c config) *lineReader {
	return &lineReader{config: c, file: file, buffer: bufio.NewReader(file)}
}

// seek leaves a waiting low surrogate where it is.
func (r *lineReader) seek(offset int64) (err error) {
	r.buffer.Reset(r.file)
	r.offset, err = r.file.Seek(offset, io.SeekStart)
	return err
}

// next returns a line, which ends at a line feed, at the limit or with the file.
func (r *lineReader) next() (line []byte, ok bool, err error) {
	var units []rune
	for len(units) < r.maxLine {
		unit, err := r.unit()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, false, err
		}
		if ok = true; unit == '\n' {
			break
		}
		units = append(units, unit)
	}
	return encode(units), ok, nil
}

func (r *lineReader) unit() (rune, error) {
	if low := r.low; low != 0 {
		r.low = 0
		return low, nil
	}
	for {
		ahead, err := r.buffer.Peek(utf8.UTFMax)
		if !utf8.FullRune(ahead) {
			// The decoder is never told that the input has ended, so it goes on waiting
			// for the rest of a character, whatever the policy.
			return 0, err
		}
		char, size := utf8.DecodeRune(ahead)
		malformed := char == utf8.RuneError && size == 1
		pair := utf16.RuneLen(char) == 2
		switch {
		case pair && !r.surrogates:
			// With room for one unit, the decoder gives none, which looks like the end.
			return 0, io.EOF
		case pair:
			char, r.low = utf16.EncodeRune(char)
		case malformed && r.decode != "replace" && r.decode != "ignore":
			return 0, fmt.Errorf("byte %d is not valid UTF-8", r.offset)
		case malformed:
			// The start of a character that goes wrong is one mistake.
			for size < len(ahead) && !utf8.FullRune(ahead[:size+1]) {
				size++
			}
		}
		discarded, _ := r.buffer.Discard(size) // Peek has shown that they are there.
		if r.offset += int64(discarded); !malformed || r.decode == "replace" {
			return char, nil
		}
	}
}

// encode gives UTF-8, with a question mark for each half of a character.
func encode(units []rune) []byte {
	var line []byte
	for i := 0; i < len(units); i++ {
		char := units[i]
		if utf16.IsSurrogate(char) {
			char = '?'
			if i+1 < len(units) {
				if whole := utf16.DecodeRune(units[i], units[i+1]); whole != utf8.RuneError {
					char = whole
					i++
				}
			}
		}
		line = utf8.AppendRune(line, char)
	}
	return line
}
