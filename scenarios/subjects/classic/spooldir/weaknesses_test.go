package spooldir

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

var both = []*subject.Subject{Subject(), Subject16()}

func TestPlainCasesPass(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "files", spec.Pass)
		assert.Equal(t, w.lines("a.log.COMPLETED", "b.log.COMPLETED", "c.log.COMPLETED"), w.beforeProbe())
		assert.Len(t, w.disk, 4, "three files and the probe, with no tracker or canary left")

		w = judged(t, model, "no-final-line-feed", spec.Pass)
		assert.Equal(t, []string{"first", "last"}, w.beforeProbe())

		w = judged(t, model, "outage-then-stop", spec.Pass)
		assert.NotEmpty(t, w.unanswered)
		assert.Equal(t, w.lines("a.log.COMPLETED"), w.beforeProbe())
	}
	w := judged(t, Subject(), "outage-then-kill", spec.Pass)
	assert.Len(t, w.beforeProbe(), 5)
	assert.Empty(t, w.disk)
}

func TestSweepOfAPlainCaseFindsTheEmptyRecord(t *testing.T) {
	o := run(t, Subject(), "no-final-line-feed", scenarios.Options{States: 100})
	assert.Equal(t, spec.Fail, o.Verdict)
	assert.Equal(t, []spec.Clause{spec.Intact}, o.Broken)
	assert.Contains(t, strings.Join(o.Transcript, "\n"), `deliver ""`)

	o = run(t, Subject16(), "no-final-line-feed", scenarios.Options{States: 100})
	assert.Equal(t, spec.Pass, o.Verdict, "%+v", o.Breaks)
}

func TestEmojiEndsTheFileInTheOldRelease(t *testing.T) {
	w := judged(t, Subject16(), "emoji", spec.Fail, spec.NoLoss, spec.Intact, spec.Retires)
	assert.Equal(t, []string{"上海"}, w.beforeProbe())
	assert.Equal(t, "上海👃你好\nsecond line\n", w.disk["/logs/a.log.COMPLETED"])
	assert.NotContains(t, strings.Join(w.outcome.Transcript, "\n"), "subject reported")

	w = judged(t, Subject(), "emoji", spec.Pass)
	assert.Equal(t, []string{"上海👃你好", "second line"}, w.beforeProbe())
}

func TestLimitSplitsASurrogatePair(t *testing.T) {
	w := judged(t, Subject(), "limit-inside-emoji", spec.Fail, spec.NoLoss, spec.Intact, spec.Retires)
	assert.Equal(t, []string{"abcdefghijklmno?", "?z"}, w.beforeProbe())
}

func TestHalfACharacterSurvivesARewind(t *testing.T) {
	w := judged(t, Subject(), "refusal-inside-split-line", spec.Fail, spec.NoLoss, spec.Intact, spec.Retires)
	assert.Equal(t, "one", w.unanswered[0])
	assert.Equal(t, []string{"?one", "two", "three", "abcdefghijklmno?", "?z"}, w.beforeProbe())
}

func TestLineAtTheLimitGivesAnEmptyRecord(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "line-exactly-at-the-limit", spec.Fail, spec.Intact)
		assert.Equal(t, []string{"abcdefghijklmnop", "", "next"}, w.beforeProbe())
	}
}

func TestCarriageReturnIsKept(t *testing.T) {
	for _, model := range both {
		assert.Equal(t, []string{"first\r", "second\r"}, judged(t, model, "crlf", spec.Pass).beforeProbe())
	}
}

func TestBadByteWithholdsEverything(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "bad-byte-blocks-no-other", spec.Fail, spec.NoLoss, spec.Live, spec.Retires)
		assert.Empty(t, w.received)
		assert.Contains(t, w.disk, "/logs/b.log")
		require.ErrorContains(t, w.fatal, "byte 9 is not valid UTF-8")
	}
}

func TestUnfinishedCharacterIsDropped(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "ends-inside-a-character", spec.Fail, spec.NoLoss, spec.Intact, spec.Retires)
		assert.Equal(t, []string{"first", "last "}, w.beforeProbe())
		assert.Contains(t, w.disk, "/logs/a.log.COMPLETED")
	}
}

func TestChangedFileIsFatalAfterDelivery(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "file-grows", spec.Fail, spec.NoLoss, spec.Live, spec.Retires)
		assert.Equal(t, w.lines("a.log"), w.received)
		require.ErrorContains(t, w.fatal, "changed while it was read")
	}
}

func TestReusedNameIsFatalOrIgnored(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "name-reused", spec.Fail, spec.Live, spec.Retires)
		assert.Equal(t, w.lines("a.log.COMPLETED", "a.log"), w.received)
		require.ErrorContains(t, w.fatal, "was used before")
	}
	w := judged(t, Subject(), "name-reused-with-tracker", spec.Fail, spec.NoLoss)
	assert.Len(t, w.beforeProbe(), 3)
	assert.NotContains(t, w.received, w.lines("a.log")[0])
	assert.Contains(t, w.disk, "/state/a.log.COMPLETED")
	assert.NoError(t, w.fatal)
}

func TestOffsetThatOutlivesItsFileSkipsAHead(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "offset-outlives-its-file", spec.Fail, spec.NoLoss, spec.Intact, spec.Live, spec.Retires)
		first, second := w.disk["/logs/a.log.COMPLETED"], w.disk["/logs/a.log"]
		assert.Equal(t, first+second[len(first):], strings.Join(w.received, "\n")+"\n")
	}
}

func TestInterruptedFileStartsOverBehindAnother(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "restart-in-mid-file", spec.Limit, spec.NoRepeat)
		a, b := w.lines("a.log.COMPLETED"), w.lines("b.log.COMPLETED")
		assert.Equal(t, slices.Concat(b[:smallBatch], a, b), w.beforeProbe())
	}
}

func TestNothingToReadGivesAnEmptyRecordInTheNewRelease(t *testing.T) {
	w := judged(t, Subject(), "empty-file", spec.Fail, spec.Intact)
	assert.Equal(t, slices.Concat([]string{""}, w.lines("b.log.COMPLETED")), w.beforeProbe())
	w = judged(t, Subject(), "kill-before-retiring", spec.Fail, spec.Intact)
	assert.Equal(t, append(w.lines("a.log.COMPLETED"), ""), w.beforeProbe())

	assert.NotContains(t, judged(t, Subject16(), "empty-file", spec.Pass).received, "")
	assert.NotContains(t, judged(t, Subject16(), "kill-before-retiring", spec.Pass).received, "")
}

func TestTornTrackerHeaderStallsAndIsNeverFatal(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "full-disk-tears-the-position", spec.Fail, spec.NoLoss, spec.Live, spec.Retires)
		assert.Empty(t, w.received)
		assert.Len(t, w.disk[w.trackerPath()], 10)
		require.NoError(t, w.fatal)
	}
	o := run(t, Subject16(), "torn-position", scenarios.Options{States: 200})
	assert.Equal(t, spec.Limit, o.Verdict)
	assert.Contains(t, strings.Join(o.Cause, "\n"), errTornHeader.Error())
}

func TestKillBeforeTheOffsetIsStoredRepeatsABatch(t *testing.T) {
	for _, model := range both {
		w := judged(t, model, "kill-before-acknowledgement", spec.Limit, spec.ExactlyOnce)
		lines := w.lines("a.log.COMPLETED")
		assert.Equal(t, lines[:smallBatch], w.unanswered)
		assert.Equal(t, lines, w.beforeProbe())
		assert.Equal(t, smallBatch, w.outcome.Repeated)
	}
}
