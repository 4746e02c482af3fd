package reports_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/shipwreck/shipwreck/reports"
)

func TestABaselineAsPeopleSaveIt(t *testing.T) {
	const clean = "format 1\n\"my shipper\" журнал/a fail no-loss flaky # Why.\ns b pass\n"
	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	for _, text := range []string{
		windows, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", " \t\r\n\n  "), strings.TrimSpace(clean),
		strings.Replace(clean, "s b pass", "s\tb\u00a0 PASS", 1),
	} {
		assert.Equal(t, clean, written(t, baseline(t, text)), "%q", text)
	}
}

func TestMistakesInABaseline(t *testing.T) {
	for text, want := range map[string]string{
		"s a pass":                           `:1: not a baseline`,
		`{"format": 1}`:                      `:1: not a baseline`,
		"format 3":                           `:1: it has format 3`,
		"format 2\nwith s * seed=":           `:2: this line is written as`,
		"format 2\nwith s * seed=1 states=2": `:2: this line is written as`,
		"format 2\nwith s * seed=1\nwith s * seed=2":         `:3: this is given twice`,
		"format 2\nsize s a no-loss=4..1":                    `:2: a size is a count`,
		"format 2\nsize s a no-loss=many":                    `:2: a size is a count`,
		"format 2\nsize s a no-los=1":                        `:2: unknown clause "no-los"`,
		"format 1\n\n<<<<<<< HEAD":                           `:3: a merge conflict`,
		"format 1\ns a":                                      `:2: a line needs`,
		"format 1\ns a fial live":                            `:2: unknown verdict "fial"; did you mean "fail"?`,
		"format 1\ns a fail no-los":                          `:2: unknown clause "no-los"; did you mean "no-loss"?`,
		"format 1\ns a fail flaky":                           `:2: fail needs the clause`,
		"format 1\ns a fail live flakey":                     `:2: only the word flaky`,
		"format 1\ns a fail live intact a b c":               `:2: only the word flaky`,
		"format 1\ns a pass flaky":                           `:2: a pass cannot be flaky`,
		"format 1\ns a inconclusive":                         `:2: an inconclusive case can be allowed but not required`,
		"format 1\n\"s a pass":                               `:2: a name in quotes is not closed`,
		"format 1\ns caf\xe9 pass":                           `:2: a name is not valid UTF-8`,
		"format 1\ns a pass\ns a fail live":                  `:3: "fail live" does not go with this case's earlier line, "pass"`,
		"format 1\ns a fail live\ns a limit live":            `:3: "limit live" does not go`,
		"format 1\ns a fail live\ns a fail live flaky":       `:3: "fail live flaky" does not go`,
		"format 1\nsearch s --states":                        `:2: a search is written as`,
		"format 1\nsearch s --states -1":                     `:2: a search is written as`,
		"format 1\nsearch s --states 5 --seed 1":             `:2: a search is written as`,
		"format 1\nsearch s --states 5\nsearch s --states 5": `:3: this search is given twice`,
		strings.Repeat("\n", 500_001):                        `longer than the limit of 500,000 lines`,
	} {
		_, err := reports.ReadBaseline(file(t, "baseline", text))
		assert.ErrorContains(t, err, want)
	}
}
