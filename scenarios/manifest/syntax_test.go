package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	smallest = "name: x\ncommand: [x]\nsink: stdout\n"
	// oddButLegal has eight lines.
	oddButLegal = "name: x\ncommand: [x, '\u00a0-\t', \"```\u00a0\"] # a\u00a0 comment\nsink:\tstdout\nsummary: 10\u00a0MB\n" +
		"config: |\n  key:\u00a0value\n  \t\u00a0column\n  ```\n"
)

func TestBlocksAndQuotesKeepTabsFencesAndNoBreakSpaces(t *testing.T) {
	s, err := Parse("m", []byte(oddButLegal), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "\u00a0-\t", "```\u00a0"}, s.Program.Command)
	assert.Equal(t, "10\u00a0MB", s.Summary)
	assert.Equal(t, "key:\u00a0value\n\t\u00a0column\n```\n", s.Program.Config)
}

func TestWhatYAMLCannotReadIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		smallest + "claims:\n\tordered: true":                                    "m:5: the line is indented with a tab",
		smallest + "claims:\n  ordered: true\n\tbuffers: true":                   "m:6: the line is indented with a tab",
		smallest + "config: |\n\ta:\n\t\tb":                                      "m:5: the line is indented with a tab",
		smallest + "config: |\n    a\n    \tb\n  \tc\n":                          "m:7: the line is indented with a tab",
		oddButLegal + "claims:\n  \tordered: true":                               "m:10: the line is indented with a tab",
		oddButLegal + "claims: ordered: true\n":                                  "m:9: not valid YAML: mapping values are not allowed",
		oddButLegal + "features: [gzip\nformat: 1\n":                             "m:9: not valid YAML",
		smallest + "config: |\n\u00a0 a":                                         "m:5: the line has a no-break space",
		smallest + "config: |\n \u00a0a\n \u00a0b":                               "m:5: the line has a no-break space",
		smallest + "summary: a\n  b\u00a0\n":                                     "m:5: the line has a no-break space",
		smallest + "version: [a, b\"{{.Config}}\"]\nformat: 1\ninstall: \"x\"\n": "m:4: not valid YAML",
		smallest + "config: |\n  a\u00a0b\n  {{-\u00a0if .Bench}}{{end}}":        "m:6: the line has a no-break space inside {{ }}",
		smallest + "config: '{{print \"a\u00a0b\" .Stat}}'":                      `m:4: unknown variable ".Stat"`,
		"name: a\u00a0b":                           `this is "a\u00a0b"`,
		"```yaml\n" + smallest + "```\n":           "m:1: ``` is a Markdown code fence",
		"  ```yaml\n  name: x\n  ```\n":            "m:1: ``` is a Markdown code fence",
		"~~~yaml\n" + smallest + "~~~\n":           "m:1: ~~~ is a Markdown code fence",
		"Try this\n\n```yaml\n" + smallest + "```": "m:3: ``` is a Markdown code fence",
		oddButLegal + "```":                        "m:9: ``` is a Markdown code fence",
		smallest + "summary: caf\xe9\nformat: 1\n": "m:4: the line is not valid UTF-8",
		smallest + "summary: \x1b[2J":              "m:4: the line has a control character",
		"n\x00a\x00m\x00e\x00":                     "m:1: the text has NUL bytes",
	} {
		_, err := Parse("m", []byte(text), nil)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestANoBreakSpaceInPlaceOfAnySpaceIsNamedWithItsLine(t *testing.T) {
	const clean = `name: x # comment
command:
  - x
  - '{{.Glob}}'
version: [x, -V, '{{.Logs}}', "{{.State}}"]
sink: stdout
env: {A: b, C: "d"}
config: |
  a
claims:
  ordered: true
  # comment
  max_line:
    bytes: 99
    then: cut
limits:
  - scenarios: [a]
    clauses: [live,
      intact]
    why: x
    source: http://x
`
	_, err := Parse("m", []byte(clean), nil)
	require.NoError(t, err)
	for at, b := range clean {
		if b != ' ' || clean[at-1] == '#' {
			continue
		}
		for _, space := range noBreakSpaces {
			text := clean[:at] + string(space) + clean[at+1:]
			_, err := Parse("m", []byte(text), nil)
			assert.EqualError(t, err, fmt.Sprintf("m:%d: %v", 1+strings.Count(clean[:at], "\n"), errNoBreak), "%q", text[max(0, at-10):at+5])
		}
	}
}
