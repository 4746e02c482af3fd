package fuzz

import (
	"context"
	"fmt"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/fuzz/internal/generate"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A player is what stays the same while a scenario is played and shrunk.
type player struct {
	subj    *subject.Subject
	kind    Kind
	name    string
	seed    uint64
	profile faults.Profile
}

func (p player) play(ctx context.Context, s generate.Scenario, options scenarios.Options) (*scenarios.Outcome, error) {
	scenario, err := parse(p.name, s)
	if err == nil {
		var outcome *scenarios.Outcome
		if outcome, err = p.run(ctx, scenario, options); err == nil {
			return outcome, nil
		}
	}
	return nil, fmt.Errorf("playing the generated steps %q: %w", s.Text(), err)
}

func (p player) run(ctx context.Context, scenario *scenarios.Scenario, options scenarios.Options) (*scenarios.Outcome, error) {
	options.Seed, options.Profile = p.seed, p.profile
	return scenarios.Run(ctx, p.subj, scenario, options)
}

// simulated tells a Go subject, whose runs have choices, from a program.
func (p player) simulated() bool { return p.subj.Program == nil }
