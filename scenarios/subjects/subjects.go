// Package subjects holds the built-in subjects: the reference, its mutants, and
// the manifests of other shippers and logs.
//
// Its names may change from one release to the next.
package subjects

import (
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects/classic/jafka"
	"github.com/shipwreck/shipwreck/scenarios/subjects/classic/nifi"
	"github.com/shipwreck/shipwreck/scenarios/subjects/classic/spooldir"
	"github.com/shipwreck/shipwreck/scenarios/subjects/classic/taildir"
)

//go:embed manifests
var manifests embed.FS

// All returns the built-in subjects, the reference first.
func All() []*subject.Subject {
	all := []*subject.Subject{Reference()}
	entries, _ := manifests.ReadDir("manifests") // It is embedded.
	for _, entry := range entries {
		text, _ := manifests.ReadFile("manifests/" + entry.Name())
		s, err := manifest.Parse(entry.Name(), text, nil)
		if err != nil {
			panic(fmt.Sprintf("an embedded manifest is broken: %v", err))
		}
		all = append(all, s)
	}
	all = append(all, taildir.Subject(), spooldir.Subject(), spooldir.Subject16())
	all = append(all, jafka.Subject(), nifi.Subject())
	return append(all, Mutants()...)
}

// Load reads a user's manifest.
func Load(path string) (*subject.Subject, error) {
	text, err := usertext.ReadFile(path, manifest.MaxBytes)
	if err != nil {
		return nil, err
	}
	bundled, _ := fs.Sub(manifests, "manifests") // The name is valid.
	s, err := manifest.Parse(path, text, bundled)
	if err != nil {
		return nil, err
	}
	if s.Program.Manifest, err = filepath.Abs(path); err != nil {
		return nil, fmt.Errorf("finding %s: %w", path, err)
	}
	return s, nil
}
