package main

import (
	"cmp"
	"fmt"
	"maps"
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

// A matrix has a column for each program, shared by its two configurations.
type matrix struct {
	// results holds each subject's results by scenario.
	results             map[string]map[string]spec.Result
	programs, scenarios []string
}

func newMatrix(results []spec.Result) (*matrix, error) {
	m := &matrix{results: map[string]map[string]spec.Result{}}
	programs, scenarios := map[string]bool{}, map[string]bool{}
	for _, r := range results {
		if m.results[r.Subject] == nil {
			m.results[r.Subject] = map[string]spec.Result{}
		}
		if _, twice := m.results[r.Subject][r.Scenario]; twice {
			return nil, fmt.Errorf("%s has two results for %s", r.Subject, r.Scenario)
		}
		m.results[r.Subject][r.Scenario] = r
		programs[strings.TrimSuffix(r.Subject, stockSuffix)], scenarios[r.Scenario] = true, true
	}
	m.programs, m.scenarios = slices.Sorted(maps.Keys(programs)), slices.Sorted(maps.Keys(scenarios))
	return m, nil
}

// subjects are the configurations of a program that were run, the reliable one first.
func (m *matrix) subjects(program string) []string {
	return slices.DeleteFunc([]string{program, program + stockSuffix}, func(name string) bool { return m.results[name] == nil })
}

// isLog tells the result of a log from that of a shipper, whose scenarios are others.
func isLog(r spec.Result) bool { return strings.HasPrefix(r.Scenario, "wal/") }

// tables renders a matrix for each of the kinds of subject that has results.
func tables(results []spec.Result, kinds []string) (string, error) {
	var parts []string
	for _, kind := range kinds {
		own := slices.DeleteFunc(slices.Clone(results), func(r spec.Result) bool { return isLog(r) != (kind == logs) })
		if len(own) == 0 {
			continue
		}
		m, err := newMatrix(own)
		if err != nil {
			return "", err
		}
		parts = append(parts, m.markdown())
	}
	if len(parts) == 0 {
		return "", fmt.Errorf("there are no results for %s", strings.Join(kinds, " or "))
	}
	return strings.Join(parts, "\n"), nil
}

func (m *matrix) markdown() string {
	var out strings.Builder
	m.writeTotals(&out)
	m.writeScenarios(&out)
	return out.String()
}

func (m *matrix) writeTotals(out *strings.Builder) {
	verdicts := []spec.Verdict{spec.Pass, spec.Fail, spec.Limit, spec.Inconclusive, spec.Unsupported}
	titles := []string{"Subject", "Version"}
	for _, verdict := range verdicts {
		titles = append(titles, verdict.String())
	}
	writeHeader(out, titles)
	for _, program := range m.programs {
		for _, subject := range m.subjects(program) {
			counts, version := map[spec.Verdict]int{}, ""
			for _, scenario := range m.scenarios {
				if r, ran := m.results[subject][scenario]; ran {
					counts[r.Verdict]++
					version = cmp.Or(version, r.Version)
				}
			}
			row := []string{escape(subject), escape(version)}
			for _, verdict := range verdicts {
				row = append(row, fmt.Sprint(counts[verdict]))
			}
			writeRow(out, row)
		}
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
		row, passes, others := []string{escape(scenario)}, 0, 0
		for _, program := range m.programs {
			var cells []string
			for _, subject := range m.subjects(program) {
				r, ran := m.results[subject][scenario]
				switch {
				case !ran:
					cells = append(cells, "not run")
					continue
				case r.Verdict == spec.Unsupported:
					cells = append(cells, "–")
					continue
				case r.Verdict == spec.Pass:
					passes++
				default:
					others++
				}
				cells = append(cells, cell(r))
			}
			row = append(row, strings.Join(slices.Compact(cells), " / "))
		}
		if others > 0 {
			writeRow(out, row)
		} else if passes > 0 {
			agreed = append(agreed, escape(scenario))
		}
	}
	if len(agreed) > 0 {
		fmt.Fprintf(out, "\nPassed by every subject that ran them: %s.\n", strings.Join(agreed, ", "))
	}
}

// letters keep a cell narrow. Each page has the key.
var letters = map[spec.Clause]string{
	"no-loss": "L", "intact": "M", "no-repeat": "R", "exactly-once": "R", "linearizable": "O", "live": "S", "releases": "D",
	"atomic": "A", "detects": "U",
}

func cell(r spec.Result) string {
	var broken []string
	for _, clause := range r.Broken {
		if letter := cmp.Or(letters[clause], escape(string(clause))); !slices.Contains(broken, letter) {
			broken = append(broken, letter)
		}
	}
	switch text := strings.Join(broken, ""); r.Verdict {
	case spec.Pass:
		return "ok"
	case spec.Fail:
		return "**" + text + "**"
	case spec.Limit:
		return "(" + text + ")"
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
