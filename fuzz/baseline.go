package fuzz

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A Cause stands for the failures that are taken for one bug.
type Cause struct {
	Kind Kind
	verdict.Signature
}

func (c Cause) coveredBy(known Cause) bool { return c.Kind == known.Kind && known.Covers(c.Signature) }

// String is the cause's line in a [Baseline].
func (c Cause) String() string {
	words := []string{string(c.Kind), string(c.Clause)}
	for _, field := range [][2]string{{"crash", string(c.Crash)}, {"call", c.Call}, {"needs", strings.Join(c.Traits, ",")}} {
		if field[1] != "" {
			words = append(words, field[0]+"="+field[1])
		}
	}
	return strings.Join(words, " ")
}

// A Baseline lists the causes that one subject is known to have, in a file such as this:
//
//	causes 1
//	subject "my-shipper"
//	taildir no-loss crash=kill call=write:/state/*.wal
//	taildir intact needs=copy,truncate # Comments are kept.
//
// The first line has the version. It is not `format`, so that the file cannot be taken for a
// baseline of the gate.
type Baseline struct {
	Subject string
	Causes  []Cause
	// text is the file, to which causes are only ever added.
	text string
}

const baselineHead = "causes 1"

// NewBaseline knows no cause.
func NewBaseline(subject string) *Baseline {
	return &Baseline{Subject: subject, text: fmt.Sprintf("%s\nsubject %q\n", baselineHead, subject)}
}

// ParseBaseline reads the text of a file. An error names the file and the line.
func ParseBaseline(file string, text []byte) (*Baseline, error) {
	b := &Baseline{text: strings.TrimRight(string(text), "\n") + "\n"}
	next := []func(string) error{checkHead, b.parseSubject, b.parseCause}
	for i, line := range strings.Split(b.text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := next[0](line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		if len(next) > 1 {
			next = next[1:]
		}
	}
	if len(next) > 1 {
		return nil, fmt.Errorf("%s: a baseline of causes starts with the lines `%s` and `subject \"NAME\"`", file, baselineHead)
	}
	return b, nil
}

func fields(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	return strings.Fields(line)
}

func checkHead(line string) error {
	switch words := fields(line); {
	case strings.Join(words, " ") == baselineHead:
		return nil
	case len(words) == 2 && words[0] == "causes":
		return fmt.Errorf("it has version %.20q, and only version 1 is known", words[1])
	default:
		return fmt.Errorf("this is no baseline of causes, which starts with the line `%s`", baselineHead)
	}
}

func (b *Baseline) parseSubject(line string) error {
	rest, named := strings.CutPrefix(line, "subject")
	rest = strings.TrimSpace(rest)
	quoted, err := strconv.QuotedPrefix(rest)
	if !named || err != nil || len(fields(rest[len(quoted):])) > 0 {
		return errors.New("expected `subject \"NAME\"`")
	}
	b.Subject, err = strconv.Unquote(quoted)
	return err
}

func (b *Baseline) parseCause(line string) error {
	words := fields(line)
	if len(words) < 2 {
		return errors.New("a cause starts with a kind and a clause, as in `taildir no-loss`")
	}
	c := Cause{Kind(words[0]), verdict.Signature{Clause: spec.Clause(words[1])}}
	if _, known := generators[c.Kind]; !known {
		return suggest.Unknown("kind", words[0], slices.Sorted(maps.Keys(generators)))
	}
	if !slices.Contains(spec.Clauses(), c.Clause) {
		return suggest.Unknown("clause", words[1], spec.Clauses())
	}
	keys, values := []string{"crash", "call", "needs"}, map[string]string{}
	for _, word := range words[2:] {
		key, value, _ := strings.Cut(word, "=")
		if !slices.Contains(keys, key) {
			return suggest.Unknown("key", key, keys)
		}
		if value == "" || values[key] != "" {
			return fmt.Errorf("%s= takes one value, once", key)
		}
		values[key] = value
	}
	c.Crash, c.Call = verdict.CrashKind(values["crash"]), values["call"]
	if crashes := []verdict.CrashKind{verdict.Kill, verdict.PowerLoss}; c.Crash != verdict.NoCrash && !slices.Contains(crashes, c.Crash) {
		return suggest.Unknown("crash", values["crash"], crashes)
	}
	c.Traits = slices.Compact(slices.Sorted(strings.FieldsFuncSeq(values["needs"], func(r rune) bool { return r == ',' })))
	b.Causes = append(b.Causes, c)
	return nil
}

// Add appends the causes of findings. It leaves out one that was not shrunk to the end, whose cause
// would name steps that its bug does not need, and never be met again.
func (b *Baseline) Add(findings []*Finding) (added, left int) {
	isNew := func(f *Finding) bool { return !slices.ContainsFunc(b.Causes, f.Signature.coveredBy) }
	for _, f := range findings {
		if f.Shrunk && isNew(f) {
			b.Causes, added = append(b.Causes, f.Signature), added+1
			b.text += fmt.Sprintf("%s # %s\n", f.Signature, f.Scenario)
		}
	}
	return added, len(slices.DeleteFunc(slices.Clone(findings), func(f *Finding) bool { return !isNew(f) }))
}

// Text is the file, with its comments.
func (b *Baseline) Text() []byte { return []byte(b.text) }
