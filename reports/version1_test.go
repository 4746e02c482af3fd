package reports_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// v1 must never change: every later release has to open it, and a new format adds a
// folder of its own. Its results were written by run, explore and bench. What is never
// read again was then deleted: the reports, and all of porcupine's view but its data.
const v1 = "testdata/v1"

func readStored(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

// assertKept allows now to have keys that then had not.
func assertKept(t *testing.T, at string, then, now json.RawMessage) {
	t.Helper()
	var oldKeys, newKeys map[string]json.RawMessage
	var oldItems, newItems []json.RawMessage
	switch {
	case json.Unmarshal(then, &oldKeys) == nil && json.Unmarshal(now, &newKeys) == nil:
		for key, value := range oldKeys {
			assertKept(t, at+"."+key, value, newKeys[key])
		}
	case json.Unmarshal(then, &oldItems) == nil && json.Unmarshal(now, &newItems) == nil:
		require.Len(t, newItems, len(oldItems), at)
		for i, item := range oldItems {
			assertKept(t, at, item, newItems[i])
		}
	default:
		assert.Equal(t, string(then), string(now), at)
	}
}

func TestVersion1ResultsOpenWhole(t *testing.T) {
	for name, shown := range map[string][]string{
		"run":     {`"wrong":[`, `"timeline":[`, "app.log#4"},
		"program": {`"wrong":[`, `"timeline":[`, "app.log#4"},
		"explore": {`"timeline":[`, `"view":{`},
		"bench":   {"ship/backlog-200"},
	} {
		t.Run(name, func(t *testing.T) {
			from, to := filepath.Join(v1, name), t.TempDir()
			saved, err := reports.Load(from)
			require.NoError(t, err)
			unread, err := saved.Save(to)
			require.NoError(t, err)
			assert.Empty(t, unread)

			require.NoError(t, fs.WalkDir(os.DirFS(from), ".", func(file string, entry fs.DirEntry, err error) error {
				if file == "results.json" {
					assertKept(t, "results", readStored(t, from, file), readStored(t, to, file))
				} else if err == nil && !entry.IsDir() {
					assert.Equal(t, readStored(t, from, file), readStored(t, to, file), file)
				}
				return err
			}))
			page := string(readStored(t, to, "report.html"))
			assert.NotContains(t, page, `"missing":[`)
			for _, text := range shown {
				assert.Contains(t, page, text)
			}
		})
	}
}

func TestLaterEvidenceIsLeftOutByName(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(v1, "run"))))
	index := filepath.Join(dir, "failures/classic/taildir/rotation/truncate-and-regrow", spec.EvidenceFile)
	require.NoError(t, os.WriteFile(index, []byte(`{"format": 999, "findings": "of another shape"}`), 0o644))
	saved, err := reports.Load(dir)
	require.NoError(t, err)
	unread, err := saved.Save(t.TempDir())
	require.NoError(t, err)
	require.Len(t, unread, 1)
	assert.Contains(t, unread[0], "has format 999")
}

func TestAVersion1BaselineOpensWhole(t *testing.T) {
	baseline, err := reports.ReadBaseline(filepath.Join(v1, "baseline"))
	require.NoError(t, err)
	saved, err := reports.Load(filepath.Join(v1, "run"), filepath.Join(v1, "program"))
	require.NoError(t, err)
	assert.Equal(t, spec.Pass, baseline.Compare(saved).Verdict())

	again := filepath.Join(t.TempDir(), "baseline")
	require.NoError(t, baseline.Write(again))
	assert.Equal(t, string(readStored(t, v1, "baseline")), string(readStored(t, again)))
}

func TestAVersion2BaselineOpensWhole(t *testing.T) {
	v2 := filepath.Join("testdata", "v2")
	baseline, err := reports.ReadBaseline(filepath.Join(v2, "baseline"))
	require.NoError(t, err)
	again := filepath.Join(t.TempDir(), "baseline")
	require.NoError(t, baseline.Write(again))
	assert.Equal(t, string(readStored(t, v2, "baseline")), string(readStored(t, again)))
}

func TestVersion1TextBecomesDataThatGivesTheSameText(t *testing.T) {
	for name, want := range map[string]spec.Options{
		"run":     {Seed: 1, Profile: "posix", States: new(1200), Cases: 3},
		"program": {Seed: 1, Profile: "posix", States: new(1200), Cases: 1},
		"explore": {Seed: 1, Profile: "posix", Subject: "mutant/no-dir-sync", Duration: time.Second, Kinds: []string{"wal"}},
	} {
		part := load(t, filepath.Join(v1, name)).Parts[0]
		assert.Equal(t, &want, part.Options, name)
		document := whole("a pass")
		document.Parts[0].Options = &want
		assert.Equal(t, part.Settings, load(t, archive(t, t.TempDir(), document, nil)).Parts[0].Settings, name)
	}
}

// An earlier release has only the text to go by.
func TestEveryOptionIsInTheSettingsText(t *testing.T) {
	for text, options := range map[string]spec.Options{
		"seed 0, profile ext4, states 0, goroutines, a corpus, cases 2":      {Profile: "ext4", States: new(0), Goroutines: true, Corpus: true, Cases: 2},
		"subject s, seed 7, scenarios 9, duration 1m0s, kind wal, kind flow": {Subject: "s", Seed: 7, Scenarios: 9, Duration: time.Minute, Kinds: []string{"wal", "flow"}},
	} {
		document := whole("a pass")
		document.Parts[0].Options = &options
		assert.Equal(t, text, load(t, archive(t, t.TempDir(), document, nil)).Parts[0].Settings)
		document.Parts[0].Options, document.Parts[0].Settings = nil, text
		assert.Equal(t, &options, load(t, folders(t, document)...).Parts[0].Options)
	}
}

func TestTheGateGoesByOptionsAndNotByTheirText(t *testing.T) {
	b, document := baseline(t, "format 1\nsearch s --states 300\ns a pass"), whole("a pass")
	document.Parts[0].Options, document.Parts[0].Settings = &spec.Options{States: new(5)}, "states 300"
	assert.Equal(t, spec.Inconclusive, b.Compare(load(t, folders(t, document)...)).Verdict())
	document.Parts[0].Options, document.Parts[0].Settings = &spec.Options{States: new(300)}, "in other words"
	assert.Equal(t, spec.Pass, b.Compare(load(t, folders(t, document)...)).Verdict())
}

func TestVersion1CoverageGivesTheSearchAndItsNote(t *testing.T) {
	var searches []spec.Search
	for _, r := range load(t, filepath.Join(v1, "run"), filepath.Join(v1, "explore")).Results.Results {
		searches = append(searches, r.Search)
	}
	assert.Equal(t, []spec.Search{"", spec.SweepKills, "", spec.NoSearch}, searches)

	for coverage, want := range map[string]struct {
		search spec.Search
		note   string
	}{
		"one run": {spec.NoSearch, "as written"},
		"kills only: 23 states of 25 crash points, exhaustive":      {spec.SweepKills, "kills only"},
		"9 states of 5 crash points, exhaustive at 4, sampled at 1": {spec.Sweep, "sampled"},
		"120 runs with goroutines, crashed at random":               {spec.Random, "sampled"},
	} {
		document := whole("a pass")
		document.Results[0].World, document.Results[0].Coverage = spec.WorldSimulated, coverage
		results := load(t, folders(t, document)...).Results.Results
		assert.Equal(t, want.search, results[0].Search)
		var out strings.Builder
		require.NoError(t, reports.Terminal{Out: &out}.Write(results))
		assert.Contains(t, out.String(), "  "+want.note+"\n")
	}
}
