package sink_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
)

func failure(t *testing.T, err error) *shipper.DeliveryError {
	t.Helper()
	explained, ok := errors.AsType[*shipper.DeliveryError](err)
	require.True(t, ok, "%v", err)
	return explained
}

// handle returns the address without its scheme.
func handle(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func deliverOver(t *testing.T, address string) error {
	t.Helper()
	return parse(t, nil, address, sink.Options{}).Deliver(t.Context(), delivery(0, "a"))
}

func TestHTTPSaysWhetherTheRecordsCanBeTheCause(t *testing.T) {
	address := handle(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodOptions {
			return
		}
		status, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	})
	for cause, paths := range map[shipper.Cause]string{
		shipper.Refused: "400 403 413 415 422", shipper.Unexplained: "408 500 502 504 abort", shipper.Unavailable: "302 401 404 429 503",
	} {
		for path := range strings.FieldsSeq(paths) {
			assert.Equal(t, cause, failure(t, deliverOver(t, "http://"+address+"/"+path)).Cause, path)
		}
	}
	assert.Equal(t, shipper.Unavailable, failure(t, deliverOver(t, "https://"+address)).Cause, "no request was sent")
}

func TestHTTPPassesOnRetryAfter(t *testing.T) {
	address := handle(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", "Sun, 06 Nov 1994 08:49:37 GMT")
		w.Header().Set("Retry-After", r.FormValue("after"))
		status, _ := strconv.Atoi(r.FormValue("status"))
		w.WriteHeader(status)
	})
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "1.5": 1500 * time.Millisecond, "99999999999999999999": time.Hour,
		"Sun, 06 Nov 1994 08:50:37 GMT": time.Minute, "Sunday, 06-Nov-94 08:49:47 GMT": 10 * time.Second,
		"Sun, 06 Nov 1994 08:00:00 GMT": 0, "Fri, 31 Dec 9999 23:59:59 GMT": time.Hour, "": 0, "-5": 0, "soon": 0, "NaN": 0,
	} {
		for _, status := range []int{429, 503} {
			err := deliverOver(t, fmt.Sprintf("http://%s/?status=%d&after=%s", address, status, url.QueryEscape(text)))
			assert.Equal(t, want, failure(t, err).RetryAfter, text)
		}
	}
}

func TestHTTPFollowsARedirectWithinItsOrigin(t *testing.T) {
	for status, want := range map[int]string{307: "/old /new /old /new", 308: "/old /new /new"} {
		paths := make(chan string, 10)
		address := handle(t, func(w http.ResponseWriter, r *http.Request) {
			if paths <- r.URL.Path; r.URL.Path == "/old" {
				http.Redirect(w, r, "http://"+r.Host+"/new", status)
				return
			}
			body, _ := io.ReadAll(r.Body)
			_, password, _ := r.BasicAuth()
			assert.Equal(t, []string{"POST", "a\n", "secret", "7", ""},
				[]string{r.Method, string(body), password, r.Header.Get(sink.SequenceHeader), r.Referer()})
		})
		out := parse(t, nil, "http://me:secret@"+address+"/old", sink.Options{})
		for path := range strings.FieldsSeq(want) {
			if len(paths) == 0 {
				require.NoError(t, out.Deliver(t.Context(), delivery(7, "a")))
			}
			assert.Equal(t, path, <-paths)
		}
		assert.Empty(t, paths)
	}
}

func TestHTTPSendsNothingToAnotherOriginAndEndsALoop(t *testing.T) {
	other := handle(t, func(http.ResponseWriter, *http.Request) { t.Error("another origin was sent a request") })
	address := handle(t, func(w http.ResponseWriter, r *http.Request) {
		_, port, _ := net.SplitHostPort(r.Host)
		places := map[string]string{"/port": "http://" + other, "/scheme": "https://" + r.Host, "/host": "http://localhost:" + port + "/taken"}
		if r.URL.Path != "/taken" {
			http.Redirect(w, r, cmp.Or(places[r.URL.Path], r.URL.Path), http.StatusPermanentRedirect)
		}
	})
	for _, path := range []string{"/port", "/scheme", "/host", "/loop"} {
		require.ErrorContains(t, deliverOver(t, "http://"+address+path), "it points to", path)
	}
}

func TestHTTPHidesASecretHoweverItIsEscaped(t *testing.T) {
	for _, echo := range []string{
		`SECRET\u0026\/\u00e9\ud83d\ude00`, `\u0053ECRET&/\u00E9😀`, `SECRET\\u0026\\\/é😀`, `SECRET%2526%252f%25c3%25a9😀`,
		`SECRET\u0026amp;&#x2F;&eacute;😀`, `SECRET&/\xc3\xa9😀`, `SECRET&/\u00c3\u00a9\u00f0\u009f\u0098\u0080`,
	} {
		address := handle(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "bad "+echo+".", http.StatusUnauthorized) })
		out := parse(t, nil, "http://me:SECRET%26%2F%C3%A9%F0%9F%98%80@"+address, sink.Options{})
		assert.ErrorContains(t, out.Deliver(t.Context(), delivery(0, "a")), `"bad xxxxx."`, echo)
	}
}

func TestHTTPErrorsHoldNoSecret(t *testing.T) {
	var hangsUp atomic.Bool
	address := handle(t, func(w http.ResponseWriter, r *http.Request) {
		if hangsUp.Load() {
			panic(http.ErrAbortHandler)
		}
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		w.Header().Set("Location", "/login?signed=SECRET9")
		http.Error(w, fmt.Sprintln("denied", r.URL, r.FormValue("key"), r.Header["Authorization"], password, string(body)), http.StatusFound)
	})
	d := delivery(0, "a")
	d.Runs[0].Headers = []feed.Header{{Name: "auth", Value: `"SECRET4"`}}
	for _, user := range []string{"me:SECRET1", "SECRET5"} {
		out := parse(t, nil, "http+json://"+user+"@"+address+"/in/SECRET2-in-a-path?key=SECRET%2f3&SECRET6", sink.Options{})
		hangsUp.Store(false)
		answered := out.Deliver(t.Context(), d)
		require.ErrorContains(t, answered, `denied /in/xxxxx?key=xxxxx&xxxxx xxxxx [Basic xxxxx]`)
		require.ErrorContains(t, answered, `auth`)
		hangsUp.Store(true)
		unanswered := out.Deliver(t.Context(), d)
		require.ErrorContains(t, unanswered, address)
		assert.NotContains(t, answered.Error()+unanswered.Error(), "SECRET")
	}
	for _, address := range []string{
		"http://127.0.0.1:0/?key=SECRET", "http://me:SECRET/@127.0.0.1", "http:///SECRET", "SECRET@127.0.0.1:1", "tcp://SECRET@127.0.0.1:1",
		"tcp://127.0.0.1?SECRET", "tcp:SECRET", "broker://127.0.0.1:1/t?SECRET", "broker://me:SECRET@127.0.0.1:1/t", "file://me:SECRET@host/x",
	} {
		_, err := sink.Parse(nil, address, sink.Options{})
		require.Error(t, err, address)
		assert.NotContains(t, strings.ToUpper(err.Error()), "SECRET")
	}
}
