package fuzz

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/fuzz/internal/generate"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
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
	// Shrunk is false if time ran out first. The Signature may then name more than the bug needs.
	Shrunk    bool
	Signature Cause
}

// String gives the violations, their cause and the scenario file.
func (f *Finding) String() string {
	var lines []string
	for _, v := range f.Breaks {
		lines = append(lines, fmt.Sprintf("%s: %s", v.Clause, v.Detail))
	}
	return fmt.Sprintf("%s\n\n%s", strings.Join(slices.Concat(lines, f.Cause, f.Notes()), "\n"), f.Saved)
}

// Notes say how far it was shrunk, and give its line for a baseline.
func (f *Finding) Notes() []string {
	shrunk := fmt.Sprintf("shrunk from %d steps to %d", f.Generated, f.Steps)
	if !f.Shrunk {
		shrunk += ", when time ran out"
	}
	return []string{shrunk, "signature: " + f.Signature.String()}
}

// A shrinker holds the smallest failure so far.
type shrinker struct {
	player
	generated int
	scenario  generate.Scenario
	decision  *scenarios.Decision
	cause     Cause
	// conclusive: played as written, the scenario proves something. It then stays so,
	// which lets it pass in a catalogue once the bug is fixed.
	conclusive bool
	enough     func(Cause) bool
	// stopped says that it was ended before it had tried all that it would.
	stopped bool
}

// shrink stops early once ctx is done, or enough says so of the smallest failure.
func (p player) shrink(ctx context.Context, failed generate.Scenario, decision *scenarios.Decision, enough func(Cause) bool) *shrinker {
	s := &shrinker{player: p, generated: len(failed.Steps), scenario: failed, enough: enough}
	s.adopt(decision)
	s.conclusive = s.goesOn(ctx) && s.proves(ctx, failed)
	if s.dropChoices(ctx); s.cause.Crash != verdict.NoCrash && s.simulated() {
		// Many bugs need only their crash.
		s.crashEarlier(ctx)
		s.accept(ctx, generators[s.kind].Plain, 60)
	}
	// Most steps go without a search for new crash points, which is far cheaper.
	rounds := []int{0, 60, 400}
	if !p.simulated() {
		rounds = []int{0}
	}
	for _, states := range rounds {
		for progress := true; progress && s.goesOn(ctx); {
			progress = s.dropSteps(ctx, states) || s.simplify(ctx, min(states, 60))
		}
		s.dropChoices(ctx)
		s.crashEarlier(ctx)
	}
	s.makeConclusive(ctx)
	s.goesOn(ctx)
	return s
}

func (s *shrinker) adopt(d *scenarios.Decision) {
	s.decision, s.cause = d, Cause{s.kind, d.Signature()}
}

func (s *shrinker) goesOn(ctx context.Context) bool {
	s.stopped = s.stopped || ctx.Err() != nil || s.enough(s.cause)
	return !s.stopped
}

// stillFails takes an error for a no: not every shorter list of steps parses.
func (s *shrinker) stillFails(d *scenarios.Decision, err error) bool {
	return err == nil && d.Verdict == spec.Fail && !s.cause.Crash.Milder(d.Signature().Crash) &&
		slices.ContainsFunc(d.Violations, func(v verdict.Violation) bool { return v.Claimed() && v.Clause == s.cause.Clause })
}

// failsAlike also refuses a failure whose crash falls elsewhere. A sweep stops at the first bug that
// it meets, and shrinking would otherwise turn a new bug into a known one that is easier to reach.
func (s *shrinker) failsAlike(d *scenarios.Decision, err error) bool {
	if !s.stillFails(d, err) {
		return false
	}
	found := d.Signature()
	// A crash that a step orders cannot be moved back, so it must first give way to a chosen one.
	ordered := slices.ContainsFunc(s.scenario.Verbs(), func(verb string) bool { return verb == "kill" || verb == "powerloss" })
	return found.Call == s.cause.Call || found.Crash.Milder(s.cause.Crash) || s.cause.Call == "" || ordered
}

func (s *shrinker) proves(ctx context.Context, candidate generate.Scenario) bool {
	if !s.simulated() {
		return true
	}
	decision, err := s.play(ctx, candidate, scenarios.Options{Choices: faults.Benign()})
	return err == nil && proved(decision)
}

// again are the options that come nearest to the smallest failure's crashes. One that was found in
// a program's recording has no choices, and must be searched for.
func (s *shrinker) again() scenarios.Options {
	if run := s.decision.Run.Run; run.Recovery == nil {
		return scenarios.Options{Choices: faults.Saved(run.Choices, nil)}
	}
	return scenarios.Options{States: slices.Max(programBudgets)}
}

// makeConclusive adds plain use to a scenario in which nothing is owed, such as one
// whose only lines are skipped.
func (s *shrinker) makeConclusive(ctx context.Context) {
	if s.conclusive || !s.goesOn(ctx) {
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
	if !s.goesOn(ctx) || !sameKind(s.scenario, candidate) {
		return false
	}
	decision, err := s.play(ctx, candidate, s.again())
	if err == nil && !s.failsAlike(decision, err) && states > 0 && s.cause.Crash != verdict.NoCrash {
		decision, err = s.play(ctx, candidate, scenarios.Options{States: states})
		if s.stillFails(decision, err) && !s.failsAlike(decision, err) {
			decision, err = s.renumbered(ctx, candidate, min(states, 60))
		}
	}
	if !s.failsAlike(decision, err) {
		return false
	}
	conclusive := s.proves(ctx, candidate)
	if s.conclusive && !conclusive {
		return false
	}
	s.scenario, s.conclusive = candidate, conclusive
	s.adopt(decision)
	return true
}

// renumbered looks for the last crash up to so many points earlier, where a sweep stops short of it.
func (s *shrinker) renumbered(ctx context.Context, candidate generate.Scenario, points int) (*scenarios.Decision, error) {
	choices := slices.Clone(s.decision.Run.Run.Choices)
	for i, c := range slices.Backward(choices) {
		if c.Label != sim.CrashLabel {
			continue
		}
		for choices[i].Nth = c.Nth - 1; choices[i].Nth >= max(c.Nth-points, 0); choices[i].Nth-- {
			if d, err := s.play(ctx, candidate, scenarios.Options{Choices: faults.Saved(choices, nil)}); err != nil || s.failsAlike(d, nil) {
				return d, err
			}
		}
		break
	}
	return nil, errNoLongerFails
}

var errNoLongerFails = errors.New("it no longer fails")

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
	for i, simpler := 0, s.simpler(); i < len(simpler); {
		if s.accept(ctx, simpler[i], states) {
			progress, simpler = true, s.simpler()
		} else {
			i++
		}
	}
	return progress
}

// quotedText is a step that adds text whose records need no declaring.
var quotedText = regexp.MustCompile(`^((?:write|spool) \S+) "(?:[^"\\]|\\.)*"$`)

// simpler also tries plain records in place of a step. Some step must make the subject work, and
// whichever was left would count as a trait.
func (s *shrinker) simpler() []generate.Scenario {
	all, plain := s.scenario.Simpler(), generators[s.kind].Plain
	adds := slices.IndexFunc(plain.Steps, func(step string) bool { return step != "start" })
	for i, verb := range s.scenario.Verbs() {
		instead := plain.Steps[adds]
		if m := quotedText.FindStringSubmatch(s.scenario.Steps[i]); m != nil {
			instead = m[1] + " 3"
		} else if verb == plain.Verbs()[adds] || !slices.Contains(s.cause.Traits, verb) {
			continue
		}
		all = append(all, generate.Scenario{Settings: s.scenario.Settings, Steps: slices.Replace(slices.Clone(s.scenario.Steps), i, i+1, instead)})
	}
	return all
}

// dropChoices makes runs of choices benign, for a failure that no sweep has found.
func (s *shrinker) dropChoices(ctx context.Context) {
	choices := s.decision.Run.Run.Choices
	for n := len(choices); n > 0; n /= 2 {
		for i := len(choices) - n; i >= 0 && s.goesOn(ctx); i = min(i, len(choices)) - n {
			fewer := faults.Saved(slices.Delete(slices.Clone(choices), i, i+n), nil)
			if decision, err := s.play(ctx, s.scenario, scenarios.Options{Choices: fewer}); s.stillFails(decision, err) {
				s.adopt(decision)
				choices = decision.Run.Run.Choices
			}
		}
	}
}

// crashEarlier moves each chosen crash back for as long as the run fails, and makes it a kill if that is
// enough. A bug does harm from one call to another, and all crashes between them then come to be the first.
func (s *shrinker) crashEarlier(ctx context.Context) {
	for _, change := range []func(*faults.Choice) bool{
		func(c *faults.Choice) bool { c.Value--; return c.Value == int(play.Kill) },
		func(c *faults.Choice) bool { c.Nth--; return c.Nth >= 0 },
	} {
		for i := 0; i < len(s.decision.Run.Run.Choices) && s.simulated() && s.goesOn(ctx); i++ {
			choices := slices.Clone(s.decision.Run.Run.Choices)
			if choices[i].Label != sim.CrashLabel || !change(&choices[i]) {
				continue
			}
			if decision, err := s.play(ctx, s.scenario, scenarios.Options{Choices: faults.Saved(choices, nil)}); s.stillFails(decision, err) {
				s.adopt(decision)
				i--
			}
		}
	}
}

func (s *shrinker) finding(ctx context.Context) (*Finding, error) {
	f := &Finding{Kind: s.kind, Signature: s.cause, Steps: len(s.scenario.Steps), Generated: s.generated, Shrunk: !s.stopped}
	repeated := s.playFile(ctx)
	var err error
	if f.Outcome, err = s.decision.Outcome(); err != nil {
		return nil, fmt.Errorf("saving %s: %w", s.name, err)
	}
	if !repeated && ctx.Err() == nil {
		f.Cause = append(f.Cause, "it did not fail again when it was played from its file: the subject's runs differ")
	}
	return f, nil
}

// playFile plays the failure once more from the file that will be saved, so that
// the line numbers in its evidence are right. The file opens with a summary, and
// is an ordinary scenario if each of its steps applies.
func (s *shrinker) playFile(ctx context.Context) (failed bool) {
	text := fmt.Sprintf("# A generated scenario that violated %s for %s.\n%s\nscenario %q\n",
		s.cause.Clause, strings.Join(strings.Fields(s.subj.Name), " "), s.scenario.Text(), s.name)
	for _, pin := range []string{"", "generated\n"} {
		scenario, err := scenarios.Parse(s.name, []byte(text+pin))
		if err != nil {
			continue
		}
		if decision, err := s.run(ctx, scenario, s.again()); s.stillFails(decision, err) {
			s.decision = decision
			return true
		}
	}
	return false
}
