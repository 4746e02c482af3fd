package scenarios

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// logControl has no faults, and uses every request of the protocol.
const logControl = "start\nappend 3\nappend 2 batch=2\nread 1\ntrim 1\nstop\nstart\nappend 1\n"

// A log's run takes a fraction of a second, so it counts for this many states of a budget.
const statesPerLogRun = 30

// logLacks is [Case.Unsupported] for the driver of a log.
func (c Case) logLacks() string {
	s, prog := c.Scenario.script, c.Subject.Program
	switch err := machine.Available(); {
	case prog.NoTrim && s.Trims():
		return "needs a log that trims"
	case slices.Contains(s.Powers(), script.LongWaits):
		return "needs " + string(script.LongWaits)
	case err != nil:
		return fmt.Sprintf("a log's driver runs on the mount, which takes FUSE: %v", err)
	default:
		return ""
	}
}

// examineLog is the control run of a driver.
func (c *checkup) examineLog(ctx context.Context) error {
	control := c.examine(ctx, "control", "with no faults", program.Case{Script: mustParse(logControl)}, func(a *attempt) string {
		if a.void != "" || len(a.judgement.Violations) == 0 {
			return a.doubt
		}
		return a.judgement.Violations[0].Detail
	})
	if c.unfit = control.unfit; control.run != nil {
		c.loaded = control.run.Loaded
	}
	return control.err
}

// A logSearch is a search that adds kills too, in every scenario.
type logSearch struct {
	search
	// void is the first run that proved nothing. The search ends there.
	void *attempt
	// overlap is the most calls that were in flight at once.
	overlap int
}

// executeLog judges a driver, which has passed its control run.
func (t *trial) executeLog(ctx context.Context, options Options) error {
	t.World, t.Profile = "proc", machine.Profile.Name
	c := program.Case{Script: t.Scenario.script, Subject: t.Subject, Corpus: t.corpus, Plan: firstPlan(t.Scenario.script, options)}
	first, err := t.firstAttempt(ctx, c, nil)
	if cannot, ok := errors.AsType[*program.UnplayableError](err); ok {
		t.Reason = cannot.Error()
		return nil
	} else if err != nil {
		return err
	}
	if first.moot() {
		t.concludeMoot(first)
		return nil
	}
	s := &logSearch{search: search{trial: t, worst: first, states: map[uint64]bool{}}}
	if s.take(first); options.Choices == nil && options.States != AsWritten && !c.Script.Unswept {
		if first.counts() {
			t.AsWritten = first.judgement.Verdict()
		}
		if err := s.vary(ctx, first, options.States/statesPerLogRun); err != nil {
			return err
		}
	}
	return s.conclude(ctx, first)
}

func (s *logSearch) take(a *attempt) {
	if a.void != "" {
		s.void = cmp.Or(s.void, a)
		return
	}
	s.visit(a)
	s.overlap = max(s.overlap, overlap(a.run.History))
}

// overlap counts the calls that were open together, at the most.
func overlap(events history.History) (most int) {
	open := map[int]bool{}
	for i := range events {
		switch e := &events[i]; e.Kind {
		case history.AppendCalled, history.ReadCalled, history.TrimCalled:
			open[e.Client] = true
		case history.Returned, history.Failed:
			delete(open, e.Client)
		case history.Started:
			clear(open)
		default:
		}
		most = max(most, len(open))
	}
	return most
}

func (s *logSearch) vary(ctx context.Context, first *attempt, runs int) error {
	plans := first.run.Machine.Variations(max(runs-1, 0), true)
	if saved := s.Scenario.script.Choices; len(saved) > 0 {
		plans = slices.Insert(plans, 0, machine.Plan(saved))
	}
	for wave := range slices.Chunk(plans, runsAtOnce) {
		if s.void != nil || s.worst.accuses() {
			break
		}
		attempts, err := s.play(ctx, wave)
		if err != nil {
			return err
		}
		for _, a := range attempts {
			s.take(a)
		}
	}
	return s.blame(ctx)
}

// decisive is the run that gives the verdict, with the reason if that cannot be a
// pass or a limit. No break of a log rests on time, so one run is proof of a fail.
func (s *logSearch) decisive(first *attempt) (a *attempt, reason string) {
	switch {
	case s.worst.accuses():
		return s.worst, ""
	case s.void != nil:
		return s.void, s.void.void
	case first.doubt != "":
		// A limit after an added crash does not make up for what the scenario missed.
		return s.worst, first.doubt
	case s.overlap < 2 && s.Scenario.script.Overlaps():
		return s.worst, "no two calls of its clients overlapped"
	default:
		return s.worst, s.doubt()
	}
}

func (s *logSearch) conclude(ctx context.Context, first *attempt) error {
	t := s.trial
	a, reason := s.decisive(first)
	var again series
	if reason == "" && len(a.judgement.Violations) > 0 {
		// Its threads and its clients race, so the same plan may go better, or worse.
		var err error
		if again, err = s.play(ctx, []machine.Plan{a.run.Machine.Plan, a.run.Machine.Plan}); err != nil {
			return err
		}
		if i := slices.IndexFunc(again, (*attempt).accuses); i >= 0 && !a.accuses() {
			a, again[i] = again[i], a
		}
	}
	j, run := a.judgement, a.run
	sum := run.History.SHA256()
	t.HistorySHA256, t.Coverage, t.CrashStates = hex.EncodeToString(sum[:]), s.coverage(), len(s.states)
	if a.void != "" {
		// What a driver says once it has broken the protocol is no finding.
		j = check.Result{}
	}
	if t.decide(j, &run.Run, reason, script.Replay{Profile: t.Profile, Choices: run.Machine.Plan}); t.Verdict == spec.Pass {
		return nil
	}
	t.Cause, t.Evidence = append(run.Machine.Explain(), lastError(run.History)...), t.evidence(run)
	if reason != "" {
		return nil
	}
	all := slices.DeleteFunc(append(again, a), func(other *attempt) bool { return !other.counts() })
	breaking := func(breaks ...spec.Violation) int {
		return all.count(func(other *attempt) bool { return breaksAll(other.judgement, check.Result{Violations: breaks}) })
	}
	t.Runs, t.BrokenRuns, t.Extents = len(all), breaking(t.Breaks...), all.extents(j)
	for i, b := range t.Breaks {
		t.Breaks[i].Runs = breaking(b)
	}
	return nil
}

func (s *logSearch) coverage() string {
	text := "one run on the mount"
	if s.runs > 1 {
		text = fmt.Sprintf("sampled, harshest first: %d runs on the mount, %d with a kill or a power loss added before a call", s.runs, s.added)
	}
	if s.overlap > 1 {
		text += fmt.Sprintf("; up to %d calls at once", s.overlap)
	}
	return text
}

// lastError is the last that a subject gave outside a call.
func lastError(events history.History) []string {
	for _, e := range slices.Backward(events) {
		if e.Kind == history.Reported {
			return []string{"its last error: " + e.Text}
		}
	}
	return nil
}
