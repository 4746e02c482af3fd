// Package script reads scenario files and acts them out in a [World].
//
// A scenario says what happens to a subject, never what is inside it, so one
// interpreter serves the simulated world and the real one. docs/scenarios.md is
// the manual of the language.
package script

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Script is a parsed scenario file.
type Script struct {
	// needs are the features that its raw bytes rely on.
	needs []spec.Feature

	// File names it in errors.
	File string
	// Summary is the first paragraph of its leading comment.
	Summary string
	Kind    Kind
	Setup   spec.Setup
	Steps   []Step
	// Unswept says that no sweep is to add crashes to it.
	Unswept bool
	Replay

	// story is the file without the lines that Replay holds.
	story string
}

// A Kind is what a scenario is for. Kinds are bits, so that a step can name several.
type Kind uint8

// The kinds.
const (
	Tail Kind = 1 << iota
	Spool
	Log
	Broker
	Queues

	shipperKinds = Tail | Spool
	storeKinds   = Log | Broker | Queues
	anyKind      = shipperKinds | storeKinds
)

// IsStore tells a scenario for a log, a broker or queues from one for a shipper.
func (s *Script) IsStore() bool { return s.Kind&storeKinds != 0 }

// Checker reads the histories of the script's kind.
func (s *Script) Checker() check.Checker {
	switch s.Kind {
	case Log, Broker:
		return check.Log
	case Queues:
		return check.Queues
	default:
		return check.Delivery
	}
}

// A Replay pins a script to one run.
type Replay struct {
	Scenario, Subject, Profile string
	// Broke lists the clauses that the run broke.
	Broke   []spec.Clause
	Choices []faults.Choice
	// Bodies are the lines of a corpus that the run used.
	Bodies [][]byte
	// DropsSteps lets a step that cannot apply be skipped, as generated ones are.
	DropsSteps bool
}

// A Step is one line of a scenario. Its verb says which fields it uses.
type Step struct {
	Line int
	// Source is the step as it was written.
	Source string
	name   string
	verb   *verb

	path, to string
	queues   []string
	word     string
	count    int
	duration time.Duration
	// simulated stands in for those two, in a step that has a size for each world.
	simulated struct {
		count    int
		duration time.Duration
	}
	// text is a quoted argument; literal says that there was one.
	text    string
	literal bool
	rule    faults.Rule
	options
}

// options are the named arguments of steps.
type options struct {
	size, prefix, hole, lines, batch, first, calls, limit, partition           int
	same, shared, emoji, crlf, bom, reuse, reserve, rejected, rewrite, content bool
	impatient, maintain, binary, empty, last                                   bool
	at, without                                                                string
	yields                                                                     [][]byte
	declared                                                                   bool
}

// An Error is a mistake in a scenario file.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Claims are a subject's claims once it has been set up as the script asks.
func (s *Script) Claims(claims spec.Claims) spec.Claims {
	if s.Setup.MaxLine > 0 {
		claims.MaxLine = spec.MaxLine{Bytes: s.Setup.MaxLine, Then: spec.Split}
	}
	return claims
}

// Pinned returns the text of a scenario file that repeats one run of the script.
func (s *Script) Pinned(r Replay) []byte {
	var out strings.Builder
	fmt.Fprintf(&out, "format %d\n%s\n\n# These lines pin the scenario to one run.\n", format, strings.TrimSpace(s.story))
	for _, pin := range [][2]string{{"scenario", r.Scenario}, {"subject", r.Subject}, {"profile", r.Profile}} {
		if pin[1] != "" {
			fmt.Fprintf(&out, "%s %s\n", pin[0], strconv.Quote(pin[1]))
		}
	}
	if r.DropsSteps {
		out.WriteString("generated\n")
	}
	for _, clause := range r.Broke {
		fmt.Fprintf(&out, "broke %s\n", clause)
	}
	for _, c := range r.Choices {
		fmt.Fprintf(&out, "choose %s %d %d\n", strconv.Quote(c.Label), c.Nth, c.Value)
	}
	for _, body := range r.Bodies {
		fmt.Fprintf(&out, "body %s\n", strconv.Quote(string(body)))
	}
	return []byte(out.String())
}
