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

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shipwreck/shipwreck/internal/suggest"
)

// A word is a bare word, a quoted string, or name=value with either as the value.
type word struct {
	name, text string
	quoted     bool
}

// split cuts a line into words. A # that starts a word starts a comment.
func split(line string) ([]word, error) {
	var words []word
	for {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if line == "" || line[0] == '#' {
			return words, nil
		}
		end := strings.IndexFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if end < 0 {
			end = len(line)
		}
		w := word{text: line[:end]}
		if r, _ := utf8.DecodeRuneInString(w.text); r == '“' || r == '”' || r == '\'' {
			return nil, errors.New(`text goes between straight double quotes: "like this"`)
		}
		if name, value, ok := strings.Cut(w.text, "="); ok && name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" {
			w.name, w.text = name, value
		}
		if line = line[end:]; strings.HasPrefix(line, `"`) {
			quoted, err := strconv.QuotedPrefix(line)
			if err != nil || w.text != "" || !utf8.ValidString(quoted) {
				return nil, errors.New(`bad quoted text: it must be one word of UTF-8, end with ", and use Go's escapes such as \n and \xff`)
			}
			w.text, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
			w.quoted, line = true, line[len(quoted):]
		}
		words = append(words, w)
	}
}

// args reads the words after a verb. The first mistake sticks, and later reads
// return zero values.
type args struct {
	usage string
	words []word
	err   error
}

func (a *args) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *args) more() bool { return a.err == nil && len(a.words) > 0 && a.words[0].name == "" }

func (a *args) next(what string) word {
	if !a.more() {
		a.fail(fmt.Errorf("%s is missing; the form is: %s", what, a.usage))
		return word{}
	}
	w := a.words[0]
	a.words = a.words[1:]
	return w
}

func (a *args) text() string { return a.next("a text").text }

// path reads a path, which must stay below the log directory.
func (a *args) path() string { return a.localPath(a.next("a path").text) }

func (a *args) localPath(text string) string {
	const longest = 200
	switch {
	case a.err != nil:
	case !filepath.IsLocal(text) || path.Clean(text) == "." || strings.ContainsRune(text, 0):
		a.fail(fmt.Errorf("path %.80q must name something inside the log directory", text))
	case len(text) > longest:
		a.fail(fmt.Errorf("path %.40q… is longer than the limit of %d bytes", text, longest))
	}
	return path.Clean(text)
}

// glob bounds the alternatives in braces, since matching may try every combination.
func (a *args) glob() string {
	const most = 4096
	glob, combinations := a.path(), 1
	for _, braces := range strings.Split(glob, "{")[1:] {
		combinations = min(combinations*(strings.Count(braces, ",")+1), most+1)
	}
	if !doublestar.ValidatePattern(glob) {
		a.fail(fmt.Errorf("%q is not a valid glob", glob))
	} else if combinations > most {
		a.fail(fmt.Errorf("the braces in %q combine in more than the limit of %d ways", glob, most))
	}
	return glob
}

// queues reads names with commas between them.
func (a *args) queues() []string {
	const most = 16
	names := strings.Split(a.next("a queue").text, ",")
	for i, name := range names {
		if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || slices.Contains(names[:i], name) || i == most {
			a.fail(fmt.Errorf("queues are up to %d different names of small letters, digits and dashes, with commas between", most))
			break
		}
	}
	return names
}

func (a *args) count(least, most int) int {
	return a.number("the count", a.next("a number").text, least, most)
}

func (a *args) number(what, text string, least, most int) int {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		a.fail(fmt.Errorf("%s must be a whole number from %d to %d, not %.40q", what, least, most, text))
		return least
	}
	return n
}

func (a *args) duration(least time.Duration) time.Duration {
	const most = 24 * time.Hour
	text := a.next("a duration").text
	d, err := time.ParseDuration(text)
	if err != nil || d < least || d > most {
		a.fail(fmt.Errorf("%.40q is not a duration from %s to %s; write it like 300ms or 2s", text, least, most))
	}
	return d
}

func (a *args) oneOf(what string, known ...string) string {
	return a.among(what, a.next("the "+what).text, known)
}

func (a *args) among(what, text string, known []string) string {
	if a.err == nil && !slices.Contains(known, text) {
		a.fail(suggest.Unknown(what, text, known))
	}
	return text
}
