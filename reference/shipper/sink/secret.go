package sink

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/reference/shipper"
)

// shortestSecret spares values such as "1" or "on", whose hiding would garble a message.
// shortestPathSecret does the same for the words of a path, such as "ingest".
const (
	shortestSecret     = 4
	shortestPathSecret = 12

	// escapeLayers allows for an answer that a proxy or two have quoted.
	escapeLayers = 3
	// placeholder stands for a secret until all are found. It is no character, so none has it.
	placeholder = "\uffff"
)

// redactor returns a function that takes out of a receiver's words whatever it was sent that
// can be a secret: credentials, the query's values, long parts of the path and header values.
func redactor(target *url.URL, d shipper.Delivery) func(string) string {
	var secrets []string
	add := func(shortest int, texts ...string) {
		for _, text := range texts {
			if len(text) >= shortest {
				quoted := appendText(nil, text)
				secrets = append(secrets, text, asLatin1(text), strings.ReplaceAll(text, " ", "+"), url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text), string(quoted[1:len(quoted)-1]))
			}
		}
	}
	if user := target.User; user != nil {
		password, _ := user.Password()
		add(1, cmp.Or(password, user.Username()), base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		add(shortestPathSecret, user.Username())
	}
	for pair := range strings.SplitSeq(target.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		plain, _ := url.QueryUnescape(value)
		add(shortestSecret, value, plain)
	}
	add(shortestPathSecret, strings.Split(target.Path+"/"+target.EscapedPath(), "/")...)
	for _, run := range d.Runs {
		for _, header := range run.Headers {
			add(shortestSecret, header.Value)
		}
	}
	// One secret can be the start of another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, secret := range slices.Compact(secrets) {
		pairs = append(pairs, secret, placeholder)
	}
	replace := strings.NewReplacer(pairs...).Replace
	return func(text string) string {
		// A receiver can escape any character in several ways, so the escapes are undone, a
		// layer at a time. The text is left as it was written unless that shows a secret.
		text = replace(text)
		plain := text
		for range escapeLayers {
			for _, unescape := range []func(string) string{unescapeBackslashes, unescapePercents, html.UnescapeString} {
				unescaped := unescape(plain)
				if plain = replace(unescaped); plain != unescaped {
					text = plain
				}
			}
		}
		return strings.ReplaceAll(text, placeholder, "xxxxx")
	}
}

var (
	// A run of \u escapes is taken whole, since two can make one character.
	backslashEscape = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\x[[:xdigit:]]{2}|\\["'\\/bfnrt]`)
	percentEscape   = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

func unescapeBackslashes(text string) string {
	return backslashEscape.ReplaceAllStringFunc(text, func(escape string) (plain string) {
		switch {
		case escape[1] == 'x':
			return unescapePercents("%" + escape[2:])
		case json.Unmarshal([]byte(`"`+escape+`"`), &plain) != nil:
			return escape[1:]
		}
		return plain
	})
}

func unescapePercents(text string) string {
	return percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		// The pattern admits only what is valid.
		plain, _ := url.PathUnescape(escape)
		return plain
	})
}

// asLatin1 is what many servers make of the bytes of a header.
func asLatin1(text string) string {
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

// A redactedError is an error with the secrets taken out of its text.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
