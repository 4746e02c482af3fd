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
	session *scenarios.Session
	kind    Kind
	name    string
	seed    uint64
	profile faults.Profile
}

func (p player) play(ctx context.Context, s generate.Scenario, options scenarios.Options) (*scenarios.Decision, error) {
	scenario, err := scenarios.ParseGenerated(p.name, s.Text())
	if err == nil {
		var decision *scenarios.Decision
		if decision, err = p.run(ctx, scenario, options); err == nil {
			return decision, nil
		}
	}
	return nil, fmt.Errorf("playing the generated steps %q: %w", s.Text(), err)
}

func (p player) run(ctx context.Context, scenario *scenarios.Scenario, options scenarios.Options) (*scenarios.Decision, error) {
	options.Seed, options.Profile = p.seed, p.profile
	return p.session.Decide(ctx, scenario, options)
}

// simulated tells a Go subject, whose runs have choices, from a program.
func (p player) simulated() bool { return p.subj.Program == nil }
