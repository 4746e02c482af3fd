package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// GitHub refuses a comment of more than 65,536 characters. Each list has its share,
// so that a long one cannot crowd out the failures.
const (
	gapsBytes     = 6_000
	answerBytes   = 22_000
	subjectsBytes = 8_000
	problemsBytes = 16_000
	figuresBytes  = 8_000
)

// markdown is a summary for a pull request. All that a user wrote is set as code, where
// nothing is markup, a link or a mention.
func markdown(document spec.Results, s summary) []byte {
	var out strings.Builder
	fmt.Fprintf(&out, "## shipwreck: %s\n\n", strings.ToLower(s.headline()))
	var lines []string
	for _, gap := range s.gaps {
		lines = append(lines, "- **Incomplete:** "+codeSpan(gap)+"\n")
	}
	for _, p := range document.Parts {
		if p.Shards > 1 && len(s.gaps) == 0 {
			lines = append(lines, fmt.Sprintf("- This is only shard %d/%d.\n", p.Shard, p.Shards))
		}
	}
	writeWithin(&out, gapsBytes/2, lines, "line")
	writeWithin(&out, answerBytes, s.answer.markdownItems(), "line")
	lines = nil
	for _, line := range totals(document, plain) {
		lines = append(lines, codeSpan(line)+"\n\n")
	}
	writeWithin(&out, gapsBytes/2, lines, "line")
	if len(document.Results) > 0 {
		out.WriteString("| Subject | Pass | Fail | Limit | Inconclusive | Unsupported | Crash states |\n|---|--:|--:|--:|--:|--:|--:|\n")
		writeWithin(&out, subjectsBytes, subjectRows(document.Results), "subject")
	}
	lines = nil
	for _, r := range problems(slices.Concat(examplesOf(document), figureResults(document.Figures)), spec.Fail, spec.Inconclusive, spec.Limit) {
		lines = append(lines, problemItem(r))
	}
	writeWithin(&out, problemsBytes, lines, "case")
	if rows := figureRows(document); len(rows) > 0 {
		out.WriteString("| Benchmark | Subject | Measure | Median | Spread | Target |\n|---|---|---|--:|--:|---|\n")
		writeWithin(&out, figuresBytes, rows, "figure")
	}
	out.WriteString("`report.html` has the rest. Paths start from its folder.\n")
	return []byte(out.String())
}

// writeWithin writes as many items as fit, and says how many did not.
func writeWithin(out *strings.Builder, budget int, items []string, noun string) {
	for i, item := range items {
		if budget -= len(item); budget < 0 {
			fmt.Fprintf(out, "\nLeft out here: %s.\n", plural(len(items)-i, "more "+noun))
			break
		}
		out.WriteString(item)
	}
	if len(items) > 0 {
		out.WriteString("\n")
	}
}

func subjectRows(results []spec.Result) (rows []string) {
	for _, own := range bySubject(results) {
		counts, row := countVerdicts(own), "| "+codeCell(own[0].Subject)
		for _, verdict := range verdicts {
			row += " | " + grouped(counts.Of[verdict])
		}
		rows = append(rows, row+" | "+grouped(counts.CrashStates)+" |\n")
	}
	return rows
}

// problemItem gives the whole explanation only for what needs somebody's attention.
func problemItem(r spec.Result) string {
	item := fmt.Sprintf("- **%s** %s for %s", r.Verdict, codeSpan(clipped(r.Scenario)), codeSpan(clipped(r.Subject)))
	lines := explanationWithReplay(r)
	if r.Verdict == spec.Limit || len(lines) == 0 {
		if why := note(r); why != "" {
			item += ": " + codeSpan(why)
		}
		return item + "\n"
	}
	const mostLines = 12
	if len(lines) > mostLines {
		lines = slices.Concat(lines[:mostLines-2], []string{"…"}, lines[len(lines)-1:])
	}
	text := strings.Join(lines, "\n  ")
	fence := backticks(text, 3)
	return fmt.Sprintf("%s\n  %stext\n  %s\n  %s\n", item, fence, text, fence)
}

func figureRows(document spec.Results) (rows []string) {
	for _, b := range benchmarks(document) {
		for _, f := range b.Figures {
			if len(f.Measures) == 0 || f.Verdict != spec.Pass {
				continue
			}
			var targets []string
			for _, t := range b.Targets {
				if t.Subject == f.Subject {
					targets = append(targets, map[bool]string{true: "met: ", false: "**missed:** "}[t.Met()]+codeCell(t.Text()))
				}
			}
			m := f.Measures[0]
			rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s | %s | %s |\n", codeCell(f.Benchmark), codeCell(f.Subject),
				codeCell(measureName(m)), amount(m.Median), spreadText(m.Min, m.Max, len(m.Samples)), strings.Join(targets, "; ")))
		}
	}
	return rows
}

// backticks are more in a row than the text has, so that it cannot close them.
func backticks(text string, least int) string {
	run := 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(printable string) string {
	ticks := backticks(printable, 1)
	if len(ticks) > 1 || printable == "" {
		printable = " " + printable + " "
	}
	return ticks + printable + ticks
}

// codeCell has no bar at all, since renderers disagree on when one is escaped.
func codeCell(text string) string { return codeSpan(strings.ReplaceAll(clipped(text), "|", `\x7c`)) }
