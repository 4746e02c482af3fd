// Package shape writes a scenario's lines in the form of a user's own, from a template such as
//
//	{"time":"{{.Time}}","msg":"{{.Text}}"}
//
// Its names may change from one release to the next.
package shape

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"time"
)

// A Shape is the form of one record, which may have several lines. It is safe for concurrent use.
type Shape struct {
	template *template.Template
	// around is how many bytes it adds to a text.
	around    int
	multiline bool
}

// A Time prints as RFC 3339 with milliseconds. A template gets another form from its methods.
type Time struct{ time.Time }

func (t Time) String() string { return t.Format("2006-01-02T15:04:05.000Z07:00") }

// Record is what a template may name.
type Record struct {
	// Text tells the record from every other. It needs no escaping in JSON.
	Text string
	Time Time
}

// Parse reads a template. Line feeds at its end, which a block in YAML leaves, are no part of it.
func Parse(text string) (*Shape, error) {
	t, err := template.New("line").Parse(strings.TrimRight(text, "\n"))
	if err != nil {
		return nil, fmt.Errorf("bad template: %w", err)
	}
	const sample = "record 1 abc"
	s := &Shape{template: t}
	record, err := s.Append(nil, []byte(sample), time.Now())
	switch {
	case err != nil:
		return nil, fmt.Errorf("a line can name only .Text and .Time: %w", err)
	case !bytes.Contains(record, []byte(sample)):
		return nil, errors.New("a line must hold {{.Text}} as it is, by which it is known at the sink")
	}
	s.around, s.multiline = len(record)-len(sample), bytes.Contains(record, []byte("\n"))
	return s, nil
}

// Append adds a record, without its last line feed.
func (s *Shape) Append(to, text []byte, at time.Time) ([]byte, error) {
	out := bytes.NewBuffer(to)
	err := s.template.Execute(out, Record{Text: string(text), Time: Time{at.UTC()}})
	return out.Bytes(), err
}

// Around is about how many bytes a record has besides its text.
func (s *Shape) Around() int { return s.around }

// Multiline reports whether a record has more than one line.
func (s *Shape) Multiline() bool { return s.multiline }
