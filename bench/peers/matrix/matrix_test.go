package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

var results = []spec.Result{
	{Subject: "a-defaults", Scenario: "hard", Verdict: spec.Fail, Broken: []spec.Clause{"no-loss", "intact"}},
	{Subject: "a-defaults", Scenario: "easy", Verdict: spec.Pass, Version: "1.2"},
	{Subject: "a-defaults", Scenario: "odd", Verdict: spec.Inconclusive},
	{Subject: "a", Scenario: "hard", Verdict: spec.Pass, Version: "1.2"},
	{Subject: "a", Scenario: "easy", Verdict: spec.Pass, Version: "1.2"},
	{Subject: "a", Scenario: "odd", Verdict: spec.Inconclusive},
	{Subject: "b", Scenario: "hard", Verdict: spec.Limit, Broken: []spec.Clause{"no-repeat", "exactly-once"}, Version: "<x|y>"},
	{Subject: "b", Scenario: "easy", Verdict: spec.Unsupported},
	{Subject: "b", Scenario: "never", Verdict: spec.Unsupported},
	{Subject: "a", Scenario: "new", Verdict: spec.Pass, Version: "1.2"},
	{Subject: "c", Scenario: "wal/rot", Verdict: spec.Fail, Broken: []spec.Clause{"atomic", "detects"}},
}

const (
	earlierCells = `subject,scenario,runs,disk,version,commit
a,hard,fail:L fail:L fail:L,real,1.1,old
a,kept,pass limit:S inconclusive,real,1.1,old
b,kept,fail:L fail:L fail:L,simulated,,old
b,odd,fail:S fail:S fail:S,simulated,,old
`
	shipperTables = `| Subject | Version | pass | fail | limit | inconclusive | unsupported | unconfirmed | not run | varied | Played by shipwreck at |
|---|---|---|---|---|---|---|---|---|---|---|
| a | 1.1, 1.2 | 3 | 0 | 1 | 1 | 0 | 0 | 1 | 1 | new (4), old (1) |
| a-defaults | 1.2 | 1 | 1 | 0 | 1 | 0 | 0 | 3 | 0 | new (3) |
| b | &lt;x\|y> | 0 | 1 | 1 | 0 | 2 | 1 | 1 | 0 | new (1), old (2) |

| Scenario | a | b |
|---|---|---|
| hard | ok / **LM** | (R) |
| kept | (S)± / not run | † |
| new | ok / not run | not run |
| odd | ? | [**S**](findings/shippers/odd.sh) |

Passed by every subject that supports them: easy.
`
	logTables = `| Subject | Version | pass | fail | limit | inconclusive | unsupported | unconfirmed | not run | varied | Played by shipwreck at |
|---|---|---|---|---|---|---|---|---|---|---|
| c |  | 0 | 1 | 0 | 0 | 0 | 0 | 0 | 0 | new (1) |

| Scenario | c |
|---|---|
| wal/rot | **AU** |
`
)

func page(part, tables string) string {
	return "before\n" + beginMark(part) + tables + endMark + "after\n"
}

func TestPublishingReplacesOnlyTheCellsThatWereRunThreeTimes(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	text, err := json.Marshal(spec.Results{Format: spec.ResultsFormat, Results: results})
	require.NoError(t, err)
	var saved []string
	for _, name := range []string{"1/results.json", "2/results.json", "3/results.json"} {
		write(name, string(text))
		saved = append(saved, filepath.Join(dir, name))
	}
	write(publishedCells, earlierCells)
	write(lossPage, page("losses", "old\n"))
	write(pages[shippers], page("cells", "old\n"))
	write(pages[logs], page("cells", ""))

	write("bench/peers/findings/shippers/"+reproductionsList, "script,subject,scenario\nodd.sh,b,odd\n")
	require.ErrorContains(t, publish(dir, saved, "new"), "odd.sh")
	write("bench/peers/findings/shippers/odd.sh", "")

	require.ErrorContains(t, publish(dir, saved, ""), "needs the -commit")
	require.ErrorContains(t, publish(dir, saved[:2], "new"), "a has 2 of the 3 runs that easy needs")
	require.ErrorContains(t, publish(dir, []string{saved[0], saved[1], saved[0]}, "new"), "given twice")
	// The second time, the stored cells alone must give the same.
	for _, files := range [][]string{saved, nil} {
		require.NoError(t, publish(dir, files, "new"))
		for name, want := range map[string]string{
			lossPage:        page("losses", "| When | a | b |\n|---|---|---|\n"),
			pages[shippers]: page("cells", shipperTables),
			pages[logs]:     page("cells", logTables),
		} {
			text, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Equal(t, want, string(text))
		}
	}
	require.ErrorContains(t, publish(dir, []string{filepath.Join(dir, publishedCells)}, "new"), "reading ")
	write(pages[logs], "no marks")
	require.ErrorContains(t, publish(dir, nil, ""), "needs the line")
}

func TestALossIsToldWithItsCure(t *testing.T) {
	const (
		safe, lossy = "pass limit:R pass", "limit:L fail:LM fail:L"
		absent      = "unsupported unsupported unsupported"
		scenario    = "rotation/late-writer"
	)
	remedy := subject.Remedy{Remedy: spec.Remedy{Name: "wait", Setting: "wait=5", Source: "https://example.test"}, Scenarios: []string{scenario}, Clauses: []spec.Clause{spec.NoLoss}}
	known := []*subject.Subject{{Name: "cured-defaults", Remedies: []subject.Remedy{remedy}}}
	for _, c := range []struct{ program, stock, reliable, want string }{
		{"a", safe, safe, "ok"},
		{"a", absent, safe, "ok"},
		{"a", absent, absent, "–"},
		{"a", "inconclusive inconclusive inconclusive", "inconclusive inconclusive inconclusive", "?"},
		{"a", lossy, lossy, "**loses**"},
		{"a", lossy, absent, "**loses**"},
		{"a", absent, lossy, "**loses**"},
		{"a", "pass fail:L inconclusive", lossy, "**loses** (1 of 2)"},
		{"a", lossy, "pass pass limit:L", "**loses**"},
		{"a", lossy, safe, "needs [tuning](" + manifests + "a.yaml)"},
		{"a", safe, lossy, "ok by default, and **loses** when tuned"},
		{"cured", safe, safe, "ok"},
		{"cured", lossy, lossy, "needs wait |\n\n| Shipper | Cure | Setting |\n|---|---|---|\n| cured | [wait](https://example.test) | wait=5"},
	} {
		all, err := readCells(strings.NewReader(fmt.Sprintf("%s\n%[2]s-defaults,%[3]s,%[4]s,real,,\n%[2]s,%[3]s,%[5]s,real,,\n", strings.Join(columns, ","), c.program, scenario, c.stock, c.reliable)))
		require.NoError(t, err)
		_, got, _ := strings.Cut(lossTable(all, known), ".scenario) | ")
		assert.Equal(t, c.want+" |\n", got, "%+v", c)
	}
}

func TestAFailIsConfirmedOnlyByAFailOnTheRealDisk(t *testing.T) {
	realFail, realPass, simulatedFail := spec.Result{Verdict: spec.Fail}, spec.Result{Verdict: spec.Pass}, spec.Result{Verdict: spec.Fail, Profile: "ext4"}
	for _, c := range []struct {
		runs        []spec.Result
		unconfirmed bool
	}{
		{[]spec.Result{simulatedFail, realFail, simulatedFail}, false},
		{[]spec.Result{realPass, simulatedFail, realPass}, true},
		{[]spec.Result{simulatedFail, simulatedFail}, true},
	} {
		all := cells{}
		all.add(c.runs, "")
		assert.Equal(t, c.unconfirmed, all[key{}].unconfirmed(), "%+v", c.runs)
	}
}

func TestEverySituationIsInTheCatalogue(t *testing.T) {
	for _, s := range situations {
		assert.True(t, slices.ContainsFunc(scenarios.Catalog(), func(c *scenarios.Scenario) bool { return c.Name() == s.scenario }), s.scenario)
	}
}

func TestStoredCellsAreChecked(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "first line must be",
		earlierCells + "a,hard,pass,real,,": "two cells for hard",
		earlierCells + "a,x,good,real,,":    `unknown verdict "good"`,
		earlierCells + "a,x,pass,,,":        `unknown disk ""`,
		earlierCells + "a,x":                "wrong number of fields",
	} {
		_, err := readCells(strings.NewReader(text))
		require.ErrorContains(t, err, want)
	}
}

func TestTheManualShowsThePublishedCells(t *testing.T) {
	const repository = "../../.."
	texts, err := published(repository, nil, "")
	require.NoError(t, err)
	for name, want := range texts {
		text, err := os.ReadFile(filepath.Join(repository, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(text), "run: go run -C bench/peers ./matrix -publish ../..")
	}
}
