package reports_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const hugeSize = 1 << 36

// withCause saves a run whose one cause has an example with a link out of it, and a huge hole.
func withCause(t *testing.T, dir, subject, text string) string {
	t.Helper()
	document := shard(subject, 0, 1, "crash fail no-loss")
	document.Results[0].Subject = subject
	document.Causes = []spec.Cause{{Subject: subject, Effect: spec.NoLoss, Summary: "f\xff is not synced", Cases: []string{"crash"}, Verdict: spec.Fail}}
	a, err := reports.Create(dir, document.Parts[0])
	require.NoError(t, err)
	defer a.Close()
	a.KeepExample(&document.Causes[0], func(dir string) error {
		return errors.Join(os.MkdirAll(dir+"/empty", 0o755), os.WriteFile(dir+"/f\xff", []byte(text), 0o644),
			os.Symlink("../../../../../elsewhere", dir+"/link"), os.WriteFile(dir+"/huge", []byte(text), 0o644), os.Truncate(dir+"/huge", hugeSize))
	})
	document.Results[0].Replay = document.Causes[0].Saved
	require.NoError(t, a.Save(document))
	return dir
}

func TestCausesAndTheirExamplesSurviveMerging(t *testing.T) {
	out := t.TempDir()
	unread, err := load(t, withCause(t, t.TempDir(), "a", "first"), withCause(t, t.TempDir(), "b", "second")).Save(out)
	require.NoError(t, err)
	assert.Empty(t, unread)
	merged := load(t, out)
	require.Len(t, merged.Causes, 2)
	for i, text := range []string{"first", "second"} {
		cause := merged.Causes[i]
		assert.Equal(t, `f\xff is not synced`, cause.Summary)
		assert.Equal(t, cause.Saved, merged.Results.Results[i].Replay)
		assert.Equal(t, text, read(t, out, cause.Saved, "f\xff"))
		assert.DirExists(t, filepath.Join(out, cause.Saved, "empty"))
		target, _ := os.Readlink(filepath.Join(out, cause.Saved, "link"))
		assert.Equal(t, "../../../../../elsewhere", target)
		huge, err := os.Stat(filepath.Join(out, cause.Saved, "huge"))
		require.NoError(t, err)
		assert.EqualValues(t, hugeSize, huge.Size())
	}
	_, err = merged.Save(out)
	require.NoError(t, err)
	assert.Equal(t, merged.Causes, load(t, out).Causes)
}

func TestAnExampleMovesAsideUnlessItWasChanged(t *testing.T) {
	const example = "failures/s/crash/1"
	out := t.TempDir()
	for _, text := range []string{"first", "second", "third"} {
		withCause(t, out, "s", text)
	}
	assert.Equal(t, "second", read(t, out, "earlier", example, "f\xff"))

	require.NoError(t, os.WriteFile(filepath.Join(out, example, "empty/notes"), []byte("mine"), 0o644))
	withCause(t, out, "s", "fourth")
	assert.Equal(t, "mine", read(t, out, example, "empty/notes"))
	assert.Equal(t, example+"+2", load(t, out).Causes[0].Saved)
}

func TestAReportIsNotCopiedIntoItself(t *testing.T) {
	dir := withCause(t, t.TempDir(), "s", "text")
	unread, err := load(t, dir).Save(filepath.Join(dir, "failures/s/crash/1/report"))
	require.NoError(t, err)
	require.Len(t, unread, 1)
	assert.Contains(t, unread[0], "it holds the folder of the report")
}

func TestCausesThatDoNotFitAreRefused(t *testing.T) {
	cause := func(scenario, saved string) spec.Cause {
		return spec.Cause{Subject: "s", Cases: []string{scenario}, Saved: saved}
	}
	for _, c := range []struct {
		want   string
		causes []spec.Cause
	}{
		{"names no case", []spec.Cause{{Subject: "s"}}},
		{"one that has no result", []spec.Cause{cause("other", "")}},
		{"not a path below its folder", []spec.Cause{cause("crash", "../x")}},
		{"belongs to two causes", []spec.Cause{cause("crash", "x"), cause("crash", "x-1"), cause("crash", "x/y")}},
	} {
		document := whole("crash fail no-loss")
		document.Causes = c.causes
		_, err := reports.Load(folders(t, document)...)
		assert.ErrorContains(t, err, c.want)
	}
}
