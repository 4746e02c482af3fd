package scenarios

import (
	"context"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Replay plays a saved run once more, with its profile and its choices. For a Go
// subject that has not changed, the history is the same byte for byte. A scenario
// with no saved choices is played as it is written.
func Replay(ctx context.Context, subj *subject.Subject, saved *Scenario) (*Outcome, error) {
	// The parser has checked the name, and none at all means the default.
	profile, _ := script.ProfileNamed(saved.script.Profile)
	options := Options{Profile: profile, Choices: faults.Saved(saved.script.Choices, nil)}
	return Run(ctx, subj, saved, options)
}

// Broke lists the clauses that a saved run violated when it was saved.
func (s *Scenario) Broke() []spec.Clause { return slices.Clone(s.script.Broke) }
