package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// noBreak are the spaces that web pages and word processors put in, and that YAML
// takes for letters.
const noBreak = "\u00a0\u2007\u202f"

var (
	// structure is the part of a line that can hold no text of the user's: the indent,
	// a list's dash, and a key with the spaces after it.
	structure = regexp.MustCompile(`^[ \t` + noBreak + `]*(?:-[ ` + noBreak + `]+)?(?:\w+:[ ` + noBreak + `]+)?`)
	// blockHeader ends a line that is followed by a block of literal text.
	blockHeader = regexp.MustCompile(`[:-][\s` + noBreak + `]+(?:&\S+\s+)?[|>][-+\d]*\s*(?:#.*)?$`)
)

// A pasted is a manifest that could not be read as it stands, perhaps because of what
// an editor or a copy from a web page did to it.
type pasted []pastedLine

type pastedLine struct {
	text string
	// literal marks a line of a block such as config, whose every byte is the user's.
	literal bool
}

func newPasted(text string) (p pasted) {
	header := -1
	for line := range strings.SplitSeq(text, "\n") {
		l := pastedLine{text: line}
		width := utf8.RuneCountInString(l.indent())
		if l.literal = header >= 0 && (width > header || l.blank()); !l.literal {
			if header = -1; blockHeader.MatchString(line) {
				header = width
			}
		}
		p = append(p, l)
	}
	return p
}

func (l pastedLine) indent() string {
	return l.text[:len(l.text)-len(strings.TrimLeft(l.text, " \t"+noBreak))]
}

func (l pastedLine) blank() bool { return l.indent() == l.text }

func (l pastedLine) comment() bool {
	return !l.literal && strings.HasPrefix(l.text[len(l.indent()):], "#")
}

func (l pastedLine) fence() bool {
	return !l.literal && strings.HasPrefix(l.text[len(l.indent()):], "```")
}

func (p pasted) String() string {
	lines := make([]string, len(p))
	for i, l := range p {
		lines[i] = l.text
	}
	return strings.Join(lines, "\n")
}

// mend undoes what can have only one meaning. Every line keeps its number.
func (p pasted) mend(file string) error {
	p.dropFences()
	if err := p.mendSpaces(file); err != nil {
		return err
	}
	p.mendTabs()
	return nil
}

func (p pasted) dropFences() {
	first, last := slices.IndexFunc(p, func(l pastedLine) bool { return !l.blank() }), len(p)-1
	for last > first && p[last].blank() {
		last--
	}
	if first >= 0 && first < last && p[first].fence() && p[last].fence() {
		p[first].text, p[last].text = "", ""
	}
}

// mendSpaces refuses a file that has no-break spaces in its values too, since what put
// them in its structure has probably changed an argument or the configuration.
func (p pasted) mendSpaces(file string) error {
	plain, mended := strings.NewReplacer("\u00a0", " ", "\u2007", " ", "\u202f", " "), false
	for i, l := range p {
		head := structure.FindString(l.text)
		if l.literal {
			// Only the first character is sure to be the block's indent.
			_, size := utf8.DecodeRuneInString(l.text)
			head = l.text[:size]
		}
		if strings.ContainsAny(head, noBreak) {
			if mended = true; !l.literal {
				p[i].text = plain.Replace(head) + l.text[len(head):]
			}
		}
	}
	left := slices.IndexFunc(p, func(l pastedLine) bool { return !l.comment() && strings.ContainsAny(l.text, noBreak) })
	if mended && left >= 0 {
		return fmt.Errorf("%s:%d: the line has a no-break space, which YAML takes for a letter; type a plain space", file, left+1)
	}
	return nil
}

// mendTabs leaves a file that indents with both tabs and spaces, where the nesting
// depends on the width of a tab.
func (p pasted) mendTabs() {
	if slices.ContainsFunc(p, func(l pastedLine) bool { return !l.blank() && !l.comment() && l.text[0] == ' ' && !l.literal }) {
		return
	}
	for i, l := range p {
		if indent := l.indent(); !l.literal {
			p[i].text = strings.ReplaceAll(indent, "\t", "  ") + l.text[len(indent):]
		}
	}
}

// fault names what is wrong with a line, for the mistakes that YAML's message does not.
func (l pastedLine) fault() error {
	switch {
	case !utf8.ValidString(l.text):
		return errors.New("the line is not valid UTF-8; save the file as UTF-8")
	case strings.ContainsFunc(l.text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		return errors.New("the line has a control character")
	case l.fence():
		return errors.New("``` belongs to Markdown; keep only the lines between the two fences")
	case strings.HasPrefix(l.text, "\t"), !l.literal && strings.Contains(l.indent(), "\t"):
		return errors.New("the line is indented with a tab, and YAML needs spaces")
	default:
		return nil
	}
}

var yamlLine = regexp.MustCompile(`^yaml: line (\d+): `)

// A syntaxError is the YAML parser's refusal.
type syntaxError struct{ error }

func (p pasted) explain(file string, err syntaxError) error {
	for i, l := range p {
		if fault := l.fault(); fault != nil {
			return fmt.Errorf("%s:%d: %w", file, i+1, fault)
		}
	}
	if at := yamlLine.FindStringSubmatch(err.Error()); at != nil {
		return fmt.Errorf("%s:%s: not valid YAML: %s", file, at[1], err.Error()[len(at[0]):])
	}
	return fmt.Errorf("%s: not valid YAML: %s", file, strings.TrimPrefix(err.Error(), "yaml: "))
}
