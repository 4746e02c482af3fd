package scenarios

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/pairs"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

const extension = ".scenario"

// A Scenario is a parsed scenario file. It never changes.
type Scenario struct {
	name   string
	script *script.Script
	// builtIn says that it is of the catalogue.
	builtIn bool
}

// Name is family/name for a scenario of the catalogue.
func (s *Scenario) Name() string { return s.name }

// Summary is the comment at the top of its file.
func (s *Scenario) Summary() string { return s.script.Summary }

// Digest changes with the scenario's settings, steps and saved choices, and not with its comments.
func (s *Scenario) Digest() string { return s.script.Digest() }

// Subject names the subject of a saved run, and is empty for any other scenario.
func (s *Scenario) Subject() string { return s.script.Subject }

// Concerns reports whether the scenario is for the kind of thing that the subject
// is, such as a shipper or a log. The family "yours" is only for one with a rotation of its own.
func (s *Scenario) Concerns(subj *subject.Subject) bool {
	return s.kind().Concerns(subj) && (!s.builtIn || !s.script.Rotates() || subj.Pipeline().Rotates())
}

// HasImage reports whether it is a saved failure that replays only the recovery from a crashed disk.
func (s *Scenario) HasImage() bool { return s.script.Image != nil }

func (s *Scenario) kind() *play.Kind { return kinds.Of(s.script) }

// Parse reads a scenario, and plays it once with no subject to find the steps
// that cannot apply. An error names the file and the line. The scenario takes the
// file's name, without its directory and extension.
func Parse(file string, text []byte) (*Scenario, error) {
	parsed, err := kinds.Parse(file, text)
	if err != nil {
		return nil, err
	}
	if err := sim.Rehearse(parsed); err != nil {
		return nil, err
	}
	name := parsed.Scenario
	if name == "" {
		name = strings.TrimSuffix(filepath.Base(file), extension)
	}
	return &Scenario{name: name, script: parsed}, nil
}

// Load reads a scenario file, as [Parse] does.
func Load(path string) (*Scenario, error) {
	text, err := usertext.ReadFile(path, script.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

//go:embed catalog
var catalogFiles embed.FS

// Catalog returns the built-in scenarios, in the order of their names: the files under
// catalog, and the family that package pairs makes.
func Catalog() []*Scenario { return slices.Clone(catalog()) }

var catalog = sync.OnceValue(func() []*Scenario {
	var all []*Scenario
	add := func(name string, text []byte) {
		parsed, err := kinds.Parse("catalog/"+name+extension, text)
		if err != nil {
			panic(fmt.Sprintf("the built-in catalogue is broken: %v", err))
		}
		all = append(all, &Scenario{name: name, script: parsed, builtIn: true})
	}
	paths, _ := fs.Glob(catalogFiles, "catalog/*/*"+extension) // The pattern is valid.
	for _, path := range paths {
		text, _ := catalogFiles.ReadFile(path) // It is embedded.
		add(strings.TrimSuffix(strings.TrimPrefix(path, "catalog/"), extension), text)
	}
	for name, text := range pairs.Scenarios() {
		add(name, []byte(text))
	}
	slices.SortFunc(all, func(a, b *Scenario) int { return strings.Compare(a.name, b.name) })
	return all
})

// Replay plays a saved run once more, with its profile and its choices. For a Go
// subject that has not changed, the history is the same byte for byte. A scenario
// with no saved choices is played as it is written. If it has a saved disk, a log's driver
// only recovers that.
func Replay(ctx context.Context, subj *subject.Subject, saved *Scenario) (*Outcome, error) {
	// The parser has checked the name, and none at all means the default.
	profile, _ := script.ProfileNamed(saved.script.Profile)
	if subj.Program != nil && !saved.script.JudgedByProfile {
		profile = faults.Profile{}
	}
	options := Options{Profile: profile, Choices: faults.Saved(saved.script.Choices, nil)}
	return Run(ctx, subj, saved, options)
}

// Broke lists the clauses that a saved run violated when it was saved.
func (s *Scenario) Broke() []spec.Clause { return slices.Clone(s.script.Broke) }
