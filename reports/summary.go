package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// verdicts are in the order in which every report gives them.
var verdicts = []spec.Verdict{spec.Pass, spec.Fail, spec.Limit, spec.Inconclusive, spec.Unsupported}

// verdictCounts counts results.
type verdictCounts struct {
	Of          map[spec.Verdict]int
	CrashStates int
}

func countVerdicts(results []spec.Result) verdictCounts {
	counts := verdictCounts{Of: map[spec.Verdict]int{}}
	for _, r := range results {
		counts.Of[r.Verdict]++
		counts.CrashStates += r.CrashStates
	}
	return counts
}

type painter func(spec.Verdict, string) string

func plain(_ spec.Verdict, text string) string { return text }

func (counts verdictCounts) words(paint painter) string {
	var parts []string
	for _, verdict := range verdicts {
		if n := counts.Of[verdict]; n > 0 {
			parts = append(parts, paint(verdict, grouped(n)+" "+verdict.String()))
		}
	}
	if len(parts) == 0 {
		return "no results"
	}
	return strings.Join(parts, ", ")
}

func (counts verdictCounts) total(paint painter) string {
	return counts.words(paint) + "; crash states checked: " + grouped(counts.CrashStates)
}

// groupBy keeps the order in which each key first appears.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	at := map[K]int{}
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

// figureResults lets the benchmarks be counted and explained as the cases are. Each keeps
// the verdict that it was saved with.
func figureResults(figures []spec.Figure) (results []spec.Result) {
	for _, f := range figures {
		// What the bare machine can do exercises no subject.
		if !f.Limit || f.Verdict != spec.Pass {
			results = append(results, spec.Result{Subject: f.Subject, Scenario: "bench/" + f.Benchmark, Verdict: f.Verdict, Reason: f.Unverified})
		}
	}
	return results
}

func casesAndFigures(document spec.Results) []spec.Result {
	return slices.Concat(document.Results, figureResults(document.Figures))
}

// totals are printable lines: one for the cases, and those of [otherTotals].
func totals(document spec.Results, paint painter) []string {
	lines := otherTotals(document, paint)
	if len(document.Results) > 0 || len(lines) == 0 {
		return slices.Insert(lines, 0, countVerdicts(document.Results).total(paint))
	}
	return lines
}

// otherTotals has a line for each campaign, and one for the benchmarks.
func otherTotals(document spec.Results, paint painter) (lines []string) {
	for _, p := range document.Parts {
		if c := p.Campaign; c != nil {
			lines = append(lines, clipped(fmt.Sprintf("%s: %s (%s conclusive) and %s; %s failed",
				partTitle(p), plural(c.Scenarios, "generated scenario"), grouped(c.Conclusive), plural(c.CrashStates, "crash state"), grouped(c.Failures))))
		}
	}
	if len(document.Figures) > 0 {
		lines = append(lines, benchmarksTotal(document, paint))
	}
	return lines
}

func partTitle(p spec.Part) string {
	if p.Shards > 1 {
		return fmt.Sprintf("shard %d/%d of %s", p.Shard, p.Shards, runTitle(p))
	}
	return runTitle(p)
}

func runTitle(p spec.Part) string {
	if text := settingsText(p); text != "" {
		return p.Command + " (" + text + ")"
	}
	return p.Command
}

// settingsText words a part's options, unless it came with words of its own. Earlier
// releases read the states, the profile and the goroutines from it, in this very form.
func settingsText(p spec.Part) string {
	o := p.Options
	if o == nil || p.Settings != "" {
		return p.Settings
	}
	var words []string
	add := func(applies bool, text string) {
		if applies {
			words = append(words, text)
		}
	}
	add(o.Subject != "", "subject "+o.Subject)
	add(true, fmt.Sprint("seed ", o.Seed))
	add(o.Profile != "", "profile "+o.Profile)
	if o.States != nil {
		add(true, fmt.Sprint("states ", *o.States))
	}
	add(o.Goroutines, "goroutines")
	add(o.Corpus, "a corpus")
	add(o.Cases > 0, fmt.Sprint("cases ", o.Cases))
	add(o.Scenarios > 0, fmt.Sprint("scenarios ", o.Scenarios))
	add(o.Duration > 0, "duration "+o.Duration.String())
	for _, kind := range o.Kinds {
		add(true, "kind "+kind)
	}
	return strings.Join(words, ", ")
}

// A summary is what a document amounts to.
type summary struct {
	// verdict is Fail, Inconclusive or Pass, as the exit statuses 1, 3 and 0.
	verdict spec.Verdict
	// gaps are printable reasons why the results are not all that was asked for.
	gaps []string
	// failed counts the results and figures that did.
	failed int
	// missedTarget says that a benchmark did.
	missedTarget bool
	// answer is there only for a report.
	answer answer
}

// summarize takes missing shards for a gap unless the document is a shard's own.
func summarize(document spec.Results, ownShard bool) summary {
	var gaps []string
	counts := countVerdicts(casesAndFigures(document))
	exercised, failures := counts.Of[spec.Pass]+counts.Of[spec.Limit]+counts.Of[spec.Fail], counts.Of[spec.Fail]
	for _, p := range document.Parts {
		if c := p.Campaign; c != nil {
			exercised, failures = exercised+c.Conclusive, failures+c.Failures
		}
		if p.CutShort != "" {
			gaps = append(gaps, partTitle(p)+" was cut short: "+p.CutShort)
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
	s := summary{verdict: spec.Pass, gaps: printable(gaps), failed: counts.Of[spec.Fail]}
	s.missedTarget = slices.ContainsFunc(document.Ratios, func(r spec.Ratio) bool { return !(ratio{Ratio: r}).Met() })
	if failures > 0 {
		s.verdict = spec.Fail
	} else if len(gaps) > 0 || counts.Of[spec.Inconclusive] > 0 {
		s.verdict = spec.Inconclusive
	}
	return s
}

// idleCampaigns names those that exercised nothing. They have no results, so those of
// other runs would hide them.
func idleCampaigns(parts []spec.Part) (gaps []string) {
	for _, p := range parts {
		if p.Campaign != nil && p.Campaign.Conclusive == 0 && p.Shards == 1 && p.CutShort == "" {
			gaps = append(gaps, partTitle(p)+" exercised nothing")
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
				missing = append(missing, fmt.Sprintf("%d/%d", i, run.Shards))
			}
		}
		if more := run.Shards - len(have) - len(missing); more > 0 {
			missing = append(missing, grouped(more)+" more")
		}
		if len(missing) > 0 {
			gaps = append(gaps, fmt.Sprintf("%s, by shipwreck %s, is missing %s: %s",
				runTitle(run), run.Shipwreck, plural(run.Shards-len(have), "shard"), strings.Join(missing, ", ")))
		}
	}
	if len(gaps) > 1 {
		gaps = append(gaps, "those shards are of different runs; the shards of one have the same flags, scenarios, corpus and version of shipwreck")
	}
	return gaps
}

// tone is the verdict whose colour and sign the headline gets.
func (s summary) tone() spec.Verdict {
	if s.verdict == spec.Pass && (s.answer.lead() != "" || s.missedTarget) {
		return spec.Limit
	}
	return s.verdict
}

// headline has nothing that a user wrote.
func (s summary) headline() string {
	lead := s.answer.lead()
	after := func(text string) string {
		if lead == "" {
			return text
		}
		return lead + "; " + strings.ToLower(text)
	}
	switch {
	case s.failed > 0:
		return after(plural(s.failed, "case") + " failed")
	case s.verdict == spec.Fail:
		return after("A generated scenario failed")
	case len(s.gaps) > 0:
		return after("The results are incomplete")
	case lead != "":
		return lead + ", though no promise was broken"
	case s.verdict == spec.Inconclusive:
		return "Nothing failed, but something was inconclusive"
	case s.missedTarget:
		return "Nothing failed, but a benchmark missed its target"
	default:
		return "Nothing failed"
	}
}

// Verdict sums the results up as Fail, Inconclusive or Pass. The gaps say in printable
// words what they lack, such as a shard or the end of a run. With any, they are no Pass.
func (s *Saved) Verdict() (verdict spec.Verdict, gaps []string) {
	whole := summarize(s.Results, false)
	return whole.verdict, whole.gaps
}
