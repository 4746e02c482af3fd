package script

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Dialect is the part of the language that is for one kind of subject. A scenario does not
// name its kind: it is for the first whose dialect has all of its steps and settings.
type Dialect struct {
	// Name completes the phrase "a scenario is for".
	Name     string
	Verbs    map[string]Verb
	Settings map[string]Setting
	// Complete, if set, fills in the defaults of a script, or says what it lacks.
	Complete func(*Script) error
}

// A Verb is how one kind of step is written. Only Usage and Read have to agree where kinds
// share a verb, and one that leaves both out only adds options to it.
type Verb struct {
	// Usage shows the arguments that Read takes.
	Usage   string
	Read    func(*Args, *Step)
	Options []*Option
	// Check, if set, holds the script's ith step to the settings and to the other steps.
	Check func(s *Script, i int) error
	// Writes, if set, counts what a step stores, for the limits.
	Writes func(*Step) (records, bytes int)
	// Needs is what it takes of a world, beyond files and a process.
	Needs spec.Capability
	// Instant says that the step gives the subject no time, and Concurrent that it has
	// clients which may run as goroutines.
	Instant, Concurrent bool

	// finish runs once the options have been read.
	finish func(*Args, *Step)
}

// A Setting is a line that describes the whole scenario, wherever it stands.
type Setting struct {
	Usage string
	Read  func(*Args, *Script)
	// Many says that the line may repeat.
	Many bool
	// pin marks the lines of a saved run.
	pin bool
}

// A Language is the common steps and settings, and those of some kinds.
type Language struct {
	dialects []Dialect
	verbs    map[string]*Verb
	settings map[string]Setting
}

// NewLanguage takes the plainest kinds first. It panics if two of them write one verb in
// different ways, since a step is read before the kind of its scenario is known.
func NewLanguage(dialects ...Dialect) *Language {
	l := &Language{dialects: dialects, verbs: map[string]*Verb{}, settings: maps.Clone(commonSettings)}
	l.add(commonVerbs)
	for _, kind := range dialects {
		l.add(kind.Verbs)
		maps.Copy(l.settings, kind.Settings)
	}
	return l
}

func (l *Language) add(verbs map[string]Verb) {
	for name, verb := range verbs {
		known := l.verbs[name]
		if known == nil {
			l.verbs[name] = &verb
			continue
		}
		if verb.Usage != "" && verb.Usage != known.Usage {
			panic(fmt.Sprintf("the step %s is written both as %q and as %q", name, known.Usage, verb.Usage))
		}
		for _, option := range verb.Options {
			if !slices.Contains(known.Options, option) {
				known.Options = append(slices.Clip(known.Options), option)
			}
		}
	}
}

// has reports whether a scenario of the kind may have a step or a setting.
func (k *Dialect) has(name string) bool {
	_, verb := k.Verbs[name]
	_, setting := k.Settings[name]
	_, commonVerb := commonVerbs[name]
	_, commonSetting := commonSettings[name]
	return verb || setting || commonVerb || commonSetting
}
