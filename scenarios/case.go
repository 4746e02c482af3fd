package scenarios

import (
	"path"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A Case is a subject and a scenario that concerns it.
type Case struct {
	Subject  *subject.Subject
	Scenario *Scenario
}

// Cases pairs each subject with the scenarios that concern it.
func Cases(subjects []*subject.Subject, scenarios []*Scenario) []Case {
	var cases []Case
	for _, subj := range subjects {
		for _, scenario := range scenarios {
			if scenario.Concerns(subj) {
				cases = append(cases, Case{subj, scenario})
			}
		}
	}
	return cases
}

// Unsupported says what the case needs that its subject or its world lacks. It is nil for a
// case that can run.
func (c Case) Unsupported() *verdict.Reason {
	s, kind, subj := c.Scenario.script, c.Scenario.kind(), c.Subject
	for _, feature := range kind.Features(s) {
		if !slices.Contains(subj.Features, feature) {
			return &verdict.Reason{Code: verdict.NeedsFeature, Text: string(feature)}
		}
	}
	if reason := kind.Unsupported(s, subj); reason != nil || subj.Program == nil {
		return reason
	}
	return program.Lacks(subj.Program, s.Capabilities())
}

// policy adds what the subject declares to the policy of its backend.
func (c Case) policy(p verdict.Policy) verdict.Policy {
	p.Hazard, p.BuiltIn = c.Scenario.kind().Hazard(c.Scenario.script), c.Scenario.builtIn
	p.Limits, p.KillLimits, p.PowerLossLimits = c.limitsOf(c.Scenario.name), c.limitsOf("crash/kill"), c.limitsOf("crash/power-loss")
	return p
}

func (c Case) limitsOf(scenario string) []spec.Disclaimer {
	return slices.DeleteFunc(slices.Clone(c.Subject.Limits), func(limit spec.Disclaimer) bool {
		return !slices.ContainsFunc(limit.Scenarios, func(glob string) bool { return Match(glob, scenario) })
	})
}

// Match reports whether a glob, in which * spans families, matches the name of a scenario or
// a subject. A bad glob matches nothing.
func Match(glob, name string) bool {
	// The slash is hidden from path.Match.
	flat := strings.NewReplacer("/", "\x00")
	matched, _ := path.Match(flat.Replace(glob), flat.Replace(name))
	return matched
}
