package machine

import (
	"math/bits"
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
		ask(stateLabel, nth, mostStates+1)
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

// crashCalls are the calls before which a crash is added, the most telling first.
var crashCalls = []faults.Op{
	faults.OpSync, faults.OpRename, faults.OpWrite, faults.OpSyncDir, faults.OpCreate, faults.OpRemove, faults.OpTruncate,
}

// Variations returns up to n plans for further runs, from the summary of the one
// with Harsh(1). In turn they give its power losses the next harshest state, and add
// one before another of its calls.
func (r Summary) Variations(n int) []Plan {
	ranks, points := r.ranks, r.points(n)
	// The first ranks are the kinds of harm, and each point gets one after another.
	const kindsOfHarm = 6
	var plans []Plan
	for i := 0; len(plans) < n && (i+2 <= ranks || i < len(points)*kindsOfHarm); i++ {
		if i+2 <= ranks {
			plans = append(plans, Harsh(i+2))
		}
		if len(plans) == n || i >= len(points)*kindsOfHarm {
			continue
		}
		point, round := points[i%len(points)], i/len(points)
		point.Value = int(play.PowerLoss)
		plans = append(plans, append(Harsh(1+(i%len(points)+round)%kindsOfHarm), point))
	}
	return plans
}

// points picks up to n of the run's calls, spread over their kinds and over the run.
func (r Summary) points(n int) (points []faults.Choice) {
	spreads := make([][]int, len(crashCalls))
	for i, op := range crashCalls {
		spreads[i] = spread(r.calls[op], n)
	}
	for turn := range n {
		for i, op := range crashCalls {
			if turn < len(spreads[i]) && len(points) < n {
				points = append(points, faults.Choice{Label: crashLabel(op), Nth: spreads[i][turn]})
			}
		}
	}
	return points
}

// spread returns up to n numbers below count, each as far as it can be from those
// before it: the middle, the quarters, and so on.
func spread(count, n int) (numbers []int) {
	taken := map[int]bool{}
	for i := uint32(1); len(numbers) < min(count, n); i++ {
		if at := int(uint64(bits.Reverse32(i)) * uint64(count) >> 32); !taken[at] {
			taken[at], numbers = true, append(numbers, at)
		}
	}
	return numbers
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
	for turn := range mostStates {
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
