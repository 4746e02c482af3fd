package reports

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Terminal writes results for a person.
type Terminal struct {
	Out io.Writer
	// Colour marks verdicts. They read the same without it.
	Colour bool
	// Verbose lists every case, however many there are.
	Verbose bool
	// Saved is the directory of the results.json that the results are from, if any.
	Saved string
}

var colours = map[spec.Verdict]string{
	spec.Pass: "32", spec.Fail: "1;31", spec.Limit: "33", spec.Inconclusive: "35", spec.Unsupported: "2",
}

func (t Terminal) paint(verdict spec.Verdict, text string) string {
	if !t.Colour {
		return text
	}
	return "\x1b[" + colours[verdict] + "m" + text + "\x1b[0m"
}

// fewCases fit on a screen or two, with the causes still in sight.
const fewCases = 30

// Write shows the causes, then each case and violation if there are few, then the totals.
func (t Terminal) Write(results []spec.Result, contrasts ...spec.Contrast) error {
	out, document := bufio.NewWriter(t.Out), withCauses(spec.Results{Results: results, Contrasts: contrasts})
	t.answer(out, newAnswer(document))
	listsAll := t.Verbose || len(results) <= fewCases
	t.cases(out, results, listsAll)
	if t.totals(out, results); !listsAll {
		fmt.Fprintln(out, "Add --verbose to list every case, or --scenario NAME to see one in full.")
	}
	return out.Flush()
}

// cases shows the inconclusive ones, or all.
func (t Terminal) cases(out io.Writer, results []spec.Result, listsAll bool) {
	detailed := []spec.Verdict{spec.Inconclusive}
	if listsAll {
		detailed = append(detailed, spec.Limit, spec.Fail)
	}
	for _, own := range bySubject(results) {
		if listsAll && (slices.ContainsFunc(own, wasPlayed) || !slices.ContainsFunc(own, func(r spec.Result) bool { return r.ControlFailed })) {
			t.table(out, own)
		}
	}
	for _, r := range problems(results, detailed...) {
		t.detail(out, r)
		fmt.Fprintln(out)
	}
}

// WriteOne shows a single result in full.
func (t Terminal) WriteOne(result spec.Result) error {
	out := bufio.NewWriter(t.Out)
	t.detail(out, result)
	return out.Flush()
}

func (t Terminal) table(out io.Writer, results []spec.Result) {
	width := len("SCENARIO")
	heading := usertext.Printable(results[0].Subject)
	for _, r := range results {
		width = max(width, utf8.RuneCountInString(usertext.Printable(r.Scenario)))
		switch r.World {
		case spec.WorldSimulated:
			heading = fmt.Sprintf("%s, on a simulated disk (%s, seed %d)", usertext.Printable(r.Subject), usertext.Printable(r.Profile), r.Seed)
		case spec.WorldProcess:
			heading = usertext.Printable(r.Subject) + ", as a process"
			if r.Version != "" {
				heading += " (" + usertext.Printable(r.Version) + ")"
			}
		}
	}
	const counts = "%6s %7s %5s %8s %7s %12s"
	fmt.Fprintf(out, "%s\n  %-*s  %-12s"+counts+"\n", heading, width, "SCENARIO", "VERDICT",
		"OWED", "EXCUSED", "LOST", "REPEATED", "CORRUPT", "CRASH STATES")
	for _, r := range results {
		row := fmt.Sprintf("  %-*s  %s", width, usertext.Printable(r.Scenario), t.paint(r.Verdict, fmt.Sprintf("%-12s", r.Verdict)))
		if wasPlayed(r) {
			row += fmt.Sprintf(counts, grouped(r.Owed), grouped(excusedMissing(r)), grouped(r.Lost), grouped(r.Repeated), grouped(r.Corrupt), grouped(r.CrashStates))
		}
		fmt.Fprintln(out, strings.TrimRight(row+"  "+note(r), " "))
	}
	fmt.Fprintln(out)
}

func (t Terminal) detail(out io.Writer, r spec.Result) {
	title := usertext.Printable(strings.TrimSpace(r.Scenario + "  " + r.Subject + "  " + r.Profile))
	fmt.Fprintf(out, "%s %s\n", t.paint(r.Verdict, strings.ToUpper(r.Verdict.String())), title)
	lines := explanation(r)
	if r.About != "" && !r.ControlFailed {
		lines = slices.Insert(lines, 0, "scenario: "+r.About)
	}
	if r.EvidenceDir != "" {
		lines = append(lines, "evidence: "+filepath.Join(t.Saved, r.EvidenceDir))
	}
	if r.Replay != "" {
		lines = append(lines, "replay: "+replayCommand(filepath.Join(t.Saved, r.Replay)))
	}
	if r.ViewFile != "" {
		lines = append(lines, "porcupine's view: "+filepath.Join(t.Saved, r.ViewFile))
	}
	for _, line := range lines {
		fmt.Fprintln(out, "  "+usertext.Printable(line))
	}
}

func (t Terminal) totals(out io.Writer, results []spec.Result) {
	fmt.Fprintln(out, countVerdicts(results).total(t.paint))
	exhaustive := 0
	for _, r := range results {
		if r.Verdict == spec.Pass && r.Exhaustive {
			exhaustive++
		}
	}
	if exhaustive > 0 {
		fmt.Fprintf(out, "exhaustive in %s: every state that one crash can leave was checked. Second crashes are always sampled.\n", plural(exhaustive, "case"))
	}
}

// WriteSaved gives the causes in saved results, and each case if it is verbose. It sums them up, and says what they lack.
func (t Terminal) WriteSaved(saved *Saved) error {
	out := bufio.NewWriter(t.Out)
	t.answer(out, newAnswer(withCauses(saved.Results)))
	if t.Verbose {
		t.cases(out, saved.Results.Results, true)
	}
	for _, line := range totals(saved.Results, t.paint) {
		fmt.Fprintln(out, line)
	}
	_, gaps := saved.Verdict()
	t.gaps(out, gaps)
	return out.Flush()
}

func (t Terminal) gaps(out io.Writer, gaps []string) {
	for _, gap := range gaps {
		fmt.Fprintf(out, "%s %s\n", t.paint(spec.Inconclusive, "INCOMPLETE"), gap)
	}
}
