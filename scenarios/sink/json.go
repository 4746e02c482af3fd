package sink

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A jsonReader walks JSON with a tokenizer that checks syntax and hands strings
// over undecoded. encoding/json would replace the bytes that are not UTF-8.
type jsonReader struct {
	jsontext.Decoder
	// inner reads a value that this reader has passed over.
	inner *jsonReader
}

var keepBytes = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// reset starts on new text. The tokenizer reads a bytes.Buffer in place, so the
// values that it returns are parts of text.
func (j *jsonReader) reset(text []byte) *jsonReader {
	j.Reset(bytes.NewBuffer(text), keepBytes...)
	return j
}

func (j *jsonReader) nested(value []byte) *jsonReader {
	if j.inner == nil {
		j.inner = new(jsonReader)
	}
	return j.inner.reset(value)
}

// each calls read until the object or array that comes next ends. Null is empty.
func (j *jsonReader) each(begin, end jsontext.Kind, read func() error) error {
	token, err := j.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != begin {
		return fmt.Errorf("expected %s and found %s", begin, token.Kind())
	}
	for j.PeekKind() != end {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = j.ReadToken()
	return err
}

func (j *jsonReader) elements(read func() error) error { return j.each('[', ']', read) }

// members calls read with each key, and read must consume the value.
func (j *jsonReader) members(read func(key []byte) error) error {
	return j.each('{', '}', func() error {
		key, err := j.ReadValue()
		if err != nil {
			return err
		}
		if bytes.IndexByte(key, '\\') >= 0 {
			return read(appendUnquoted(nil, key))
		}
		return read(key[1 : len(key)-1])
	})
}

// find consumes an object, and returns the value of that kind at the best of the
// paths, or nil.
func (j *jsonReader) find(kind jsontext.Kind, paths []string) (found jsontext.Value, err error) {
	rank := len(paths)
	err = j.members(func(key []byte) error {
		value, err := j.ReadValue()
		for i := 0; i < rank && err == nil; i++ {
			switch rest, ok := cutKey(paths[i], key); {
			case ok && rest == "" && value.Kind() == kind:
				found, rank = value, i
			case ok && rest != "" && value.Kind() == '{':
				var deeper jsontext.Value
				if deeper, err = j.nested(value).find(kind, []string{rest}); deeper != nil {
					found, rank = deeper, i
				}
			}
		}
		return err
	})
	return found, err
}

// addRecord consumes an object out of text, and adds its body to b. Telegraf
// wraps a batch of such objects in {"metrics": […]}, and the reference in {"records": […]}.
func (j *jsonReader) addRecord(text []byte, f field, b *batch, mayWrap bool) error {
	start := j.InputOffset()
	body, err := j.find('"', f)
	switch {
	case err != nil:
		return err
	case body != nil:
		b.bodies = appendUnquoted(b.bodies, body)
		return b.end()
	}
	object := bytes.TrimLeft(text[start:j.InputOffset()], ", \t\r\n")
	if metrics, _ := j.nested(object).find('[', []string{"metrics", "records"}); mayWrap && metrics != nil {
		inner := j.nested(metrics)
		return inner.elements(func() error { return inner.addRecord(metrics, f, b, false) })
	}
	// That is how the reference sends a body that is not UTF-8.
	if encoded, _ := j.nested(object).find('"', []string{"body_base64"}); encoded != nil {
		if b.bodies, err = base64.StdEncoding.AppendDecode(b.bodies, appendUnquoted(nil, encoded)); err != nil {
			return fmt.Errorf("decoding body_base64: %w", err)
		}
		return b.end()
	}
	if b.whole {
		return b.addEncoded(object)
	}
	var keys []string
	inner := j.nested(object)
	_ = inner.members(func(key []byte) error { // It has been read without error once.
		keys = appendKey(keys, key)
		return inner.SkipValue()
	})
	return f.missing(keys)
}

// decodeJSON takes objects and arrays of objects, with or without space between.
func decodeJSON(c *conn, _ *http.Request, body []byte) (response, error) {
	body = trimBOM(body)
	j := c.json.reset(body)
	if err := j.objects(func() error { return j.addRecord(body, c.server.field, &c.batch, true) }); err != nil {
		return response{}, fmt.Errorf("reading JSON records: %w", err)
	}
	return accepted, nil
}

// objects calls read for each value to the end of the text, and for each element of one that is an array.
func (j *jsonReader) objects(read func() error) error {
	for {
		var err error
		if j.PeekKind() == '[' {
			err = j.elements(read)
		} else if err = read(); errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// trimBOM drops a byte order mark before a JSON text, where it is part of no record.
func trimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// atEnd fails if anything follows the value that has been read.
func (j *jsonReader) atEnd() error {
	if _, err := j.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("something follows the JSON object")
	}
	return nil
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendUnquoted decodes a string whose syntax has been checked. jsontext.AppendUnquote
// would put U+FFFD for an invalid byte, which is kept here, and for half of a surrogate
// pair, which is encoded here as if it were a character.
func appendUnquoted(out, quoted []byte) []byte {
	rest := quoted[1 : len(quoted)-1]
	for {
		plain, escape, found := bytes.Cut(rest, []byte(`\`))
		if out = append(out, plain...); !found {
			return out
		}
		if escape[0] != 'u' {
			out, rest = append(out, escaped[escape[0]]), escape[1:]
			continue
		}
		r := codeUnit(escape[1:])
		if rest = escape[5:]; !utf16.IsSurrogate(r) {
			out = utf8.AppendRune(out, r)
		} else if pair := pairedWith(r, rest); pair != utf8.RuneError {
			out, rest = utf8.AppendRune(out, pair), rest[6:]
		} else {
			out = append(out, 0xe0|byte(r>>12), 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
		}
	}
}

func pairedWith(high rune, rest []byte) rune {
	if !bytes.HasPrefix(rest, []byte(`\u`)) {
		return utf8.RuneError
	}
	return utf16.DecodeRune(high, codeUnit(rest[2:]))
}

func codeUnit(digits []byte) rune {
	unit, _ := strconv.ParseUint(string(digits[:4]), 16, 16) // The tokenizer has checked them.
	return rune(unit)
}
