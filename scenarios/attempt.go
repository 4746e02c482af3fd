package scenarios

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// An attempt is one judged run of a program.
type attempt struct {
	played    program.Case
	run       *program.Run
	judgement check.Result
	// doubt says why it cannot be a pass or a limit; void, why not even a fail.
	doubt, void string
	// round counts from 0. The runs of one round share any stall of the machine.
	round int
}

// A run takes memory for each line, so the large ones of a process take turns.
const (
	largeRun    = 5_000
	linesAtOnce = 150_000
)

var linesInPlay = semaphore.NewWeighted(linesAtOnce)

func (t *trial) attempt(ctx context.Context, c program.Case) (*attempt, error) {
	if lines := int64(min(c.Script.Bulk(), linesAtOnce)); lines >= largeRun {
		if err := linesInPlay.Acquire(ctx, lines); err != nil {
			return nil, err
		}
		defer linesInPlay.Release(lines)
	}
	run, err := c.Play(ctx)
	if err != nil {
		return nil, err
	}
	a := &attempt{played: c, run: run, judgement: t.check(&run.Run), void: run.Void}
	a.judgement.Violations = t.excuse(run, a.judgement.Violations)
	missing := func(b spec.Violation) bool { return b.Clause == spec.NoLoss || b.Clause == spec.Live }
	if len(run.Complaints) > 0 && run.Death == nil && slices.ContainsFunc(a.judgement.Violations, missing) {
		a.void = "records are missing, but the sink could not understand all that it was sent: " + run.Complaints[0]
	}
	a.void = cmp.Or(a.void, a.flushedByAStall())
	if a.doubt = cmp.Or(a.void, doubt(a.judgement, &run.Run)); run.Machine.Plan.AddsCrash() {
		// An added crash may rightly undo what a step set out to do.
		a.doubt = cmp.Or(a.void, a.judgement.Undecided)
	}
	a.doubt = cmp.Or(a.doubt, a.sheltered(), a.missedSavedCrash())
	return a, nil
}

// missedSavedCrash explains a replay that is not the run which was saved.
func (a *attempt) missedSavedCrash() string {
	if plan := a.played.Plan; plan.AddsCrash() && slices.Equal(plan, a.played.Script.Choices) && !a.run.Machine.Plan.AddsCrash() {
		return "the run ended before the saved crash point: the program makes other calls now"
	}
	return ""
}

// sheltered explains a clean run of a program whose files were out of harm's way.
func (a *attempt) sheltered() string {
	switch run := a.run; {
	case len(a.judgement.Violations) > 0:
		return ""
	case len(powerLosses(run.History)) > machine.MostCuts:
		return fmt.Sprintf("only the first %d power losses of a program's run can lose anything", machine.MostCuts)
	case !run.Machine.Unused():
		return ""
	case a.played.Subject.Program.Log:
		return "it stored nothing in {{.State}}, and no crash or fault reaches any other place"
	case run.Machine.LostPower() && len(run.OffTheMount) > 0:
		return "it stored nothing in {{.State}}, and no power loss reaches its file " + run.OffTheMount[0]
	default:
		return ""
	}
}

// firstPlan is that of a case's first run on the mount.
func firstPlan(s *script.Script, options Options) machine.Plan {
	switch {
	case options.Choices == nil:
		return machine.Harsh(1)
	case len(s.Choices) > 0:
		return s.Choices
	default:
		return machine.PlanFrom(options.Choices)
	}
}

// flushedByAStall explains a piece of a record that a busy machine may have drawn out
// of the program. Unlike other stalls, that can happen in every round alike.
func (a *attempt) flushedByAStall() string {
	if a.run.Overstayed == 0 || a.run.Death != nil || a.judgement.Verdict() != spec.Fail || !slices.Contains(a.judgement.Broken(), spec.Intact) {
		return ""
	}
	return fmt.Sprintf("the machine was too busy: a record stayed half written for %s longer than was meant, which may have set off a flush timer",
		a.run.Overstayed.Round(time.Millisecond))
}

func (a *attempt) accuses() bool { return a.void == "" && a.judgement.Verdict() == spec.Fail }

// counts reports whether the run tested what the scenario is about, or failed all the same.
func (a *attempt) counts() bool { return a.doubt == "" || a.accuses() }

// moot reports whether the run failed nothing, and what its scenario is about cannot
// happen to this program.
func (a *attempt) moot() bool { return a.run.Moot != "" && a.void == "" && !a.counts() }

// breached reports whether a log's driver broke the protocol or hung. That is not the
// machine's doing, so no other run may take this one's place.
func (a *attempt) breached() bool { return a.void != "" && a.played.Subject.Program.Log }

// killedFromOutside reports whether the program may be the victim of a machine that is
// short of memory.
func (a *attempt) killedFromOutside() bool {
	return a.run.Death != nil && a.run.Death.Cause == program.Exited && !a.run.Death.Chosen()
}

// calm reports whether the machine never stalled for long enough to cost a scan.
func (a *attempt) calm() bool {
	return a.run.LongestStall < min(a.played.Subject.Claims.Scan()/2, 500*time.Millisecond)
}

// failsToRestart reports whether the program exited at a start that followed a crash,
// before it had delivered anything. It is what the crash left behind that does that,
// and no stall.
func (a *attempt) failsToRestart() bool {
	if a.run.Death == nil || !a.run.Death.Chosen() {
		return false
	}
	afterKill := false
	for i := range a.run.History {
		switch a.run.History[i].Kind {
		case history.Killed, history.PowerLost:
			afterKill = true
		case history.Delivered:
			afterKill = false
		case history.Died:
			return afterKill
		default:
		}
	}
	return false
}
