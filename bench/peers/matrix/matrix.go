package main

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// stockSuffix ends the name of a shipper's stock configuration.
const stockSuffix = "-defaults"

// The kinds of subject.
const (
	shippers = "shippers"
	logs     = "logs"
)

const (
	notRun = "not run"
	// simulatedMark follows a shipper's loss that has not been seen on a real disk, and stands for such a fail.
	simulatedMark = "†"
	variedMark    = "±"
)

// A matrix has a column for each program, shared by its two configurations.
type matrix struct {
	cells
	kind                          string
	subjects, programs, scenarios []string
}

func newMatrix(all cells, kind string) *matrix {
	subjects, programs, scenarios := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for k := range all {
		// The scenarios of a log are not those of a shipper.
		if strings.HasPrefix(k.scenario, "wal/") == (kind == logs) {
			subjects[k.subject], programs[strings.TrimSuffix(k.subject, stockSuffix)], scenarios[k.scenario] = true, true, true
		}
	}
	return &matrix{all, kind, sorted(subjects), sorted(programs), sorted(scenarios)}
}

// tables renders the cells of one kind of subject, or nothing if there are none.
func tables(all cells, kind string) string {
	m := newMatrix(all, kind)
	if len(m.subjects) == 0 {
		return ""
	}
	var out strings.Builder
	m.writeTotals(&out)
	m.writeScenarios(&out)
	return out.String()
}

func sorted[V bool | int](set map[string]V) []string { return slices.Sorted(maps.Keys(set)) }

// configurations are the subjects of a program that were run, the reliable one first.
func (m *matrix) configurations(program string) []string {
	return slices.DeleteFunc([]string{program, program + stockSuffix}, func(name string) bool { return !slices.Contains(m.subjects, name) })
}

func (m *matrix) writeTotals(out *strings.Builder) {
	titles := []string{"Subject", "Version"}
	for _, verdict := range verdicts {
		titles = append(titles, verdict.String())
	}
	writeHeader(out, append(titles, "unconfirmed", notRun, "varied", "Played by shipwreck at"))
	for _, subject := range m.subjects {
		counts, versions, commits := map[spec.Verdict]int{}, map[string]bool{}, map[string]int{}
		var withheld, missing, varied int
		for _, scenario := range m.scenarios {
			c, ran := m.cells[key{subject, scenario}]
			if !ran {
				missing++
				continue
			}
			if c.varied() {
				varied++
			}
			if m.withheld(c) {
				withheld++
			} else {
				counts[c.worst().verdict]++
			}
			if c.worst().verdict != spec.Unsupported {
				versions[c.version] = true
				commits[c.commit]++
			}
		}
		delete(versions, "")
		delete(commits, "")
		row := []string{escape(subject), escape(strings.Join(sorted(versions), ", "))}
		for _, verdict := range verdicts {
			row = append(row, fmt.Sprint(counts[verdict]))
		}
		var played []string
		for _, commit := range sorted(commits) {
			played = append(played, fmt.Sprintf("%s (%d)", escape(commit), commits[commit]))
		}
		writeRow(out, append(row, fmt.Sprint(withheld), fmt.Sprint(missing), fmt.Sprint(varied), strings.Join(played, ", ")))
	}
}

func (m *matrix) writeScenarios(out *strings.Builder) {
	titles := []string{"Scenario"}
	for _, program := range m.programs {
		titles = append(titles, escape(program))
	}
	out.WriteString("\n")
	writeHeader(out, titles)
	var agreed []string
	for _, scenario := range m.scenarios {
		row, passes, others, missing := []string{escape(scenario)}, 0, 0, 0
		for _, program := range m.programs {
			var texts []string
			for _, subject := range m.configurations(program) {
				c, ran := m.cells[key{subject, scenario}]
				switch {
				case !ran:
					missing++
					texts = append(texts, notRun)
					continue
				case c.worst().verdict == spec.Pass:
					passes++
				case c.worst().verdict != spec.Unsupported:
					others++
				}
				texts = append(texts, m.markdown(c))
			}
			row = append(row, strings.Join(slices.Compact(texts), " / "))
		}
		switch {
		case others > 0 || passes > 0 && missing > 0:
			writeRow(out, row)
		case passes > 0:
			agreed = append(agreed, escape(scenario))
		}
	}
	if len(agreed) > 0 {
		fmt.Fprintf(out, "\nPassed by every subject that supports them: %s.\n", strings.Join(agreed, ", "))
	}
}

// withheld reports a fail that is not shown as one. A log is always on the simulated disk, and its
// page says how each cause was confirmed.
func (m *matrix) withheld(c cell) bool { return m.kind == shippers && c.unconfirmed() }

func (m *matrix) markdown(c cell) string {
	text := c.worst().markdown()
	if m.withheld(c) {
		text = simulatedMark
	} else if c.reproduction != "" && c.worst().verdict == spec.Fail {
		text = fmt.Sprintf("[%s](%s)", text, path.Join(reproductionsDir, c.reproduction))
	}
	if c.varied() {
		text += variedMark
	}
	return text
}

func (o outcome) markdown() string {
	switch o.verdict {
	case spec.Pass:
		return "ok"
	case spec.Fail:
		return "**" + escape(o.broken) + "**"
	case spec.Limit:
		return "(" + escape(o.broken) + ")"
	case spec.Unsupported:
		return "–"
	default:
		return "?"
	}
}

// escape keeps a name or a version from being read as Markdown.
var escape = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "*", `\*`, "_", `\_`, "`", "\\`", "[", `\[`, "<", "&lt;", "&", "&amp;", "\n", " ", "\r", " ",
).Replace

func writeHeader(out *strings.Builder, titles []string) {
	writeRow(out, titles)
	out.WriteString(strings.Repeat("|---", len(titles)) + "|\n")
}

func writeRow(out *strings.Builder, cells []string) {
	out.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}
