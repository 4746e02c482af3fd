package scenarios

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A backend plays the runs of one case, and proposes further ones. A Plan is whatever it
// needs to play one. The plans of one slice are played side by side, and all have been
// played and weighed before the next slice is asked for.
type backend[Plan any] interface {
	// Control plays the control runs that the case rests on. Those for the scenario's
	// features take time, and are asked for only once a clause is violated.
	Control(ctx context.Context, features bool) (*verdict.ControlFailure, error)
	Play(context.Context, Plan) (*verdict.Run, error)
	// Attempts play the scenario as it is written: once, and again after each that did not count.
	Attempts(context.Context) iter.Seq[Plan]
	// Variations add crashes to the last attempt, or change what they lose.
	Variations(worst func() *verdict.Judged) iter.Seq[[]Plan]
	// Smaller each leave out part of the worst run.
	Smaller(worst func() *verdict.Judged) iter.Seq[[]Plan]
	// Same plays a run again.
	Same(*verdict.Run) Plan
	// Coverage tells what was proposed so far.
	Coverage() verdict.Coverage
}

// A recordingBackend has recorded its last attempt. It searches that as well, since a crash
// then costs a recovery, and no run of the scenario.
type recordingBackend interface {
	// SearchRecording hands each recovery to the facts, and the smallest of each cause as a shrunk run.
	SearchRecording(context.Context, verdict.Policy, *verdict.Facts) error
}

// A searcher gathers the facts of a case, for every kind of subject alike. It decides nothing:
// the facts say which further runs they want.
type searcher[Plan any] struct {
	backend backend[Plan]
	policy  verdict.Policy
	facts   verdict.Facts
}

func search[Plan any](ctx context.Context, b backend[Plan], p verdict.Policy) (*verdict.Facts, error) {
	s := &searcher[Plan]{backend: b, policy: p}
	for _, stage := range []func(context.Context) error{s.control, s.attempt, s.vary, s.shrink, s.controlFeatures, s.repeat} {
		if err := stage(ctx); err != nil || s.facts.Control != nil {
			return &s.facts, err
		}
	}
	s.facts.Coverage = b.Coverage()
	return &s.facts, nil
}

func (s *searcher[Plan]) control(ctx context.Context) (err error) {
	s.facts.Control, err = s.backend.Control(ctx, false)
	return err
}

// attempt plays the scenario until its steps do what they are for. On a real machine one
// can miss by bad luck.
func (s *searcher[Plan]) attempt(ctx context.Context) error {
	var attempts []*verdict.Judged
	for plan := range s.backend.Attempts(ctx) {
		run, err := s.backend.Play(ctx, plan)
		if err != nil {
			return err
		}
		j := verdict.Judge(s.policy, run)
		if attempts = append(attempts, j); !j.WantsRetry() {
			break
		}
	}
	s.facts.Begin(s.policy, attempts...)
	return nil
}

func (s *searcher[Plan]) vary(ctx context.Context) error {
	if !s.facts.WantsVariations(s.policy) {
		return nil
	}
	for plans := range s.backend.Variations(s.facts.Worst) {
		runs, err := s.play(ctx, plans)
		if err != nil {
			return err
		}
		if s.facts.Vary(s.policy, runs...); !s.facts.WantsVariations(s.policy) {
			return nil
		}
	}
	if b, ok := s.backend.(recordingBackend); ok {
		return b.SearchRecording(ctx, s.policy, &s.facts)
	}
	return nil
}

// shrink looks for a run that goes as wrong with less lost. What remains is what did the harm.
func (s *searcher[Plan]) shrink(ctx context.Context) error {
	if !s.facts.WantsShrinking() {
		return nil
	}
	for plans := range s.backend.Smaller(s.facts.Worst) {
		runs, err := s.play(ctx, plans)
		if err != nil {
			return err
		}
		for _, run := range runs {
			s.facts.Shrink(s.policy, run)
		}
		if !s.facts.WantsShrinking() {
			break
		}
	}
	return nil
}

// controlFeatures makes sure that a violation is not the manifest's doing.
func (s *searcher[Plan]) controlFeatures(ctx context.Context) (err error) {
	if len(s.facts.Worst().Violations) > 0 {
		s.facts.Control, err = s.backend.Control(ctx, true)
	}
	return err
}

// repeat makes sure that it is not the machine's.
func (s *searcher[Plan]) repeat(ctx context.Context) error {
	for s.facts.WantsRepeats(s.policy) {
		plan := s.backend.Same(s.facts.Worst().Run)
		runs, err := s.play(ctx, []Plan{plan, plan})
		if err != nil {
			return err
		}
		s.facts.Repeat(s.policy, runs...)
	}
	return nil
}

// play runs each plan, and once more if the machine made that run invalid.
func (s *searcher[Plan]) play(ctx context.Context, plans []Plan) ([]*verdict.Run, error) {
	runs := make([]*verdict.Run, len(plans))
	playOne := func(i int) (err error) {
		if runs[i], err = s.backend.Play(ctx, plans[i]); err != nil || !s.policy.Timed {
			return err
		}
		if j := verdict.Judge(s.policy, runs[i]); j.Invalid != nil && j.WantsRetry() {
			runs[i], err = s.backend.Play(ctx, plans[i])
		}
		return err
	}
	if len(plans) == 1 {
		// A sweep plays thousands, and a new goroutine would have to grow its stack for each.
		return runs, playOne(0)
	}
	var group errgroup.Group
	for i := range plans {
		group.Go(func() error { return playOne(i) })
	}
	return runs, group.Wait()
}
