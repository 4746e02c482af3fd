package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkWhole decides what kind of scenario it is, and refuses a mixture.
func (p *parser) checkWhole() error {
	s := p.script
	if len(s.Steps) == 0 {
		return p.errorAt(0, errors.New("the scenario has no steps"))
	}
	possible, decidedOn := slices.Clone(p.dialects), 0
	narrow := func(name string, line int) error {
		before := len(possible)
		if possible = slices.DeleteFunc(possible, func(k Dialect) bool { return !k.has(name) }); len(possible) == 0 {
			return p.errorAt(line, fmt.Errorf("this cannot share a scenario with line %d: a scenario is for %s", decidedOn, p.kindNames()))
		}
		if len(possible) < before {
			decidedOn = line
		}
		return nil
	}
	for i := range s.Steps {
		if err := narrow(s.Steps[i].Name, s.Steps[i].Line); err != nil {
			return err
		}
		if err := s.checkStep(i); err != nil {
			return p.errorAt(s.Steps[i].Line, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.set)) {
		if err := narrow(name, p.set[name]); err != nil {
			return err
		}
	}
	kind := possible[0]
	if s.Kind = kind.Name; kind.Complete != nil {
		if err := kind.Complete(s); err != nil {
			return p.errorAt(decidedOn, err)
		}
	}
	return nil
}

func (l *Language) kindNames() string {
	var names []string
	for _, kind := range l.dialects {
		names = append(names, kind.Name)
	}
	// It takes two to disagree.
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// checkStep holds a step to the settings and to the other steps.
func (s *Script) checkStep(i int) error {
	step := &s.Steps[i]
	for _, o := range step.Verb.Options {
		if o.Check != nil && step.Given(o) {
			if err := o.Check(s, step, step.Number(o)); err != nil {
				return err
			}
		}
	}
	if step.Verb.Check == nil {
		return nil
	}
	return step.Verb.Check(s, i)
}
