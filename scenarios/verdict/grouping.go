package verdict

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A group is the symptoms of one cause. Those with its worst effect come first.
type group struct {
	symptoms []symptom
	triggers triggerSet
	mistake  *spec.LostChange
	// fails says that its worst effect broke a promise.
	fails bool
	// unknown says that it is not told by triggers, and unclear that those do not tell.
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

// joinNarrower adds a group to one that needs only some of its triggers, since the rest are then
// beside the point. A few stray cases do not show that of many.
func joinNarrower(groups []*group) (kept []*group) {
	slices.SortStableFunc(groups, func(a, b *group) int { return a.triggers.size() - b.triggers.size() })
	for _, narrow := range groups {
		covers := func(broad *group) bool {
			return broad.triggers != 0 && narrow.triggers.holds(broad.triggers) && (broad.fails || !narrow.fails) && 2*countCases(broad.symptoms) >= countCases(narrow.symptoms)
		}
		if i := slices.IndexFunc(kept, covers); i >= 0 {
			kept[i].symptoms = append(kept[i].symptoms, narrow.symptoms...)
		} else {
			kept = append(kept, narrow)
		}
	}
	return kept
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
	for _, found := range joinNarrower(groups) {
		found.triggers |= found.shared() & crashes
		// Only a case in which nothing happened shows that no trigger is needed.
		found.unclear = found.triggers == 0 && !slices.ContainsFunc(found.symptoms, func(s symptom) bool { return s.result.Triggers == nil })
		g.keep(found)
	}
	if unclear != nil {
		found := newGroup(unclear, 0, nil)
		found.unclear = true
		g.keep(found)
	}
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
