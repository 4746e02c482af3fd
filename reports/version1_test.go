package reports_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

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
		"run":     {`"findings":[`, `"timeline":[`, "app.log#4"},
		"program": {`"findings":[`, `"timeline":[`, "app.log#4"},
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
