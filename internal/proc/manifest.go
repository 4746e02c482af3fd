package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/internal/sink"
	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// MaxManifestBytes bounds a manifest.
const MaxManifestBytes = 1 << 20

// manifestFormat is the newest version. A manifest that names none is version 1.
const manifestFormat = 1

var subjectName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._+/ -]{0,79}$`)

// ParseManifest reads the description of a shipper. Its errors start with the
// file and the line.
func ParseManifest(file string, data []byte) (*subject.Subject, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(usertext.Clean(data)))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the manifest is empty; it needs name, command and sink", file)
	} else if err != nil {
		return nil, syntaxError(file, err)
	}
	if decoder.Decode(&second) == nil && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s:%d: a manifest describes one shipper, in one document", file, second.Line)
	}
	s := &subject.Subject{Program: &subject.Program{}}
	m := manifest{file: file}
	m.mapping(document.Content[0], []string{"name", "command", "sink"}, fields{
		"format": func(n *yaml.Node) {
			if version := m.number(n, 1); version > manifestFormat {
				m.fail(n, fmt.Errorf("format %d is from a newer shipwreck; this one reads format %d", version, manifestFormat))
			}
		},
		"name": func(n *yaml.Node) {
			if s.Name = m.text(n); !subjectName.MatchString(s.Name) {
				m.fail(n, errors.New("a name is up to 80 letters, digits, spaces and . _ + / -, and starts with a letter or digit"))
			}
		},
		"summary": func(n *yaml.Node) { s.Summary = m.text(n) },
		"command": func(n *yaml.Node) {
			m.list(n, func(arg *yaml.Node) { s.Program.Command = append(s.Program.Command, m.template(arg)) })
			if len(s.Program.Command) == 0 || s.Program.Command[0] == "" {
				m.fail(n, errors.New("the command is empty"))
			}
		},
		"config": func(n *yaml.Node) { s.Program.Config = m.template(n) },
		"sink":   func(n *yaml.Node) { s.Program.Sink = oneOf(&m, n, "sink", sink.Names()) },
		"features": func(n *yaml.Node) {
			m.list(n, func(n *yaml.Node) { s.Features = append(s.Features, oneOf(&m, n, "feature", spec.Features())) })
		},
		"rotated_files": func(n *yaml.Node) {
			s.RotatedOutside = oneOf(&m, n, "place", []string{"anywhere", "outside"}) == "outside"
		},
		"claims": func(n *yaml.Node) { m.claims(n, &s.Claims) },
	})
	return s, m.err
}

var yamlLine = regexp.MustCompile(`^yaml: line (\d+): `)

func syntaxError(file string, err error) error {
	if at := yamlLine.FindStringSubmatch(err.Error()); at != nil {
		return fmt.Errorf("%s:%s: not valid YAML: %s", file, at[1], err.Error()[len(at[0]):])
	}
	return fmt.Errorf("%s: not valid YAML: %w", file, err)
}

func (m *manifest) claims(n *yaml.Node, c *spec.Claims) {
	m.mapping(n, nil, fields{
		"delivery": func(n *yaml.Node) {
			c.Delivery = oneOf(m, n, "delivery", []spec.Delivery{spec.BestEffort, spec.AtLeastOnce, spec.ExactlyOnceDelivery})
		},
		"max_repeats":    func(n *yaml.Node) { c.MaxRepeats = new(m.number(n, 0)) },
		"power_loss":     func(n *yaml.Node) { c.PowerLoss = m.flag(n) },
		"ordered":        func(n *yaml.Node) { c.Ordered = m.flag(n) },
		"scan_interval":  func(n *yaml.Node) { c.ScanInterval = m.duration(n, time.Millisecond, 5*time.Minute) },
		"startup":        func(n *yaml.Node) { c.Startup = m.duration(n, 0, 5*time.Minute) },
		"retry_interval": func(n *yaml.Node) { c.RetryInterval = m.duration(n, time.Millisecond, time.Hour) },
		"rotate_grace":   func(n *yaml.Node) { c.RotateGrace = m.duration(n, 0, 1000*time.Hour) },
		"finds_rotated":  func(n *yaml.Node) { c.FindsRotated = m.flag(n) },
		"finds_copies":   func(n *yaml.Node) { c.FindsCopies = m.flag(n) },
		"buffers":        func(n *yaml.Node) { c.Buffers = m.flag(n) },
		"max_line": func(n *yaml.Node) {
			m.mapping(n, []string{"bytes", "then"}, fields{
				"bytes": func(n *yaml.Node) { c.MaxLine.Bytes = m.number(n, 16) },
				"then": func(n *yaml.Node) {
					c.MaxLine.Then = oneOf(m, n, "treatment", []spec.Overflow{spec.Split, spec.Cut, spec.Skip})
				},
			})
		},
		"normalises": func(n *yaml.Node) {
			known := []spec.Normalisation{spec.DropsCR, spec.DropsBOM, spec.Trims, spec.DropsEmpty, spec.RepairsUTF8, spec.DropsNUL}
			m.list(n, func(n *yaml.Node) { c.Normalises = append(c.Normalises, oneOf(m, n, "normalisation", known)) })
		},
	})
}

// manifest reads YAML nodes by hand, so that every error has a line. The first
// error sticks.
type manifest struct {
	file string
	err  error
}

type fields map[string]func(*yaml.Node)

func (m *manifest) fail(n *yaml.Node, err error) {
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

func (m *manifest) mapping(n *yaml.Node, required []string, known fields) {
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

func (m *manifest) list(n *yaml.Node, each func(*yaml.Node)) {
	if n.Kind != yaml.SequenceNode {
		m.fail(n, errors.New("expected a list, such as [a, b]; nothing is split into words or passed to a shell"))
		return
	}
	for _, item := range n.Content {
		each(unalias(item))
	}
}

func (m *manifest) text(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode {
		m.fail(n, errors.New(`expected text; a value that starts with {{ needs quotes around it`))
	}
	return n.Value
}

func (m *manifest) template(n *yaml.Node) string {
	text := m.text(n)
	if err := checkTemplate(text); err != nil {
		m.fail(n, err)
	}
	return text
}

func oneOf[W ~string](m *manifest, n *yaml.Node, kind string, known []W) W {
	word := m.text(n)
	if !slices.Contains(known, W(word)) {
		m.fail(n, suggest.Unknown(kind, word, known))
	}
	return W(word)
}

func (m *manifest) number(n *yaml.Node, least int) int {
	value, err := strconv.Atoi(strings.ReplaceAll(m.text(n), "_", ""))
	if err != nil || value < least {
		m.fail(n, fmt.Errorf("%.40q is not a whole number of at least %d", n.Value, least))
	}
	return value
}

func (m *manifest) flag(n *yaml.Node) (value bool) {
	if n.Decode(&value) != nil {
		m.fail(n, fmt.Errorf("%.40q is neither true nor false", n.Value))
	}
	return value
}

func (m *manifest) duration(n *yaml.Node, least, most time.Duration) time.Duration {
	d, err := time.ParseDuration(m.text(n))
	if err != nil || d < least || d > most {
		m.fail(n, fmt.Errorf("%.40q is not a duration from %s to %s; write it like 250ms or 2s", n.Value, least, most))
	}
	return d
}
