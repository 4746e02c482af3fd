package machine

import (
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A Plan is the choices of one run: before which of the program's calls a crash is
// added, and the rank of the state that each power loss leaves. Rank 1 is the
// harshest, and 0 loses nothing. With an empty plan, nothing is added or lost.
type Plan []faults.Choice

const stateLabel = "rank of the state"

func crashLabel(op faults.Op) string { return "crash before " + op.String() }

// MostPowerLosses is how many of a run's power losses a plan gives a rank.
const MostPowerLosses = 64

// Harsh adds no crash, and has each power loss leave the state of this rank.
func Harsh(rank int) Plan {
	plan := make(Plan, MostPowerLosses)
	for i := range plan {
		plan[i] = faults.Choice{Label: stateLabel, Nth: i, Value: rank}
	}
	return plan
}

// PlanFrom asks a source for the rank of each power loss, and takes the first crash
// that it adds. A source that is random would let no run get past its first calls.
func PlanFrom(source faults.Source) (plan Plan) {
	const mostCalls = 10_000
	ask := func(label string, nth, of int) bool {
		value := source.Choose(label, nth, of)
		if value > 0 {
			plan = append(plan, faults.Choice{Label: label, Nth: nth, Value: value})
		}
		return value > 0
	}
	for nth := range MostPowerLosses {
		ask(stateLabel, nth, MostStates+1)
	}
	for _, op := range crashCalls {
		for label, nth := crashLabel(op), 0; nth < mostCalls; nth++ {
			if ask(label, nth, int(play.PowerLoss)+1) {
				return plan
			}
		}
	}
	return plan
}

// AddsCrash reports whether the run has a crash that its scenario does not order.
func (p Plan) AddsCrash() bool {
	return slices.ContainsFunc(p, func(c faults.Choice) bool { return c.Label != stateLabel })
}

// crashCalls are the calls before which a plan can add a crash.
var crashCalls = []faults.Op{
	faults.OpSync, faults.OpRename, faults.OpWrite, faults.OpSyncDir, faults.OpCreate, faults.OpRemove, faults.OpTruncate,
}

// Variations returns up to n plans for further runs, from the summary of the one with Harsh(1).
// Each gives its power losses the next harshest state.
func (r Summary) Variations(n int) (plans []Plan) {
	for rank := 2; rank <= min(r.ranks, n+1); rank++ {
		plans = append(plans, Harsh(rank))
	}
	return plans
}

// Smaller returns up to n plans that each differ from the run's in one crash, which is
// left out or loses only part of what it did. If such a run goes as wrong, what it
// still loses is nearer to the cause.
func Smaller(run *verdict.Run, n int) (plans []Plan) {
	plan := Plan(run.Choices)
	for i, c := range plan {
		if c.Label != stateLabel {
			plans = append(plans, slices.Delete(slices.Clone(plan), i, i+1))
		}
	}
	losses := slices.DeleteFunc(slices.Clone(run.Crashes), func(c verdict.Crash) bool { return c.State == nil })
	for turn := range MostStates {
		for nth, loss := range slices.Backward(losses) {
			if turn < len(loss.Smaller) {
				plans = append(plans, plan.withRank(nth, loss.Smaller[turn]))
			}
		}
	}
	return plans[:min(len(plans), n)]
}

func (p Plan) withRank(nth, rank int) Plan {
	others := slices.DeleteFunc(slices.Clone(p), func(c faults.Choice) bool { return c.Label == stateLabel && c.Nth == nth })
	return append(others, faults.Choice{Label: stateLabel, Nth: nth, Value: rank})
}
