package reports_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// tried makes a try of each letter: a pass, a fail or a limit of no-loss, a mangled line, or an inconclusive one.
func tried(letters string) (tries []spec.Result) {
	for i, letter := range letters {
		r := spec.Result{Subject: "s", Scenario: "a/b", World: spec.WorldProcess, Verdict: spec.Pass, Runs: 1, HistorySHA256: "0"}
		clause := spec.NoLoss
		switch letter {
		case 'p':
			tries = append(tries, r)
			continue
		case 'i':
			r.Verdict = spec.Inconclusive
			tries = append(tries, r)
			continue
		case 'l':
			r.Verdict = spec.Limit
		case 'm':
			r.Verdict, clause = spec.Fail, spec.Intact
		default:
			r.Verdict = spec.Fail
		}
		r.Runs, r.BrokenRuns, r.Broken = 3, 3, []spec.Clause{clause}
		r.Breaks = []spec.Violation{{Clause: clause, Claimed: r.Verdict == spec.Fail, Runs: 3, Detail: "it broke"}}
		r.Extents = []spec.Extent{{Clause: clause, Least: i + 1, Most: i + 1}}
		tries = append(tries, r)
	}
	return tries
}

func TestTriesAreCombinedIntoTheWorstWithEveryViolation(t *testing.T) {
	r := reports.Combine(tried("plifmf"))
	assert.Equal(t, spec.Fail, r.Verdict)
	assert.Equal(t, []spec.Clause{spec.NoLoss, spec.Intact}, r.Broken)
	assert.Equal(t, [3]int{5, 13, 9}, [3]int{r.Tries, r.Runs, r.BrokenRuns})
	assert.Equal(t, []spec.Violation{
		{Clause: spec.NoLoss, Claimed: true, Runs: 6, Tries: 2, Detail: "it broke"},
		{Clause: spec.NoLoss, Runs: 3, Tries: 1, Detail: "it broke"},
		{Clause: spec.Intact, Claimed: true, Runs: 3, Tries: 1, Detail: "it broke"},
	}, r.Breaks)
	assert.Equal(t, spec.Extent{Clause: spec.NoLoss, Least: 2, Most: 6}, r.Extents[0])
	assert.Equal(t, tried("f")[0], reports.Combine(tried("f")))
}

func TestTheGateTriesAChangedCaseAgain(t *testing.T) {
	const race = "\ns a/other fail no-loss flaky"
	for _, c := range []struct {
		known, tries string
		want         spec.Verdict
		says         string
	}{
		{"pass", "p", green, ""},
		{"pass", "ipp", green, ""},
		{"pass", "iii", red, "TURNED INCONCLUSIVE"},
		{"pass", "fff", red, "no-loss in 3 of 3 tries"},
		{"pass", "fpppppppp", red, "no-loss in 1 of 9 tries"},
		{"fail no-loss", "ppf", green, ""},
		{"fail no-loss", "ppp", red, "was not violated in any of 3 tries"},
		{"pass" + race, "fpppppppp", green, "RARE, AND LIKE A KNOWN RACE a/b  s\n  no-loss in 1 of 9 tries: it broke\n  the known race is in a/other"},
		{"pass" + race, "fppffffpp", red, "no-loss in 5 of 9 tries"},
		{"fail no-loss flaky", "f", green, ""},
		{"fail no-loss flaky rare", "p", green, ""},
		{"fail no-loss rare", "ffffffffp", green, ""},
		{"fail no-loss flaky rare", "fffffffff", red, "RACE BECAME CERTAIN"},
		{"pass" + race, "ffppppppp", green, "no-loss in 2 of 9 tries"},
		{"pass" + race, "ffpfpfpfp", red, "no-loss in 5 of 9 tries"},
		{"pass" + race, "mpppppppp", red, "intact in 1 of 9 tries"},
		{"pass\ns a/other limit no-loss flaky", "fpppppppp", red, "NEW FAILURE"},
		{"pass\nt a/other fail no-loss flaky", "fpppppppp", red, "NEW FAILURE"},
	} {
		b, all := baseline(t, "format 1\ns a/b "+c.known), tried(c.tries)
		var others []spec.Result
		for _, subject := range []string{"s", "t"} {
			if other := tried("p")[0]; strings.Contains(c.known, subject+" a/other") {
				other.Subject, other.Scenario = subject, "a/other"
				others = append(others, other)
			}
		}
		played := 1
		for more := b.WantsTries(all[:1], b.Races(others)); more > 0; more = b.WantsTries(all[:played], b.Races(others)) {
			played += more
			require.LessOrEqual(t, played, len(all), c)
		}
		assert.Len(t, all, played, c)
		results := append([]spec.Result{reports.Combine(all)}, others...)
		comparison := b.Compare(reports.Unsaved(spec.Results{Results: results}))
		assert.Equal(t, c.want, comparison.Verdict(), c)
		assert.Contains(t, changes(t, comparison), c.says, c)
	}
}

func TestARareViolationIsNoKnownRaceWithoutItsTrigger(t *testing.T) {
	for _, c := range []struct {
		// The first two cases are flaky, and so many have a kill.
		kills   int
		suspect spec.Trigger
		want    spec.Verdict
	}{{3, spec.PowerLost, green}, {3, spec.Truncated, red}, {20, spec.Truncated, red}, {1, spec.Truncated, green}} {
		rare, known := reports.Combine(tried("fpppppppp")), "format 1\ns a/b pass"
		rare.Breaks[0].Suspects = []spec.Suspect{{Triggers: []spec.Trigger{c.suspect}}}
		results := []spec.Result{rare}
		for i := range 40 {
			r, line := tried("p")[0], "pass"
			if r.Scenario = fmt.Sprint("other/", i); i < c.kills {
				r.Triggers = []spec.Trigger{spec.Killed}
			}
			if i < 2 {
				line = "fail no-loss flaky"
			}
			results, known = append(results, r), known+"\ns "+r.Scenario+" "+line
		}
		assert.Equal(t, c.want, baseline(t, known).Compare(reports.Unsaved(spec.Results{Results: results})).Verdict(), c)
	}
}

func TestTriesThatDifferMakeALineFlaky(t *testing.T) {
	for _, c := range [][3]string{
		{"pass", "pfp", "fail no-loss flaky\n"}, {"fail no-loss", "ffp", "fail no-loss flaky\n"}, {"pass", "fff", "fail no-loss\n"},
		{"pass", "ppfpf", "fail no-loss flaky rare\n"}, {"pass", "pfffp", "fail no-loss flaky\n"}, {"fail no-loss flaky", "ppfpp", "fail no-loss flaky\n"},
		{"fail no-loss rare", "fffff", "fail no-loss\n"}, {"fail no-loss flaky rare", "f", "fail no-loss flaky rare\n"},
	} {
		results := spec.Results{Results: []spec.Result{reports.Combine(tried(c[1]))}}
		updated, err := baseline(t, "format 1\ns a/b "+c[0]).Compare(reports.Unsaved(results)).Updated()
		require.NoError(t, err)
		assert.Contains(t, written(t, updated), "s a/b "+c[2], c)
	}
}
