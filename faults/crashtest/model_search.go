package crashtest

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/internal/model"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/internal/usertext"
)

// A modelSearch crashes the runs of several plans, and keeps one example of each cause.
type modelSearch struct {
	modelTest
	session  *session
	examples []modelExample
	coverage search.Coverage
	runs     int
}

// A modelExample is a finding with the plan that shows it.
type modelExample struct {
	finding
	model.Account
	plan model.Plan
	// uncrashed says that the store failed with no crash and no fault. There is no disk to save then.
	uncrashed bool
}

// search plays plans until the states or the time are spent, and reports to tb.
func (m modelTest) search(tb testing.TB, plans iter.Seq[model.Plan], statesEach int) {
	tb.Helper()
	m.Depth = cmp.Or(m.Depth, modelDepth)
	if m.Faults == nil {
		m.Faults = []FaultKind{IOError, ShortWrite, FullDisk}
	}
	replay := Test{Workload: func(string, func(string)) error { return nil }, Recover: m.Recover, Options: m.Options}
	if err := cmp.Or(m.Validate(), replay.validate()); err != nil {
		tb.Fatalf("crashtest: %v", err)
	}
	s := &modelSearch{modelTest: m, session: openSession(tb)}
	defer s.session.release()
	if fuzzWorker() {
		// How often the model's own branches are taken would make nearly every input look new.
		s.session.flatten = flattenCoverage()
	}
	if s.session.replay(replay) {
		return
	}
	err := s.explore(plans, statesEach)
	if err != nil && len(s.examples) == 0 || errors.Is(err, model.ErrCannotJudge) {
		tb.Fatalf("crashtest: %v", err)
	} else if err != nil {
		tb.Errorf("crashtest: %v", err)
	}
	s.report(tb)
}

func (s *modelSearch) explore(plans iter.Seq[model.Plan], statesEach int) error {
	budget, latest := s.session.budget(s.Options)
	end := time.Now().Add(budget.Duration)
	if !latest.IsZero() && latest.Before(end) {
		end = latest
	}
	// The last third of the time is kept for shrinking.
	deadline, left := end.Add(-time.Until(end)/3), s.States
	for plan := range plans {
		options := s.Options
		options.States = min(statesEach, left)
		examples, coverage, err := s.try(plan, options, deadline)
		if err != nil {
			return err
		}
		s.count(coverage)
		for _, example := range examples {
			if i := slices.IndexFunc(s.examples, example.sameCause); i < 0 {
				s.examples = append(s.examples, example)
			} else if s.examples[i].Tears |= example.Tears; example.compare(s.examples[i]) < 0 {
				s.examples[i].replace(example)
			}
		}
		// A run that had few states, or none, still takes time.
		if left -= max(coverage.States, options.States/4, 1); left <= 0 || s.session.stuck || time.Now().After(deadline) {
			break
		}
	}
	all := slices.Clone(s.examples)
	s.examples = slices.DeleteFunc(s.examples, func(e modelExample) bool { return slices.ContainsFunc(all, e.followsFrom) })
	slices.SortStableFunc(s.examples, modelExample.compare)
	for i := range s.examples {
		s.shrink(&s.examples[i], statesEach, time.Now().Add(time.Until(end)/time.Duration(len(s.examples)-i)))
	}
	return nil
}

// followsFrom reports whether an example is most likely another in disguise. A store that is wrong
// with no crash is as wrong after any, but only a missing sync is cured by adding one.
func (e modelExample) followsFrom(other modelExample) bool {
	switch {
	case e.uncrashed || other.Standing != search.Counts:
		return false
	case e.Kind == search.Unexplained && e.Standing == search.Counts && other.Kind != search.Unexplained:
		return true
	}
	return other.uncrashed && other.Symptom == e.Symptom && e.Kind != search.MissingSync
}

// try crashes the runs of one plan.
func (s *modelSearch) try(plan model.Plan, options Options, deadline time.Time) (examples []modelExample, coverage search.Coverage, err error) {
	if !s.GoesOnAfterError || !slices.Contains(options.Faults, FullDisk) {
		return s.tryOn(model.FailsOnce, plan, options, deadline)
	}
	// A store cannot go on while its disk stays full, so a run has to know which fault it may meet.
	once, full := options, options
	once.Faults = slices.DeleteFunc(slices.Clone(options.Faults), func(kind FaultKind) bool { return kind == FullDisk })
	if full.Faults = []FaultKind{FullDisk}; len(once.Faults) > 0 {
		if options.States > 1 {
			full.States = (options.States + 2) / 3
			once.States -= full.States
		}
		if examples, coverage, err = s.tryOn(model.FailsOnce, plan, once, deadline); err != nil || s.session.stuck {
			return examples, coverage, err
		}
	}
	more, covered, err := s.tryOn(model.StaysFull, plan, full, deadline)
	return append(examples, more...), coverage.Add(covered), err
}

func (s *modelSearch) tryOn(faulty model.Disk, plan model.Plan, options Options, deadline time.Time) ([]modelExample, search.Coverage, error) {
	// A function that hangs is left running, so it may still come to use all of this.
	var (
		mu   sync.Mutex
		disk = model.Healthy
		// first has the acks of the first run, and failed those of the latest violation.
		first, failed []string
		violation     *model.Violation
		unjudged      error
	)
	observe := func(acked []string, ack func(string), run func(ack func(string)) error) error {
		err := run(func(text string) { acked = append(acked, text); ack(text) })
		mu.Lock()
		defer mu.Unlock()
		// Every run but the first has a fault.
		if disk == model.Healthy {
			first, disk = acked, faulty
		}
		if v, ok := errors.AsType[*model.Violation](err); ok {
			violation, failed = v, acked
		} else {
			unjudged = cmp.Or(unjudged, err)
		}
		return err
	}
	options.Duration = max(time.Until(deadline), time.Millisecond)
	r, err := s.session.search(Test{
		Setup: s.setup,
		Workload: func(dir string, ack func(string)) error {
			return observe(nil, ack, func(ack func(string)) error { return s.Run(plan, disk, dir, ack) })
		},
		Recover: func(dir string, acked []string, ack func(string)) error {
			return observe(acked, ack, func(ack func(string)) error { return s.Recover(dir, acked, ack) })
		},
		Options: options,
		promise: model.Promise,
	})
	mu.Lock()
	defer mu.Unlock()
	var findings []finding
	switch _, workloadFailed := errors.AsType[*workloadError](err); {
	case unjudged != nil:
		return nil, search.Coverage{}, unjudged
	case violation != nil && (workloadFailed || err == nil && r.Control != nil):
		const summary = "the store fails with no power loss and no fault"
		return []modelExample{{
			finding: finding{
				Cause: search.Cause{
					Kind: search.Unexplained, Where: search.NoCrash, Standing: search.Counts,
					Failure: violation.Text, Symptom: int(violation.Symptom),
				},
				Summary: summary, Lines: []string{summary, "check   " + usertext.Printable(violation.Text)},
			},
			Account: s.Account(failed), plan: plan, uncrashed: true,
		}}, search.Coverage{}, nil
	case err != nil:
		return nil, search.Coverage{}, err
	case r.Coverage.Points <= 1 && s.Account(first).Wrote:
		err = fmt.Errorf("%w: its writes changed nothing on the disk; see that the adapter uses the directory that it is given", model.ErrCannotJudge)
	case r.Control == nil:
		findings = r.Findings
	case s.session.stuck || time.Now().Before(deadline):
		// Otherwise the time was up before the first check had ended, which is nobody's fault.
		err = errors.New(strings.Join(r.Control, "\n"))
	}
	examples := make([]modelExample, len(findings))
	for i, f := range findings {
		examples[i] = modelExample{finding: f, Account: s.Account(f.acked), plan: plan}
	}
	return examples, r.Coverage, err
}

// shrink looks for a smaller plan with the same cause. Its searches leave out the faults and
// the further crashes that the example does without.
func (s *modelSearch) shrink(example *modelExample, statesEach int, deadline time.Time) {
	if example.Standing != search.Counts {
		return
	}
	options := s.Options
	options.States, options.Depth, options.Faults = min(statesEach, modelShrinkStates), max(len(example.Crashes), 1), nil
	if example.Fault != nil {
		options.Faults = []FaultKind{example.Fault.Kind}
	}
	if example.uncrashed {
		options.States = 1
	}
	// The causes share as many states again as the search had.
	left := max(s.States/len(s.examples), modelLeastStates)
	example.plan.Shrink(example.Steps, func(plan model.Plan) bool {
		// A plan that cannot be searched is no example, and the one in hand still stands.
		found, coverage, _ := s.try(plan, options, deadline)
		left -= coverage.States + modelStatesPerRun
		i := slices.IndexFunc(found, func(other modelExample) bool { return other.sameCause(*example) && other.compare(*example) <= 0 })
		if i >= 0 {
			example.replace(found[i])
		}
		return i >= 0
	}, func() bool { return left > 0 && !s.session.stuck && time.Now().Before(deadline) })
}

// replace takes a better example of the same cause.
func (e *modelExample) replace(better modelExample) {
	better.Tears |= e.Tears
	*e = better
}

func (e modelExample) compare(other modelExample) int { return e.Compare(&other.Cause) }

// sameCause is for examples from different plans, which the search of one cannot compare.
func (e modelExample) sameCause(other modelExample) bool { return e.signature() == other.signature() }

type modelSignature struct {
	search.Signature
	// failed is the store's call that met a fault.
	failed                       string
	failedSync, stuck, uncrashed bool
}

func (e modelExample) signature() modelSignature {
	if e.Kind != search.MishandledFault || e.Failed == "" {
		return modelSignature{Signature: e.Signature(), uncrashed: e.uncrashed}
	}
	// One call of a store has one way of giving up, whichever of its own calls failed. Only a
	// failed sync is a different matter, since it comes when the change can already be seen.
	// Debris can show as any symptom, but a store that is stuck has another mistake.
	op := e.Fault.At.Op
	return modelSignature{failed: e.Failed, failedSync: op == faults.OpSync || op == faults.OpSyncDir, stuck: model.Symptom(e.Symptom) == model.CannotChange}
}

func (s *modelSearch) count(c search.Coverage) {
	s.runs++
	s.coverage = s.coverage.Add(c)
}

func (s *modelSearch) report(tb testing.TB) {
	tb.Helper()
	r := &result{Coverage: s.coverage, Covered: search.Words{}.Coverage(s.coverage), session: s.session}
	r.Covered[0] = fmt.Sprintf("Sequences of operations: %d. %s", s.runs, r.Covered[0])
	for _, example := range s.examples {
		label := "calls"
		for _, line := range example.Calls {
			example.Lines, label = append(example.Lines, fmt.Sprintf("%-7s %s", label, usertext.Printable(line))), ""
		}
		if example.WentOn && !s.GoesOnAfterError {
			example.Lines = append(example.Lines, "note    the store was written to after its error; if its callers must not do that, claim NeedsReopenAfterError")
		}
		if !example.uncrashed {
			r.Findings = append(r.Findings, example.finding)
			continue
		}
		if collector, ok := tb.(causeCollector); ok {
			collector.CollectCause(example.Cause, example.Summary)
		}
		tb.Error(strings.Join(example.Lines, "\n"))
	}
	// If no run got as far as a crash, all has been said.
	if s.coverage.Points > 0 || len(s.examples) == 0 {
		r.report(tb)
	}
}
