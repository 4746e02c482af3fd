package sink

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Heard is how the senders began their connections. It helps to set up a sink that gets nothing.
type Heard struct {
	// Greeting is the start of what one of them sent, and Fits the sink for which that is, if it is known.
	Greeting []byte
	Fits     string
	// BeganTLS says that Greeting is that of TLS, for which the sink has no certificate.
	// RefusedTLS says that it has one, and that no handshake which was begun was completed.
	BeganTLS, RefusedTLS bool
}

// greetingSigns tell a sink by a connection's first bytes. The first that matches counts.
var greetingSigns = []struct{ sink, pattern string }{
	{"elasticsearch", `^\w+ \S*/_(bulk|license|xpack|nodes|cluster|cat)\b`},
	{"loki", `^\w+ \S*/loki/api/`},
	{"splunk-hec", `^\w+ \S*/services/collector`},
	{"otlp-http", `^\w+ \S*/v1/logs`},
	{"otlp-grpc", `^PRI \* HTTP/2`},
	{"http-msgpack", `(?is)^(POST|PUT) .*\ncontent-type: [^\r]*msgpack`},
	{"http-json", `(?is)^(POST|PUT) .*\ncontent-type: [^\r]*json`},
	{"http-lines", `^(POST|PUT) \S+ HTTP/1`},
	{"relp", `^1 open \d`},
	{"syslog", `^(\d+ )?<\d{1,3}>`},
	{"beats", `^[12]W\x00`},
	{"kafka", `(?s)^\x00\x00..\x00[\x03\x12]\x00`},
}

// greetingPatterns are those of greetingSigns, in their order.
var greetingPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, sign := range greetingSigns {
		patterns = append(patterns, regexp.MustCompile(sign.pattern))
	}
	return patterns
})

// greetings keeps those of the first few connections, since a health check may come first.
type greetings struct {
	mu              sync.Mutex
	kept            [][]byte
	failed, secured bool
}

func (c *conn) noteGreeting(first []byte) {
	const most, longest = 8, 1024
	if c.heard || len(first) == 0 {
		return
	}
	g := &c.server.greetings
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.heard = true; len(g.kept) < most {
		g.kept = append(g.kept, slices.Clone(first[:min(len(first), longest)]))
	}
}

func (g *greetings) noteHandshake(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failed, g.secured = g.failed || err != nil, g.secured || err == nil
}

// IsSpecialCase reports whether a sink is for one service over HTTP, and the other takes a request
// to any path. The second then misreads the first's batches, though it may get a single record right.
func IsSpecialCase(special, general string) bool {
	return strings.HasPrefix(general, "http-") && slices.Contains([]string{"elasticsearch", "loki", "splunk-hec", "otlp-http"}, special)
}

// HeardBy is zero for a sink that does not listen.
func HeardBy(r Receiver) (h Heard) {
	s, listens := r.(*server)
	if !listens {
		return h
	}
	g := &s.greetings
	g.mu.Lock()
	defer g.mu.Unlock()
	if h.RefusedTLS = g.failed && !g.secured; len(g.kept) > 0 {
		h.Greeting, h.BeganTLS = g.kept[0], g.kept[0][0] == tlsHandshake
	}
	for nth, pattern := range greetingPatterns() {
		if i := slices.IndexFunc(g.kept, pattern.Match); i >= 0 {
			h.Greeting, h.Fits = g.kept[i], greetingSigns[nth].sink
			break
		}
	}
	return h
}
