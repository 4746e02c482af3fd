package scenarios

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/internal/script"
	"github.com/shipwreck/shipwreck/internal/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A simulation is a trial in the simulated world.
type simulation struct {
	*trial
	world sim.Case
}

func (t *trial) simulate(ctx context.Context, options Options) error {
	s := simulation{t, sim.Case{Script: t.Scenario.script, Subject: t.Subject, Profile: options.Profile, Corpus: t.corpus}}
	if s.world.Profile == (faults.Profile{}) {
		s.world.Profile = faults.Posix
	}
	t.World, t.Profile = "sim", s.world.Profile.Name
	if options.Choices != nil {
		return s.once(options.Choices)
	}
	return s.sweep(ctx, options)
}

func (s simulation) judge(run *sim.Run) spec.Judgement {
	j := s.check(&run.Run)
	powerLost := slices.ContainsFunc(run.Crashes, func(i sim.Incident) bool { return i.Crash == script.PowerLoss })
	if powerLost && s.world.Profile.UnsafeSectors {
		// A disk that destroys synced data leaves one promise that can be kept.
		for i := range j.Breaks {
			j.Breaks[i].Claimed = j.Breaks[i].Claimed && j.Breaks[i].Clause == spec.Intact
		}
	}
	return j
}

func (s simulation) once(choices faults.Source) error {
	run, err := s.world.Play(choices)
	if err != nil {
		return err
	}
	j, sum := s.judge(run), run.History.SHA256()
	s.HistorySHA256, s.CrashStates, s.Coverage = hex.EncodeToString(sum[:]), min(len(run.Crashes), 1), "one run"
	reason := doubt(j, &run.Run)
	if slices.ContainsFunc(run.Choices, func(c faults.Choice) bool { return c.Label == sim.CrashLabel }) {
		// As in a sweep, a crash may rightly undo what a step set out to do.
		reason = j.Undecided
	}
	for _, saved := range s.world.Script.Choices {
		if saved.Label == sim.CrashLabel && !slices.Contains(run.Choices, saved) {
			reason = "the run ended before the saved crash point: the subject has changed since"
		}
	}
	s.conclude(j, run, reason)
	return nil
}

func (s simulation) sweep(ctx context.Context, options Options) error {
	var worst *sim.Run
	var verdict spec.Judgement
	var reason string
	histories := sha256.New()
	coverage, err := s.world.Sweep(ctx, options.Seed, options.States, func(run *sim.Run) bool {
		sum := run.History.SHA256()
		histories.Write(sum[:])
		j := s.judge(run)
		if worst == nil {
			// A swept crash may rightly undo what a step set out to do, so only the
			// scenario as written has to meet its aims.
			worst, verdict, reason = run, j, doubt(j, &run.Run)
		} else if j.Verdict() == spec.Fail || len(j.Breaks) > 0 && len(verdict.Breaks) == 0 {
			worst, verdict = run, j
		}
		reason = cmp.Or(reason, j.Undecided)
		return j.Verdict() != spec.Fail && j.Undecided == ""
	})
	if errors.Is(err, sim.ErrNotRepeatable) {
		reason, coverage.Cut = err.Error(), true
	} else if err != nil {
		return err
	}
	s.HistorySHA256 = hex.EncodeToString(histories.Sum(nil))
	s.CrashStates, s.Coverage = coverage.First+coverage.Second, coverage.String()
	s.Exhaustive = !coverage.Cut && coverage.Exhausted == coverage.Points
	worst, verdict = s.shrink(ctx, worst, verdict)
	s.conclude(verdict, worst, reason)
	return nil
}

// shrink makes one choice after another benign, for as long as the same clauses
// break. What remains is needed: each crash, and each change that was lost.
func (s simulation) shrink(ctx context.Context, run *sim.Run, j spec.Judgement) (*sim.Run, spec.Judgement) {
	const attempts = 300
	left := attempts
	for progress := len(j.Breaks) > 0; progress; {
		progress = false
		for i := len(run.Choices) - 1; i >= 0 && left > 0 && ctx.Err() == nil; i = min(i, len(run.Choices)) - 1 {
			left--
			milder, err := s.world.Play(faults.Saved(slices.Delete(slices.Clone(run.Choices), i, i+1), nil))
			if err != nil {
				continue
			}
			if judged := s.judge(milder); breaksAll(judged, j) {
				run, j, progress = milder, judged, true
			}
		}
	}
	return run, j
}

func (s simulation) conclude(j spec.Judgement, run *sim.Run, reason string) {
	s.decide(j, &run.Run, reason, script.Replay{Profile: s.Profile, Choices: run.Choices})
	if s.Verdict == spec.Pass {
		return
	}
	for _, incident := range run.Crashes {
		s.Cause = append(s.Cause, incident.Explain()...)
	}
	for _, e := range slices.Backward(run.History) {
		if e.Kind == spec.Reported {
			s.Cause = append(s.Cause, "its last error: "+e.Text)
			break
		}
	}
}
