// Package manifest reads the YAML file that describes a program, and renders its
// templates. docs/testing-a-shipper.md is the manual of its keys.
//
// Its names may change from one release to the next.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// MaxBytes bounds a manifest.
const MaxBytes = 1 << 20

// manifestFormat is the newest version. A manifest that names none is version 1.
const manifestFormat = 1

const longestName = 80

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// isName reports whether text starts with a letter or a digit, and goes on with those
// and the punctuation. As a pattern, this would add milliseconds to the start of every keeper.
func isName(text, punctuation string) bool {
	for i, r := range text {
		if !unicode.In(r, unicode.L, unicode.N) && (i == 0 || !unicode.IsMark(r) && !strings.ContainsRune(punctuation, r)) {
			return false
		}
	}
	return text != ""
}

// Parse reads the description of a shipper or a log. Its errors start with
// the file and the line.
func Parse(file string, data []byte) (*subject.Subject, error) {
	text := string(usertext.Clean(data))
	s, err := parseManifest(file, text)
	if err == nil {
		// Only a manifest that is refused gets mended, so a good one means what YAML says.
		return s, nil
	}
	lines := newPasted(text)
	if err := lines.mend(file); err != nil {
		return nil, err
	}
	if mended := lines.String(); mended != text {
		s, err = parseManifest(file, mended)
	}
	if syntax, ok := errors.AsType[syntaxError](err); ok {
		return nil, lines.explain(file, syntax)
	}
	return s, err
}

func parseManifest(file, text string) (*subject.Subject, error) {
	var document, second yaml.Node
	documents := yaml.NewDecoder(strings.NewReader(text))
	if err := documents.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the manifest is empty; it needs name, command and sink", file)
	} else if err != nil {
		return nil, syntaxError{err}
	}
	if documents.Decode(&second) == nil && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s:%d: a manifest describes one shipper or log, in one document", file, second.Line)
	}
	s := &subject.Subject{Program: &subject.Program{}}
	m := decoder{file: file}
	root := document.Content[0]
	if m.kind(root) == logKind {
		m.log(root, s)
	} else {
		m.shipper(root, s)
	}
	return s, m.err
}

// The kinds of program that a manifest can describe.
const (
	shipperKind = "shipper"
	logKind     = "log"
)

// kind is read first, since it decides which other keys there are.
func (m *decoder) kind(root *yaml.Node) string {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if value := unalias(root.Content[i+1]); root.Content[i].Value == "kind" && value.Tag != "!!null" {
			return oneOf(m, value, "kind", []string{shipperKind, logKind})
		}
	}
	return shipperKind
}

// program reads the keys that every manifest has, and those of its kind.
func (m *decoder) program(root *yaml.Node, s *subject.Subject, required []string, own fields) {
	var pattern *yaml.Node
	maps.Copy(own, fields{
		"kind": func(*yaml.Node) {},
		"format": func(n *yaml.Node) {
			if version := m.number(n, 1); version > manifestFormat {
				m.fail(n, fmt.Errorf("format %d is from a newer shipwreck; this one reads format %d", version, manifestFormat))
			}
		},
		"name": func(n *yaml.Node) {
			if s.Name = m.text(n); !isName(s.Name, "._+/ -") || utf8.RuneCountInString(s.Name) > longestName {
				m.fail(n, fmt.Errorf("a name is up to 80 letters, digits, plain spaces and . _ + / -, and starts with a letter or digit; this is %.100q", s.Name))
			}
		},
		"summary": func(n *yaml.Node) { s.Summary = m.text(n) },
		"command": func(n *yaml.Node) { s.Program.Command = m.command(n) },
		"version": func(n *yaml.Node) { s.Program.Version = m.command(n) },
		"version_pattern": func(n *yaml.Node) {
			s.Program.VersionPattern, pattern = m.text(n), n
			if _, err := regexp.Compile(s.Program.VersionPattern); err != nil {
				m.fail(n, err)
			}
		},
		"install": func(n *yaml.Node) { s.Program.Install = m.line(n) },
		"syncs":   func(n *yaml.Node) { s.Program.Syncs = m.line(n) },
		"env":     func(n *yaml.Node) { s.Program.Env = m.environment(n) },
		"config":  func(n *yaml.Node) { s.Program.Config = m.template(n) },
		"config_name": func(n *yaml.Node) {
			if s.Program.ConfigName = m.text(n); !isName(s.Program.ConfigName, "._+-") || len(s.Program.ConfigName) > longestName {
				m.fail(n, errors.New("config_name is a plain file name, such as shipper.yaml"))
			}
		},
		"limits": func(n *yaml.Node) {
			m.list(n, func(n *yaml.Node) { s.Limits = append(s.Limits, m.limit(n)) })
		},
	})
	m.mapping(root, append([]string{"name", "command"}, required...), own)
	if pattern != nil && s.Program.Version == nil {
		m.fail(pattern, errors.New("version_pattern needs a version command"))
	}
}

func (m *decoder) log(root *yaml.Node, s *subject.Subject) {
	s.Program.Log = true
	m.program(root, s, nil, fields{
		"trims": func(n *yaml.Node) { s.Program.NoTrim = !m.flag(n) },
		"claims": func(n *yaml.Node) {
			m.mapping(n, nil, fields{
				"power_loss":     func(n *yaml.Node) { s.Claims.PowerLoss = m.flag(n) },
				"splits_batches": func(n *yaml.Node) { s.Claims.SplitsBatches = m.flag(n) },
				"startup":        func(n *yaml.Node) { s.Claims.Startup = m.duration(n, 0, 5*time.Minute) },
			})
		},
	})
}

func (m *decoder) shipper(root *yaml.Node, s *subject.Subject) {
	var field *yaml.Node
	m.program(root, s, []string{"sink"}, fields{
		"sink":       func(n *yaml.Node) { s.Program.Sink = oneOf(m, n, "sink", sink.Names()) },
		"sink_field": func(n *yaml.Node) { s.Program.SinkField, field = m.line(n), n },
		"features": func(n *yaml.Node) {
			m.list(n, func(n *yaml.Node) { s.Features = append(s.Features, oneOf(m, n, "feature", spec.Features())) })
		},
		"encodings": func(n *yaml.Node) {
			m.list(n, func(n *yaml.Node) {
				name, err := script.EncodingName(m.text(n))
				if err != nil {
					m.fail(n, err)
				}
				s.Encodings, s.Features = append(s.Encodings, name), append(s.Features, spec.FeatureEncoding)
			})
		},
		"decode": func(n *yaml.Node) {
			m.list(n, func(n *yaml.Node) {
				s.Decodes = append(s.Decodes, oneOf(m, n, "policy", []string{"replace", "ignore", "fail"}))
				s.Features = append(s.Features, spec.FeatureDecode)
			})
		},
		"rotated_files": func(n *yaml.Node) {
			s.Rotated = oneOf(m, n, "place", []subject.Rotated{subject.Anywhere, subject.Outside, subject.Inside})
		},
		"claims": func(n *yaml.Node) { m.claims(n, &s.Claims) },
	})
	if field != nil && !sink.Structured(s.Program.Sink) {
		m.fail(field, fmt.Errorf("the sink %s takes whole lines, and has no fields", s.Program.Sink))
	}
	slices.Sort(s.Features)
	s.Features = slices.Compact(s.Features)
}

func (m *decoder) command(n *yaml.Node) (args []string) {
	m.list(n, func(arg *yaml.Node) { args = append(args, m.template(arg)) })
	if len(args) == 0 || args[0] == "" {
		m.fail(n, errors.New("the command is empty"))
	}
	return args
}

func (m *decoder) environment(n *yaml.Node) map[string]string {
	env, names := map[string]string{}, fields{}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		name := n.Content[i].Value
		if !variableName.MatchString(name) {
			m.fail(n.Content[i], fmt.Errorf("%.40q is not the name of an environment variable", name))
		}
		names[name] = func(n *yaml.Node) { env[name] = m.template(n) }
	}
	m.mapping(n, nil, names)
	return env
}

func (m *decoder) limit(n *yaml.Node) (d spec.Disclaimer) {
	m.mapping(n, []string{"scenarios", "clauses", "why", "source"}, fields{
		"scenarios": func(n *yaml.Node) {
			m.list(n, func(n *yaml.Node) {
				glob := m.line(n)
				if _, err := path.Match(glob, ""); err != nil {
					m.fail(n, fmt.Errorf("%.40q is not a glob", glob))
				}
				d.Scenarios = append(d.Scenarios, glob)
			})
		},
		"clauses": func(n *yaml.Node) {
			m.list(n, func(n *yaml.Node) { d.Clauses = append(d.Clauses, oneOf(m, n, "clause", spec.Clauses())) })
		},
		"why": func(n *yaml.Node) { d.Why = m.line(n) },
		"source": func(n *yaml.Node) {
			d.Source = m.line(n)
			if page, err := url.Parse(d.Source); err != nil || page.Host == "" || page.Scheme != "https" && page.Scheme != "http" {
				m.fail(n, errors.New("a source is the http or https address of the vendor's page that admits the limit"))
			}
		},
	})
	if len(d.Scenarios) == 0 || len(d.Clauses) == 0 {
		m.fail(n, errors.New("a limit needs at least one scenario and one clause"))
	}
	return d
}

func (m *decoder) claims(n *yaml.Node, c *spec.Claims) {
	m.mapping(n, nil, fields{
		"delivery": func(n *yaml.Node) {
			c.Delivery = oneOf(m, n, "delivery", []spec.Delivery{spec.BestEffort, spec.AtLeastOnce, spec.ExactlyOnceDelivery})
		},
		"max_repeats":       func(n *yaml.Node) { c.MaxRepeats = new(m.number(n, 0)) },
		"power_loss":        func(n *yaml.Node) { c.PowerLoss = m.flag(n) },
		"ordered":           func(n *yaml.Node) { c.Ordered = m.flag(n) },
		"scan_interval":     func(n *yaml.Node) { c.ScanInterval = m.duration(n, time.Millisecond, 5*time.Minute) },
		"startup":           func(n *yaml.Node) { c.Startup = m.duration(n, 0, 5*time.Minute) },
		"retry_interval":    func(n *yaml.Node) { c.RetryInterval = m.duration(n, time.Millisecond, time.Hour) },
		"rotate_grace":      func(n *yaml.Node) { c.RotateGrace = m.duration(n, 0, 1000*time.Hour) },
		"finds_rotated":     func(n *yaml.Node) { c.FindsRotated = m.flag(n) },
		"finds_missed":      func(n *yaml.Node) { c.FindsMissed = m.flag(n) },
		"ships_equal_files": func(n *yaml.Node) { c.ShipsEqualFiles = m.flag(n) },
		"ships_last_line":   func(n *yaml.Node) { c.ShipsLastLine = m.flag(n) },
		"finds_copies":      func(n *yaml.Node) { c.FindsCopies = m.flag(n) },
		"reads_in_place":    func(n *yaml.Node) { c.ReadsInPlace = m.flag(n) },
		"skips_holes":       func(n *yaml.Node) { c.SkipsHoles = m.flag(n) },
		"buffers":           func(n *yaml.Node) { c.Buffers = m.flag(n) },
		"max_line": func(n *yaml.Node) {
			m.mapping(n, []string{"bytes", "then"}, fields{
				"bytes": func(n *yaml.Node) { c.MaxLine.Bytes = m.number(n, 16) },
				"then": func(n *yaml.Node) {
					c.MaxLine.Then = oneOf(m, n, "treatment", []spec.Overflow{spec.Split, spec.Cut, spec.Skip})
				},
			})
		},
		"normalises": func(n *yaml.Node) {
			known := []spec.Normalisation{spec.DropsCR, spec.DropsBOM, spec.Trims, spec.DropsEmpty, spec.RepairsUTF8, spec.DropsNUL, spec.KeepsLF}
			m.list(n, func(n *yaml.Node) { c.Normalises = append(c.Normalises, oneOf(m, n, "normalisation", known)) })
		},
	})
}
