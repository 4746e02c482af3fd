package fuzz

import (
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/fuzz/internal/story"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A Kind is what a generated scenario is for.
type Kind string

// The kinds.
const (
	Taildir  Kind = "taildir"
	Spooldir Kind = "spooldir"
	WAL      Kind = "wal"
	Broker   Kind = "broker"
	Flow     Kind = "flow"
)

var genres = map[Kind]story.Genre{
	Taildir: story.Taildir, Spooldir: story.Spooldir, WAL: story.WAL, Broker: story.Broker, Flow: story.Flow,
}

// Kinds lists the kinds of scenario that a subject can play.
func Kinds(subj *subject.Subject) []Kind {
	return slices.DeleteFunc([]Kind{Taildir, Spooldir, WAL, Broker, Flow}, func(kind Kind) bool {
		return !playable(subj, genres[kind].Plain)
	})
}

func playable(subj *subject.Subject, s story.Story) bool {
	scenario, err := parse("generated", s)
	return err == nil && scenario.Concerns(subj) && scenarios.Case{Subject: subj, Scenario: scenario}.Unsupported() == nil
}

// parse reads a story as a scenario that drops the steps which cannot apply.
func parse(name string, s story.Story) (*scenarios.Scenario, error) {
	return scenarios.Parse(name, fmt.Appendf(nil, "%s\ngenerated\nscenario %q\n", s.Text(), name))
}

// narrowed are the features that a subject may have only in part, or with only some sinks.
func narrowed(f spec.Feature) bool {
	return f == spec.FeatureEncoding || f == spec.FeatureDecode || f == spec.FeatureMultiline
}

// tell makes up a story, less the steps that the subject or its world cannot do.
func (k Kind) tell(subj *subject.Subject, plan uint64, cells []uint32) story.Story {
	s := genres[k].Tell(subj.Features, plan, cells)
	if playable(subj, s) {
		return s
	}
	if !playable(subj, story.Story{Settings: s.Settings, Steps: genres[k].Plain.Steps}) {
		// It has the feature, but not with that value.
		s = genres[k].Tell(slices.DeleteFunc(slices.Clone(subj.Features), narrowed), plan, cells)
	}
	for i := 0; i < len(s.Steps); {
		if playable(subj, s.Without(i+1, len(s.Steps))) {
			i++
		} else {
			s = s.Without(i, 1)
		}
	}
	return s
}
