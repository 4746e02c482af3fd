package scenarios

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// AsWritten is the States of [Options] that plays a scenario once and adds no crashes.
const AsWritten = -1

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
		return s.once(ctx, options.Choices, s.world.Script.Choices)
	}
	if options.Goroutines && s.world.Script.HasClients() {
		return s.stress(ctx, options)
	}
	if options.States == AsWritten || s.world.Script.Unswept {
		return s.once(ctx, sim.Calm(options.Seed), nil)
	}
	return s.sweep(ctx, options)
}

func (s simulation) judge(run *sim.Run) check.Result {
	j := s.check(&run.Run)
	if len(j.Violations) == 0 {
		return j
	}
	if cuts := powerLosses(run.History); len(cuts) > 0 && s.world.Profile.UnsafeSectors {
		// A disk that destroys synced data leaves one promise that can be kept.
		for i := range j.Violations {
			j.Violations[i].Claimed = j.Violations[i].Claimed && j.Violations[i].Clause == spec.Intact
		}
		if s.world.Script.IsStore() {
			j.Violations = s.withBreaksOfLog(run.History[:cuts[0]], j.Violations)
		}
	}
	j.Violations = s.withEarlierBreaks(run.History, j.Violations)
	return j
}

// once plays a single run, which proves nothing unless it has the crashes in pinned.
func (s simulation) once(ctx context.Context, choices faults.Source, pinned []faults.Choice) error {
	run, err := s.world.Play(ctx, choices)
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
	for _, saved := range pinned {
		if saved.Label == sim.CrashLabel && !slices.Contains(run.Choices, saved) {
			reason = "the run ended before the saved crash point: the subject has changed since"
		}
	}
	s.conclude(j, run, reason)
	return nil
}

// A survey keeps the worst of many runs. The first is the scenario as written.
type survey struct {
	simulation
	histories    hash.Hash
	worst        *sim.Run
	judgement    check.Result
	reason       string
	sinceFailure int
	// thorough goes on once the verdict is settled, for the extents alone.
	thorough, settled bool
	// mostRepeats is the most that an added crash caused within the subject's claims.
	mostRepeats int
	// flawless holds the digests of the histories that broke nothing. Many crash states
	// are recovered alike, and a judgement depends on nothing but the history.
	flawless map[[sha256.Size]byte]bool
}

func (s simulation) newSurvey() *survey {
	return &survey{simulation: s, histories: sha256.New(), flawless: map[[sha256.Size]byte]bool{}}
}

// visit reports whether more runs are worth playing.
func (s *survey) visit(run *sim.Run) bool {
	sum := run.History.SHA256()
	s.histories.Write(sum[:])
	var j check.Result
	if !s.flawless[sum] {
		if j = s.judge(run); len(j.Violations) == 0 && j.Undecided == "" {
			s.flawless[sum] = true
		}
	}
	if s.worst == nil || gravity(j) > repeating {
		s.Extents = widen(s.Extents, j.Violations)
	}
	switch {
	case s.settled:
		return j.Undecided == ""
	case s.worst == nil:
		// An added crash may rightly undo what a step set out to do, so only the
		// scenario as written has to meet its aims.
		s.worst, s.judgement, s.reason = run, j, doubt(j, &run.Run)
		s.AsWritten = j.Verdict()
	case gravity(j) == repeating:
		// Some crash makes any subject without keys repeat itself, in every scenario.
		// Those repeats are held to the claimed bound, and no more.
		s.mostRepeats = max(s.mostRepeats, j.Repeated)
	case gravity(j) > gravity(s.judgement):
		// A judgement points into its history, so the copy needs its own.
		s.worst = run.Keep()
		s.judgement = s.judge(s.worst)
	}
	s.reason = cmp.Or(s.reason, j.Undecided)
	// A subject that will not start may also lose data, which is the worse news.
	const furtherRuns = 300
	if gravity(s.judgement) == failing {
		s.sinceFailure++
	}
	s.settled = gravity(s.judgement) == losing || s.sinceFailure > furtherRuns
	return (s.thorough || !s.settled) && j.Undecided == ""
}

func (s *survey) digest() string { return hex.EncodeToString(s.histories.Sum(nil)) }

// How bad a judgement is.
const (
	harmless = iota
	repeating
	limited
	failing
	losing
)

func gravity(j check.Result) (worst int) {
	for _, b := range j.Violations {
		switch {
		case !b.Claimed && (b.Clause == spec.ExactlyOnce || b.Clause == spec.NoRepeat):
			worst = max(worst, repeating)
		case !b.Claimed:
			worst = max(worst, limited)
		case b.Clause == spec.Live:
			worst = max(worst, failing)
		default:
			return losing
		}
	}
	return worst
}

func (s simulation) sweep(ctx context.Context, options Options) error {
	all := s.newSurvey()
	all.thorough = options.Thorough
	coverage, err := s.world.Sweep(ctx, options.Seed, options.States, all.visit)
	if errors.Is(err, sim.ErrNotRepeatable) {
		all.reason, coverage.Cut = err.Error(), true
	} else if err != nil {
		return err
	}
	if saved := s.world.Script.Choices; len(saved) > 0 && !coverage.Cut {
		// A saved failure may lie where no sweep goes: behind a third crash, or in
		// another order of clients.
		run, err := s.world.Play(ctx, faults.Saved(saved, nil))
		if err != nil {
			return err
		}
		all.visit(run)
	}
	s.HistorySHA256, s.CrashStates, s.Coverage = all.digest(), coverage.First+coverage.Second, coverage.String()
	s.Exhaustive = !coverage.Cut && !coverage.KillsOnly && coverage.Exhausted == coverage.Points
	if all.mostRepeats > 0 {
		s.Coverage += fmt.Sprintf("; repeats after an added crash, within its claims: at most %d", all.mostRepeats)
	}
	worst, j := s.shrink(ctx, all.worst, all.judgement)
	s.conclude(j, worst, all.reason)
	return nil
}

func (s simulation) stress(ctx context.Context, options Options) error {
	const statesPerRun = 10
	all := s.newSurvey()
	runs, crashed := 0, map[[sha256.Size]byte]bool{}
	if err := s.world.Stress(ctx, options.Seed, max(options.States/statesPerRun, 1), func(run *sim.Run) bool {
		if runs++; len(run.Crashes) > 0 {
			crashed[run.History.SHA256()] = true
		}
		return all.visit(run)
	}); err != nil {
		return err
	}
	s.HistorySHA256, s.CrashStates, s.Coverage = all.digest(), len(crashed), fmt.Sprintf("%d runs with goroutines, crashed at random", runs)
	s.conclude(all.judgement, all.worst, all.reason)
	s.Saved = nil
	return nil
}

// shrink makes one choice after another benign, for as long as the same clauses
// break. What remains is needed: each crash, and each change that was lost.
func (s simulation) shrink(ctx context.Context, run *sim.Run, j check.Result) (*sim.Run, check.Result) {
	const attempts = 300
	left := attempts
	for progress := len(j.Violations) > 0; progress; {
		progress = false
		for i := len(run.Choices) - 1; i >= 0 && left > 0 && ctx.Err() == nil; i = min(i, len(run.Choices)) - 1 {
			left--
			milder, err := s.world.Play(ctx, faults.Saved(slices.Delete(slices.Clone(run.Choices), i, i+1), nil))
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

func (s simulation) conclude(j check.Result, run *sim.Run, reason string) {
	s.Extents = widen(s.Extents, j.Violations)
	s.decide(j, &run.Run, reason, script.Replay{Profile: s.Profile, Choices: run.Choices})
	if s.Verdict == spec.Pass {
		return
	}
	for _, incident := range run.Crashes {
		s.Cause = append(s.Cause, incident.Explain()...)
	}
	s.Cause = append(s.Cause, lastError(run.History)...)
}
