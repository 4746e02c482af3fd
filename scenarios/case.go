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
	s, subj := c.Scenario.script, c.Subject
	for _, feature := range s.Features() {
		if !slices.Contains(subj.Features, feature) {
			return &verdict.Reason{Code: verdict.NeedsFeature, Text: string(feature)}
		}
	}
	lacks := func(offered []string, name string) bool {
		return name != "" && len(offered) > 0 && !slices.Contains(offered, name)
	}
	switch {
	case lacks(subj.Encodings, s.Setup.Encoding):
		return &verdict.Reason{Code: verdict.NeedsEncoding, Text: s.Setup.Encoding}
	case lacks(subj.Decodes, s.Setup.Decode):
		return &verdict.Reason{Code: verdict.NeedsDecodePolicy, Text: s.Setup.Decode}
	case subj.Rotated == subject.Outside && s.RotatesInsideGlob():
		return &verdict.Reason{Code: verdict.RotatesInsideGlob}
	case subj.Rotated == subject.Inside && s.KeepingRotated() == nil:
		return &verdict.Reason{Code: verdict.RotatesOutOfGlob}
	case slices.Contains(s.Capabilities(), spec.Idempotence) && subj.Claims.Delivery != spec.ExactlyOnceDelivery:
		return &verdict.Reason{Code: verdict.NeedsCapability, Capability: spec.Idempotence}
	case subj.Program != nil:
		return program.Lacks(subj.Program, s.Capabilities())
	default:
		return nil
	}
}

// policy adds what the subject declares to the policy of its backend.
func (c Case) policy(p verdict.Policy) verdict.Policy {
	p.Hazard = c.Scenario.script.Hazard()
	for _, limit := range c.Subject.Limits {
		if slices.ContainsFunc(limit.Scenarios, c.Scenario.matches) {
			p.Limits = append(p.Limits, limit)
		}
	}
	return p
}

// matches reports whether a glob, in which * spans families, matches the name.
func (s *Scenario) matches(glob string) bool {
	flat := strings.NewReplacer("/", "\x00")
	matched, _ := path.Match(flat.Replace(glob), flat.Replace(s.name))
	return matched
}
