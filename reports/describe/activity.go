package describe

import (
	"fmt"
	"path"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// activity follows the reason of a failed control run with what the program did, and the key to change.
func activity(a *verdict.Activity) string {
	if a == nil {
		return ""
	}
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, ". "+format, args...) }
	key := func(isolated, otherwise string) string {
		if a.Isolated {
			return isolated
		}
		return otherwise
	}
	if len(a.Opened) > 0 {
		say("It opened %s", list(a.Opened))
	}
	if a.Isolated && (a.Exited || len(a.Unopened) > 0) {
		say("Its command was %q", strings.Join(a.Command, " "))
	}
	if len(a.Unopened) > 0 && !a.Exited {
		tried := ""
		if len(a.Elsewhere) > 0 {
			tried = ", but tried " + list(a.Elsewhere)
		}
		say("In %s it did not open %s%s: %s", a.For, list(a.Unopened), tried, key("make logs name the files that it follows", "have command or config follow {{.Glob}}"))
	}
	if len(a.ReadOnly) > 0 {
		dir := path.Dir(a.ReadOnly[0])
		if dir == "/" {
			// A program falls back on that when its own is missing.
			dir = "the directory in which it keeps its positions"
		}
		say("It tried to write %s, which is read-only: add %s to state", list(a.ReadOnly), dir)
	} else if a.Exited && a.Isolated && len(a.Elsewhere) > 0 {
		say("It last looked for %s: a directory of its own belongs in state, and a file in files", list(a.Elsewhere))
	}
	switch {
	case a.Reached || a.Greeting != "":
		say("It connected to the sink at %s", a.SinkAddress)
	case a.Listens && len(a.Missed) > 0:
		say("It connected to %s, and the sink is at %s: %s", list(a.Missed), a.SinkAddress, key("set sink_address to where it sends", "have command or config send to {{.SinkHost}}:{{.SinkPort}}"))
	case a.Listens && !a.Exited:
		say("In %s it made no TCP connection", a.For)
	}
	switch {
	case a.RefusedTLS:
		say("It began TLS and did not accept the sink's certificate: name its file of trusted authorities in sink_ca")
	case a.OtherSink != "":
		say("It sent %q: set sink to %s", a.Greeting, a.OtherSink)
	case a.BeganTLS:
		say("It began TLS: set sink_address, for which the sink gets a certificate")
	case a.Greeting != "":
		say("It sent %q", a.Greeting)
	}
	if a.Foreign != "" {
		say("It delivered %q, in which is no line's text: if that is one, set line so that {{.Text}} gets through, or sink_field", a.Foreign)
	}
	if a.Unshaped && len(a.Opened) > 0 && len(a.Missed) == 0 && !a.RefusedTLS && a.OtherSink == "" {
		say("If it drops lines that it cannot parse, show their format in line")
	}
	if a.HoldsLastRecord {
		say("Each record arrived but a log's last: if it joins lines, give it a timeout after which a record counts as whole")
	}
	if a.LastOutput != "" {
		say("Its last output was %q", a.LastOutput)
	}
	return text.String()
}

func list(items []string) string {
	const most = 3
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
