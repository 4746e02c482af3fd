package scenarios

import (
	"context"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Replay plays a saved run once more, with its profile and its choices. For a Go
// subject that has not changed, the history is the same byte for byte. A scenario
// with no saved choices is played as it is written.
func Replay(ctx context.Context, subj *subject.Subject, saved *Scenario) (*Outcome, error) {
	options := Options{Choices: faults.Saved(saved.script.Choices, nil)}
	for _, profile := range faults.Profiles() {
		if profile.Name == saved.script.Profile {
			options.Profile = profile
		}
	}
	return Run(ctx, subj, saved, options)
}

// Broke lists the clauses that a saved run broke when it was saved.
func (s *Scenario) Broke() []spec.Clause { return slices.Clone(s.script.Broke) }
