package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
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
	earlierCells = `subject,scenario,verdict,broken,version,commit
a,hard,fail,L,1.1,old
a,kept,limit,S,1.1,old
`
	shipperTables = `| Subject | Version | pass | fail | limit | inconclusive | unsupported | not run | Played by shipwreck at |
|---|---|---|---|---|---|---|---|---|
| a | 1.1, 1.2 | 3 | 0 | 1 | 1 | 0 | 1 | new (4), old (1) |
| a-defaults | 1.2 | 1 | 1 | 0 | 1 | 0 | 3 | new (3) |
| b | &lt;x\|y> | 0 | 0 | 1 | 0 | 2 | 3 | new (1) |

| Scenario | a | b |
|---|---|---|
| hard | ok / **LM** | (R) |
| kept | (S) / not run | not run |
| new | ok / not run | not run |
| odd | ? | not run |

Passed by every subject that supports them: easy.
`
	logTables = `| Subject | Version | pass | fail | limit | inconclusive | unsupported | not run | Played by shipwreck at |
|---|---|---|---|---|---|---|---|---|
| c |  | 0 | 1 | 0 | 0 | 0 | 0 | new (1) |

| Scenario | c |
|---|---|
| wal/rot | **AU** |
`
)

func page(tables string) string { return "before\n" + beginMark + tables + endMark + "after\n" }

func TestPublishingReplacesOnlyTheCellsThatWereRun(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	text, err := json.Marshal(spec.Results{Format: spec.ResultsFormat, Results: results})
	require.NoError(t, err)
	write("results.json", string(text))
	write(publishedCells, earlierCells)
	write(pages[shippers], page("old\n"))
	write(pages[logs], page(""))
	saved := []string{filepath.Join(dir, "results.json")}

	require.ErrorContains(t, publish(dir, saved, ""), "needs the -commit")
	// The second time, the stored cells alone must give the same.
	for _, files := range [][]string{saved, nil} {
		require.NoError(t, publish(dir, files, "new"))
		for kind, want := range map[string]string{shippers: shipperTables, logs: logTables} {
			text, err := os.ReadFile(filepath.Join(dir, pages[kind]))
			require.NoError(t, err)
			assert.Equal(t, page(want), string(text))
		}
	}
	require.ErrorContains(t, publish(dir, []string{filepath.Join(dir, publishedCells)}, "new"), "reading ")
	write(pages[logs], "no marks")
	require.ErrorContains(t, publish(dir, nil, ""), "needs the line")
}

func TestStoredCellsAreChecked(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "first line must be",
		earlierCells + "a,hard,pass,,,": "two cells for hard",
		earlierCells + "a,x,good,,,":    `unknown verdict "good"`,
		earlierCells + "a,x":            "wrong number of fields",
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
