package reports_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func merged(t *testing.T, dirs ...string) string {
	t.Helper()
	out := t.TempDir()
	unread, err := load(t, dirs...).Save(out)
	require.NoError(t, err)
	assert.Empty(t, unread)
	return out
}

func TestShardsMergeIntoOneRunInAnyOrderAndInStages(t *testing.T) {
	files := evidenceWith("text")
	one := archive(t, t.TempDir(), whole("d pass", "a fail live", "c pass", "b limit ~intact"), files)
	first := archive(t, t.TempDir(), shard("plan", 0, 3, "d pass", "b limit ~intact"), files)
	second := archive(t, t.TempDir(), shard("plan", 1, 3, "a fail live"), files)
	third := archive(t, t.TempDir(), shard("plan", 2, 3, "c pass"), files)
	assert.NotContains(t, read(t, third, "junit.xml"), "<error", "a shard's own report lacks nothing")
	assert.Contains(t, read(t, third, "summary.md"), "only shard 2/3")
	partial := merged(t, third, first)
	for _, name := range []string{"report.html", "junit.xml", "summary.md"} {
		assert.Contains(t, read(t, partial, name), "is missing 1 shard: 1/3")
	}
	all, staged := merged(t, third, second, first), merged(t, second, partial)
	_, err := load(t, first, second, third).Save(first)
	require.NoError(t, err)
	for _, out := range []string{all, staged, first} {
		for _, name := range []string{"results.json", "report.html", "junit.xml", "summary.md", "failures/s/a.scenario", "failures/s/b/evidence.json"} {
			assert.Equal(t, read(t, one, name), read(t, out, name), name)
		}
	}
}

func TestEachShardKeepsTheEvidenceOfItsOwnControl(t *testing.T) {
	out := merged(t,
		archive(t, t.TempDir(), shard("p", 0, 2, "a control", "c control"), evidenceWith("first")),
		archive(t, t.TempDir(), shard("p", 1, 2, "b control"), evidenceWith("second")))
	var got []string
	for _, r := range load(t, out).Results.Results {
		got = append(got, r.EvidenceDir+" "+read(t, out, r.EvidenceDir, spec.StderrFile))
	}
	assert.Equal(t, []string{"failures/s/control first", "failures/s/control+2 second", "failures/s/control first"}, got)
}

// built gives the subject s files, each as "NAME DIGEST".
func built(document spec.Results, files ...string) spec.Results {
	document.Programs = map[string][]spec.FileDigest{}
	for _, file := range files {
		name, digest, _ := strings.Cut(file, " ")
		document.Programs["s"] = append(document.Programs["s"], spec.FileDigest{Name: name, Digest: digest})
	}
	return document
}

func TestAFileThatOnlyOneShardSawCountsInLaterMerges(t *testing.T) {
	dirs := folders(t,
		built(shard("p", 0, 3, "a pass"), "program 1"), built(shard("p", 1, 3, "b pass"), "child 1", "program 1"), built(shard("p", 2, 3, "c pass"), "child 2"))
	_, err := reports.Load(merged(t, dirs[0], dirs[1]), dirs[2])
	assert.ErrorContains(t, err, `"child" is not the same`)
}

func TestResultsThatDoNotGoTogether(t *testing.T) {
	versioned := func(document spec.Results, version string) spec.Results {
		document.Results[0].Version = version
		return document
	}
	measured := func(benchmark, cpu string) spec.Results {
		return spec.Results{Format: 1, Results: []spec.Result{}, Figures: []spec.Figure{{Benchmark: benchmark}}, Machine: &spec.Machine{CPU: cpu}}
	}
	for want, documents := range map[string][]spec.Results{
		`for s, "program" is not the same`: {built(shard("p", 0, 2, "a pass"), "program 1"), built(shard("p", 1, 2, "b pass"), "program 2")},
		`for s, "lib.py" is not the same`:  {built(shard("p", 0, 1, "a pass"), "lib.py 1", "lib.py 2"), built(shard("q", 0, 1, "b pass"), "lib.py 1", "lib.py 3")},
		"the same run is given twice":      {whole("a pass"), whole("a pass")},
		"shard 1/2 is given twice":         {shard("p", 1, 2), shard("p", 0, 2, "a pass"), shard("p", 1, 2)},
		"has shard 0/2 of a run":           {shard("p", 0, 2, "a pass"), shard("p", 1, 3, "b pass")},
		`s is "1.0" in`:                    {versioned(shard("p", 0, 2, "a pass"), "1.0"), versioned(shard("p", 1, 2, "b pass"), "1.1")},
		"a for s has two results":          {shard("p", 0, 1, "a fail live"), shard("q", 0, 1, "a pass")},
		"b for s has two results":          {whole("b fail live", "b pass")},
		"ran on another machine":           {measured("a", "x"), measured("b", "y")},
		"compare only within one run":      {measured("a", "x"), measured("a", "x")},
		"cannot be shard 2/2":              {shard("p", 2, 2)},
		"cannot be shard 0/1000000000000":  {shard("p", 0, 1e12)},
	} {
		_, err := reports.Load(folders(t, documents...)...)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyASubjectsVerifiedFiguresPass(t *testing.T) {
	bare := spec.Figure{Subject: "bare file", Limit: true, Verdict: spec.Pass}
	for verdict, want := range map[spec.Verdict]spec.Verdict{spec.Pass: spec.Pass, spec.Fail: spec.Fail, spec.Unsupported: spec.Inconclusive} {
		document := whole()
		document.Figures = []spec.Figure{bare, {Subject: "s", Verdict: verdict}}
		got, _ := load(t, folders(t, document)...).Verdict()
		assert.Equal(t, want, got)
	}
}

func TestACampaignThatTestedNothingIsNotHiddenByAnother(t *testing.T) {
	campaign := func(plan string, i, n, conclusive int) spec.Results {
		document := shard(plan, i, n)
		document.Parts[0].Command, document.Parts[0].Campaign = "explore", &spec.Campaign{Subject: plan, Scenarios: 9, Conclusive: conclusive}
		return document
	}
	dirs := folders(t, campaign("idle", 0, 1, 0), campaign("busy", 0, 1, 9))
	verdict, gaps := load(t, dirs...).Verdict()
	assert.Equal(t, spec.Inconclusive, verdict)
	assert.Equal(t, []string{"explore exercised nothing"}, gaps)
	assert.Contains(t, read(t, merged(t, dirs...), "junit.xml"), "<error")

	verdict, _ = load(t, folders(t, campaign("p", 0, 2, 0), campaign("p", 1, 2, 9))...).Verdict()
	assert.Equal(t, spec.Pass, verdict, "its shards are one campaign")
}

func TestADocumentThatIsNotResults(t *testing.T) {
	one := func(fields string) string {
		return `{"format": 1, "results": [` + "\n" + `{"subject": "s", "scenario": "a", ` + fields + `}]}`
	}
	for text, want := range map[string]string{
		"":                               ":1: it ends before its JSON does",
		one(`"owed": 1`)[:40]:            ":2: it ends before its JSON does",
		"null":                           "not results of shipwreck",
		`{"format": 1}`:                  "not results of shipwreck",
		`{"format": 2, "results": {}}`:   "it has format 2",
		`{"format": 1, "results": [{}]}`: "result 1 lacks a subject",
		one(`"owed": "many"`):            ":2: not results of shipwreck",
		one(`"verdict": "fine"`):         `unknown verdict "fine"`,
		one(`"verdict": "fail", "verdict": "pass"`):                   ":2: not valid JSON: duplicate",
		one(`"owed": 1`) + one(`"owed": 1`):                           "more follows the JSON",
		one(`"replay": "../x.scenario"`):                              "not a path below its folder",
		one(`"evidence": "/etc"`):                                     "not a path below its folder",
		one(`"view": "failures/../../x"`):                             "not a path below its folder",
		one(`"view": "x", "replay": "x"`):                             "belongs to an earlier one",
		strings.Repeat("[", 1<<20):                                    "nested deeper than the limit",
		`{"format": 1, "results": [` + strings.Repeat("{},", 100_001): "longer than the limit of 100,000",
	} {
		_, err := reports.Load(file(t, "results.json", text))
		require.ErrorContains(t, err, want)
	}
	verdict, _ := load(t, file(t, "results.json", one(`"owed": 1`))).Verdict()
	assert.Equal(t, spec.Inconclusive, verdict, "no verdict is no pass")
}

func TestJSONHasTheFixedFields(t *testing.T) {
	const text = `{"format": 1, "results": [{"subject": "reference", "scenario": "rotation/rename", "verdict": "pass",
		"broken": [], "owed": 6, "excused": 0, "lost": 0, "repeated": 0, "corrupt": 0,
		"split": 0, "cut": 0, "mangled": 0, "stray": 0,
		"crash_states": 412, "history_sha256": "ab", "seed": 0, "exhaustive": false}]}`
	out := merged(t, file(t, "from another tool.json", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")))
	parts := `{"parts": [{"command": "run", "shard": 0, "shards": 1, "results": 1}], `
	assert.JSONEq(t, parts+text[1:], read(t, out, "results.json"))
}

func TestEvidenceOfAnotherPlaceOrRunIsLeftOut(t *testing.T) {
	secret := file(t, "secret", "not for the report")
	replace := func(path, old, with string) {
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(read(t, path), old, with, 1)), 0o644))
	}
	dir := archive(t, t.TempDir(), whole("a fail live", "b fail live", "c fail live"), evidenceWith("text"))
	for _, name := range []string{"a.scenario", "a/config.txt"} {
		require.NoError(t, os.Remove(filepath.Join(dir, "failures/s", name)))
		require.NoError(t, os.Symlink(secret, filepath.Join(dir, "failures/s", name)))
	}
	replace(filepath.Join(dir, "failures/s/b/evidence.json"), `"config.txt"`, `"../../../results.json"`)
	replace(filepath.Join(dir, "failures/s/c/evidence.json"), `"digest"`, `"stale"`)
	out := t.TempDir()
	unread, err := load(t, dir).Save(out)
	require.NoError(t, err)
	assert.Regexp(t, "escapes.*\n.*outside its own folder\n.*is of another run", strings.Join(unread, "\n"))
	left, _ := filepath.Glob(filepath.Join(out, "failures/s/*"))
	assert.Equal(t, []string{filepath.Join(out, "failures/s/b.scenario"), filepath.Join(out, "failures/s/c.scenario")}, left)

	_, err = load(t, dir).Save(dir)
	require.NoError(t, err)
	assert.NotContains(t, read(t, dir, "report.html"), "not for the report")
	assert.NotContains(t, read(t, dir, "report.html"), "replay failures/s/a.scenario")
	assert.Contains(t, read(t, dir, "report.html"), "Not shown: failures/s/c is of another run")
}

func TestAReusedFolderShowsNothingOfTheEarlierRun(t *testing.T) {
	dir := archive(t, t.TempDir(), whole("a fail live", "b fail live"), evidenceWith("first"))
	archive(t, dir, whole("a fail live", "b pass"), evidenceWith("second"))
	assert.NoFileExists(t, filepath.Join(dir, "failures/s/b.scenario"))
	archive(t, dir, whole("a pass", "b pass"), nil)
	assert.NoDirExists(t, filepath.Join(dir, "failures"))
	assert.Equal(t, "second", read(t, dir, "earlier/failures/s/a/config.txt"))
	assert.Equal(t, "first", read(t, dir, "earlier/failures/s/b.scenario"))

	killed, err := reports.Create(dir, whole().Parts[0])
	require.NoError(t, err)
	require.NoError(t, killed.Close())
	verdict, _ := load(t, dir).Verdict()
	assert.Equal(t, spec.Inconclusive, verdict)
	for _, name := range []string{"report.html", "junit.xml", "summary.md"} {
		assert.Contains(t, read(t, dir, name), "it was killed, or is still running")
	}
}

func TestEveryCaseGetsFilesOfItsOwn(t *testing.T) {
	names := []string{"x", "X", "x+2", "x.scenario", "x/evidence.json", "x/config.txt/y", "..", "_", "a:b", "a_b", strings.Repeat("é", 300), strings.Repeat("a/", 3000) + "a"}
	var lines []string
	for _, name := range names {
		lines = append(lines, name+" fail live")
	}
	dir := archive(t, t.TempDir(), whole(lines...), func(r spec.Result) reports.Files { return evidenceWith(r.Scenario[:min(len(r.Scenario), 600)])(r) })
	paths := map[string]bool{}
	for _, r := range load(t, dir).Results.Results {
		assert.True(t, strings.HasPrefix(r.Scenario, read(t, dir, r.Replay)))
		assert.Equal(t, read(t, dir, r.Replay), read(t, dir, r.EvidenceDir, spec.ConfigFile))
		paths[strings.ToLower(r.Replay)] = true
	}
	assert.Len(t, paths, len(names))
}
