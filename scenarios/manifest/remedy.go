package manifest

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// remedies come after the other keys, since they are changes to those.
func (d *decoder) remedies(n *yaml.Node, s *subject.Subject) {
	d.list(n, func(n *yaml.Node) {
		r := d.remedy(n)
		if slices.ContainsFunc(s.Remedies, func(other subject.Remedy) bool { return other.Name == r.Name }) {
			d.fail(n, fmt.Errorf("there is a remedy named %s already", r.Name))
		}
		cured, err := s.With(r)
		if err == nil {
			err = checkTemplate(cured.Program.Config)
		}
		if err != nil {
			d.fail(n, err)
		}
		r.TestedOn = s.Name
		s.Remedies = append(s.Remedies, r)
	})
}

func (d *decoder) remedy(n *yaml.Node) (r subject.Remedy) {
	d.mapping(n, []string{"name", "setting", "source", "scenarios", "clauses"}, fields{
		"name": func(n *yaml.Node) {
			if r.Name = d.text(n); !isName(r.Name, "-") || len(r.Name) > longestName {
				d.fail(n, errors.New("the name of a remedy is letters, digits and hyphens, such as retry-for-ever"))
			}
		},
		"setting":   func(n *yaml.Node) { r.Setting = d.line(n) },
		"source":    func(n *yaml.Node) { r.Source = d.source(n, "describes the setting") },
		"scenarios": func(n *yaml.Node) { d.list(n, func(n *yaml.Node) { r.Scenarios = append(r.Scenarios, d.line(n)) }) },
		"trigger":   func(n *yaml.Node) { r.Trigger = spec.Trigger(d.line(n)) },
		"clauses":   func(n *yaml.Node) { r.Clauses = d.clauses(n) },
		"args":      func(n *yaml.Node) { r.Args = d.command(n) },
		"edits": func(n *yaml.Node) {
			d.list(n, func(n *yaml.Node) {
				var edit subject.Edit
				d.mapping(n, []string{"replace", "with"}, fields{
					"replace": func(n *yaml.Node) { edit.Replace = d.text(n) },
					"with":    func(n *yaml.Node) { edit.With = d.text(n) },
				})
				r.Edits = append(r.Edits, edit)
			})
		},
	})
	if len(r.Scenarios) == 0 || len(r.Clauses) == 0 || len(r.Edits)+len(r.Args) == 0 {
		d.fail(n, errors.New("a remedy needs at least one scenario, one clause, and edits or args"))
	}
	return r
}

func (d *decoder) clauses(n *yaml.Node) (clauses []spec.Clause) {
	d.list(n, func(n *yaml.Node) { clauses = append(clauses, oneOf(d, n, "clause", spec.Clauses())) })
	return clauses
}
