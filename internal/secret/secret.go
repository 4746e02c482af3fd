// Package secret takes values that must not be published out of text.
//
// A program may print a value in part, wrapped over lines or encoded, and a message may
// cut it short. So what is hidden is any window of eight bytes that the value, or one
// of its usual encodings, also has, in either case. A value of under four bytes is not
// looked for, and one that was hashed or compressed is not found.
package secret

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// Mask stands where something was hidden.
const Mask = "[secret]"

const (
	// shortest is the length below which a value is found in any text, and is not looked for.
	shortest = 4
	// Window is how much of a longer value is enough to be hidden.
	Window = 8
)

// A Set is the values to hide. The zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu      sync.RWMutex
	added   map[string]bool
	windows map[uint64]bool
	short   []string
}

var credential = regexp.MustCompile(`(?i)(^|[^a-z])(tokens?|secrets?|pass|passw(or)?d|passphrase|credentials?|(api)?key|pem|crt)($|[^a-z])|password$`)

// IsCredential reports whether the name of a variable or a file says that it holds one.
func IsCredential(name string) bool { return credential.MatchString(name) }

// Add takes a value in.
func (s *Set) Add(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.added == nil {
		s.added, s.windows = map[string]bool{}, map[uint64]bool{}
	}
	values := []string{value, strings.TrimSpace(value)}
	if address, err := url.Parse(value); err == nil {
		password, _ := address.User.Password()
		values = append(values, password)
	}
	for _, value := range values {
		if len(value) < shortest || s.added[value] {
			continue
		}
		s.added[value] = true
		for _, form := range encodings(value) {
			folded := fold(form)
			if shortest <= len(folded) && len(folded) < Window && !slices.Contains(s.short, string(folded)) {
				s.short = append(s.short, string(folded))
			}
			for i := 0; i+Window <= len(folded); i++ {
				s.windows[binary.LittleEndian.Uint64(folded[i:])] = true
			}
		}
	}
}

func encodings(value string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inJSON, _ := json.Marshal(value) // A string cannot fail.
	quoted, query, markup := inner(strconv.Quote(value)), url.QueryEscape(value), html.EscapeString(value)
	percent := strings.ReplaceAll(query, "+", "%20")
	forms := []string{
		value, hex.EncodeToString([]byte(value)),
		quoted, inner(strconv.Quote(quoted)), inner(strconv.QuoteToASCII(value)), strings.ReplaceAll(quoted, "/", `\/`),
		inner(string(inJSON)), inner(strconv.Quote(inner(string(inJSON)))), asciiJSON(quoted),
		query, percent, url.PathEscape(value), url.User(value).String(), strings.ReplaceAll(percent, "%2F", "/"),
		strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(percent),
		markup, strings.NewReplacer("&#34;", `"`, "&#39;", "'").Replace(markup),
		regexp.MustCompile(`[^\w./:@%+=-]`).ReplaceAllString(value, `\$0`),
	}
	for _, apostrophe := range []string{"&apos;", "&#x27;", "&#39;"} {
		forms = append(forms, strings.NewReplacer("&#34;", "&quot;", "&#39;", apostrophe).Replace(markup))
	}
	for _, apostrophe := range []string{`''`, `\'`, `'\''`, `'"'"'`} {
		forms = append(forms, strings.ReplaceAll(value, "'", apostrophe))
	}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, alphabet.EncodeToString([]byte(value)))
		// Inside a longer text, as in a user:password pair, it may start at any of three places.
		for before := range 3 {
			text := alphabet.EncodeToString(append(make([]byte, before), value...))
			forms = append(forms, text[(before*8+5)/6:(before+len(value))*8/6])
		}
	}
	return forms
}

// asciiJSON escapes all that is not ASCII, as Python's encoder does.
func asciiJSON(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// fold lowers ASCII alone, so that every byte keeps its place.
func fold(text string) []byte {
	folded := []byte(text)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return folded
}

// IsEmpty reports whether there is nothing to hide.
func (s *Set) IsEmpty() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.added) == 0
}

// Hide puts [Mask] in place of each piece of a secret.
func (s *Set) Hide(text string) string { return s.HideUnless(text, func(string) bool { return false }) }

// HideUnless leaves the pieces that are known to come from somewhere else.
func (s *Set) HideUnless(text string, isPublic func(piece string) bool) string {
	hidden := s.find(text)
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for start, end := 0, 0; start < len(text); start = end {
		// A character is hidden whole.
		inSecret := func(at int) (bool, int) {
			_, size := utf8.DecodeRuneInString(text[at:])
			return slices.Contains(hidden[at:at+size], true), size
		}
		first, _ := inSecret(start)
		for end < len(text) {
			in, size := inSecret(end)
			if in != first {
				break
			}
			end += size
		}
		if piece := text[start:end]; first && !isPublic(piece) {
			out.WriteString(Mask)
		} else {
			out.WriteString(piece)
		}
	}
	return out.String()
}

// find says of each byte whether it is part of a secret, and is nil if none is.
func (s *Set) find(text string) (hidden []bool) {
	if s.IsEmpty() {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	folded := fold(text)
	for i := range folded {
		n := 0
		for _, form := range s.short {
			if len(form) > n && i+len(form) <= len(folded) && string(folded[i:i+len(form)]) == form {
				n = len(form)
			}
		}
		if i+Window <= len(folded) && s.windows[binary.LittleEndian.Uint64(folded[i:])] {
			n = Window
		}
		if n > 0 && hidden == nil {
			hidden = make([]bool, len(text))
		}
		for k := range n {
			hidden[i+k] = true
		}
	}
	// Text may be hidden twice, and a value such as "my-secret" must not eat into a mask.
	for at := 0; hidden != nil && strings.Contains(text[at:], Mask); at += len(Mask) {
		at += strings.Index(text[at:], Mask)
		clear(hidden[at : at+len(Mask)])
	}
	return hidden
}

// HideError hides an error's message. [errors.Is] and [errors.As] still see what it wraps.
func (s *Set) HideError(err error) error {
	if err == nil || s.IsEmpty() {
		return err
	}
	return hiddenError{s.Hide(err.Error()), err}
}

type hiddenError struct {
	text string
	err  error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.err }
