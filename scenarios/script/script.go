// Package script parses and prints scenario files. scenarios/script/README.md is the manual of
// the language.
//
// It knows the grammar, the lines that pin a saved run, and the steps that every scenario
// may have: starting, stopping and crashing the subject, waits and disk faults. All other
// steps and settings belong to a [Dialect], and a [Language] is made of some kinds. Nothing here
// plays a step, so a step that cannot apply is found only by playing the script.
//
// Its names may change from one release to the next.
package script

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/shape"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Script is a parsed scenario file.
type Script struct {
	// File names it in errors.
	File string
	// Summary is the first paragraph of its leading comment.
	Summary string
	// Kind is the name of the [Dialect] that it is for.
	Kind  string
	Setup spec.Setup
	// Values hold the settings of a kind that Setup has no field for.
	Values
	// Features and Needs are what its settings ask for by name, of a subject and of a world.
	Features []spec.Feature
	Needs    []spec.Capability
	Steps    []Step
	// Unswept says that no sweep is to add crashes to it.
	Unswept bool
	// Inputs are set once it has been fitted to a pipeline. They are those that its steps are about.
	Inputs []Input
	Replay

	// unpinned is the file without the lines that Replay holds.
	unpinned string
}

// An Input is a set of logs that a pipeline follows.
type Input struct {
	// Glob selects them, and Dir is its part that is there before the first step. Both are relative
	// to the log directory.
	Glob, Dir string
	// Shape is that of their records, or nil.
	Shape *shape.Shape
}

// Has reports whether any step has this verb.
func (s *Script) Has(verb string) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Is(verb) })
}

// Uses reports whether any step has the option.
func (s *Script) Uses(o *Option) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Given(o) })
}

// A Step is one line of a scenario. Its verb says which of the arguments it uses.
type Step struct {
	Line int
	// Source is the step as it was written, and Name its first word.
	Source, Name string
	Verb         *Verb

	Path, To string
	Names    []string
	Word     string
	Count    int
	Duration time.Duration
	// Simulated stands in for those two, in a step that has a size for each world.
	Simulated struct {
		Count    int
		Duration time.Duration
	}
	// Text is a quoted argument; Literal says that there was one.
	Text    string
	Literal bool
	Records [][]byte
	// At is the moment at which a crash is to happen, and Rule a disk fault.
	At   string
	Rule faults.Rule
	// Values are its options.
	Values
}

// Is reports whether the step has this verb.
func (s *Step) Is(verb string) bool { return s.Name == verb }

// A Replay pins a script to one run.
type Replay struct {
	Scenario, Subject, Profile string
	// JudgedByProfile says that the user chose the Profile for a program.
	JudgedByProfile bool
	// Image is a crashed disk with the history that led to it, as a zip file.
	Image []byte
	// Broke lists the clauses that the run violated.
	Broke   []spec.Clause
	Choices []faults.Choice
	// Bodies are the lines of a corpus that the run used.
	Bodies [][]byte
	// DropsSteps lets a step that cannot apply be skipped, as generated ones are.
	DropsSteps bool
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
	if !claims.Delivery.KeepsRecords() && s.Rotates() {
		// Its rotation is an everyday event, so it may lose nothing to that, whatever else is going on.
		claims.Delivery = spec.AtLeastOnce
	}
	return claims
}

// Pinned returns the text of a scenario file that repeats one run of the script.
func (s *Script) Pinned(r Replay) []byte {
	var out strings.Builder
	// Each file names the oldest version that has all its lines.
	version := 1
	if r.JudgedByProfile || r.Image != nil {
		version = 2
	}
	fmt.Fprintf(&out, "format %d\n%s\n\n# These lines pin the scenario to one run.\n", version, strings.TrimSpace(s.unpinned))
	for _, pin := range [][2]string{{"scenario", r.Scenario}, {"subject", r.Subject}, {"profile", r.Profile}} {
		if pin[1] != "" {
			fmt.Fprintf(&out, "%s %s\n", pin[0], strconv.Quote(pin[1]))
		}
	}
	if r.JudgedByProfile {
		out.WriteString("judged-by-profile\n")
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
	if r.Image != nil {
		fmt.Fprintf(&out, "image %q\n", base64.StdEncoding.EncodeToString(r.Image))
	}
	return []byte(out.String())
}

// Digest stands for all that bears on how the script is played: its settings, its steps
// and its saved choices, but not its name, comments or layout.
func (s *Script) Digest() string {
	sum := sha256.New()
	for line := range strings.Lines(s.unpinned) {
		words, _ := split(line) // The parser has split it before.
		for _, w := range words {
			fmt.Fprintf(sum, "%s=%q ", w.name, w.Text)
		}
		if len(words) > 0 {
			fmt.Fprintln(sum)
		}
	}
	for _, c := range s.Choices {
		fmt.Fprintf(sum, "%q %d %d\n", c.Label, c.Nth, c.Value)
	}
	fmt.Fprintf(sum, "%q %t\n", s.Bodies, s.DropsSteps)
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}
