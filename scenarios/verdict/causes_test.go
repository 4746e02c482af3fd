package verdict

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// casesOf reads lines such as "3 kill,rename no-loss ~intact": so many cases, their triggers, and
// the clauses that they violate. One after a ~ is not claimed. A word with a slash is a directory
// whose changes a power loss took, and "added" says that the scenario passes as it is written.
func casesOf(lines ...string) (results []spec.Result) {
	for _, line := range lines {
		words := strings.Fields(line)
		r, suspect := spec.Result{Subject: "s", Verdict: spec.Pass}, spec.Suspect{}
		for name := range strings.SplitSeq(strings.Trim(words[1], "-"), ",") {
			if name != "" {
				r.Triggers = append(r.Triggers, spec.Trigger(name))
			}
		}
		for _, word := range words[2:] {
			switch suspect.Triggers = r.Triggers; {
			case word[0] == '/':
				suspect.Lost = append(suspect.Lost, spec.LostChange{Path: word, Dir: true})
			case word == "added":
				r.AsWritten = spec.Pass
			default:
				r.Verdict = spec.Fail
				r.Breaks = append(r.Breaks, spec.Violation{Clause: spec.Clause(strings.TrimPrefix(word, "~")), Claimed: word[0] != '~', Suspects: []spec.Suspect{suspect}})
			}
		}
		n, _ := strconv.Atoi(words[0])
		for range n {
			r.Scenario = fmt.Sprint(len(results))
			results = append(results, r)
		}
	}
	return results
}

func told(causes []spec.Cause) (lines []string) {
	for _, c := range causes {
		line := fmt.Sprint(c.Verdict, " ", len(c.Cases), " ", c.Effect, " ", c.Triggers)
		for _, lost := range c.Lost {
			line += " " + lost.Path
		}
		if c.Also != nil {
			line += fmt.Sprint(" also ", c.Also)
		}
		if c.Unclear {
			line += " unclear"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestViolationsAreGroupedByWhatSetsTheirCasesApart(t *testing.T) {
	const crowd = "copy,idle,link,nuls,signal,spool,trim,"
	for name, c := range map[string][2][]string{
		"one bug with many bystanders": {
			{"2 truncation no-loss", "3 truncation,outage no-loss", "3 truncation,kill no-loss", "9 outage", "9 kill"},
			{"fail 8 no-loss [truncation]"},
		},
		"two bugs with one bystander": {
			{"4 kill,truncation no-loss", "3 kill,nuls no-loss", "30 kill"},
			{"fail 4 no-loss [kill truncation]", "fail 3 no-loss [kill nuls]"},
		},
		"a bug that takes two things": {
			{"5 rename,while-down no-loss", "20 rename", "20 removal,while-down"},
			{"fail 5 no-loss [rename while-down]"},
		},
		"what sets the stage is not the cause": {
			{"3 behind,regrowth no-loss", "2 behind,copy no-loss", "1 regrowth", "2 behind", "2 copy"},
			{"fail 3 no-loss [behind regrowth]", "fail 2 no-loss [behind copy]"},
		},
		"what a broader cause does without is beside the point": {
			{"3 kill,outage no-loss", "2 kill no-loss", "9 kill", "9 outage"},
			{"fail 5 no-loss [kill]"},
		},
		"unless that one is a stray case": {
			{"6 kill,outage no-loss", "1 kill no-loss", "19 kill", "19 outage"},
			{"fail 6 no-loss [kill outage]", "fail 1 no-loss [kill]"},
		},
		"two triggers that no case tells apart": {
			{"1 copy,truncation no-loss", "3 outage"},
			{"fail 1 no-loss [copy truncation]"},
		},
		"several kinds of one trouble": {
			{"3 disconnect no-loss", "3 retry-status no-loss", "9 no-answer"},
			{"fail 6 no-loss [outage]"},
		},
		"one case with no trigger explains no other": {
			{"1 - no-loss", "4 outage no-loss", "20 -"},
			{"fail 4 no-loss [outage]", "fail 1 no-loss []"},
		},
		"unless nearly all go wrong": {
			{"2 - no-loss", "9 outage no-loss", "9 rename no-loss", "1 kill"},
			{"fail 20 no-loss []"},
		},
		"lesser effects follow the worst, but harmless repeats stay apart": {
			{"2 kill no-loss intact ~exactly-once", "1 rename live", "5 -"},
			{"fail 2 no-loss [kill] also [intact]", "fail 1 live [rename]", "limit 2 exactly-once [kill]"},
		},
		"a loss leads, and hides no broken promise": {
			{"2 kill ~no-loss intact", "5 -"},
			{"limit 2 no-loss [kill]", "fail 2 intact [kill]"},
		},
		"two missing syncs": {
			{"3 power-loss /a no-loss", "1 power-loss /a live", "2 power-loss /b no-loss", "1 power-loss /c /b /a no-loss"},
			{"fail 5 no-loss [power-loss] /a also [live]", "fail 2 no-loss [power-loss] /b"},
		},
		"a sync that is missing everywhere": {
			{"1 power-loss /a no-loss", "1 power-loss /b no-loss", "1 power-loss /c no-loss"},
			{"fail 3 no-loss [power-loss] /a /b /c"},
		},
		"a lost change is beside the point if a kill will do": {
			{"9 kill no-loss", "2 power-loss /a no-loss", "1 -"},
			{"fail 11 no-loss [kill]"},
		},
		"a crowded case joins a cause, or names none": {
			{"2 outage no-loss", "1 " + crowd + "outage no-loss", "1 " + crowd + "batch no-loss", "5 -"},
			{"fail 3 no-loss [outage]", "fail 1 no-loss [] unclear"},
		},
		"added crashes that fall anywhere": {
			{"1 kill,nuls added no-loss", "1 kill,link added no-loss", "1 kill,idle added no-loss", "50 kill"},
			{"fail 3 no-loss [kill]"},
		},
	} {
		assert.Equal(t, c[1], told(Causes(casesOf(c[0]...))), name)
	}
}

func TestAdviceGoesOnlyToACauseWithItsTrigger(t *testing.T) {
	retry, results := spec.Remedy{Name: "retry", Trigger: spec.Outage}, casesOf("3 retry-status no-loss", "2 truncation no-loss", "5 kill")
	results[0].Breaks[0].Advice, results[3].Breaks[0].Advice = []spec.Remedy{retry}, []spec.Remedy{retry}
	causes := Causes(results)
	assert.Equal(t, [][]spec.TestedRemedy{{{Remedy: retry}}, nil}, [][]spec.TestedRemedy{causes[0].Remedies, causes[1].Remedies})
}

func TestNoSyncIsBlamedForWhatAKillMayLose(t *testing.T) {
	results := casesOf("2 power-loss /state ~no-loss", "5 outage")
	assert.Equal(t, []string{"limit 2 no-loss [power-loss] /state"}, told(Causes(results)))
	results[0].Breaks[0].Needs = []spec.Claim{spec.ClaimDelivery} // The two share it.
	assert.Equal(t, []string{"limit 2 no-loss [power-loss]"}, told(Causes(results)))
}

func TestEveryViolationHasACauseThatIsTrueOfIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	triggers := strings.Fields("kill power-loss rename truncation outage disconnect nuls idle link copy signal")
	for range 200 {
		var lines []string
		for range random.IntN(30) {
			random.Shuffle(len(triggers), func(i, j int) { triggers[i], triggers[j] = triggers[j], triggers[i] })
			line := fmt.Sprintf("%d -%s", 1+random.IntN(3), strings.Join(triggers[:random.IntN(10)], ","))
			for _, word := range strings.Fields("added no-loss ~no-loss intact ~live exactly-once ~no-repeat releases") {
				if random.IntN(5) == 0 {
					line += " " + word
				}
			}
			lines = append(lines, line)
		}
		results := casesOf(lines...)
		causes := Causes(results)
		for _, r := range results {
			own := slices.DeleteFunc(slices.Clone(causes), func(c spec.Cause) bool { return !slices.Contains(c.Cases, r.Scenario) })
			for _, c := range own {
				assert.Subset(t, spec.Broadened(r.Triggers), c.Triggers, lines)
			}
			for _, v := range r.Breaks {
				assert.True(t, slices.ContainsFunc(own, func(c spec.Cause) bool {
					has := slices.ContainsFunc(append([]spec.Clause{c.Effect}, c.Also...), func(clause spec.Clause) bool { return effect(clause) == effect(v.Clause) })
					return has && (c.Verdict == spec.Fail || !v.Claimed)
				}), "%s in case %s of %q", v.Clause, r.Scenario, lines)
			}
		}
	}
}
