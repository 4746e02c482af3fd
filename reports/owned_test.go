package reports_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func put(t *testing.T, dir, name, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func verdictOf(t *testing.T, dir string) spec.Verdict {
	t.Helper()
	verdict, _ := load(t, dir).Verdict()
	return verdict
}

func TestAFolderWithAUsersFileInTheWayIsRefusedAndLeftAsItWas(t *testing.T) {
	for name, command := range map[string]string{
		"results.json": "run", "summary.md": "run", "junit.xml": "report", "report.html": "run", "failures": "run", "shipwreck.sum": "run",
		"summary.md/notes": "run", "explore.json": "explore", "bench.md": "bench", "bench.txt": "bench",
	} {
		dir := t.TempDir()
		put(t, dir, name, "mine")
		_ = reports.Withdraw(dir, command)
		_, err := reports.Create(dir, spec.Part{Command: command, Shards: 1})
		require.ErrorContains(t, err, "shipwreck did not write it", name)
		assert.Equal(t, "mine", read(t, dir, name))
		left, _ := os.ReadDir(dir)
		assert.Len(t, left, 1, name)
	}
}

func TestAUsersFilesAmongResultsStayWhereTheyAre(t *testing.T) {
	for _, name := range []string{
		"notes.txt", "bench.txt", "failures/s/a.scenario", "failures/s/a/config.txt", "failures/s/a/notes.txt", "failures/s/b.scenario",
		"failures/s/b", "failures/s/family", "earlier/notes.txt", "earlier/failures/s/a/notes.txt",
	} {
		run := func(dir string) string {
			return archive(t, dir, whole("a fail live", "b fail live", "family/c fail live"), evidenceWith("ours"))
		}
		dir := archive(t, t.TempDir(), whole("a fail live"), evidenceWith("first"))
		put(t, dir, name, "mine")
		for _, r := range load(t, run(run(dir))).Results.Results {
			assert.Equal(t, "ours ours", read(t, dir, r.Replay)+" "+read(t, dir, r.EvidenceDir, spec.ConfigFile), name)
		}
		assert.Equal(t, "mine", read(t, dir, name), name)
	}
}

func TestResultsThatCannotBeMovedAsideAreNotGreen(t *testing.T) {
	for _, name := range []string{"earlier", "earlier/summary.md", "earlier/results.json/x", "summary.md", "failures"} {
		dir := archive(t, t.TempDir(), whole("a pass"), nil)
		put(t, dir, name, "mine")
		require.ErrorContains(t, reports.Withdraw(dir, "run"), "is in the way", name)
		assert.Equal(t, "mine", read(t, dir, name))
		assert.Equal(t, spec.Inconclusive, verdictOf(t, dir), name)
		assert.Equal(t, spec.Inconclusive, verdictOf(t, filepath.Join(dir, "results.json")), name)
		assert.Equal(t, spec.Inconclusive, verdictOf(t, merged(t, dir)), name)

		require.NoError(t, os.RemoveAll(filepath.Join(dir, "earlier")))
		require.NoError(t, os.RemoveAll(filepath.Join(dir, name)))
		assert.Equal(t, spec.Pass, verdictOf(t, archive(t, dir, whole("a pass"), nil)), name)
	}
}

func TestResultsInAFolderThatCannotBeWrittenAreNotGreen(t *testing.T) {
	if os.Getuid() == 0 {
		// Permissions do not bind root. The call holds for every thread, and these tests take turns.
		const nobody = 65534
		require.NoError(t, syscall.Seteuid(nobody))
		t.Cleanup(func() { require.NoError(t, syscall.Seteuid(0)) })
	}
	t.Setenv("TMPDIR", t.TempDir())
	dir := archive(t, t.TempDir(), whole("a pass"), nil)
	require.NoError(t, os.Chmod(dir, 0o555))
	assert.Equal(t, spec.Pass, verdictOf(t, dir))
	require.ErrorIs(t, reports.Withdraw(dir, "run"), fs.ErrPermission)
	assert.Equal(t, spec.Inconclusive, verdictOf(t, dir))
	require.NoError(t, os.Chmod(dir, 0o755))
	assert.Equal(t, spec.Pass, verdictOf(t, archive(t, dir, whole("a pass"), nil)))
}

func TestARunThatAnotherOverlapsIsNotGreen(t *testing.T) {
	for _, savedAlready := range []bool{false, true} {
		dir, document := t.TempDir(), whole("a pass")
		first, err := reports.Create(dir, document.Parts[0])
		require.NoError(t, err)
		if savedAlready {
			require.NoError(t, first.Save(document))
		}
		require.ErrorContains(t, reports.Withdraw(dir, "run"), "another shipwreck is writing there")
		if !savedAlready {
			require.ErrorContains(t, first.Save(document), "do not count")
			assert.Contains(t, read(t, dir, "junit.xml"), "<error")
		}
		require.NoError(t, first.Close())
		assert.Equal(t, spec.Inconclusive, verdictOf(t, dir))
		assert.Equal(t, spec.Pass, verdictOf(t, archive(t, dir, document, nil)))
	}
}

func TestAnOlderPassNeverReplacesANewerRun(t *testing.T) {
	dir := t.TempDir()
	slow, err := reports.Create(dir, whole().Parts[0])
	require.NoError(t, err)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		require.NoError(t, os.Remove(filepath.Join(dir, entry.Name())))
	}
	read := load(t, archive(t, dir, whole("a pass"), nil))
	archive(t, dir, whole("a fail live"), evidenceWith("text"))

	require.ErrorContains(t, slow.Save(whole("a pass")), "emptied or taken over")
	require.NoError(t, slow.Close())
	_, err = read.Save(dir)
	require.ErrorContains(t, err, "replaced since it was read")
	assert.Equal(t, spec.Fail, verdictOf(t, dir))
}

func TestAFileThatAppearsDuringARunIsKept(t *testing.T) {
	dir := t.TempDir()
	a, err := reports.Create(dir, whole().Parts[0])
	require.NoError(t, err)
	defer a.Close()
	put(t, dir, "summary.md", "mine")
	require.ErrorContains(t, a.Save(whole("a pass")), "summary.md is in the way")
	assert.Equal(t, "mine", read(t, dir, "summary.md"))
}

func TestAKilledRunDisownsNothing(t *testing.T) {
	dir, killed := t.TempDir(), t.TempDir()
	a, err := reports.Create(dir, whole().Parts[0])
	require.NoError(t, err)
	defer a.Close()
	r := result("a fail live")
	a.Keep(&r, evidenceWith("killed")(r))
	require.NoError(t, os.CopyFS(killed, os.DirFS(dir)))
	put(t, killed, "shipwreck.sum", read(t, killed, "shipwreck.sum")+"torn")

	archive(t, killed, whole("a pass"), nil)
	assert.NoDirExists(t, filepath.Join(killed, "failures"))
	assert.Equal(t, "killed", read(t, killed, "earlier", r.Replay))
}

func TestABaselineReplacesNothingElse(t *testing.T) {
	dir, b := t.TempDir(), baseline(t, "format 1\ns a pass\n")
	put(t, dir, "notes", "my notes\n")
	put(t, dir, "headings", "# Only a heading\n")
	require.NoError(t, os.Symlink("nowhere", filepath.Join(dir, "dangling")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for _, name := range []string{"notes", "headings", "dangling", "pipe"} {
		before, _ := os.Lstat(filepath.Join(dir, name))
		require.Error(t, b.Write(filepath.Join(dir, name)), name)
		after, _ := os.Lstat(filepath.Join(dir, name))
		assert.True(t, os.SameFile(before, after), name)
	}
}
