package manifest

import (
	"fmt"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/internal/suggest"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

const extension = ".yaml"

// valueOf finds a key ahead of its turn. It is nil if that is missing or has no value.
func valueOf(root *yaml.Node, key string) *yaml.Node {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if value := unalias(root.Content[i+1]); root.Content[i].Value == key && value.Tag != "!!null" {
			return value
		}
	}
	return nil
}

// base returns what a manifest starts from: the one that it extends, or nothing.
func (d *decoder) base(root *yaml.Node, bundled fs.FS) *subject.Subject {
	n := valueOf(root, "extends")
	if d.extends = n != nil; !d.extends {
		return &subject.Subject{Program: &subject.Program{}}
	}
	s, err := readBundled(bundled, d.text(n))
	if err != nil {
		d.fail(n, err)
		return &subject.Subject{Program: &subject.Program{}}
	}
	s.Summary = ""
	if valueOf(root, "sink") != nil {
		s.Program.SinkField = ""
	}
	if valueOf(root, "files") != nil || valueOf(root, "config") != nil {
		forgetConfiguration(s)
		// What the program does to a line unless it is told otherwise is the best guess for another configuration.
		// So is what cures its defaults.
		if plain, err := readBundled(bundled, n.Value+"-defaults"); err == nil {
			s.Claims.MaxLine, s.Claims.Normalises, s.Remedies = plain.Claims.MaxLine, plain.Claims.Normalises, plain.Remedies
		}
	}
	return s
}

func readBundled(bundled fs.FS, name string) (*subject.Subject, error) {
	var names []string
	if bundled != nil {
		if text, err := fs.ReadFile(bundled, name+extension); err == nil {
			return Parse(name+extension, text, nil)
		}
		names, _ = fs.Glob(bundled, "*"+extension) // The pattern is valid.
	}
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], extension)
	}
	return nil, fmt.Errorf("extends names a bundled manifest: %w", suggest.Unknown("manifest", name, names))
}

// forgetConfiguration drops what held only with the configuration that is being replaced. To hold
// another to its intervals would call a slow pipeline lossy.
func forgetConfiguration(s *subject.Subject) {
	s.Program.Config, s.Program.Syncs = "", ""
	s.Features, s.Encodings, s.Decodes = nil, nil, nil
	c := &s.Claims
	c.ScanInterval, c.Startup, c.RetryInterval, c.SendTimeout, c.DeadLetters = 0, 0, 0, 0, ""
}
