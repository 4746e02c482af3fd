package reports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// verdicts are in the order in which every report gives them.
var verdicts = []spec.Verdict{spec.Pass, spec.Fail, spec.Limit, spec.Inconclusive, spec.Unsupported}

// A tally counts results.
type tally struct {
	Of                 map[spec.Verdict]int
	Cases, CrashStates int
}

func count(results []spec.Result) tally {
	t := tally{Of: map[spec.Verdict]int{}, Cases: len(results)}
	for _, r := range results {
		t.Of[r.Verdict]++
		t.CrashStates += r.CrashStates
	}
	return t
}

type painter func(spec.Verdict, string) string

func plain(_ spec.Verdict, text string) string { return text }

func (t tally) words(paint painter) string {
	var parts []string
	for _, verdict := range verdicts {
		if n := t.Of[verdict]; n > 0 {
			parts = append(parts, paint(verdict, grouped(n)+" "+verdict.String()))
		}
	}
	if len(parts) == 0 {
		return "no results"
	}
	return strings.Join(parts, ", ")
}

// groupBy keeps the order in which each key first appears.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	at := map[string]int{}
	for _, item := range items {
		i, known := at[key(item)]
		if !known {
			i, groups = len(groups), append(groups, nil)
			at[key(item)] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func bySubject(results []spec.Result) [][]spec.Result {
	return groupBy(results, func(r spec.Result) string { return r.Subject })
}

// figureResults lets the benchmarks be counted and explained as the cases are.
func figureResults(figures []spec.Figure) (results []spec.Result) {
	for _, f := range figures {
		// What the bare machine can do exercises no subject.
		if !f.Limit || f.Verdict != spec.Pass {
			results = append(results, spec.Result{Subject: f.Subject, Scenario: "bench/" + f.Benchmark, Verdict: f.Verdict, Reason: f.Unverified})
		}
	}
	return results
}

// totals are printable lines: one for the cases, one for each campaign and one for the benchmarks.
func totals(document spec.Results, paint painter) (lines []string) {
	for _, p := range document.Parts {
		if c := p.Campaign; c != nil {
			lines = append(lines, clipped(fmt.Sprintf("%s: %s (%s conclusive) and %s; %s failed",
				describe(p), plural(c.Scenarios, "generated scenario"), grouped(c.Conclusive), plural(c.CrashStates, "crash state"), grouped(c.Failures))))
		}
	}
	if len(document.Figures) > 0 {
		lines = append(lines, "benchmarks: "+count(figureResults(document.Figures)).words(paint))
	}
	if t := count(document.Results); t.Cases > 0 || len(lines) == 0 {
		lines = slices.Insert(lines, 0, fmt.Sprintf("%s; crash states checked: %s", t.words(paint), grouped(t.CrashStates)))
	}
	return lines
}

func describe(p spec.Part) string {
	if p.Shards > 1 {
		return fmt.Sprintf("shard %d/%d of %s", p.Shard, p.Shards, describeRun(p))
	}
	return describeRun(p)
}

func describeRun(p spec.Part) string {
	if p.Settings == "" {
		return p.Command
	}
	return p.Command + " (" + p.Settings + ")"
}

// A standing is what a document amounts to.
type standing struct {
	// verdict is Fail, Inconclusive or Pass, as the exit statuses 1, 3 and 0.
	verdict spec.Verdict
	// gaps are printable reasons why the results are not all that was asked for.
	gaps []string
	// failed counts the results and figures that did.
	failed int
}

// weigh takes missing shards for a gap unless the document is a shard's own.
func weigh(document spec.Results, ownShard bool) standing {
	var gaps []string
	t := count(slices.Concat(document.Results, figureResults(document.Figures)))
	exercised, failures := t.Of[spec.Pass]+t.Of[spec.Limit]+t.Of[spec.Fail], t.Of[spec.Fail]
	for _, p := range document.Parts {
		if c := p.Campaign; c != nil {
			exercised, failures = exercised+c.Conclusive, failures+c.Failures
		}
		if p.CutShort != "" {
			gaps = append(gaps, describe(p)+" was cut short: "+p.CutShort)
		}
	}
	if !ownShard {
		gaps = append(gaps, missingShards(document.Parts)...)
	}
	if exercised == 0 {
		gaps = append(gaps, "nothing was exercised")
	} else {
		gaps = append(gaps, idleCampaigns(document.Parts)...)
	}
	s := standing{spec.Pass, printable(gaps), t.Of[spec.Fail]}
	if failures > 0 {
		s.verdict = spec.Fail
	} else if len(gaps) > 0 || t.Of[spec.Inconclusive] > 0 {
		s.verdict = spec.Inconclusive
	}
	return s
}

// idleCampaigns have no result to speak for them among those of other runs.
func idleCampaigns(parts []spec.Part) (gaps []string) {
	for _, p := range parts {
		if p.Campaign != nil && p.Campaign.Conclusive == 0 && p.Shards == 1 && p.CutShort == "" {
			gaps = append(gaps, describe(p)+" exercised nothing")
		}
	}
	return gaps
}

func missingShards(parts []spec.Part) (gaps []string) {
	for _, shards := range groupBy(parts, func(p spec.Part) string { return fmt.Sprint(p.Plan, "/", p.Shards) }) {
		run, have := shards[0], map[int]bool{}
		for _, p := range shards {
			have[p.Shard] = true
		}
		const named = 20
		var missing []string
		for i := 0; i < run.Shards && len(missing) < named; i++ {
			if !have[i] {
				missing = append(missing, strconv.Itoa(i)+"/"+strconv.Itoa(run.Shards))
			}
		}
		if more := run.Shards - len(have) - len(missing); more > 0 {
			missing = append(missing, grouped(more)+" more")
		}
		if len(missing) > 0 {
			gaps = append(gaps, fmt.Sprintf("%s, by shipwreck %s, is missing %s: %s",
				describeRun(run), run.Shipwreck, plural(run.Shards-len(have), "shard"), strings.Join(missing, ", ")))
		}
	}
	if len(gaps) > 1 {
		gaps = append(gaps, "those shards are of different runs; the shards of one have the same flags, scenarios, corpus and version of shipwreck")
	}
	return gaps
}

func (s standing) headline() string {
	switch {
	case s.failed > 0:
		return plural(s.failed, "case") + " failed"
	case s.verdict == spec.Fail:
		return "A generated scenario failed"
	case len(s.gaps) > 0:
		return "The results are incomplete"
	case s.verdict == spec.Inconclusive:
		return "Nothing failed, but something was inconclusive"
	default:
		return "Nothing failed"
	}
}

// Verdict sums the results up as Fail, Inconclusive or Pass. The gaps say in printable
// words what they lack, such as a shard or the end of a run. With any, they are no Pass.
func (s *Saved) Verdict() (verdict spec.Verdict, gaps []string) {
	whole := weigh(s.Results, false)
	return whole.verdict, whole.gaps
}
