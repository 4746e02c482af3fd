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
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/internal/suggest"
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

// Cured finds a built-in subject with some of its remedies, by a name such as
// "rsyslog-defaults+retry". It returns nil for a name of any other form.
func Cured(name string) (*subject.Subject, error) {
	words := strings.Split(name, "+")
	if len(words) == 1 {
		return nil, nil
	}
	all := All()
	i := slices.IndexFunc(all, func(s *subject.Subject) bool { return s.Name == words[0] })
	if i < 0 {
		return nil, nil
	}
	s := all[i]
	for _, word := range words[1:] {
		var known []string
		for _, r := range s.Remedies {
			known = append(known, r.Name)
		}
		at := slices.Index(known, word)
		if len(known) == 0 {
			return nil, fmt.Errorf("%s has no remedy to add", s.Name)
		} else if at < 0 {
			return nil, suggest.Unknown("remedy", word, known)
		}
		var err error
		if s, err = s.With(s.Remedies[at]); err != nil {
			return nil, err
		}
	}
	return s, nil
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
	for i := range s.Remedies {
		// Only those of the bundled manifests have been proved.
		if r := &s.Remedies[i]; r.TestedOn == s.Name {
			r.TestedOn = ""
		}
	}
	if s.Program.Manifest, err = filepath.Abs(path); err != nil {
		return nil, fmt.Errorf("finding %s: %w", path, err)
	}
	return s, nil
}
