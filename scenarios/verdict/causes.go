package verdict

import (
	"cmp"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Causes groups the violations in one subject's results by their likely cause, the worst first. It
// leaves their words to the caller.
//
// Violations that need the loss of the same unsynced change have one cause. Any others are
// grouped by the triggers that best tell the cases with their effect from the cases without it.
// A lesser effect joins the cause of a worse one in the same case, if it has that cause's triggers.
func Causes(results []spec.Result) (causes []spec.Cause) {
	g := grouping{alone: map[spec.LostChange]int{}, paths: map[spec.LostChange]int{}, byCase: map[*spec.Result][]*group{}, byMistake: map[spec.LostChange][]*group{}}
	var symptoms []symptom
	for i := range results {
		if r := &results[i]; r.IsConclusive() {
			g.judged = append(g.judged, r)
			g.countLosses(r)
		}
	}
	for _, r := range g.judged {
		symptoms = append(symptoms, g.symptomsOf(r)...)
	}
	slices.SortStableFunc(symptoms, func(a, b symptom) int { return compareEffects(a.violation.Clause, b.violation.Clause) })
	for len(symptoms) > 0 {
		end := slices.IndexFunc(symptoms, func(s symptom) bool { return effect(s.violation.Clause) != effect(symptoms[0].violation.Clause) })
		if end < 0 {
			end = len(symptoms)
		}
		g.add(symptoms[:end:end])
		symptoms = symptoms[end:]
	}
	for _, group := range g.groups {
		causes = append(causes, g.cause(group))
	}
	slices.SortStableFunc(causes, CompareCauses)
	return causes
}

// CompareCauses puts the worse first: by harm, and then by reach. A record is no less gone for
// want of a promise, but of the lesser harms those that break one come first.
func CompareCauses(a, b spec.Cause) int {
	harm, fails := a.Effect.Harm(), oneIf(b.Verdict == spec.Fail)-oneIf(a.Verdict == spec.Fail)
	return cmp.Or(cmp.Compare(harm, b.Effect.Harm()), fails*oneIf(!harm.Destroys()), oneIf(a.Unclear)-oneIf(b.Unclear), len(b.Cases)-len(a.Cases), fails)
}

func (g *grouping) cause(found *group) spec.Cause {
	const mostLost = 100
	symptoms := slices.Clone(found.symptoms)
	slices.SortStableFunc(symptoms, smallerExample)
	first := symptoms[0]
	c := spec.Cause{Subject: first.result.Subject, Effect: first.violation.Clause, Verdict: ofViolation(*first.violation), Shipper: true, Unclear: found.unclear}
	if !found.unknown && !found.unclear {
		c.Triggers = append([]spec.Trigger{}, g.names.narrowest(found.triggers)...)
	}
	listed, failed, cured := map[*spec.Result]bool{}, map[*spec.Result]bool{}, map[spec.Remedy]map[*spec.Result]bool{}
	for _, s := range symptoms {
		if !listed[s.result] {
			listed[s.result], c.Cases, c.Shipper = true, append(c.Cases, s.result.Scenario), c.Shipper && s.result.Shipper
		}
		if s.lost != nil && !slices.Contains(c.Lost, *s.lost) && len(c.Lost) < mostLost {
			c.Lost = append(c.Lost, *s.lost)
		}
		v := s.violation
		if effect(v.Clause) != effect(c.Effect) {
			c.Also = append(c.Also, v.Clause)
			continue
		}
		if v.Claimed {
			failed[s.result] = true
		}
		if c.Needs == nil && c.Disclaimed == nil {
			c.Needs, c.Disclaimed = v.Needs, v.Disclaimed
		}
		advice := slices.DeleteFunc(slices.Clone(v.Advice), func(r spec.Remedy) bool { return !slices.Contains(spec.Broadened(c.Triggers), r.Trigger) })
		for i, remedy := range slices.Concat(v.Remedies, advice) {
			if cured[remedy] == nil {
				cured[remedy], c.Remedies = map[*spec.Result]bool{}, append(c.Remedies, spec.TestedRemedy{Remedy: remedy})
			}
			if i < len(v.Remedies) {
				cured[remedy][s.result] = true
			}
		}
	}
	for i := range c.Remedies {
		c.Remedies[i].Cases = len(cured[c.Remedies[i].Remedy])
	}
	slices.SortStableFunc(c.Remedies, func(a, b spec.TestedRemedy) int { return b.Cases - a.Cases })
	c.Also, c.Failed = slices.CompactFunc(c.Also, func(a, b spec.Clause) bool { return effect(a) == effect(b) }), len(failed)
	return c
}

// smallerExample prefers one that shows the cause at its worst, then one on which a remedy was tested, and then that with the least else going on.
func smallerExample(a, b symptom) int {
	return cmp.Or(
		compareEffects(a.violation.Clause, b.violation.Clause), oneIf(b.violation.Claimed)-oneIf(a.violation.Claimed),
		oneIf(b.violation.Remedies != nil)-oneIf(a.violation.Remedies != nil), len(a.result.Triggers)-len(b.result.Triggers), a.result.Owed-b.result.Owed, cmp.Compare(a.result.Scenario, b.result.Scenario))
}
