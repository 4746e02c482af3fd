// Package usertext reads text files as people save them, and makes any text safe
// to show on a terminal.
//
// A file is UTF-8, or UTF-16 with a byte order mark, and has any line ends. No other
// encoding is recognised.
package usertext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNUL is the reason to refuse a file that has NUL bytes where text should be.
var ErrNUL = errors.New("the text has NUL bytes; remove them or, if the file is in UTF-32 or in UTF-16 with no byte order mark, save it as UTF-8")

// ReadFile reads a file of at most limit bytes, and cleans it. It refuses one with a NUL.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, limit>>20)
	}
	text := Clean(data)
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		return nil, fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(before, []byte("\n")), ErrNUL)
	}
	return text, nil
}

// Clean drops a byte order mark, turns the UTF-16 that one announces into UTF-8, and
// ends every line with a bare line feed. Other bytes stay as they are.
func Clean(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // It replaces what it cannot decode.
	if !bytes.Contains(data, []byte("\n")) {
		return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// Printable escapes control characters, line breaks and invalid bytes, so that
// the text is one line that cannot drive a terminal.
func Printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteRune(r)
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}
