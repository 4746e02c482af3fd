package script

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An Option is a named argument of a step. Unless it is a Flag or has a Read, its value is
// a number from Least to Most.
type Option struct {
	Name        string
	Flag        bool
	Least, Most int
	Read        func(a *Args, s *Step, value Word)
	// Check, if set, holds a step that has the option to the settings.
	Check func(s *Script, step *Step, number int) error
	// Needs is what it takes of a world or a subject.
	Needs spec.Capability
}

// Flag is an option that takes no value.
func Flag(name string) *Option { return &Option{Name: name, Flag: true} }

// Number is an option whose value is a whole number.
func Number(name string, least, most int) *Option {
	return &Option{Name: name, Least: least, Most: most}
}

// Size is the length of each record that a step makes up.
var Size = Number("size", 1, MaxBytes)

// Values are the options that were given, with their numbers.
type Values map[*Option]int

// Given reports whether the option was.
func (v Values) Given(o *Option) bool {
	_, given := v[o]
	return given
}

// Number is the option's value, or 0 if it was not given.
func (v Values) Number(o *Option) int { return v[o] }

// Set gives an option a value, in place of any that it had.
func (v *Values) Set(o *Option, number int) {
	if *v == nil {
		*v = Values{}
	}
	(*v)[o] = number
}

func (a *Args) readOptions(s *Step, options []*Option) {
	if len(options) == 0 {
		a.end()
	}
	var known []string
	for _, o := range options {
		known = append(known, o.Name)
	}
	for _, w := range a.words {
		name, valued := cmp.Or(w.name, w.Text), w.name != ""
		if a.Among("option", name, known); a.err != nil {
			return
		}
		o, number := options[slices.Index(known, name)], 0
		switch {
		case o.Flag && valued:
			a.Fail(fmt.Errorf("option %s takes no value", name))
		case !o.Flag && !valued:
			a.Fail(fmt.Errorf("option %s needs a value: %[1]s=…", name))
		case o.Read != nil:
			o.Read(a, s, w)
		case valued:
			number = a.Number(name, w.Text, o.Least, o.Most)
		}
		s.Set(o, number)
	}
}
