package measure

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Tables gives the machine, a table for each benchmark, the ratios, and what each
// subject is. The columns are lined up for a terminal, and it is Markdown too.
func Tables(results spec.Results) string {
	var text strings.Builder
	if results.Machine != nil {
		fmt.Fprintf(&text, "%s\n\n", describe(*results.Machine))
	}
	for rest := results.Figures; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Benchmark == rest[0].Benchmark {
			n++
		}
		writeBenchmark(&text, rest[:n])
		rest = rest[n:]
	}
	writeRatios(&text, results.Ratios)
	writeSubjects(&text, results.Figures)
	return text.String()
}

func writeBenchmark(text *strings.Builder, figures []spec.Figure) {
	fmt.Fprintf(text, "`%s`: %s\n\n", figures[0].Benchmark, usertext.Printable(figures[0].Workload))
	var names []string
	rows := [][]string{{"Subject"}}
	for _, f := range figures {
		for _, m := range f.Measures {
			if !slices.Contains(names, m.Name) {
				names, rows[0] = append(names, m.Name), append(rows[0], heading(m))
			}
		}
	}
	var notes strings.Builder
	for _, f := range figures {
		if f.Unverified != "" {
			fmt.Fprintf(&notes, "- %s has no figure (%s): %s\n", usertext.Printable(f.Subject), f.Verdict, usertext.Printable(f.Unverified))
			continue
		}
		row := []string{f.Subject}
		if f.Limit {
			row[0] += " (limit)"
		}
		for _, name := range names {
			m, ok := f.Measure(name)
			switch {
			case !ok:
				row = append(row, "")
			case name == f.Measures[0].Name && len(m.Samples) > 1:
				row = append(row, withSpread(m.Median, m.Min, m.Max))
			default:
				row = append(row, number(m.Median))
			}
		}
		rows = append(rows, row)
	}
	writeTable(text, rows)
	if notes.Len() > 0 {
		fmt.Fprintf(text, "%s\n", &notes)
	}
}

func heading(m spec.Measure) string {
	if m.Name == m.Unit {
		return m.Name
	}
	return m.Name + ", " + m.Unit
}

func writeRatios(text *strings.Builder, ratios []spec.Ratio) {
	rows := [][]string{{"Benchmark", "Measure", "Subject", "Against", "Times better", "Target"}}
	for _, r := range ratios {
		target := ""
		if r.Target > 0 {
			target = fmt.Sprintf("%.3g, met", r.Target)
		}
		if r.Median < r.Target {
			target = fmt.Sprintf("%.3g, missed", r.Target)
		}
		rows = append(rows, []string{r.Benchmark, r.Measure, r.Subject, r.Against, withSpread(r.Median, r.Min, r.Max), target})
	}
	writeTable(text, rows)
}

func writeSubjects(text *strings.Builder, figures []spec.Figure) {
	rows := [][]string{{"Subject", "Version", "Sink", "Syncs"}}
	for _, f := range figures {
		row := []string{f.Subject, f.Version, f.Sink, f.Sync}
		if !slices.ContainsFunc(rows, func(seen []string) bool { return slices.Equal(seen, row) }) {
			rows = append(rows, row)
		}
	}
	writeTable(text, rows)
}

// writeTable leaves out a table that has only its head.
func writeTable(text *strings.Builder, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	// One long cell should not push every row past the edge of the screen.
	const widest = 40
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = strings.ReplaceAll(usertext.Printable(row[i]), "|", `\|`)
			widths[i] = max(widths[i], min(widest, utf8.RuneCountInString(row[i])))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	text.WriteString("\n")
}

func withSpread(median, least, most float64) string {
	if least == most {
		return number(median)
	}
	return fmt.Sprintf("%s (%s to %s)", number(median), number(least), number(most))
}

// number keeps three significant digits, which is more than any timing here deserves.
func number(x float64) string {
	if x == 0 {
		return "0"
	}
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64) // It was just formatted.
	digits := strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(math.Abs(x))))), 64)
	if x >= 1000 {
		for i := len(digits) - 3; i > 0; i -= 3 {
			digits = digits[:i] + "," + digits[i:]
		}
	}
	return digits
}
