// Package kinds lists the kinds of subject, and parses scenarios for them.
//
// Each kind is a [play.Kind] in a package below this one. Nothing else in the harness tells
// one from another, so a new kind is its package and an entry in the list here, or a call of
// [Register]. It runs Go subjects; package program has to know how to start a program of it.
//
// Its names may change from one release to the next.
package kinds

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/kinds/logs"
	"github.com/shipwreck/shipwreck/scenarios/kinds/queues"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// all has the plainest kinds first, since a scenario is for the first that it fits.
var all = []*play.Kind{shipper.Follower, shipper.Spooler, logs.Log, logs.Broker, queues.Kind}

var language = languageOfAll()

func languageOfAll() *script.Language {
	var parts []script.Dialect
	for _, kind := range all {
		parts = append(parts, kind.Dialect)
	}
	return script.NewLanguage(parts...)
}

// Register adds a kind to the end of the list. It is for init functions, and is not safe
// while scenarios are parsed or played.
func Register(kind *play.Kind) {
	if named(kind.Name) != nil {
		panic("there is already a kind for " + kind.Name)
	}
	all = append(all, kind)
	language = languageOfAll()
}

// Parse reads a scenario of any kind. Its errors are of type *[script.Error].
func Parse(file string, data []byte) (*script.Script, error) { return language.Parse(file, data) }

// Of is the kind of a script that [Parse] has read.
func Of(s *script.Script) *play.Kind { return named(s.Kind) }

func named(name string) *play.Kind {
	if i := slices.IndexFunc(all, func(k *play.Kind) bool { return k.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// Concern reports whether the subject is of any kind.
func Concern(subj *subject.Subject) bool {
	return slices.ContainsFunc(all, func(k *play.Kind) bool { return k.Concerns(subj) })
}
