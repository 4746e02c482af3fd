package taildir_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARenamedFileIsFollowed(t *testing.T) {
	for _, glob := range []string{"app.log", "app.log*"} {
		inEachState(t, glob, func(r *rig, pause func()) {
			r.write("app.log", "one\ntw")
			r.expect("one")
			pause()
			r.rename("app.log", "app.log.1")
			r.write("app.log.1", "o\n")
			r.write("app.log", "three\n")
			r.expect("two", "three")
			r.wait(10 * time.Minute)
			r.write("app.log.1", "late\n")
			r.expect("late")
		})
	}
}

func TestAnEmptyFileIsFollowedWhileRunning(t *testing.T) {
	for _, idle := range []time.Duration{0, time.Hour} {
		r := newRig(t, "app.log")
		r.write("app.log", "")
		r.wait(idle)
		r.rename("app.log", "old")
		r.write("old", "one\n")
		r.expect("one")
	}
}

func TestAnOpenFileIsFollowedToAnotherDirectory(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	r.write("archive/other", "never\n")
	r.expect("one")
	r.rename("app.log", "archive/app.log")
	r.wait(time.Hour)
	r.write("archive/app.log", "two\n")
	r.expect("two")
}

func TestAMoveWithinTheGlobShipsNothingTwice(t *testing.T) {
	inEachState(t, "**/*.log", func(r *rig, pause func()) {
		r.write("a/app.log", "one\n")
		r.write("b/other.log", "")
		r.expect("one")
		pause()
		r.rename("a/app.log", "b/app.log")
		r.write("b/app.log", "two\n")
		r.expect("two")
		pause()
		r.rename("b/app.log", "b/old")
		r.write("b/old", "three\n")
		r.expect("three")
	})
}

func TestATruncatedFileIsNewFromItsStart(t *testing.T) {
	for _, next := range []string{"header\n", "header\nsix\n", "header\nlonger than before\n"} {
		inEachState(t, "app.log", func(r *rig, pause func()) {
			r.write("app.log", "header\none\n")
			r.expect("header", "one")
			pause()
			r.rewrite("app.log", next)
			r.expect(strings.Split(strings.TrimSuffix(next, "\n"), "\n")...)
		})
	}
}

func TestATruncatedFileIsFollowedOutsideTheGlobOnlyAsARotation(t *testing.T) {
	for name, want := range map[string][]string{"app.log.1": {"two"}, "private.csv": nil} {
		inEachState(t, "app.log", func(r *rig, pause func()) {
			r.write("app.log", "one\n")
			r.wait(5 * time.Second)
			r.expect("one")
			pause()
			r.rename("app.log", name)
			r.rewrite(name, "two\n")
			r.expect(want...)
		})
	}
}

func TestAWriterWithoutAppendLeavesAHole(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	r.expect("one")
	file, err := r.writer.OpenFile(abs("app.log"), os.O_WRONLY|os.O_TRUNC, 0)
	require.NoError(t, err)
	require.NoError(t, file.Truncate(3<<20))
	r.expect()
	_, err = file.WriteAt([]byte("two\n"), 3<<20)
	require.NoError(t, err)
	r.expect("two")
	r.expectNoMore()
}

func TestAReusedInodeIsAnotherFile(t *testing.T) {
	for name, want := range map[string][]string{"app.log": {"another file"}, "b.log": {"another file"}, "outside": nil} {
		r := newRig(t, "*.log")
		r.write("app.log", "one\n")
		r.expect("one")
		before := r.inode("app.log")
		r.kill()
		r.remove("app.log")
		r.write(name, "another file\n")
		require.Equal(t, before, r.inode(name))
		r.expect(want...)
		r.expectNoMore()
	}
}

func TestLinksLeadToOneFile(t *testing.T) {
	inEachState(t, "*.log", func(r *rig, pause func()) {
		r.write("b.log", "one\n")
		r.link("b.log", "c.log")
		r.expect("one")
		pause()
		r.must(r.writer.Link(abs("b.log"), abs("a.log")))
		r.remove("b.log")
		r.write("a.log", "two\n")
		r.expect("two")
	})
}

func TestALinkedFileRotatesInItsRealDirectory(t *testing.T) {
	inEachState(t, "*.log", func(r *rig, pause func()) {
		r.write("../pods/0.log", "one\n")
		r.link("../pods/0.log", "app.log")
		r.expect("one")
		pause()
		r.rename("../pods/0.log", "../pods/0.log.1")
		r.write("../pods/0.log.1", "two\n")
		r.write("../pods/0.log", "three\n")
		r.expect("two", "three")
	})
}

func TestARepointedParentLeavesTheOldFileWhereItWas(t *testing.T) {
	inEachState(t, "current/*.log", func(r *rig, pause func()) {
		r.write("v1/app.log", "one\n")
		r.link("/logs/v1", "current")
		r.expect("one")
		pause()
		r.remove("current")
		r.link("v2", "current")
		r.write("v1/app.log", "two\n")
		r.write("v2/app.log", "three\n")
		r.expect("two", "three")
	})
}

func TestANewDeviceNumberChangesNothing(t *testing.T) {
	inEachState(t, "app.log", func(r *rig, pause func()) {
		r.write("app.log", "one\n")
		r.expect("one")
		pause()
		r.disk.SetDevice(99)
		r.write("app.log", "two\n")
		r.expect("two")
	})
}

func TestADeletedFileIsDrainedAndLetGo(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	r.expect("one")
	r.write("app.log", "two\nthr")
	r.remove("app.log")
	r.expect("two", "thr")
	assert.Zero(t, r.reader.OpenHandles())
	assert.Zero(t, r.positions())
	assert.Zero(t, r.source.Stats().LostBytes)
}

func TestABatchThatWasNotStoredIsReadAgain(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("a.log", "one\n")
	r.write("b.log", "two\n")
	r.expect("one", "two")
	r.write("a.log", "deleted\n")
	r.remove("a.log")
	r.rewrite("b.log", "truncated\n")
	r.write("c.log", "never stored\n")
	for range 3 {
		_, _, err := r.source.Next()
		require.NoError(t, err)
	}
	r.remove("c.log")

	require.NoError(t, r.source.Resume(r.marks))
	r.poll()
	assert.ElementsMatch(t, []string{"deleted", "truncated", "never stored"}, r.got)
	assert.Equal(t, 1, r.reader.OpenHandles())
}

func TestFreeingTheShippedStartOfAFileRepeatsNothing(t *testing.T) {
	lines, text := numbered("line", 500)
	inEachState(t, "app.log", func(r *rig, pause func()) {
		r.write("app.log", text)
		r.expect(lines...)
		pause()
		r.put("app.log", 0, string(make([]byte, 4096)))
		r.write("app.log", "more\n")
		r.expect("more")
	})
}
