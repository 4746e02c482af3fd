// Package mutants measures the harness: it plants one bug at a time in the
// reference, and requires a scenario to fail by the clause that the bug should
// violate. fuzz/mutants/README.md gives the method and the format of the files in planted/.
//
// A bug is either a wrapper in package subjects, or edits to the reference's source
// that are compiled with `go build -overlay`. No source file is ever changed.
//
// Its names may change from one release to the next.
package mutants

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const (
	fileFormat = 1
	extension  = ".txtar"
	reference  = "reference"
)

// A Mutant is the reference with one bug.
type Mutant struct {
	// Part is where the bug is, and Name is unique among all parts.
	Part, Name string
	// Bug says in a sentence what is wrong.
	Bug string
	// Clause must be violated.
	Clause spec.Clause
	// Scenario is tried first. It may be empty.
	Scenario string
	// Pinned mutants play no scenario but that one.
	Pinned bool
	// Program has it run as a process, for a bug that no simulation shows. All scenarios
	// would take minutes then, so it is pinned too.
	Program bool
	// Edits plant the bug. With none, the subject mutant/Name has it.
	Edits []Edit
}

// An Edit replaces text that stands exactly once in a file of the module.
type Edit struct{ File, Old, New string }

func (m Mutant) String() string { return m.Part + "/" + m.Name }

// Subject is the name by which the mutant's build knows it.
func (m Mutant) Subject() string {
	if len(m.Edits) > 0 {
		return reference
	}
	return "mutant/" + m.Name
}

//go:embed planted
var planted embed.FS

// All returns the planted mutants, by part and then by name.
func All() ([]Mutant, error) {
	paths, _ := fs.Glob(planted, "planted/*/*") // The pattern is valid.
	all := make([]Mutant, len(paths))
	for i, file := range paths {
		text, err := planted.ReadFile(file)
		if err == nil {
			all[i], err = parse(file, text)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
	}
	return all, nil
}

func parse(file string, text []byte) (Mutant, error) {
	archive := txtar.Parse(text)
	var head struct {
		Format        int
		Bug, Scenario string
		Clause        spec.Clause
		Program       bool
	}
	decoder := yaml.NewDecoder(bytes.NewReader(archive.Comment))
	decoder.KnownFields(true)
	if err := decoder.Decode(&head); err != nil {
		return Mutant{}, fmt.Errorf("its heading: %w", err)
	}
	m := Mutant{
		Part: path.Base(path.Dir(file)), Name: strings.TrimSuffix(path.Base(file), extension),
		Bug: head.Bug, Clause: head.Clause, Scenario: head.Scenario, Program: head.Program, Pinned: head.Program,
	}
	switch _, known := familiesOf[m.Part]; {
	case head.Format != fileFormat:
		return m, fmt.Errorf("it has format %d, and only format %d is known", head.Format, fileFormat)
	case !known:
		return m, fmt.Errorf("%q is not a part of the reference", m.Part)
	case m.Bug == "":
		return m, errors.New("it does not say what the bug is")
	case !slices.Contains(spec.Clauses(), m.Clause):
		return m, fmt.Errorf("%q is not a clause", m.Clause)
	case m.Program && len(archive.Files) == 0:
		return m, errors.New("a wrapper cannot be run as a program")
	}
	for _, section := range archive.Files {
		edit, err := parseEdit(section.Name, string(section.Data))
		if err != nil {
			return m, fmt.Errorf("an edit of %s: %w", section.Name, err)
		}
		m.Edits = append(m.Edits, edit)
	}
	return m, nil
}

// parseEdit reads lines marked as in a diff. The last line feed is left out, so an
// edit can start and end inside a line.
func parseEdit(file, text string) (Edit, error) {
	// A bug in the harness would make any mutant look caught.
	if !strings.HasPrefix(path.Clean(file), reference+"/") {
		return Edit{}, errors.New("only the reference may be changed")
	}
	var before, after []string
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		switch mark, rest := line[:min(1, len(line))], line[min(1, len(line)):]; mark {
		case "-":
			before = append(before, rest)
		case "+":
			after = append(after, rest)
		case " ", "":
			before, after = append(before, rest), append(after, rest)
		default:
			return Edit{}, fmt.Errorf("the line %q starts with none of -, + and a space", line)
		}
	}
	edit := Edit{file, strings.Join(before, "\n"), strings.Join(after, "\n")}
	if edit.Old == edit.New {
		return Edit{}, errors.New("it changes nothing")
	}
	return edit, nil
}

// sources returns the edited text of each file that the mutant changes, by its
// path below the module's root.
func (m Mutant) sources(root string) (map[string]string, error) {
	edited := map[string]string{}
	for _, edit := range m.Edits {
		text, seen := edited[edit.File]
		if !seen {
			data, err := os.ReadFile(filepath.Join(root, edit.File))
			if err != nil {
				return nil, err
			}
			text = string(data)
		}
		if n := strings.Count(text, edit.Old); n != 1 {
			return nil, fmt.Errorf("%s holds %q %d times, and not once", edit.File, edit.Old, n)
		}
		edited[edit.File] = strings.Replace(text, edit.Old, edit.New, 1)
	}
	return edited, nil
}
