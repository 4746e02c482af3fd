package subject

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Remedy is a change to a program's settings under which some scenarios no longer violate some clauses.
type Remedy struct {
	spec.Remedy
	Scenarios []string
	Clauses   []spec.Clause
	// Edits make the change in the configuration, and Args are added to the command.
	Edits []Edit
	Args  []string
}

// An Edit replaces a text that the template of a configuration has exactly once.
type Edit struct{ Replace, With string }

// Cures reports whether the remedy was tested on that violation.
func (r Remedy) Cures(scenario string, clause spec.Clause) bool {
	return slices.Contains(r.Scenarios, scenario) && slices.Contains(r.Clauses, clause)
}

// Advises reports whether it may help a subject that has inherited it, and that is run on other scenarios.
func (r Remedy) Advises(s *Subject, clause spec.Clause) bool {
	return r.Trigger != "" && r.TestedOn != "" && s.Program.Manifest != "" && slices.Contains(r.Clauses, clause)
}

// With returns a copy of the subject that has the remedy's settings, and is named SUBJECT+REMEDY.
func (s *Subject) With(r Remedy) (*Subject, error) {
	cured, program := *s, *s.Program
	cured.Name, cured.Program, program.Command = s.Name+"+"+r.Name, &program, slices.Concat(program.Command, r.Args)
	cured.Remedies = slices.DeleteFunc(slices.Clone(s.Remedies), func(other Remedy) bool { return other.Name == r.Name })
	for _, edit := range r.Edits {
		if n := strings.Count(program.Config, edit.Replace); n != 1 {
			return nil, fmt.Errorf("the remedy %s replaces %.80q, which the config of %s has %d times and not once", r.Name, edit.Replace, s.Name, n)
		}
		program.Config = strings.Replace(program.Config, edit.Replace, edit.With, 1)
	}
	return &cured, nil
}
