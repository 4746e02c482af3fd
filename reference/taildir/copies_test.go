package taildir_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func TestTheRestIsReadFromACopy(t *testing.T) {
	for name, rotate := range map[string]func(*rig){
		"copy and truncate": func(r *rig) { r.copy("app.log", "app.log.1"); r.rewrite("app.log", "") },
		"copy and remove":   func(r *rig) { r.copy("app.log", "app.log.1"); r.remove("app.log") },
		"rename and gzip":   func(r *rig) { r.rename("app.log", "app.log.1"); r.compress("app.log.1", "app.log.z") },
		"all of them": func(r *rig) {
			r.copy("app.log", "app.log.1")
			r.rewrite("app.log", "")
			r.compress("app.log.1", "app.log.z")
		},
	} {
		for _, glob := range []string{"app.log", "app.log*"} {
			t.Run(name+" under "+glob, func(t *testing.T) {
				inEachState(t, glob, func(r *rig, pause func()) {
					r.write("app.log", "one\n")
					r.expect("one")
					pause()
					r.write("app.log", "two\n")
					rotate(r)
					r.expect("two")
					r.write("app.log", "three\n")
					r.expect("three")
				})
			})
		}
	}
}

func TestTheOutputIsNeverACopy(t *testing.T) {
	for _, output := range []string{"out", "app", "app.log.all"} {
		r := newRig(t, "app.log")
		r.options.Output = abs(output)
		r.write("app.log", "one\n")
		r.expect("one")
		r.write("app.log", "two\n")
		r.write(output, "one\ntwo\nof another log\n")
		r.copy(output, output+".1")
		r.copy("app.log", "app.log.1")
		r.rewrite("app.log", "")
		r.expect("two")
		r.expectNoMore()
	}
}

func TestACopyInTheGlobWaitsForItsOriginal(t *testing.T) {
	for _, after := range []string{"", "the copy lacks this\n"} {
		for _, restart := range []bool{false, true} {
			r := newRig(t, "app.log*")
			r.write("app.log", "one\ntwo\nthree\n")
			r.expect("one", "two", "three")
			r.write("app.log.1", "one\ntw")
			r.expect()
			r.write("app.log.1", "o\nthree\n")
			r.write("app.log", after)
			r.wait(5 * time.Second)
			require.NotContains(t, r.got, "one")
			if r.got = nil; restart {
				r.kill()
			}
			r.rewrite("app.log", "four\n")
			r.wait(time.Hour)
			r.expect("four")
			r.write("app.log.1", "five\n")
			r.expect("five")
		}
	}
}

func TestACopyOverAnOlderCopyShipsNothingTwice(t *testing.T) {
	for _, glob := range []string{"app.log", "app.log*"} {
		inEachState(t, glob, func(r *rig, pause func()) {
			for _, name := range []string{"a", "b", "c"} {
				r.write("app.log", name+"1\n")
				r.expect(name + "1")
				pause()
				r.write("app.log", name+"2\n")
				r.copy("app.log", "app.log.1")
				r.rewrite("app.log", "")
				r.expect(name + "2")
			}
		})
	}
}

func TestTheFullestCopyOfTheRightGenerationIsChosen(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log.9", "header\nfrom long ago\n")
	r.now = r.now.Add(time.Hour)
	r.write("app.log", "header\n")
	r.expect("header")
	r.kill()
	for _, name := range []string{"app.log.bak", "app.log.2"} {
		r.write("app.log", name+"\n")
		r.copy("app.log", name)
	}
	r.now = r.now.Add(time.Hour)
	r.write("app.log.1", "header\nof a later generation that no scan saw\n")
	r.remove("app.log")
	r.expect("app.log.bak", "app.log.2", "header", "of a later generation that no scan saw")
}

func TestTwinsFindTheirOwnCopies(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("a.log", "header\n")
	r.write("b.log", "header\nb1\n")
	r.expect("header", "header", "b1")
	r.kill()
	r.write("a.log", "a1\n")
	r.write("b.log", "b2\n")
	r.compress("a.log", "a.log.1.gz")
	r.compress("b.log", "b.log.1.gz")
	r.poll()
	assert.ElementsMatch(t, []string{"a1", "b2"}, r.got)
}

func TestATwinIsReadOnceItDiffers(t *testing.T) {
	header, text := numbered("header", 200)
	inEachState(t, "a.log*", func(r *rig, pause func()) {
		r.options.CopyWait = time.Hour
		r.write("a.log", text+"a\n")
		r.expect(append(slices.Clone(header), "a")...)
		r.write("a.log.1", text)
		r.expect()
		pause()
		r.rename("a.log.1", "old")
		r.write("old", "b\n")
		r.expect(append(slices.Clone(header), "b")...)
	})
}

func TestATwinThatNeverDiffersIsReadInTheEnd(t *testing.T) {
	r := newRig(t, "a.log*")
	r.write("a.log", "started\n")
	r.expect("started")
	r.write("a.log_2", "started\n")
	r.wait(29 * time.Second)
	r.expect()
	r.wait(time.Second)
	r.expect("started")
	r.expectNoMore()
}

func TestANewGenerationWithTheSameHeaderIsNotHeldBack(t *testing.T) {
	r := newRig(t, "app.log*")
	r.write("app.log", "header\none\n")
	r.expect("header", "one")
	r.rename("app.log", "app.log.1")
	r.write("app.log", "header\n")
	r.expect("header")
}

func TestGzipIsShippedOneWholeMemberAtATime(t *testing.T) {
	r := newRig(t, "*")
	first, second := gzipped("one\ntw"), gzipped("o\n")
	for i := range len(first) - 1 {
		r.write("archive", first[i:i+1])
		r.expect()
	}
	r.write("archive", first[len(first)-1:]+second[:5])
	r.expect("one")
	r.kill()
	r.write("archive", second[5:])
	r.expect("two")
	r.expectNoMore()
}

func TestDamagedGzipIsReportedAndNotShipped(t *testing.T) {
	r := newRig(t, "*")
	_, text := numbered("line", 100)
	packed := []byte(gzipped(text))
	packed[len(packed)-6] ^= 1
	r.write("archive", string(packed))
	r.expect()
	assert.Contains(t, r.log.String(), "invalid checksum")
	require.Len(t, r.errs, 1)
	require.ErrorContains(t, r.errs[0], "/logs/archive")
	r.rewrite("archive", gzipped(text))
	r.poll()
	assert.Len(t, r.got, 100)
}

func TestPaddingAfterAGzipFileIsNoError(t *testing.T) {
	r := newRig(t, "*")
	r.write("archive", gzipped("one\n")+string(make([]byte, 512)))
	r.expect("one")
	assert.Empty(t, r.errs)
}

func TestAHalfWrittenGzipCopyIsWaitedFor(t *testing.T) {
	lines, text := numbered("line", 100)
	packed := gzipped("one\n" + text)
	for _, glob := range []string{"app.log", "app.log*"} {
		for _, half := range []int{12, len(packed) / 2} {
			r := newRig(t, glob)
			r.write("app.log", "one\n")
			r.expect("one")
			r.kill()
			r.write("app.log.gz", packed[:half])
			r.remove("app.log")
			r.wait(10 * time.Second)
			r.write("app.log.gz", packed[half:])
			r.expect(lines...)
			r.expectNoMore()
		}
	}
}

func TestGzipCopiesOfWhatWasShippedStayUnshipped(t *testing.T) {
	r := newRig(t, "app.log*")
	r.write("app.log", "one\n")
	r.expect("one")
	r.write("app.log.1.gz", gzipped("one\n"))
	r.wait(time.Hour)
	r.remove("app.log")
	r.wait(time.Hour)
	r.write("app.log.1", "one\n")
	r.wait(time.Hour)
	r.remove("app.log.1.gz")
	r.expectNoMore()
	assert.Equal(t, 1, r.positions())
}

func TestLargeGzipFilesAreReadAFewTimesAtMost(t *testing.T) {
	lines, text := numbered("a line that is long enough to fill some megabytes", 30_000)
	packed := gzipped(text)
	r := newRig(t, "*")
	r.options.MaxOpen = 1
	// Reads of one size, counted, measure the bytes read.
	const read = 4096
	reads := r.disk.Inject(faults.Rule{Op: faults.OpRead, Short: true, Bytes: read, UntilHealed: true})
	for rest := packed; rest != ""; rest = rest[min(read, len(rest)):] {
		r.write("a.gz", rest[:min(read, len(rest))])
		r.poll()
	}
	r.now = r.now.Add(time.Second)
	for len(r.got) < len(lines)*3/4 {
		r.step()
	}
	r.kill()
	r.expect(lines...)
	assert.Less(t, reads.Fired()*read, 8*len(packed))
}

func TestManyGzipFilesTakeTurns(t *testing.T) {
	r := newRig(t, "*")
	r.options.BatchRecords = 2
	var want []string
	for _, name := range []string{"a", "b", "c", "d", "e", "f", "g"} {
		lines, text := numbered(name, 5)
		want = append(want, lines...)
		r.write(name, gzipped(text))
	}
	r.poll()
	assert.ElementsMatch(t, want, r.got)
}

func TestAFreshCopyIsStoredOnce(t *testing.T) {
	for _, glob := range []string{"app.log", "app.log*"} {
		r := newRig(t, glob)
		r.write("app.log", "one\n")
		r.expect("one")
		r.copy("app.log", "app.log.1")
		r.poll()
		r.poll()
		batch, _ := r.step()
		assert.Empty(t, batch.Marks, glob)
	}
}
