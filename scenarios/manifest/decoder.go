package manifest

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/internal/suggest"
)

// A decoder reads YAML nodes one by one, and keeps the first error. The library's own
// decoding into a struct gives an unknown key and its line only inside a message.
type decoder struct {
	file string
	err  error
	// extends says that the manifest starts from a bundled one.
	extends bool
}

// fields has the function that reads the value of each key.
type fields map[string]func(*yaml.Node)

func (d *decoder) fail(n *yaml.Node, err error) {
	if d.err == nil {
		d.err = fmt.Errorf("%s:%d: %w", d.file, n.Line, err)
	}
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (d *decoder) mapping(n *yaml.Node, required []string, known fields) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, errors.New("expected lines of the form key: value"))
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0].Value, unalias(pair[1])
		switch {
		case known[key] == nil:
			d.fail(pair[0], suggest.Unknown("key", key, slices.Sorted(maps.Keys(known))))
		case seen[key]:
			d.fail(pair[0], fmt.Errorf("key %q is given twice", key))
		case value.Tag != "!!null":
			seen[key] = true
			known[key](value)
		}
	}
	for _, key := range required {
		if !seen[key] {
			d.fail(n, fmt.Errorf("key %q is missing", key))
		}
	}
}

func (d *decoder) list(n *yaml.Node, each func(*yaml.Node)) {
	if n.Kind != yaml.SequenceNode {
		d.fail(n, errors.New("expected a list, such as [a, b]; nothing is split into words or passed to a shell"))
		return
	}
	for _, item := range n.Content {
		if d.err == nil {
			each(unalias(item))
		}
	}
}

func (d *decoder) text(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode {
		d.fail(n, errors.New(`expected text; a value that starts with {{ needs quotes around it`))
	}
	return n.Value
}

// line reads text that is not empty, and joins its lines into one.
func (d *decoder) line(n *yaml.Node) string {
	const longest = 1000
	text := strings.Join(strings.Fields(d.text(n)), " ")
	if text == "" || len(text) > longest {
		d.fail(n, fmt.Errorf("expected some text, of up to %d bytes", longest))
	}
	return text
}

func (d *decoder) template(n *yaml.Node) string {
	text := d.text(n)
	err := checkTemplate(text)
	if err == nil {
		return text
	}
	// The parser of templates may call a no-break space a bad number.
	if at := noBreakInAction.FindStringIndex(text); at != nil && checkTemplate(strings.Map(plainSpace, text)) == nil {
		err = errors.New("the line has a no-break space inside {{ }}; type a plain space")
		if n.Style == yaml.LiteralStyle {
			n = &yaml.Node{Line: n.Line + 1 + strings.Count(text[:at[1]], "\n")}
		}
	}
	d.fail(n, err)
	return text
}

func plainSpace(r rune) rune {
	if strings.ContainsRune(noBreakSpaces, r) {
		return ' '
	}
	return r
}

func oneOf[W ~string](d *decoder, n *yaml.Node, kind string, known []W) W {
	word := d.text(n)
	if !slices.Contains(known, W(word)) {
		d.fail(n, suggest.Unknown(kind, word, known))
	}
	return W(word)
}

func (d *decoder) number(n *yaml.Node, least int) int {
	value, err := strconv.Atoi(strings.ReplaceAll(d.text(n), "_", ""))
	if err != nil || value < least {
		d.fail(n, fmt.Errorf("%.40q is not a whole number of at least %d", n.Value, least))
	}
	return value
}

// memory insists on a unit, since a bare number would be taken for bytes and meant as megabytes.
func (d *decoder) memory(n *yaml.Node) int64 {
	for unit, shift := range map[string]int{"MiB": 20, "GiB": 30} {
		digits, found := strings.CutSuffix(d.text(n), unit)
		if value, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 32); found && err == nil && value > 0 {
			return value << shift
		}
	}
	d.fail(n, fmt.Errorf("%.40q is not an amount of memory; write it like 256MiB or 4GiB", n.Value))
	return 0
}

// stateGlob refuses a flag and a template, which as names would match nothing and so accuse the program.
func (d *decoder) stateGlob(n *yaml.Node) string {
	glob := d.text(n)
	if n.Tag != "!!str" || !filepath.IsLocal(glob) || strings.Contains(glob, "{{") || !doublestar.ValidatePattern(glob) {
		d.fail(n, fmt.Errorf("%.40q is not a glob within the state directory; write it like dead-letter.log or refused/*", glob))
	}
	return path.Clean(glob)
}

func (d *decoder) flag(n *yaml.Node) (value bool) {
	if n.Decode(&value) != nil {
		d.fail(n, fmt.Errorf("%.40q is neither true nor false", n.Value))
	}
	return value
}

func (d *decoder) duration(n *yaml.Node, least, most time.Duration) time.Duration {
	value, err := time.ParseDuration(d.text(n))
	if err != nil || value < least || value > most {
		d.fail(n, fmt.Errorf("%.40q is not a duration from %s to %s; write it like 250ms or 2s", n.Value, least, most))
	}
	return value
}
