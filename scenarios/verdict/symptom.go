package verdict

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A symptom is one suspect of one violation.
type symptom struct {
	result    *spec.Result
	violation *spec.Violation
	// triggers have the broader ones too. unknown says that the result is too old to have any.
	triggers triggerSet
	unknown  bool
	// lost is the change that did the harm, of those that the suspect has, and mistake stands for all that are of one cause with it.
	lost, mistake *spec.LostChange
}

// effect takes the two clauses on repeats for one, since only the kind of fault tells them apart.
// So it does with all that a later release may add.
func effect(c spec.Clause) spec.Clause {
	switch {
	case c == spec.ExactlyOnce:
		return spec.NoRepeat
	case c.Meaning() == "":
		return ""
	default:
		return c
	}
}

func compareEffects(a, b spec.Clause) int {
	return cmp.Or(cmp.Compare(a.Harm(), b.Harm()), check.CompareClauses(effect(a), effect(b)))
}

func (g *grouping) countLosses(r *spec.Result) {
	for _, v := range r.Breaks {
		for _, s := range v.Suspects {
			if len(s.Lost) == 1 {
				g.paths[kindOf(s.Lost[0])] += oneIf(g.alone[s.Lost[0]] == 0)
				g.alone[s.Lost[0]]++
			}
		}
	}
}

func (g *grouping) symptomsOf(r *spec.Result) (symptoms []symptom) {
	for i := range r.Breaks {
		v := &r.Breaks[i]
		if len(v.Suspects) == 0 {
			symptoms = append(symptoms, symptom{result: r, violation: v, unknown: true})
		}
		for _, s := range v.Suspects {
			lost := g.harmful(s.Lost)
			if v.Clause == spec.NoLoss && slices.Contains(v.Needs, spec.ClaimDelivery) {
				// It does not even promise to keep records through a kill, so no sync can be blamed.
				lost = nil
			}
			symptoms = append(symptoms, symptom{result: r, violation: v, triggers: g.names.set(s.Triggers), lost: lost, mistake: g.mistake(lost)})
		}
	}
	return symptoms
}

// harmful picks, of several lost changes, the one that has most often done harm by itself.
func (g *grouping) harmful(lost []spec.LostChange) (most *spec.LostChange) {
	for i, change := range lost {
		if g.alone[change] > 0 && (most == nil || g.alone[change] > g.alone[*most]) {
			most = &lost[i]
		}
	}
	return most
}

func kindOf(change spec.LostChange) spec.LostChange {
	change.Path = ""
	return change
}

// mistake takes a sync that is missing in many places for one omission. Two places are two mistakes.
func (g *grouping) mistake(lost *spec.LostChange) *spec.LostChange {
	const manyPaths = 3
	if lost != nil && g.paths[kindOf(*lost)] >= manyPaths {
		return new(kindOf(*lost))
	}
	return lost
}

// countCases takes symptoms in which those of a case stand together.
func countCases(symptoms []symptom) int {
	return len(slices.CompactFunc(slices.Clone(symptoms), func(a, b symptom) bool { return a.result == b.result }))
}
