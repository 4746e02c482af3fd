package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/fuzz/mutants"
)

// A table prints a row as soon as a mutant's fate is known, and keeps the score.
type table struct {
	out             io.Writer
	width           int
	total, failures int
	// steps holds the shrunk size of each discovery.
	steps []int
}

func newTable(out io.Writer, planted []mutants.Mutant) *table {
	t := &table{out: out, total: len(planted)}
	for _, m := range planted {
		t.width = max(t.width, len(m.String()))
	}
	return t
}

func (t *table) row(m mutants.Mutant, text string) {
	fmt.Fprintf(t.out, "%-*s  %s\n", t.width, m, text)
}

func (t *table) finding(f mutants.Finding) {
	if f.Fate != mutants.Caught {
		t.failures++
		t.row(f.Mutant, strings.ToUpper(string(f.Fate))+": "+f.Detail)
		return
	}
	text := fmt.Sprintf("%-12s  %s", f.Mutant.Clause, f.Scenario)
	if f.Scenario != f.Mutant.Scenario {
		text += " (not the scenario that it names)"
	}
	t.row(f.Mutant, text)
}

func (t *table) shareCaught() { fmt.Fprintf(t.out, "\ncaught %s\n", t.share(t.total-t.failures)) }

func (t *table) discovery(m mutants.Mutant, d *mutants.Discovery, err error) {
	switch {
	case err != nil:
		t.failures++
		t.row(m, "ERROR: "+err.Error())
	case d == nil:
		t.row(m, "not found")
	default:
		t.steps = append(t.steps, d.Steps)
		t.row(m, fmt.Sprintf("%5.1f s  %2d steps  %s", d.Seconds, d.Steps, strings.Trim(fmt.Sprint(d.Clauses), "[]")))
	}
}

func (t *table) shareFound(limit time.Duration) {
	n := len(t.steps)
	fmt.Fprintf(t.out, "\nfound %s within %s each", t.share(n), limit)
	if n > 0 {
		slices.Sort(t.steps)
		fmt.Fprintf(t.out, ", shrunk to a median of %g steps", float64(t.steps[(n-1)/2]+t.steps[n/2])/2)
	}
	fmt.Fprintln(t.out)
}

// share rounds down, so that only all is 100%.
func (t *table) share(n int) string {
	return fmt.Sprintf("%d of %d mutants (%d%%)", n, t.total, 100*n/t.total)
}
