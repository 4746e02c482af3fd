package measure

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Benchstat gives every sample in Go's benchmark format, under names such as
// BenchmarkShip/backlog-200/subject=rsyslog. `benchstat -col /subject` then compares
// the subjects of one run, and plain benchstat compares two runs.
func Benchstat(results spec.Results) string {
	var text strings.Builder
	if m := results.Machine; m != nil {
		system, architecture, _ := strings.Cut(m.OS, "/")
		fmt.Fprintf(&text, "goos: %s\ngoarch: %s\ncpu: %s\n", system, architecture, m.CPU)
	}
	declared := map[string]bool{}
	for _, f := range results.Figures {
		if len(f.Measures) == 0 {
			continue
		}
		for _, m := range f.Measures {
			if unit := BenchstatUnit(m.Name, m.Unit); !declared[unit] {
				declared[unit] = true
				fmt.Fprintf(&text, "Unit %s better=%s\n", unit, map[bool]string{true: "higher", false: "lower"}[m.HigherIsBetter])
			}
		}
		name := strings.ToUpper(f.Benchmark[:1]) + f.Benchmark[1:] + "/subject=" + subjectWord(f.Subject, results.Figures)
		for round := range f.Measures[0].Samples {
			fmt.Fprintf(&text, "Benchmark%s 1", name)
			for _, m := range f.Measures {
				fmt.Fprintf(&text, " %g %s", m.Samples[round], BenchstatUnit(m.Name, m.Unit))
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}

// coreCount is how a benchmark's name ends if it ran on several cores.
var coreCount = regexp.MustCompile(`-\d+$`)

// subjectWord is a subject's name as the value of a key. It is in quotes if benchstat would
// otherwise cut its end off, or take it for another of the subjects.
func subjectWord(subject string, figures []spec.Figure) string {
	plain := func(name string) string { return strings.ReplaceAll(oneWord(name), "/", "_") }
	word := plain(subject)
	shared := slices.ContainsFunc(figures, func(f spec.Figure) bool { return f.Subject != subject && plain(f.Subject) == word })
	if !coreCount.MatchString(word) && (!shared || word == subject) {
		return word
	}
	return strings.NewReplacer(" ", `\x20`, "/", `\x2f`).Replace(strconv.Quote(subject))
}

// BenchstatUnit is one word for a measure, since the format tells them apart by unit alone.
func BenchstatUnit(name, unit string) string {
	if name == unit {
		return oneWord(unit)
	}
	return oneWord(name + "-" + unit)
}

func oneWord(text string) string {
	return strings.Join(strings.FieldsFunc(usertext.Printable(text), unicode.IsSpace), "-")
}
