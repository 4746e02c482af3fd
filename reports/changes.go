package reports

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// WriteChanges says exactly what changed, the worst last.
func (t Terminal) WriteChanges(c *Comparison) error {
	out := bufio.NewWriter(t.Out)
	for _, severity := range []spec.Verdict{spec.Pass, spec.Inconclusive, spec.Fail} {
		changes := slices.DeleteFunc(slices.Clone(c.changes), func(ch change) bool { return ch.severity != severity })
		for _, alike := range groupBy(changes, func(ch change) string { return ch.title }) {
			t.changes(out, alike)
		}
	}
	t.gaps(out, c.gaps)
	return out.Flush()
}

func (t Terminal) changes(out io.Writer, alike []change) {
	const mostRemarks = 10
	for i, ch := range alike {
		title := t.paint(ch.severity, strings.ToUpper(ch.title))
		if ch.severity == spec.Pass && i == mostRemarks {
			fmt.Fprintf(out, "%s and %s more\n", title, grouped(len(alike)-i))
			break
		}
		fmt.Fprintf(out, "%s %s  %s\n", title, clipped(ch.name.scenario), clipped(ch.name.subject))
		// The cases that one failed control held back have one reason.
		if i+1 < len(alike) && ch.title == setUpError && slices.Equal(ch.lines, alike[i+1].lines) {
			continue
		}
		for _, line := range printable(ch.lines) {
			fmt.Fprintln(out, "  "+line)
		}
	}
}

// String sums the comparison up in a line.
func (c *Comparison) String() string {
	text := plural(len(c.known), "case") + " as in the baseline"
	if len(c.known) > 0 {
		text += " (" + countVerdicts(c.known).words(plain) + ")"
	}
	if n := len(c.changes); n > 0 {
		text = plural(n, "change") + "; " + text
	}
	return text
}
