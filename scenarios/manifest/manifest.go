// Package manifest reads the YAML file that describes a program, and renders its
// templates. docs/reference.md lists its keys.
//
// A manifest means what it does to any other reader of YAML: nothing in it is repaired,
// and a mistake is refused with its line. It names a command to run, so it is trusted
// as a script is, and its templates may do all that text/template can. What they take
// from the environment is kept out of results, as [Secrets] and [Renderer] describe.
//
// Its names may change from one release to the next.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// MaxBytes bounds a manifest.
const MaxBytes = 1 << 20

// newestFormat is the newest version. A manifest that names none is version 1.
const newestFormat = 1

const longestName = 80

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// isName reports whether text starts with a letter or a digit, and goes on with those
// and the punctuation. As a pattern, this would add milliseconds to the start of every supervisor process.
func isName(text, punctuation string) bool {
	for i, r := range text {
		if !unicode.In(r, unicode.L, unicode.N) && (i == 0 || !unicode.IsMark(r) && !strings.ContainsRune(punctuation, r)) {
			return false
		}
	}
	return text != ""
}

// Parse reads the description of a shipper or a log. bundled has the manifests that it may extend,
// and may be nil. Its errors start with the file and the line.
func Parse(file string, data []byte, bundled fs.FS) (*subject.Subject, error) {
	root, err := readYAML(file, string(usertext.Clean(data)))
	if err != nil {
		return nil, err
	}
	d := decoder{file: file}
	s := d.base(root, bundled)
	// It is read first, since it decides which other keys there are.
	if n := valueOf(root, "kind"); n != nil {
		isLog := oneOf(&d, n, "kind", []string{shipperKind, logKind}) == logKind
		if d.extends && isLog != s.Program.Log {
			d.fail(n, errors.New("the manifest that it extends is of the other kind"))
		}
		s.Program.Log = isLog
	}
	if s.Program.Log {
		d.log(root, s)
	} else {
		d.shipper(root, s)
	}
	if n := valueOf(root, "remedies"); n != nil {
		d.remedies(n, s)
	}
	return s, d.err
}

// The kinds of program that a manifest can describe.
const (
	shipperKind = "shipper"
	logKind     = "log"
)

// program reads the keys that every manifest has, and those of its kind.
func (d *decoder) program(root *yaml.Node, s *subject.Subject, required []string, own fields) {
	var pattern *yaml.Node
	maps.Copy(own, fields{
		"kind": func(*yaml.Node) {}, "extends": func(*yaml.Node) {}, "remedies": func(*yaml.Node) {},
		"format": func(n *yaml.Node) {
			if version := d.number(n, 1); version > newestFormat {
				d.fail(n, fmt.Errorf("format %d is from a newer shipwreck; this one reads format %d", version, newestFormat))
			}
		},
		"name": func(n *yaml.Node) {
			if s.Name = d.text(n); !isName(s.Name, "._+/ -") || utf8.RuneCountInString(s.Name) > longestName {
				d.fail(n, fmt.Errorf("a name is up to 80 letters, digits, plain spaces and . _ + / -, and starts with a letter or digit; this is %.100q", s.Name))
			}
		},
		"summary": func(n *yaml.Node) { s.Summary = d.text(n) },
		"command": func(n *yaml.Node) { s.Program.Command = d.command(n) },
		"version": func(n *yaml.Node) {
			if s.Program.Version = d.command(n); pattern == nil {
				s.Program.VersionPattern = ""
			}
		},
		"version_pattern": func(n *yaml.Node) {
			s.Program.VersionPattern, pattern = d.text(n), n
			if _, err := regexp.Compile(s.Program.VersionPattern); err != nil {
				d.fail(n, err)
			}
		},
		"install": func(n *yaml.Node) { s.Program.Install = d.line(n) },
		"syncs":   func(n *yaml.Node) { s.Program.Syncs = d.line(n) },
		"env":     func(n *yaml.Node) { s.Program.Env = d.environment(n, s.Program.Env) },
		"config":  func(n *yaml.Node) { s.Program.Config = d.template(n) },
		"config_name": func(n *yaml.Node) {
			if s.Program.ConfigName = d.text(n); !isName(s.Program.ConfigName, "._+-") || len(s.Program.ConfigName) > longestName {
				d.fail(n, errors.New("config_name is a plain file name, such as shipper.yaml"))
			}
		},
		"limits": func(n *yaml.Node) {
			d.list(n, func(n *yaml.Node) { s.Limits = append(s.Limits, d.limit(n)) })
		},
	})
	if required = append([]string{"name", "command"}, required...); d.extends {
		required = required[:1]
	}
	d.mapping(root, required, own)
	if pattern != nil && s.Program.Version == nil {
		d.fail(pattern, errors.New("version_pattern needs a version command"))
	}
}

func (d *decoder) log(root *yaml.Node, s *subject.Subject) {
	d.program(root, s, nil, fields{
		"trims": func(n *yaml.Node) { s.Program.NoTrim = !d.flag(n) },
		"claims": func(n *yaml.Node) {
			d.mapping(n, nil, fields{
				"power_loss":     func(n *yaml.Node) { s.Claims.PowerLoss = d.flag(n) },
				"splits_batches": func(n *yaml.Node) { s.Claims.SplitsBatches = d.flag(n) },
				"startup":        func(n *yaml.Node) { s.Claims.Startup = d.duration(n, 0, 5*time.Minute) },
			})
		},
	})
}

func (d *decoder) shipper(root *yaml.Node, s *subject.Subject) {
	var field *yaml.Node
	pipeline := pipelineReader{decoder: d}
	own := pipeline.fields()
	maps.Copy(own, fields{
		"sink":       func(n *yaml.Node) { s.Program.Sink = oneOf(d, n, "sink", sink.Names()) },
		"sink_field": func(n *yaml.Node) { s.Program.SinkField, field = d.line(n), n },
		"features": func(n *yaml.Node) {
			d.list(n, func(n *yaml.Node) { s.Features = append(s.Features, oneOf(d, n, "feature", spec.Features())) })
		},
		"encodings": func(n *yaml.Node) {
			d.list(n, func(n *yaml.Node) {
				name := strings.ToLower(d.text(n))
				if spec.EncodingNamed(name) == nil {
					d.fail(n, fmt.Errorf("%.40q is not the IANA name of a known encoding, such as utf-16le", name))
				}
				s.Encodings, s.Features = append(s.Encodings, name), append(s.Features, spec.FeatureEncoding)
			})
		},
		"decode": func(n *yaml.Node) {
			d.list(n, func(n *yaml.Node) {
				s.Decodes = append(s.Decodes, oneOf(d, n, "policy", []string{"replace", "ignore", "fail"}))
				s.Features = append(s.Features, spec.FeatureDecode)
			})
		},
		"rotated_files": func(n *yaml.Node) {
			s.Rotated = oneOf(d, n, "place", []subject.Rotated{subject.Anywhere, subject.Outside, subject.Inside})
		},
		"claims": func(n *yaml.Node) { d.claims(n, &s.Claims) },
	})
	d.program(root, s, []string{"sink"}, own)
	pipeline.finish(root, s)
	s.Claims.Delivery = cmp.Or(s.Claims.Delivery, spec.AtLeastOnce)
	if field != nil && !sink.Structured(s.Program.Sink) {
		d.fail(field, fmt.Errorf("the sink %s takes whole lines, and has no fields", s.Program.Sink))
	}
	slices.Sort(s.Features)
	s.Features = slices.Compact(s.Features)
}

func (d *decoder) command(n *yaml.Node) (args []string) {
	d.list(n, func(arg *yaml.Node) { args = append(args, d.template(arg)) })
	if len(args) == 0 || args[0] == "" {
		d.fail(n, errors.New("the command is empty"))
	}
	return args
}

func (d *decoder) environment(n *yaml.Node, inherited map[string]string) map[string]string {
	env, names := map[string]string{}, fields{}
	maps.Copy(env, inherited)
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		name := n.Content[i].Value
		if !variableName.MatchString(name) {
			d.fail(n.Content[i], fmt.Errorf("%.40q is not the name of an environment variable", name))
		}
		names[name] = func(n *yaml.Node) { env[name] = d.template(n) }
	}
	d.mapping(n, nil, names)
	return env
}

func (d *decoder) limit(n *yaml.Node) (limit spec.Disclaimer) {
	d.mapping(n, []string{"scenarios", "clauses", "why", "source"}, fields{
		"scenarios": func(n *yaml.Node) {
			d.list(n, func(n *yaml.Node) {
				glob := d.line(n)
				if _, err := path.Match(glob, ""); err != nil {
					d.fail(n, fmt.Errorf("%.40q is not a glob", glob))
				}
				limit.Scenarios = append(limit.Scenarios, glob)
			})
		},
		"clauses": func(n *yaml.Node) { limit.Clauses = d.clauses(n) },
		"why":     func(n *yaml.Node) { limit.Why = d.line(n) },
		"source":  func(n *yaml.Node) { limit.Source = d.source(n, "admits the limit") },
	})
	if len(limit.Scenarios) == 0 || len(limit.Clauses) == 0 {
		d.fail(n, errors.New("a limit needs at least one scenario and one clause"))
	}
	return limit
}

func (d *decoder) source(n *yaml.Node, says string) string {
	address := d.line(n)
	if page, err := url.Parse(address); err != nil || page.Host == "" || page.Scheme != "https" && page.Scheme != "http" {
		d.fail(n, errors.New("a source is the http or https address of the vendor's page that "+says))
	}
	return address
}

func (d *decoder) claims(n *yaml.Node, c *spec.Claims) {
	d.mapping(n, nil, fields{
		"delivery": func(n *yaml.Node) {
			c.Delivery = oneOf(d, n, "delivery", []spec.Delivery{spec.BestEffort, spec.AtLeastOnce, spec.ExactlyOnceDelivery})
		},
		"max_repeats":         func(n *yaml.Node) { c.MaxRepeats = new(d.number(n, 0)) },
		"power_loss":          func(n *yaml.Node) { c.PowerLoss = d.flag(n) },
		"ordered":             func(n *yaml.Node) { c.Ordered = d.flag(n) },
		"scan_interval":       func(n *yaml.Node) { c.ScanInterval = d.duration(n, time.Millisecond, 5*time.Minute) },
		"startup":             func(n *yaml.Node) { c.Startup = d.duration(n, 0, 5*time.Minute) },
		"retry_interval":      func(n *yaml.Node) { c.RetryInterval = d.duration(n, time.Millisecond, time.Hour) },
		"send_timeout":        func(n *yaml.Node) { c.SendTimeout = d.duration(n, time.Millisecond, time.Hour) },
		"rotate_grace":        func(n *yaml.Node) { c.RotateGrace = d.duration(n, 0, 1000*time.Hour) },
		"finds_rotated":       func(n *yaml.Node) { c.FindsRotated = d.flag(n) },
		"finds_missed":        func(n *yaml.Node) { c.FindsMissed = d.flag(n) },
		"ships_equal_files":   func(n *yaml.Node) { c.ShipsEqualFiles = d.flag(n) },
		"ships_last_line":     func(n *yaml.Node) { c.ShipsLastLine = d.flag(n) },
		"finds_copies":        func(n *yaml.Node) { c.FindsCopies = d.flag(n) },
		"reads_in_place":      func(n *yaml.Node) { c.ReadsInPlace = d.flag(n) },
		"skips_holes":         func(n *yaml.Node) { c.SkipsHoles = d.flag(n) },
		"buffers":             func(n *yaml.Node) { c.Buffers = d.flag(n) },
		"keeps_refused":       func(n *yaml.Node) { c.KeepsRefused = d.flag(n) },
		"dead_letters":        func(n *yaml.Node) { c.DeadLetters = d.stateGlob(n) },
		"reads_removed":       func(n *yaml.Node) { c.ReadsRemoved = d.flag(n) },
		"reads_preallocated":  func(n *yaml.Node) { c.ReadsPreallocated = d.flag(n) },
		"holds_files":         func(n *yaml.Node) { c.HoldsFiles = d.flag(n) },
		"repairs_state":       func(n *yaml.Node) { c.RepairsState = d.flag(n) },
		"budgets_descriptors": func(n *yaml.Node) { c.BudgetsDescriptors = d.flag(n) },
		"renews_grace":        func(n *yaml.Node) { c.RenewsGrace = d.flag(n) },
		"finds_empty":         func(n *yaml.Node) { c.FindsEmpty = d.flag(n) },
		"drains_removed":      func(n *yaml.Node) { c.DrainsRemoved = d.flag(n) },
		"rereads_rotated":     func(n *yaml.Node) { c.RereadsRotated = d.flag(n) },
		"outlives_stderr":     func(n *yaml.Node) { c.OutlivesStderr = d.flag(n) },
		"max_memory":          func(n *yaml.Node) { c.MaxMemory = d.memory(n) },
		"max_line": func(n *yaml.Node) {
			d.mapping(n, []string{"bytes", "then"}, fields{
				"bytes": func(n *yaml.Node) { c.MaxLine.Bytes = d.number(n, 16) },
				"then": func(n *yaml.Node) {
					c.MaxLine.Then = oneOf(d, n, "treatment", []spec.Overflow{spec.Split, spec.Cut, spec.Skip})
				},
			})
		},
		"normalises": func(n *yaml.Node) {
			known := []spec.Normalisation{spec.DropsCR, spec.DropsBOM, spec.Trims, spec.DropsEmpty, spec.RepairsUTF8, spec.DropsNUL, spec.KeepsLF}
			c.Normalises = nil
			d.list(n, func(n *yaml.Node) { c.Normalises = append(c.Normalises, oneOf(d, n, "normalisation", known)) })
		},
	})
}
