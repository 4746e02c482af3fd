package scenarios

import (
	"path"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// disclaim applies a subject's declared limits to its breaks.
func (c Case) disclaim(breaks []spec.Violation) {
	for i := range breaks {
		b := &breaks[i]
		at := slices.IndexFunc(c.Subject.Limits, func(d spec.Disclaimer) bool {
			return slices.Contains(d.Clauses, b.Clause) && slices.ContainsFunc(d.Scenarios, c.Scenario.matches)
		})
		if !b.Claimed || at < 0 {
			continue
		}
		if hazard := c.Scenario.script.Hazard(); hazard != "" && concernsRecords(b.Clause) {
			b.Detail += "; it declares this as a limit, but no limit excuses " + hazard
		} else {
			b.Claimed, b.Disclaimed = false, &c.Subject.Limits[at].Citation
		}
	}
}

// concernsRecords tells the clauses that a hazard puts to the test from those that
// a subject may break in any scenario alike.
func concernsRecords(clause spec.Clause) bool {
	return clause != spec.Releases && clause != spec.Retires && clause != spec.Linearizable
}

// matches reports whether a glob, in which * spans families, matches the name.
func (s *Scenario) matches(glob string) bool {
	flat := strings.NewReplacer("/", "\x00")
	matched, _ := path.Match(flat.Replace(glob), flat.Replace(s.name))
	return matched
}
