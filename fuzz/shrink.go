package fuzz

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/fuzz/internal/generate"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Finding is a failure, made as short as it would go.
type Finding struct {
	Kind Kind
	// Outcome is that of the shrunk scenario. Its Saved is the scenario file, which
	// can be replayed or added to a catalogue as it is.
	*scenarios.Outcome
	// Steps counts the steps of that file, and Generated those before shrinking.
	Steps, Generated int
	// After is how long a campaign had run when it first met the failure.
	After time.Duration

	verbs []string
}

// String gives the violations, their cause and the scenario file.
func (f *Finding) String() string {
	var lines []string
	for _, v := range f.Breaks {
		lines = append(lines, fmt.Sprintf("%s: %s", v.Clause, v.Detail))
	}
	lines = append(lines, f.Cause...)
	return fmt.Sprintf("%s\nshrunk from %d steps to %d\n\n%s", strings.Join(lines, "\n"), f.Generated, f.Steps, f.Saved)
}

// failedClause is the first of the clauses that make an outcome a fail. A shrink
// counts only if it is still violated.
func failedClause(outcome *scenarios.Outcome) spec.Clause {
	return outcome.Breaks[slices.IndexFunc(outcome.Breaks, func(v spec.Violation) bool { return v.Claimed })].Clause
}

// A shrinker holds the smallest failure so far.
type shrinker struct {
	player
	clause   spec.Clause
	scenario generate.Scenario
	outcome  *scenarios.Outcome
	choices  []faults.Choice
	// conclusive: played as written, the scenario proves something. It then stays so,
	// which lets it pass in a catalogue once the bug is fixed.
	conclusive bool
}

// shrink gives the best that it has after patience, or once ctx is done.
func (p player) shrink(ctx context.Context, failed generate.Scenario, outcome *scenarios.Outcome, patience time.Duration) *Finding {
	s := &shrinker{player: p, clause: failedClause(outcome)}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.adopt(failed, outcome, s.proves(limited, failed))
	// Most steps go without a search for new crash points, which is far cheaper.
	for _, states := range []int{0, 60, 400} {
		s.dropChoices(limited)
		for progress := true; progress; {
			progress = s.dropSteps(limited, states) || s.simplify(limited, min(states, 60))
		}
		if !p.simulated() {
			break
		}
	}
	s.makeConclusive(limited)
	s.dropChoices(limited)
	return &Finding{
		Kind: p.kind, Outcome: s.present(ctx), Steps: len(s.scenario.Steps), Generated: len(failed.Steps), verbs: s.scenario.Verbs(),
	}
}

func (s *shrinker) adopt(smaller generate.Scenario, outcome *scenarios.Outcome, conclusive bool) {
	s.scenario, s.outcome, s.conclusive = smaller, outcome, conclusive
	if saved, err := kinds.Parse(s.name, outcome.Saved); err == nil {
		s.choices = saved.Choices
	}
}

// stillFails takes an error for a no: not every shorter list of steps parses.
func (s *shrinker) stillFails(outcome *scenarios.Outcome, err error) bool {
	return err == nil && slices.ContainsFunc(outcome.Breaks, func(v spec.Violation) bool { return v.Claimed && v.Clause == s.clause })
}

func (s *shrinker) proves(ctx context.Context, candidate generate.Scenario) bool {
	if !s.simulated() {
		return true
	}
	outcome, err := s.play(ctx, candidate, scenarios.Options{Choices: faults.Benign()})
	return err == nil && proved(outcome)
}

// makeConclusive adds plain use to a scenario in which nothing is owed, such as one
// whose only lines are skipped.
func (s *shrinker) makeConclusive(ctx context.Context) {
	if s.conclusive {
		return
	}
	longer := generate.Scenario{Settings: s.scenario.Settings, Steps: slices.Concat(s.scenario.Steps, []string{"settle", "wait"}, generators[s.kind].Plain.Steps)}
	if s.proves(ctx, longer) && s.accept(ctx, longer, 60) {
		s.dropSteps(ctx, 0)
	}
}

// accept adopts a candidate if it fails too: with the same choices, or in a sweep
// of so many states, since dropping a step renumbers the crash points after it.
func (s *shrinker) accept(ctx context.Context, candidate generate.Scenario, states int) bool {
	if ctx.Err() != nil || !sameKind(s.scenario, candidate) {
		return false
	}
	outcome, err := s.play(ctx, candidate, scenarios.Options{Choices: faults.Saved(s.choices, nil)})
	if err == nil && !s.stillFails(outcome, err) && states > 0 {
		outcome, err = s.play(ctx, candidate, scenarios.Options{States: states})
	}
	if !s.stillFails(outcome, err) {
		return false
	}
	conclusive := s.proves(ctx, candidate)
	if s.conclusive && !conclusive {
		return false
	}
	s.adopt(candidate, outcome, conclusive)
	return true
}

// sameKind reports whether two scenarios are for the same kind of subject, which
// only their steps say.
func sameKind(a, b generate.Scenario) bool {
	first, err := kinds.Parse("", []byte(a.Text()))
	second, otherErr := kinds.Parse("", []byte(b.Text()))
	return err == nil && otherErr == nil && first.Kind == second.Kind
}

// dropSteps takes out runs of steps, long ones first. Pairs are tried at every
// place, since a stop goes only with its start.
func (s *shrinker) dropSteps(ctx context.Context, states int) (progress bool) {
	for n := max(len(s.scenario.Steps)/2, 2); n > 0; n = max(n/2, min(n-1, 2)) {
		stride := n
		if n == 2 {
			stride = 1
		}
		for i := len(s.scenario.Steps) - n; i >= 0; {
			if s.accept(ctx, s.scenario.Without(i, n), states) {
				progress, i = true, min(i, len(s.scenario.Steps))-n
			} else {
				i -= stride
			}
		}
	}
	return progress
}

func (s *shrinker) simplify(ctx context.Context, states int) (progress bool) {
	// It does not begin again after a change, since those that were refused would be refused again.
	for i, simpler := 0, s.scenario.Simpler(); i < len(simpler); {
		if s.accept(ctx, simpler[i], states) {
			progress, simpler = true, s.scenario.Simpler()
		} else {
			i++
		}
	}
	return progress
}

// dropChoices makes runs of choices benign, for a failure that no sweep has found.
func (s *shrinker) dropChoices(ctx context.Context) {
	for n := len(s.choices); n > 0 && ctx.Err() == nil; n /= 2 {
		for i := len(s.choices) - n; i >= 0; i = min(i, len(s.choices)) - n {
			fewer := faults.Saved(slices.Delete(slices.Clone(s.choices), i, i+n), nil)
			if outcome, err := s.play(ctx, s.scenario, scenarios.Options{Choices: fewer}); s.stillFails(outcome, err) {
				s.adopt(s.scenario, outcome, s.conclusive)
			}
		}
	}
}

// present plays the failure once more from the file that will be saved, so that
// the line numbers in its evidence are right. The file opens with a summary, and
// is an ordinary scenario if each of its steps applies.
func (s *shrinker) present(ctx context.Context) *scenarios.Outcome {
	text := fmt.Sprintf("# A generated scenario that violated %s for %s.\n%s\nscenario %q\n",
		s.clause, strings.Join(strings.Fields(s.subj.Name), " "), s.scenario.Text(), s.name)
	for _, pin := range []string{"", "generated\n"} {
		scenario, err := scenarios.Parse(s.name, []byte(text+pin))
		if err != nil {
			continue
		}
		if outcome, err := s.run(ctx, scenario, scenarios.Options{Choices: faults.Saved(s.choices, nil)}); s.stillFails(outcome, err) {
			return outcome
		}
	}
	if ctx.Err() == nil {
		s.outcome.Cause = append(s.outcome.Cause, "it did not fail again when it was played from its file: the subject's runs differ")
	}
	return s.outcome
}
