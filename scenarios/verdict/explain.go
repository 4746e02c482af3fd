package verdict

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A triggerSet has a bit for each of some [triggerNames].
type triggerSet uint64

func (s triggerSet) holds(part triggerSet) bool { return s&part == part }

func (s triggerSet) size() int { return bits.OnesCount64(uint64(s)) }

func (s triggerSet) each() iter.Seq[triggerSet] {
	return func(yield func(triggerSet) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(rest & -rest) {
				return
			}
		}
	}
}

// triggerNames number the triggers that have been met. There are fewer than 64, unless a file is made up.
type triggerNames []spec.Trigger

func (n *triggerNames) set(triggers []spec.Trigger) (set triggerSet) {
	for _, t := range spec.Broadened(triggers) {
		i := slices.Index(*n, t)
		if i < 0 && len(*n) < 64 {
			i, *n = len(*n), append(*n, t)
		}
		if i >= 0 {
			set |= 1 << i
		}
	}
	return set
}

func (n triggerNames) narrowest(set triggerSet) (triggers []spec.Trigger) {
	for one := range set.each() {
		triggers = append(triggers, n[bits.TrailingZeros64(uint64(one))])
	}
	return spec.Narrowest(triggers)
}

// A candidate is one trigger or two, which may explain the symptoms that have them.
type candidate struct {
	triggers triggerSet
	symptoms []int
	// spared counts the cases that had the triggers and not the effect.
	spared      int
	bias, score float64
}

// weakTriggers explain by themselves only what nothing else does. Each kind of rotation takes other
// code in a shipper and has another cure, and the rest mostly set the stage for another trigger.
var weakTriggers = []spec.Trigger{spec.Rotated, spec.Behind, spec.Idle, spec.NewLog}

// bias favours one trigger, which would otherwise fall apart into its chance pairings. It does so
// less for a broad one, which may cover several mistakes.
func (n triggerNames) bias(triggers triggerSet) float64 {
	switch names := n.narrowest(triggers); {
	case triggers == 0:
		return 1
	case !slices.ContainsFunc(names, func(t spec.Trigger) bool { return !slices.Contains(weakTriggers, t) }):
		return 0.25
	case triggers.size() > 1:
		return 1
	case names[0].IsBroad():
		return 1.5
	default:
		return 2
	}
}

// weigh counts the cases that it would explain, each by the square of the share of cases with its
// triggers that went wrong. So a common trigger explains nothing by being common.
func (c *candidate) weigh(symptoms []symptom, explained []bool) {
	c.symptoms = slices.DeleteFunc(c.symptoms, func(i int) bool { return explained[i] })
	cases := 0
	for k, i := range c.symptoms {
		cases += oneIf(k == 0 || symptoms[i].result != symptoms[c.symptoms[k-1]].result)
	}
	share := float64(cases) / float64(max(1, cases+c.spared))
	c.score = c.bias * float64(cases) * share * share
}

// explain takes the best candidate again and again, until each symptom has one. The symptoms of a
// case stand together. spared are the triggers of the cases that did not show their effect.
func (n triggerNames) explain(symptoms []symptom, spared []triggerSet) (groups []*group) {
	if len(symptoms) == 0 {
		return nil
	}
	counts := map[triggerSet]int{}
	for _, set := range spared {
		counts[set]++
	}
	sparedWith := func(triggers triggerSet) (n int) {
		for set, count := range counts {
			n += count * oneIf(set.holds(triggers))
		}
		return n
	}
	explained, candidates := make([]bool, len(symptoms)), candidatesFor(symptoms, len(spared))
	for _, c := range candidates {
		c.spared, c.bias = sparedWith(c.triggers), n.bias(c.triggers)
		c.weigh(symptoms, explained)
	}
	for {
		best := candidates[0]
		for _, c := range candidates {
			if c.score > best.score {
				best = c
			}
		}
		// Scores only fall, so one that is still the highest when it is brought up to date has won.
		stale := best.score
		if best.weigh(symptoms, explained); stale == 0 {
			return groups
		} else if best.score < stale {
			continue
		}
		var members []symptom
		for _, i := range best.symptoms {
			explained[i], members = true, append(members, symptoms[i])
		}
		found := newGroup(members, 0, nil)
		found.triggers, groups = n.telling(best.triggers, found.shared(), sparedWith, len(spared) > 0), append(groups, found)
	}
}

// candidatesFor has the simpler first. The empty one stands for symptoms with no trigger, and for
// all if nearly every case went wrong: then the others need none either.
func candidatesFor(symptoms []symptom, spared int) (candidates []*candidate) {
	known := map[triggerSet]*candidate{}
	add := func(triggers triggerSet, i int) {
		if known[triggers] == nil {
			known[triggers] = &candidate{triggers: triggers}
			candidates = append(candidates, known[triggers])
		}
		known[triggers].symptoms = append(known[triggers].symptoms, i)
	}
	const manyCases = 10
	needsNone := len(symptoms) >= max(manyCases, 3*spared) && slices.ContainsFunc(symptoms, func(s symptom) bool { return s.triggers == 0 })
	for i, s := range symptoms {
		if s.triggers == 0 || needsNone {
			add(0, i)
		}
		for one := range s.triggers.each() {
			for other := range (s.triggers & (one | (one - 1))).each() {
				add(one|other, i)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return a.triggers.size() - b.triggers.size() })
	return candidates
}

// telling adds to the triggers that were chosen those that all the symptoms share, if they are a kind
// of a chosen one, rule out more of the spared cases, or would have done as well. With no spared
// case, none can be ruled out.
func (n triggerNames) telling(chosen, shared triggerSet, sparedWith func(triggerSet) int, anySpared bool) triggerSet {
	if !anySpared {
		return shared
	}
	all := chosen
	for one := range shared.each() {
		if broadened := n.set(n.narrowest(one)); broadened&chosen != 0 || sparedWith(all|one) < sparedWith(all) || sparedWith(one) <= sparedWith(chosen) {
			all |= broadened
		}
	}
	return all
}
