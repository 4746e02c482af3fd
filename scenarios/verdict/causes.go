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

// A group is the symptoms of one cause. Those with its worst effect come first.
type group struct {
	symptoms []symptom
	triggers triggerSet
	mistake  *spec.LostChange
	// fails says that its worst effect broke a promise.
	fails bool
	// unknown says that it is not told by triggers, and unclear that it has too many.
	unknown, unclear bool
}

func newGroup(symptoms []symptom, triggers triggerSet, mistake *spec.LostChange) *group {
	return &group{symptoms: symptoms, triggers: triggers, mistake: mistake, fails: slices.ContainsFunc(symptoms, func(s symptom) bool { return s.violation.Claimed })}
}

func (g *group) shared() triggerSet {
	shared := ^triggerSet(0)
	for _, s := range g.symptoms {
		shared &= s.triggers
	}
	return shared
}

// fits reports whether a symptom has what the group's have. A broken promise is never hidden behind a limit.
func (g *group) fits(s symptom) bool {
	switch {
	case s.violation.Claimed && !g.fails:
		return false
	case g.mistake != nil || s.mistake != nil:
		return g.mistake != nil && s.mistake != nil && *g.mistake == *s.mistake
	default:
		return s.triggers.holds(g.triggers)
	}
}

// takes is for a symptom with a lesser effect. Harmless repeats are not counted as a sign of harm.
func (g *group) takes(s symptom) bool {
	return g.fits(s) && (s.violation.Claimed || s.violation.Clause.Harm() != spec.Repeats)
}

// A grouping puts the violations of one subject into causes.
type grouping struct {
	names  triggerNames
	judged []*spec.Result
	groups []*group
	// alone counts the suspects for which a power loss took nothing but that change.
	// paths counts those changes by their kind.
	alone, paths map[spec.LostChange]int
	// byCase and byMistake find the groups that a symptom may join.
	byCase    map[*spec.Result][]*group
	byMistake map[spec.LostChange][]*group
}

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
		if r := &results[i]; r.Verdict == spec.Pass || r.Verdict == spec.Limit || r.Verdict == spec.Fail {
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

// add takes all the symptoms of one effect, after those of every worse one.
func (g *grouping) add(symptoms []symptom) {
	var order []spec.LostChange
	var unknown, others []symptom
	byMistake := map[spec.LostChange][]symptom{}
	for _, s := range symptoms {
		worse := g.byCase[s.result]
		if s.mistake != nil {
			worse = g.byMistake[*s.mistake]
		}
		switch i := slices.IndexFunc(worse, func(w *group) bool { return w.takes(s) }); {
		case i >= 0:
			worse[i].symptoms = append(worse[i].symptoms, s)
		case s.mistake != nil:
			if byMistake[*s.mistake] = append(byMistake[*s.mistake], s); len(byMistake[*s.mistake]) == 1 {
				order = append(order, *s.mistake)
			}
		case s.unknown || s.violation.Clause == spec.Releases:
			// What a subject fails to release has been removed, whatever else went on.
			unknown = append(unknown, s)
		default:
			others = append(others, s)
		}
	}
	explained := len(g.groups)
	if others != nil {
		g.explain(others)
	}
	for _, mistake := range order {
		if left := g.joinRestarts(g.groups[explained:], byMistake[mistake]); len(left) > 0 {
			g.keep(newGroup(left, g.names.set([]spec.Trigger{spec.PowerLost}), &mistake))
		}
	}
	if unknown != nil {
		found := newGroup(unknown, 0, nil)
		found.unknown = true
		g.keep(found)
	}
}

// joinRestarts returns the symptoms that it has not added to a group. If a mere kill or restart does
// the same harm in more cases, then a change that a power loss took is beside the point.
func (g *grouping) joinRestarts(groups []*group, symptoms []symptom) (left []symptom) {
	restart, cases := g.names.set([]spec.Trigger{spec.Restarted}), countCases(symptoms)
	groups = slices.DeleteFunc(slices.Clone(groups), func(found *group) bool {
		return found.mistake != nil || !found.triggers.holds(restart) || found.triggers.holds(g.names.set([]spec.Trigger{spec.PowerLost})) || countCases(found.symptoms) <= cases
	})
	for _, s := range symptoms {
		plain := s
		plain.lost, plain.mistake = nil, nil
		if i := slices.IndexFunc(groups, func(found *group) bool { return found.fits(plain) }); i >= 0 {
			groups[i].symptoms, g.byCase[s.result] = append(groups[i].symptoms, plain), append(g.byCase[s.result], groups[i])
		} else {
			left = append(left, s)
		}
	}
	return left
}

// joinChanceCrashes makes one group of many small ones that each took an added crash. Such a crash
// does harm where it happens to fall, whatever the scenario is about.
func joinChanceCrashes(groups []*group) []*group {
	const small, many = 2, 3
	var kept []*group
	var chance []symptom
	for _, found := range groups {
		if countCases(found.symptoms) > small || slices.ContainsFunc(found.symptoms, func(s symptom) bool { return s.result.AsWritten != spec.Pass }) {
			kept = append(kept, found)
		} else {
			chance = append(chance, found.symptoms...)
		}
	}
	if len(groups)-len(kept) < many {
		return groups
	}
	joined := newGroup(chance, 0, nil)
	joined.triggers = joined.shared()
	return append(kept, joined)
}

// explain lets the simpler cases name the causes. A crowded one has so many triggers that some pair
// of them would always seem to explain it, so it makes a cause only together with others.
func (g *grouping) explain(symptoms []symptom) {
	const mostTriggers, leastCrowded = 7, 3
	spared, isCrowded := g.spared(symptoms), func(s symptom) bool { return len(s.result.Triggers) > mostTriggers }
	groups := joinChanceCrashes(g.names.explain(slices.DeleteFunc(slices.Clone(symptoms), isCrowded), spared))
	var left, unclear []symptom
	for _, s := range symptoms {
		if !isCrowded(s) {
			continue
		}
		if i := slices.IndexFunc(groups, func(found *group) bool { return found.fits(s) }); i >= 0 {
			groups[i].symptoms = append(groups[i].symptoms, s)
		} else {
			left = append(left, s)
		}
	}
	for _, found := range g.names.explain(left, spared) {
		if countCases(found.symptoms) >= leastCrowded {
			groups = append(groups, found)
		} else {
			unclear = append(unclear, found.symptoms...)
		}
	}
	// A search crashes the spared cases too, so they cannot show that a crash is needed.
	crashes := g.names.set([]spec.Trigger{spec.PowerLost}) &^ g.names.set([]spec.Trigger{spec.Restarted})
	for _, found := range groups {
		found.triggers |= found.shared() & crashes
		g.keep(found)
	}
	if unclear != nil {
		found := newGroup(unclear, 0, nil)
		found.unclear = true
		g.keep(found)
	}
}

// countCases takes symptoms in which those of a case stand together.
func countCases(symptoms []symptom) int {
	return len(slices.CompactFunc(slices.Clone(symptoms), func(a, b symptom) bool { return a.result == b.result }))
}

// spared has the triggers of each case that did not show the symptoms' effect, and is of a shipper or a store as one of theirs is.
func (g *grouping) spared(symptoms []symptom) (sets []triggerSet) {
	like, kinds := symptoms[0], map[bool]bool{}
	for _, s := range symptoms {
		kinds[s.result.Shipper] = true
	}
	for _, r := range g.judged {
		shows := slices.ContainsFunc(r.Breaks, func(v spec.Violation) bool { return effect(v.Clause) == effect(like.violation.Clause) })
		if !shows && kinds[r.Shipper] {
			sets = append(sets, g.names.set(r.Triggers))
		}
	}
	return sets
}

func (g *grouping) keep(found *group) {
	if g.groups = append(g.groups, found); found.mistake != nil {
		g.byMistake[*found.mistake] = append(g.byMistake[*found.mistake], found)
		return
	}
	for _, s := range found.symptoms {
		if !slices.Contains(g.byCase[s.result], found) {
			g.byCase[s.result] = append(g.byCase[s.result], found)
		}
	}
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
		for _, remedy := range v.Remedies {
			if cured[remedy] == nil {
				cured[remedy], c.Remedies = map[*spec.Result]bool{}, append(c.Remedies, spec.TestedRemedy{Remedy: remedy})
			}
			cured[remedy][s.result] = true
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
