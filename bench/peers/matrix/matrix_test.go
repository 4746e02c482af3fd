package main

import (
	"encoding/json"
	"os"
	"path/filepath"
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
	{Subject: "c", Scenario: "wal/rot", Verdict: spec.Fail, Broken: []spec.Clause{"atomic", "detects"}},
}

const shipperTables = `| Subject | Version | pass | fail | limit | inconclusive | unsupported |
|---|---|---|---|---|---|---|
| a | 1.2 | 2 | 0 | 0 | 1 | 0 |
| a-defaults | 1.2 | 1 | 1 | 0 | 1 | 0 |
| b | &lt;x\|y> | 0 | 0 | 1 | 0 | 2 |

| Scenario | a | b |
|---|---|---|
| hard | ok / **LM** | (R) |
| odd | ? | not run |

Passed by every subject that ran them: easy.
`

func TestPageKeepsAllButItsTables(t *testing.T) {
	dir, kinds := t.TempDir(), []string{shippers}
	saved, page := filepath.Join(dir, "results.json"), filepath.Join(dir, "page.md")
	text, err := json.Marshal(spec.Results{Format: spec.ResultsFormat, Results: results})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(saved, text, 0o644))
	require.NoError(t, os.WriteFile(page, []byte("before\n"+beginMark+"old\n"+endMark+"after\n"), 0o644))

	require.NoError(t, run(page, kinds, []string{saved}))
	text, err = os.ReadFile(page)
	require.NoError(t, err)
	assert.Equal(t, "before\n"+beginMark+shipperTables+endMark+"after\n", string(text))

	require.ErrorContains(t, run(page, kinds, []string{saved, saved}), "a-defaults has two results for hard")
	require.ErrorContains(t, run(saved, kinds, []string{saved}), "needs the line")
	require.ErrorContains(t, run("", kinds, []string{page}), "reading "+page)
}

func TestLogsHaveTablesOfTheirOwn(t *testing.T) {
	const logTables = `| Subject | Version | pass | fail | limit | inconclusive | unsupported |
|---|---|---|---|---|---|---|
| c |  | 0 | 1 | 0 | 0 | 0 |

| Scenario | c |
|---|---|
| wal/rot | **AU** |
`
	both, err := tables(results, []string{shippers, logs})
	require.NoError(t, err)
	assert.Equal(t, shipperTables+"\n"+logTables, both)
	_, err = tables(results[:1], []string{logs})
	require.EqualError(t, err, "there are no results for logs")
}
