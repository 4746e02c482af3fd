package fuzz

import (
	"slices"

	"github.com/shipwreck/shipwreck/fuzz/internal/generate"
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

var generators = map[Kind]generate.Kind{
	Taildir: generate.Taildir, Spooldir: generate.Spooldir, WAL: generate.WAL, Broker: generate.Broker, Flow: generate.Flow,
}

// Kinds lists the kinds of scenario that a subject can play.
func Kinds(subj *subject.Subject) []Kind {
	return slices.DeleteFunc([]Kind{Taildir, Spooldir, WAL, Broker, Flow}, func(kind Kind) bool {
		return !playable(subj, generators[kind].Plain)
	})
}

func playable(subj *subject.Subject, s generate.Scenario) bool {
	scenario, err := scenarios.ParseGenerated("generated", s.Text())
	return err == nil && scenario.Concerns(subj) && scenarios.Case{Subject: subj, Scenario: scenario}.Unsupported() == nil
}

// narrowed are the features that a subject may have only in part, or with only some sinks.
func narrowed(f spec.Feature) bool {
	return f == spec.FeatureEncoding || f == spec.FeatureDecode || f == spec.FeatureMultiline
}

// generate makes up a scenario, less the steps that the subject or its world cannot do.
func (k Kind) generate(subj *subject.Subject, plan uint64, cells []uint32) generate.Scenario {
	s := generators[k].Generate(subj.Features, plan, cells)
	if playable(subj, s) {
		return s
	}
	if !playable(subj, generate.Scenario{Settings: s.Settings, Steps: generators[k].Plain.Steps}) {
		// It has the feature, but not with that value.
		s = generators[k].Generate(slices.DeleteFunc(slices.Clone(subj.Features), narrowed), plan, cells)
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
