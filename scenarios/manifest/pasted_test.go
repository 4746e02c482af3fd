package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPastedManifestMeansWhatACleanOneDoes(t *testing.T) {
	const (
		config = "config: |\n  key:\u00a0value\n  \tcolumn\n  ```\n"
		clean  = "name: x\ncommand:\n  - x\n  - a b\nsink: stdout\nclaims:\n  ordered: true\n  max_line:\n    bytes: 99\n    then: cut\n" +
			"limits:\n  - scenarios: [a]\n    clauses: [live]\n    why: x\n    source: http://x\n"
	)
	tabs := strings.ReplaceAll(clean, "  ", "\t")
	for text, same := range map[string]string{
		tabs:          clean,
		tabs + config: clean + config,
		strings.ReplaceAll(clean, "\n  ", "\n\t"):                              clean,
		strings.ReplaceAll(clean, ": ", ":\u00a0"):                             clean,
		strings.ReplaceAll(clean, "  ", "\u00a0 "):                             clean,
		strings.ReplaceAll(clean, "- ", "-\u202f"):                             clean,
		"\n```yaml\r\n" + clean + config + "```\n\n":                           clean + config,
		"```\n" + strings.Replace(tabs, "claims:", "claims:\u00a0", 1) + "```": clean,
	} {
		want, err := Parse("m", []byte(same))
		require.NoError(t, err)
		got, err := Parse("m", []byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestWhatCannotBeMendedIsNamedWithItsLine(t *testing.T) {
	const good = "name: x\ncommand: [x]\nsink: stdout\n"
	for text, want := range map[string]string{
		good + "claims:\n  ordered: true\n\tbuffers: true":   "m:6: the line is indented with a tab",
		good + "config: |\n\ta:\n\t\tb":                      "m:5: the line is indented with a tab",
		good + "config: |\n\u00a0 a":                         "m:5: the line has a no-break space",
		"name:\u00a0x\ncommand: [x,\u00a0'y']\nsink: stdout": "m:2: the line has a no-break space",
		"name: x\ncommand: [x,\u00a0-y]\nsink: stdout":       `m:2: "\u00a0-y" starts or ends with a no-break space`,
		"name: a\u00a0b":                                    `this is "a\u00a0b"`,
		"```yaml\n" + good:                                  "m:1: ``` belongs to Markdown",
		"Try this:\n\n```yaml\n" + good + "```":             "m:3: ``` belongs to Markdown",
		"```yaml\n" + good + "claims:\n\torderd: true\n```": `m:6: unknown key "orderd"`,
		good + "summary: caf\xe9":                           "m:4: the line is not valid UTF-8",
		good + "summary: \x1b[2J":                           "m:4: the line has a control character",
	} {
		_, err := Parse("m", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}
