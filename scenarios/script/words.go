package script

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/internal/suggest"
)

// A Word is a bare word, a quoted string, or name=value with either as the value.
type Word struct {
	name, Text string
	Quoted     bool
}

// split cuts a line into words. A # that starts a word starts a comment.
func split(line string) ([]Word, error) {
	var words []Word
	for {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if line == "" || line[0] == '#' {
			return words, nil
		}
		end := strings.IndexFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if end < 0 {
			end = len(line)
		}
		w := Word{Text: line[:end]}
		if r, _ := utf8.DecodeRuneInString(w.Text); r == '“' || r == '”' || r == '\'' {
			return nil, errors.New(`text goes between straight double quotes: "like this"`)
		}
		if name, value, ok := strings.Cut(w.Text, "="); ok && name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" {
			w.name, w.Text = name, value
		}
		if line = line[end:]; strings.HasPrefix(line, `"`) {
			quoted, err := strconv.QuotedPrefix(line)
			if err != nil || w.Text != "" || !utf8.ValidString(quoted) {
				return nil, errors.New(`bad quoted text: it must be one word of UTF-8, end with ", and use Go's escapes such as \n and \xff`)
			}
			w.Text, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
			w.Quoted, line = true, line[len(quoted):]
		}
		words = append(words, w)
	}
}

// Args reads the words after a verb. The first mistake sticks, and later reads
// return zero values.
type Args struct {
	// Usage is the form of the line, for errors.
	Usage string
	words []Word
	err   error
}

// Fail notes a mistake.
func (a *Args) Fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// end notes a mistake if any word is left.
func (a *Args) end() {
	if len(a.words) > 0 {
		a.Fail(fmt.Errorf("too many words; the form is: %s", a.Usage))
	}
}

// More reports whether an argument is left that is not written as name=value.
func (a *Args) More() bool { return a.err == nil && len(a.words) > 0 && a.words[0].name == "" }

// Peek gives the next argument without reading it, or the zero word.
func (a *Args) Peek() Word {
	if !a.More() {
		return Word{}
	}
	return a.words[0]
}

// Next reads an argument, which an error calls what.
func (a *Args) Next(what string) string {
	if !a.More() {
		a.Fail(fmt.Errorf("%s is missing; the form is: %s", what, a.Usage))
		return ""
	}
	text := a.words[0].Text
	a.words = a.words[1:]
	return text
}

// Text reads any word.
func (a *Args) Text() string { return a.Next("a text") }

// Path reads a path, which must stay below the log directory.
func (a *Args) Path() string { return a.LocalPath(a.Next("a path")) }

// LocalPath checks and cleans such a path.
func (a *Args) LocalPath(text string) string {
	const longest = 200
	switch {
	case a.err != nil:
	case !filepath.IsLocal(text) || path.Clean(text) == "." || strings.ContainsRune(text, 0):
		a.Fail(fmt.Errorf("path %.80q must name something inside the log directory", text))
	case len(text) > longest:
		a.Fail(fmt.Errorf("path %.40q… is longer than the limit of %d bytes", text, longest))
	}
	return path.Clean(text)
}

// Count reads a whole number.
func (a *Args) Count(least, most int) int {
	return a.Number("the count", a.Next("a number"), least, most)
}

// Number converts a text to a whole number.
func (a *Args) Number(what, text string, least, most int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		a.Fail(fmt.Errorf("%s must be a whole number from %d to %d, not %.40q", what, least, most, text))
		return least
	}
	return n
}

// Duration reads one of up to a day.
func (a *Args) Duration(least time.Duration) time.Duration {
	const most = 24 * time.Hour
	text := a.Next("a duration")
	d, err := time.ParseDuration(text)
	if err != nil || d < least || d > most {
		a.Fail(fmt.Errorf("%.40q is not a duration from %s to %s; write it like 300ms or 2s", text, least, most))
	}
	return d
}

// OneOf reads one of the known words.
func (a *Args) OneOf(what string, known ...string) string {
	return a.Among(what, a.Next("the "+what), known)
}

// Among checks that a text is one of the known words.
func (a *Args) Among(what, text string, known []string) string {
	if a.err == nil && !slices.Contains(known, text) {
		a.Fail(suggest.Unknown(what, text, known))
	}
	return text
}
