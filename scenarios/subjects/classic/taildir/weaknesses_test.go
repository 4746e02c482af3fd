package taildir

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestPlainCasesPass(t *testing.T) {
	for _, name := range []string{
		"basic/existing-lines", "basic/appended-lines", "basic/new-file", "basic/identical-lines", "basic/clean-restart",
		"sink/outage", "sink/outage-then-stop", "rotation/rename", "rotation/copytruncate", "rotation/deleted-file-released",
		"framing/crlf", "framing/half-written-line", "encoding/emoji-cut-by-reads",
	} {
		t.Run(name, func(t *testing.T) {
			w, o := watch(t, name)
			assert.Equal(t, spec.Pass, o.Verdict, "%s %+v", o.Reason, o.Breaks)
			assert.Len(t, w.received, o.Owed+1, "every owed record, and the probe")

			swept, err := scenarios.Run(t.Context(), Subject(), catalogued(t, name), scenarios.Options{States: 40})
			require.NoError(t, err)
			assert.Equal(t, spec.Pass, swept.Verdict, "%+v", swept.Breaks)
			assert.Positive(t, swept.CrashStates)
		})
	}
}

// judged plays a scenario as it is written, and checks the oracle's view of it.
func judged(t *testing.T, name string, verdict spec.Verdict, broken ...spec.Clause) *recorder {
	t.Helper()
	w, o := watch(t, name)
	assert.Equal(t, verdict, o.Verdict, "%s: %s %+v", name, o.Reason, o.Breaks)
	assert.ElementsMatch(t, broken, o.Broken, name)
	return w
}

func TestRenameInsideTheGlobRereads(t *testing.T) {
	w := judged(t, "rotation/rename-inside-glob", spec.Fail, spec.NoRepeat)
	assert.Equal(t, []int{2, 2, 2, 1}, w.copies("app.log.1"))

	w = judged(t, "rotation/rename-inside-glob-while-stopped", spec.Limit, spec.NoRepeat)
	assert.Equal(t, []int{2, 2, 2, 1}, w.copies("app.log.1"))
}

func TestLinesUnreadAtARenameWaitForTheIdleClose(t *testing.T) {
	w := judged(t, "rotation/unread-at-rename", spec.Pass)
	old, fresh := w.logs["app.log.1"], w.logs["app.log"]
	assert.Equal(t, slices.Concat(old[:2], fresh[:2], old[2:], fresh[2:]), w.received)
	assert.Greater(t, w.arrived[old[2]].Sub(w.arrived[old[1]]), idleTimeout)

	w = judged(t, "rotation/stop-right-after-rename", spec.Fail, spec.NoLoss)
	assert.Equal(t, []int{1, 1, 0, 0, 0}, w.copies("app.log.1"))

	w = judged(t, "rotation/rename-while-stopped", spec.Fail, spec.NoLoss)
	assert.Equal(t, []int{1, 1, 1, 0, 0, 0}, w.copies("app.log.1"))
}

// assertHeadSkipped checks that app.log, which replaced three lines, was read from
// their end.
func assertHeadSkipped(t *testing.T, w *recorder) {
	t.Helper()
	pos := len(strings.Join(w.received[:3], "\n")) + 1
	assert.Equal(t, strings.Join(w.logs["app.log"], "\n")[pos:], strings.Join(w.received[3:], "\n"))
}

func TestReusedInodeKeepsTheOldOffset(t *testing.T) {
	w := judged(t, "identity/inode-reused-while-idle", spec.Fail, spec.NoLoss, spec.Intact)
	assert.Equal(t, "abcdefghijklmnop", w.logs["app.log"][0])
	assert.Equal(t, slices.Concat([]string{"123456789", "klmnop"}, w.logs["app.log"][1:]), w.received)

	assertHeadSkipped(t, judged(t, "identity/inode-reused-while-stopped", spec.Fail, spec.NoLoss, spec.Intact))
}

func TestRegrownFileKeepsTheOldOffset(t *testing.T) {
	assertHeadSkipped(t, judged(t, "rotation/truncate-and-regrow", spec.Fail, spec.NoLoss, spec.Intact))
	assertHeadSkipped(t, judged(t, "rotation/truncate-to-the-same-size", spec.Fail, spec.NoLoss))
}

func TestFilesThatAreGoneStayKnownAndOpen(t *testing.T) {
	w := judged(t, "rotation/files-come-and-go", spec.Fail, spec.NoLoss, spec.Live, spec.Releases)
	assert.Len(t, w.received, 12, "one line for each descriptor that it may have")

	w = judged(t, "rotation/files-go-idle-together", spec.Pass)
	assert.Len(t, w.logs, 1)
	assert.GreaterOrEqual(t, len(w.files), 8)
}

func TestEmptiedPositionFileRereads(t *testing.T) {
	w := judged(t, "crash/stop-before-first-scan", spec.Limit, spec.NoRepeat)
	require.Len(t, w.resumedFrom, 3)
	assert.Contains(t, w.resumedFrom[1], `"file":"/logs/app.log"`)
	assert.Empty(t, w.resumedFrom[2])
	assert.Equal(t, []int{2, 2, 2, 1, 1}, w.copies("app.log"))

	w = judged(t, "crash/kill-during-checkpoint", spec.Limit, spec.ExactlyOnce)
	assert.Equal(t, []string{noFile, ""}, w.resumedFrom)
	assert.Equal(t, []int{2, 2, 2, 1, 1, 1, 1}, w.copies("app.log"))
}

func TestSkipToEndAppliesAtEveryStart(t *testing.T) {
	w := judged(t, "crash/skip-to-end-after-lost-position", spec.Fail, spec.NoLoss)
	assert.Equal(t, []string{noFile, ""}, w.resumedFrom)
	assert.Equal(t, []int{0, 0, 1, 1, 0, 0, 0, 1, 1, 1}, w.copies("app.log"))

	w = judged(t, "crash/skip-to-end-after-restart", spec.Fail, spec.NoLoss)
	assert.Equal(t, []int{0, 0, 1}, w.copies("worker.log"))

	w = judged(t, "basic/skip-to-end-inside-a-line", spec.Fail, spec.NoLoss, spec.Intact)
	lines := w.logs["app.log"]
	assert.Equal(t, slices.Concat([]string{lines[2][10:]}, lines[3:]), w.received)
}

func TestCachedListingHidesANewFile(t *testing.T) {
	for _, name := range []string{"basic/new-file-within-one-clock-tick", "basic/clock-steps-back"} {
		w := judged(t, name, spec.Fail, spec.NoLoss, spec.Live)
		assert.Equal(t, []int{0, 0, 0}, w.copies("worker.log"), name)
		assert.Equal(t, w.logs["app.log"], w.received, name)
	}
}

func TestIdleHalfLineBecomesTwoRecords(t *testing.T) {
	w := judged(t, "framing/half-written-line-goes-idle", spec.Fail, spec.NoLoss, spec.Intact)
	lines := w.logs["app.log"]
	cut := len(lines[1]+"\n") - 10
	assert.Equal(t, []string{lines[0], lines[1][:cut], lines[1][cut:], lines[2]}, w.received)
}

func TestHardLinksAreRereadAtEveryPoll(t *testing.T) {
	w := judged(t, "identity/hard-links", spec.Fail, spec.NoRepeat)
	assert.Greater(t, w.copies("alias.log")[0], 2, "more often than once for each name")
}

func TestKillBetweenPositionWritesRepeats(t *testing.T) {
	w := judged(t, "crash/kill", spec.Limit, spec.ExactlyOnce)
	assert.Equal(t, []int{2, 2, 2, 1, 1, 1}, w.copies("app.log"))
}

func TestAppendIsSeenByItsSize(t *testing.T) {
	w := judged(t, "basic/append-within-one-clock-tick", spec.Pass)
	assert.Equal(t, w.logs["app.log"], w.received)
}

func TestBusyFileStarvesAnother(t *testing.T) {
	w := judged(t, "basic/hot-file", spec.Fail, spec.Live)
	hot, cold := w.logs["hot.log"], w.logs["cold.log"]
	assert.Greater(t, len(hot), 1000)
	assert.Equal(t, len(hot), slices.Index(w.received, cold[0]), "all of the busy file comes first")
}

func TestUnopenableFileAbortsEveryPoll(t *testing.T) {
	w := judged(t, "io/one-unreadable-file", spec.Fail, spec.Live)
	app := w.logs["app.log"]
	assert.Greater(t, w.arrived[app[2]].Sub(w.arrived[app[1]]).Minutes(), 5.0)

	w = judged(t, "io/unreadable-file-then-restart", spec.Limit, spec.ExactlyOnce)
	assert.Equal(t, []string{noFile, ""}, w.resumedFrom)
	assert.Equal(t, []int{2, 2, 2, 1}, w.copies("app.log"))
}
