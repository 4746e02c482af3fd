package sink

import (
	"cmp"
	"encoding/base64"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/reference/shipper"
)

// shortestSecret spares values such as "1" or "on", whose hiding would garble a message.
// shortestPathSecret does the same for the words of a path, such as "ingest".
const (
	shortestSecret     = 4
	shortestPathSecret = 12
)

// hider returns a function that takes out of a receiver's words whatever it was sent that
// can be a secret: credentials, the query's values, long parts of the path and header values.
func hider(target *url.URL, d shipper.Delivery) func(string) string {
	var secrets []string
	add := func(shortest int, texts ...string) {
		for _, text := range texts {
			if len(text) >= shortest {
				quoted := appendText(nil, text)
				secrets = append(secrets, text, url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text), string(quoted[1:len(quoted)-1]))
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
		pairs = append(pairs, secret, "xxxxx")
	}
	return strings.NewReplacer(pairs...).Replace
}

// A hiddenError is an error with the secrets taken out of its text.
type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }
