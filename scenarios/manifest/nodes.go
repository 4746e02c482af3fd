package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/internal/suggest"
)

// decoder reads YAML nodes by hand, so that every error has a line. The first
// error sticks.
type decoder struct {
	file string
	err  error
	// read counts the bytes of text so far, once for each use of an alias.
	read int
}

type fields map[string]func(*yaml.Node)

func (m *decoder) fail(n *yaml.Node, err error) {
	if m.err == nil {
		m.err = fmt.Errorf("%s:%d: %w", m.file, n.Line, err)
	}
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (m *decoder) mapping(n *yaml.Node, required []string, known fields) {
	if n.Kind != yaml.MappingNode {
		m.fail(n, errors.New("expected lines of the form key: value"))
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0].Value, unalias(pair[1])
		switch {
		case known[key] == nil:
			m.fail(pair[0], suggest.Unknown("key", key, slices.Sorted(maps.Keys(known))))
		case seen[key]:
			m.fail(pair[0], fmt.Errorf("key %q is given twice", key))
		case value.Tag != "!!null":
			seen[key] = true
			known[key](value)
		}
	}
	for _, key := range required {
		if !seen[key] {
			m.fail(n, fmt.Errorf("key %q is missing", key))
		}
	}
}

func (m *decoder) list(n *yaml.Node, each func(*yaml.Node)) {
	if n.Kind != yaml.SequenceNode {
		m.fail(n, errors.New("expected a list, such as [a, b]; nothing is split into words or passed to a shell"))
		return
	}
	for _, item := range n.Content {
		if m.err == nil {
			each(unalias(item))
		}
	}
}

func (m *decoder) text(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode {
		m.fail(n, errors.New(`expected text; a value that starts with {{ needs quotes around it`))
	}
	if n.Style == 0 && strings.Trim(n.Value, noBreak) != n.Value {
		m.fail(n, fmt.Errorf("%.40q starts or ends with a no-break space; type a plain space, or put quotes around it", n.Value))
	}
	if m.read += len(n.Value) + 1; m.read > 4*MaxBytes {
		m.fail(n, fmt.Errorf("with its aliases written out, the manifest has more than %d MiB", 4*MaxBytes>>20))
		return ""
	}
	return n.Value
}

// line reads text that is not empty, and joins its lines into one.
func (m *decoder) line(n *yaml.Node) string {
	const longest = 1000
	text := strings.Join(strings.Fields(m.text(n)), " ")
	if text == "" || len(text) > longest {
		m.fail(n, fmt.Errorf("expected some text, of up to %d bytes", longest))
	}
	return text
}

func (m *decoder) template(n *yaml.Node) string {
	text := m.text(n)
	if err := checkTemplate(text); err != nil {
		m.fail(n, err)
	}
	return text
}

func oneOf[W ~string](m *decoder, n *yaml.Node, kind string, known []W) W {
	word := m.text(n)
	if !slices.Contains(known, W(word)) {
		m.fail(n, suggest.Unknown(kind, word, known))
	}
	return W(word)
}

func (m *decoder) number(n *yaml.Node, least int) int {
	value, err := strconv.Atoi(strings.ReplaceAll(m.text(n), "_", ""))
	if err != nil || value < least {
		m.fail(n, fmt.Errorf("%.40q is not a whole number of at least %d", n.Value, least))
	}
	return value
}

func (m *decoder) flag(n *yaml.Node) (value bool) {
	if n.Decode(&value) != nil {
		m.fail(n, fmt.Errorf("%.40q is neither true nor false", n.Value))
	}
	return value
}

func (m *decoder) duration(n *yaml.Node, least, most time.Duration) time.Duration {
	d, err := time.ParseDuration(m.text(n))
	if err != nil || d < least || d > most {
		m.fail(n, fmt.Errorf("%.40q is not a duration from %s to %s; write it like 250ms or 2s", n.Value, least, most))
	}
	return d
}
