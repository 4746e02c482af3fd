package reports

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A CrashTest is the outcome of one, in words.
type CrashTest struct {
	Verdict spec.Verdict
	// Title follows the verdict, and Reason explains it.
	Title  string
	Reason []string
	// Details has the lines of each cause.
	Causes  []spec.Cause
	Details [][]string
	// Notes come last, and say what was checked.
	Notes []string
}

// WriteCrashTest shows the verdict, then each cause, then the notes.
func (t Terminal) WriteCrashTest(s CrashTest) error {
	out := bufio.NewWriter(t.Out)
	write := func(indent string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintln(out, indent+usertext.Printable(line))
		}
	}
	label := func(v spec.Verdict) string { return t.paint(v, strings.ToUpper(v.String())) }
	fmt.Fprintln(out, label(s.Verdict), clipped(s.Title))
	write("  ", s.Reason...)
	for i, c := range s.Causes {
		number := fmt.Sprintf("%d. ", i+1)
		if fmt.Fprint(out, "\n", number); c.Verdict != s.Verdict {
			fmt.Fprint(out, label(c.Verdict), ": ")
		}
		write("", c.Summary)
		indent := strings.Repeat(" ", len(number))
		if write(indent, s.Details[i]...); c.Saved != "" {
			write(indent, "replay  "+replayCommand(filepath.Join(t.Saved, c.Saved)))
		}
	}
	if len(s.Notes) > 0 {
		fmt.Fprintln(out)
	}
	write("", s.Notes...)
	return out.Flush()
}
