package scenarios

import (
	"context"
	"errors"
	"fmt"

	"github.com/shipwreck/shipwreck/internal/secret"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/manifest"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A Session plays scenarios for one subject as they come, for a caller that makes them up and
// wants the evidence of few. A program's control runs are played once for all of them, so a
// session is of no more use once a context has ended in one of its runs. It is safe for
// concurrent use.
type Session struct {
	subject *subject.Subject
	runner  runner
	secrets *secret.Set
}

// NewSession runs nothing yet.
func NewSession(subj *subject.Subject) *Session {
	return &Session{subject: subj, runner: runner{controls: program.NewControls(subj)}, secrets: manifest.Secrets(subj.Program)}
}

// A Decision is a case's verdict before it is put into words.
type Decision struct {
	verdict.Result

	played  *played
	options Options
	secrets *secret.Set
}

// ErrUnconfirmed is wrapped by the error of a case that was cut off after a run had broken a promise.
var ErrUnconfirmed = errors.New("a violation was still being confirmed")

// Decide does what [Run] does, short of making the outcome.
func (s *Session) Decide(ctx context.Context, scenario *Scenario, options Options) (*Decision, error) {
	if !scenario.Concerns(s.subject) {
		return nil, fmt.Errorf("the scenario %s is not for the kind of subject that %s is", scenario.name, s.subject.Name)
	}
	options.Corpus = hideInCorpus(options.Corpus, s.secrets)
	p, err := s.runner.play(ctx, Case{s.subject, scenario}, options)
	if err == nil {
		// A program that was ended in mid-run may seem to have lost what it still held.
		err = ctx.Err()
	}
	if err != nil && p != nil && p.facts.Worst() != nil && p.facts.Worst().Accuses() {
		err = fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	if err != nil {
		return nil, fmt.Errorf("running %s for %s: %w", scenario.name, s.subject.Name, err)
	}
	return &Decision{Result: verdict.Decide(p.policy, p.facts), played: p, options: options, secrets: s.secrets}, nil
}

// Outcome words the verdict, and gathers its evidence.
func (d *Decision) Outcome() (*Outcome, error) {
	o, err := d.played.outcome()
	if err != nil {
		return nil, err
	}
	o.Seed, o.Conditions = d.options.Seed, conditionsOf(d.played.Subject, d.options)
	o.Conditions["steps"] = d.played.Scenario.Digest()
	hideInWords(&o.Result, d.secrets)
	return o, nil
}

// Signature is that of a fail.
func (d *Decision) Signature() verdict.Signature {
	return verdict.SignatureOf(d.Run, d.played.script.Traits())
}

// ParseGenerated reads a scenario whose steps are dropped where they cannot apply. Unlike
// [Parse] it therefore has no need to play them first, which costs as much as a run.
func ParseGenerated(name, steps string) (*Scenario, error) {
	parsed, err := kinds.Parse(name, fmt.Appendf(nil, "%s\ngenerated\nscenario %q\n", steps, name))
	if err != nil {
		return nil, err
	}
	return &Scenario{name: name, script: parsed}, nil
}
