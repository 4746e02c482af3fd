package main

import (
	"context"
	"slices"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A series plays the cases of one run, some of them more than once.
type series struct {
	cases    []scenarios.Case
	options  scenarios.Options
	out      *outDir
	progress *runProgress
	// tries are by subject and scenario.
	tries map[[2]string][]spec.Result
}

func (s *series) triesOf(c scenarios.Case) []spec.Result {
	return s.tries[[2]string{c.Subject.Name, c.Scenario.Name()}]
}

// play gives each case of a program count tries, and then those that the baseline, if any, wants.
func (s *series) play(ctx context.Context, count int, baseline *reports.Baseline) error {
	s.tries = map[[2]string][]spec.Result{}
	for round := s.cases; len(round) > 0; round = s.next(count, baseline) {
		s.progress.cases.Add(int64(len(round)))
		if _, err := scenarios.RunAll(ctx, round, s.options, s.take); err != nil {
			return err
		}
	}
	return nil
}

// next has one try of each case while count is not reached, so that those fall at different times.
func (s *series) next(count int, baseline *reports.Baseline) (round []scenarios.Case) {
	var races reports.Races
	if baseline != nil {
		races = baseline.Races(s.results())
	} else if count == 1 {
		return nil
	}
	for _, c := range s.cases {
		switch tries := s.triesOf(c); {
		case c.Subject.Program == nil || tries[0].ControlFailed || c.Unsupported() != nil:
		case len(tries) < count:
			round = append(round, c)
		case baseline != nil && baseline.Len() > 0:
			round = append(round, slices.Repeat([]scenarios.Case{c}, baseline.WantsTries(tries, races))...)
		}
	}
	return round
}

func (s *series) take(outcome *scenarios.Outcome) {
	name := [2]string{outcome.Subject, outcome.Scenario}
	if earlier := s.tries[name]; earlier == nil || reports.Outranks(outcome.Result, reports.Combine(earlier)) {
		s.out.keep(outcome)
	}
	// Evidence can take megabytes for each case, so none waits for the end.
	outcome.Evidence, outcome.Transcript, outcome.Saved, outcome.View = nil, nil, nil, nil
	s.tries[name] = append(s.tries[name], outcome.Result)
	s.progress.add(outcome)
}

// results has one for each case that has had a try.
func (s *series) results() []spec.Result {
	results := make([]spec.Result, 0, len(s.cases))
	for _, c := range s.cases {
		if tries := s.triesOf(c); tries != nil {
			results = append(results, reports.Combine(tries))
		}
	}
	return results
}
