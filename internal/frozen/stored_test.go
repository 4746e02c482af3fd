package frozen_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/internal/proc"
	"github.com/shipwreck/shipwreck/internal/subjects"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// v1 must never change: every later release has to open it, and a new format adds a
// folder of its own. Its results were written by run, explore and bench. What is never
// read again was then deleted: the reports, and all of porcupine's view but its data.
const v1 = "testdata/v1"

func read(t *testing.T, path ...string) []byte {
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
					assertKept(t, "results", read(t, from, file), read(t, to, file))
				} else if err == nil && !entry.IsDir() {
					assert.Equal(t, read(t, from, file), read(t, to, file), file)
				}
				return err
			}))
			page := string(read(t, to, "report.html"))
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
	assert.Equal(t, string(read(t, v1, "baseline")), string(read(t, again)))
}

func TestAVersion2BaselineOpensWhole(t *testing.T) {
	v2 := filepath.Join("testdata", "v2")
	baseline, err := reports.ReadBaseline(filepath.Join(v2, "baseline"))
	require.NoError(t, err)
	again := filepath.Join(t.TempDir(), "baseline")
	require.NoError(t, baseline.Write(again))
	assert.Equal(t, string(read(t, v2, "baseline")), string(read(t, again)))
}

func TestVersion1ScenariosOpen(t *testing.T) {
	files := txtar.Parse(read(t, v1, "scenarios.txtar")).Files
	require.NotEmpty(t, files)
	for _, file := range files {
		_, err := scenarios.Parse(file.Name, file.Data)
		assert.NoError(t, err)
	}
}

// The mutant's choices count the reference's calls, which may change, so only the
// classic has to fail as it did.
func TestVersion1FailuresReplay(t *testing.T) {
	replay := func(file string) (*scenarios.Scenario, *scenarios.Outcome) {
		saved, err := scenarios.Load(filepath.Join(v1, file))
		require.NoError(t, err)
		all := subjects.All()
		i := slices.IndexFunc(all, func(s *subject.Subject) bool { return s.Name == saved.Subject() })
		require.GreaterOrEqual(t, i, 0, "there is no subject %s", saved.Subject())
		outcome, err := scenarios.Replay(t.Context(), all[i], saved)
		require.NoError(t, err)
		return saved, outcome
	}
	saved, _ := replay("explore/failures/mutant/no-dir-sync/generated/wal-1-0.scenario")
	assert.Equal(t, []spec.Clause{spec.NoLoss, spec.Linearizable}, saved.Broke())
	_, outcome := replay("run/failures/classic/taildir/rotation/truncate-and-regrow.scenario")
	assert.Equal(t, []spec.Clause{spec.NoLoss, spec.Intact}, outcome.Broken)
}

func TestVersion1ManifestsOpenWhole(t *testing.T) {
	log, err := proc.ParseManifest("log.yaml", read(t, v1, "log.yaml"))
	require.NoError(t, err)
	assert.Equal(t, &subject.Subject{
		Name: "my-log", Claims: spec.Claims{PowerLoss: true, SplitsBatches: true, Startup: 2 * time.Second},
		Program: &subject.Program{Log: true, NoTrim: true, Command: []string{"my-log", "{{.State}}"}},
	}, log)

	shipper, err := proc.ParseManifest("shipper.yaml", read(t, v1, "shipper.yaml"))
	require.NoError(t, err)
	assert.Equal(t, spec.Claims{
		Delivery: spec.AtLeastOnce, MaxRepeats: new(1000), PowerLoss: true, Ordered: true,
		ScanInterval: 250 * time.Millisecond, Startup: 2 * time.Second, RetryInterval: 5 * time.Second, RotateGrace: 3 * time.Second,
		FindsRotated: true, FindsCopies: true, Buffers: true, MaxLine: spec.MaxLine{Bytes: 65536, Then: spec.Split},
		Normalises: []spec.Normalisation{"cr", "bom", "trim", "empty", "invalid-utf8", "nul", "lf"},
	}, shipper.Claims)
	assert.Len(t, shipper.Features, 10)
	assert.Len(t, shipper.Limits, 1)
}
