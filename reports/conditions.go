package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// conditions are those of [spec.Result]. One that is missing is off, or empty.
type conditions map[string]string

// isComplete tells them from the few that format 1 of a baseline, and its results, have.
func (c conditions) isComplete() bool { return c["world"] != "" }

// harder has, for each condition whose values have an order, whether now tests at least as
// hard as was. Any other condition must stay as it is. That goes for a profile too, since
// the harshest also excuses the most.
var harder = map[string]func(now, was string) bool{
	"states": atLeast, "rotate_grace": atLeast,
	"scan_interval": atMost, "retry_interval": atMost, "startup": atMost,
	"max_states": noTighter, "max_duration": noTighter, "depth": atLeast, "faults": hasAll, "kills_only": hasOnly,
	"max_repeats":  func(now, was string) bool { return was == "" || now != "" && atMost(now, was) },
	"send_timeout": func(now, was string) bool { return was == "" || now != "" && atMost(now, was) },
	"dead_letters": func(now, was string) bool { return was == "" || now == was },
	"delivery": func(now, was string) bool {
		order := []spec.Delivery{spec.BestEffort, spec.AtLeastOnce, spec.ExactlyOnceDelivery}
		return slices.Index(order, spec.Delivery(now)) >= slices.Index(order, spec.Delivery(was))
	},
	"power_loss": hasAll, "ordered": hasAll, "finds_rotated": hasAll, "finds_copies": hasAll, "buffers": hasAll,
	"finds_missed": hasAll, "ships_equal_files": hasAll, "ships_last_line": hasAll,
	"reads_in_place": hasAll, "skips_holes": hasAll, "keeps_refused": hasAll,
	"reads_removed": hasAll, "reads_preallocated": hasAll, "holds_files": hasAll, "repairs_state": hasAll, "budgets_descriptors": hasAll,
	"renews_grace": hasAll, "finds_empty": hasAll, "drains_removed": hasAll, "rereads_rotated": hasAll, "outlives_stderr": hasAll,
	"max_memory": func(now, was string) bool {
		usual := fmt.Sprint(spec.Claims{}.Memory())
		return atMost(cmp.Or(now, usual), cmp.Or(was, usual))
	},
	"checks_releases": hasAll, "thorough": hasAll, "swept": hasAll,
	"normalises": hasOnly, "limits": hasOnly, "max_line": hasOnly, "splits_batches": hasOnly, "keeps_expired": hasOnly, "no_trim": hasOnly,
	"few_second_crashes": hasOnly,
}

// amountOf reads a count or a duration.
func amountOf(text string) (int64, bool) {
	if n, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64); err == nil {
		return n, true
	}
	d, err := time.ParseDuration(text)
	return int64(d), err == nil
}

func atLeast(now, was string) bool {
	n, ok := amountOf(now)
	w, alsoOK := amountOf(was)
	return ok && alsoOK && n >= w
}

func atMost(now, was string) bool { return atLeast(was, now) }

// noTighter compares bounds, of which an empty one is none.
func noTighter(now, was string) bool { return now == "" || was != "" && atLeast(now, was) }

func hasAll(now, was string) bool {
	have := strings.Split(now, ",")
	return was == "" || !slices.ContainsFunc(strings.Split(was, ","), func(word string) bool { return !slices.Contains(have, word) })
}

func hasOnly(now, was string) bool { return hasAll(was, now) }

// A difference is one condition that is not as in the baseline.
type difference struct{ name, now, was string }

func (d difference) isHarder() bool { return harder[d.name] != nil && harder[d.name](d.now, d.was) }

func differences(now, was conditions) (found []difference) {
	names := slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(was)))
	switch {
	case len(was) == 0:
		return nil
	case was.isComplete() && !now.isComplete():
		return []difference{{name: unstated}}
	case !was.isComplete() && now["profile"] != "" && was["profile"] != "":
		names = []string{"states", "goroutines", "profile"}
	case !was.isComplete():
		names = []string{"states", "goroutines"}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if now[name] != was[name] && was[name] != every {
			found = append(found, difference{name, now[name], was[name]})
		}
	}
	return found
}

// unstated names the difference of results that do not say what their conditions were.
const unstated = "conditions"

func covers(now, was conditions) bool {
	return !slices.ContainsFunc(differences(now, was), func(d difference) bool { return !d.isHarder() })
}

// conditions gives those of each case.
func (s *Saved) conditions() map[caseName]conditions {
	all := map[caseName]conditions{}
	for _, part := range splitByPart(s.Results, "") {
		for _, r := range part.results {
			if all[nameOf(r)] = r.Conditions; r.Conditions == nil {
				all[nameOf(r)] = searchOf(part.Options, r)
			}
		}
	}
	return all
}

// compareConditions gives one change for each way in which some of a subject's known cases differ.
func (b *Baseline) compareConditions(saved *Saved) (changes []change) {
	type caseDifference struct {
		caseName
		difference
	}
	var found []caseDifference
	note := func(c caseName, all []difference) {
		for _, d := range all {
			found = append(found, caseDifference{c, d})
		}
	}
	now := saved.conditions()
	for _, results := range bySubject(saved.Results.Results) {
		subject, partial := results[0].Subject, false
		var made []conditions
		for _, r := range results {
			c := nameOf(r)
			// A case that cannot run under any conditions is tested no less.
			if made = append(made, now[c]); b.cases[c] == nil || r.Verdict == spec.Unsupported {
				continue
			}
			was := conditions(b.conditions.of(c))
			if was["states"] == "" && !was.isComplete() {
				was = b.searchFor(subject, now[c])
			}
			partial = partial || now[c].isComplete() && !was.isComplete()
			note(c, differences(now[c], was))
		}
		if unmet := b.unmetSearch(subject, made); unmet != nil && len(b.searches[subject]) > 1 {
			note(caseName{subject, "every case"}, differences(made[0], unmet))
		}
		if partial {
			changes = append(changes, change{spec.Pass, "partial baseline", caseName{subject, "its cases"}, []string{
				"it lacks their claims, corpus, steps and sizes, so a change in those goes unseen; --update adds them",
			}})
		}
	}
	anyScenario := func(d caseDifference) caseDifference { return caseDifference{caseName{d.subject, every}, d.difference} }
	for _, alike := range groupBy(found, anyScenario) {
		name := alike[0].caseName
		if len(alike) > 1 {
			name.scenario = plural(len(alike), "case")
		}
		changes = append(changes, alike[0].change(name))
	}
	return changes
}

func (d difference) change(name caseName) change {
	const remedy = "That can hide a bug. Test as the baseline did or, if this is meant, add --update and commit the baseline."
	says := fmt.Sprintf("%s is %s, and the baseline has %s", d.name, cmp.Or(d.now, "none"), cmp.Or(d.was, "none"))
	switch {
	case d.name == unstated:
		return change{spec.Inconclusive, "unknown test", name, []string{"the results do not say how it was tested; run it again with this shipwreck"}}
	case d.isHarder():
		return change{spec.Pass, "harder test", name, []string{says}}
	case harder[d.name] != nil:
		return change{spec.Inconclusive, "weaker test", name, []string{says, remedy}}
	case d.name == "steps":
		return change{spec.Inconclusive, "different test", name, []string{"the scenario has been edited", remedy}}
	default:
		return change{spec.Inconclusive, "different test", name, []string{says, remedy}}
	}
}

// updatedConditions says each condition once for all the cases of a subject or a scenario,
// where they share it. A line that allows any value stays.
func (b *Baseline) updatedConditions(saved *Saved, cases []caseName) attributes {
	type line struct {
		cases caseName
		name  string
	}
	now, updated := saved.conditions(), attributes{}
	groupOf := func(c caseName, name string) caseName {
		if name == "steps" {
			return caseName{every, c.scenario}
		}
		return caseName{c.subject, every}
	}
	members, values := map[caseName]int{}, map[line]map[string]int{}
	for _, c := range cases {
		for _, group := range []caseName{{every, c.scenario}, {c.subject, every}, {every, every}, c} {
			members[group]++
		}
		for name, value := range now[c] {
			l := line{groupOf(c, name), name}
			if values[l] == nil {
				values[l] = map[string]int{}
			}
			values[l][value]++
		}
	}
	for _, c := range cases {
		was := b.conditions.of(c)
		for name, value := range now[c] {
			switch group := groupOf(c, name); {
			case was[name] == every, name == "", value == "", strings.Contains(name, "="):
			case values[line{group, name}][value] == members[group]:
				updated.set(group, name, attribute{value: value})
			default:
				updated.set(c, name, attribute{value: value})
			}
		}
	}
	for group, lines := range b.conditions {
		for name, f := range lines {
			if f.value == every && members[group] > 0 {
				updated.set(group, name, f)
			}
		}
	}
	return updated
}
