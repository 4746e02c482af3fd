package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/fuzz/mutants"
)

// A table prints a row as soon as a mutant's status is known, and keeps the score.
type table struct {
	out             io.Writer
	width           int
	total, failures int
	// steps holds the shrunk size of each finding.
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

func (t *table) addResult(r mutants.Result) {
	if r.Status != mutants.Caught {
		t.failures++
		t.row(r.Mutant, strings.ToUpper(string(r.Status))+": "+r.Detail)
		return
	}
	text := fmt.Sprintf("%-12s  %s", r.Mutant.Clause, r.Scenario)
	if r.Scenario != r.Mutant.Scenario {
		text += " (not the scenario that it names)"
	}
	t.row(r.Mutant, text)
}

func (t *table) shareCaught() { fmt.Fprintf(t.out, "\ncaught %s\n", t.share(t.total-t.failures)) }

func (t *table) addFinding(m mutants.Mutant, f *mutants.Detection, err error) {
	switch {
	case err != nil:
		t.failures++
		t.row(m, "ERROR: "+err.Error())
	case f == nil:
		t.row(m, "not found")
	default:
		t.steps = append(t.steps, f.Steps)
		t.row(m, fmt.Sprintf("%5.1f s  %2d steps  %s", f.Seconds, f.Steps, strings.Trim(fmt.Sprint(f.Clauses), "[]")))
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
