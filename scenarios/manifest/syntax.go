package manifest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/internal/usertext"
)

// noBreakSpaces are those that web pages and word processors put in.
const noBreakSpaces = "\u00a0\u2007\u202f"

var (
	// misplacedNoBreak finds a no-break space where a plain one would separate two parts
	// of the YAML. One between two words is part of the user's text.
	misplacedNoBreak = regexp.MustCompile(`(^|[-:\s])[` + noBreakSpaces + `]|[` + noBreakSpaces + `]($|[\s#'"{[])`)
	// noBreakInAction finds one between the braces of a template.
	noBreakInAction = regexp.MustCompile(`\{\{[^}]*?[` + noBreakSpaces + `]`)
	tabIndent       = regexp.MustCompile(`^[ -]*\t`)
	// yamlPrefix starts the library's messages. Its line is often not that of the mistake.
	yamlPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

	errNoBreak = errors.New("the line has a no-break space, which YAML takes for a letter; type a plain space")
)

// readYAML returns the root of the one document in text.
func readYAML(file, text string) (*yaml.Node, error) {
	lines := slices.Collect(strings.Lines(text))
	var document, second yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(text))
	if err := documents.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the manifest is empty; it needs name, command and sink", file)
	} else if err != nil {
		line, cause := explainSyntaxError(lines, err)
		return nil, fmt.Errorf("%s:%d: %w", file, line, cause)
	}
	if line := findNoBreak(&document, lines); line > 0 {
		return nil, fmt.Errorf("%s:%d: %w", file, line, errNoBreak)
	}
	if documents.Decode(&second) == nil && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s:%d: a manifest describes one shipper or log, in one document", file, second.Line)
	}
	return document.Content[0], nil
}

// findNoBreak returns the first line in which YAML has taken a no-break space that was
// meant as a space for part of a key or a value, or 0. That is often no syntax error.
func findNoBreak(n *yaml.Node, lines []string) int {
	quoted := n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	block := n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	// A block may hold anything, but a no-break space at its very start was part of its indent.
	if block && strings.IndexAny(n.Value, noBreakSpaces) == 0 || !block && !quoted && misplacedNoBreak.MatchString(n.Value) {
		// A value may go on over several lines.
		return n.Line + max(0, slices.IndexFunc(lines[min(n.Line-1, len(lines)):], misplacedNoBreak.MatchString))
	}
	for _, child := range n.Content {
		if line := findNoBreak(child, lines); line > 0 {
			return line
		}
	}
	return 0
}

// explainSyntaxError looks for the cause only where the parser fails, so tabs, fences and
// no-break spaces inside a block or a quoted string are not blamed.
func explainSyntaxError(lines []string, syntax error) (line int, cause error) {
	first, last, before := failingLines(lines, syntax)
	// Some causes make YAML fail only in a later line.
	for i, text := range lines[:last+1] {
		if err := checkLine(text); err != nil {
			return i + 1, err
		}
	}
	if line := findNoBreak(before, lines); line > 0 {
		return line, errNoBreak
	}
	if i := slices.IndexFunc(lines[first:last+1], misplacedNoBreak.MatchString); i >= 0 {
		return first + i + 1, errNoBreak
	}
	if tabIndent.MatchString(lines[last]) {
		return last + 1, errors.New("the line is indented with a tab, and YAML needs spaces")
	}
	// A fence is indented in an item of a Markdown list.
	if err := checkLine(strings.TrimSpace(lines[first])); err != nil {
		return first + 1, err
	}
	return first + 1, fmt.Errorf("not valid YAML: %s", yamlPrefix.ReplaceAllString(syntax.Error(), ""))
}

// failingLines locates a syntax error, for which the library has no type, by parsing
// beginnings of the text. The shortest that fails as the whole does ends at the index last.
// Going back from there, the lines before first are the nearest that parse, to before.
func failingLines(lines []string, syntax error) (first, last int, before *yaml.Node) {
	parse := func(count int) error {
		before = new(yaml.Node)
		return yaml.Unmarshal([]byte(strings.Join(lines[:count], "")), before)
	}
	last = sort.Search(len(lines)-1, func(i int) bool {
		err := parse(i + 1)
		return err != nil && err.Error() == syntax.Error()
	})
	// Each step parses the text again, so a long way back would take quadratic time.
	const maxSteps = 20
	for first = last; parse(first) != nil && last-first < maxSteps; {
		first--
	}
	return first, last, before
}

// checkLine names what is wrong with a line whatever comes before it.
func checkLine(text string) error {
	switch {
	case strings.Contains(text, "\x00"):
		return usertext.ErrNUL
	case !utf8.ValidString(text):
		return errors.New("the line is not valid UTF-8; save the file as UTF-8")
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		return errors.New("the line has a control character")
	case strings.HasPrefix(text, "```"), strings.HasPrefix(text, "~~~"):
		return fmt.Errorf("%.3s is a Markdown code fence; keep only the lines between the two fences", text)
	default:
		return nil
	}
}
