package taildir_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
)

// A layout rotates app.log as one of logrotate's configurations does.
type layout struct {
	// name has the number of a rotation, or with dated set its day.
	name                               string
	dated, copies, compresses, delayed bool
}

func (l layout) rotate(r *rig, nth int) {
	name := func(n int) string { return fmt.Sprintf(l.name, n) }
	exists := func(name string) bool { found, _ := afero.Exists(r.writer, abs(name)); return found }
	compress := func(name string) {
		if info, err := r.writer.Stat(abs(name)); err == nil && l.compresses {
			r.compress(name, name+".gz")
			r.must(r.writer.Chtimes(abs(name+".gz"), info.ModTime(), info.ModTime()))
		}
	}
	newest, previous := name(1), name(1)
	if l.dated {
		newest, previous = name(20260100+nth), name(20260100+nth-1)
	}
	compress(previous)
	for n := nth; n > 0 && !l.dated; n-- {
		for _, suffix := range []string{"", ".gz"} {
			if exists(name(n) + suffix) {
				r.rename(name(n)+suffix, name(n+1)+suffix)
			}
		}
	}
	if r.pass(time.Second); l.copies {
		r.copy("app.log", newest)
	} else {
		r.rename("app.log", newest)
	}
	if r.rewrite("app.log", ""); !l.delayed {
		compress(newest)
	}
	r.pass(time.Second)
}

func layouts() (all []layout) {
	for _, name := range []string{"app.log.%d", "app.log-%d", "app.%d.log", "old/app.log.%d"} {
		for _, copies := range []bool{false, true} {
			for compression := range 3 {
				all = append(all, layout{name, strings.Contains(name, "-"), copies, compression > 0, compression > 1})
			}
		}
	}
	return all
}

func TestGenerationsThatCameAndWentUnseenAreShipped(t *testing.T) {
	for _, l := range layouts() {
		for _, glob := range []string{"app.log", "**"} {
			for _, same := range []bool{false, true} {
				t.Run(fmt.Sprint(l, glob, same), func(t *testing.T) {
					inEachState(t, glob, func(r *rig, pause func()) {
						var want []string
						rotations := 0
						write := func(lines ...string) {
							if !same {
								lines = append(lines, fmt.Sprint("line ", len(want)))
							}
							for _, line := range lines {
								want = append(want, line)
								r.write("app.log", line+"\n")
							}
						}
						rotate := func() {
							rotations++
							l.rotate(r, rotations)
							write("header")
						}
						r.must(r.writer.Mkdir(abs("old"), 0o755))
						write("header")
						if rotate(); glob == "app.log" {
							want = want[len(want)/2:] // What was rotated before the first start is not owed.
						}
						for range 2 {
							r.wait(time.Minute)
							pause()
							r.write("app.log", fmt.Sprintln("late", rotations))
							want = append(want, fmt.Sprint("late ", rotations))
							rotate()
							rotate()
							rotate()
						}
						r.wait(time.Minute)
						switch {
						case same && l.copies && l.name == "app.%d.log" && glob == "app.log":
							// The log never seems to change, and other logs may have those names and that header.
							assert.Contains(t, r.log.String(), "nothing shows that it is a rotation")
						case same:
							// A truncation that brings back the same text hides one header.
							assert.InDelta(t, len(want), len(r.got), map[bool]float64{true: 2}[l.copies], "%q\n%s", r.got, &r.log)
						default:
							assert.ElementsMatch(t, want, r.got, r.log.String())
							assert.NotContains(t, r.log.String(), "WARN")
						}
						r.got = nil
					})
				})
			}
		}
	}
}

func TestALogThatWasEmptyOrAbsentIsFoundInItsRotations(t *testing.T) {
	for _, glob := range []string{"app.log", "*.log"} {
		for _, existed := range []bool{false, true} {
			r := newRig(t, glob)
			if existed {
				r.write("app.log", "")
			}
			r.wait(time.Minute)
			r.kill()
			r.write("app.log", "one\n")
			r.compress("app.log", "app.log.1.gz")
			r.expect("one")
			r.expectNoMore()
		}
	}
}

func TestACopyThatLacksLinesAlreadyReadIsNoMissedGeneration(t *testing.T) {
	for _, name := range []string{"app.log.1", "old/app.log.1"} {
		r := newRig(t, "app.log")
		r.write("app.log", "one\n")
		r.expect("one")
		r.copy("app.log", name)
		r.write("app.log", "two\n")
		r.expect("two")
		r.rewrite("app.log", "three\n")
		r.expect("three")
		r.wait(time.Hour)
		r.compress(name, name+".gz")
		r.rename("app.log", "app.log.2")
		r.expectNoMore()
	}
}

func TestRotationsThatAreGoneAreNamed(t *testing.T) {
	for warning, rotate := range map[string]func(*rig){
		"cannot be found\" path=/logs/app.log.3 missing=2": func(r *rig) { r.rename("app.log", "app.log.3") },
		"no copy can be found":                             func(r *rig) { r.rename("app.log", "../app.log.1") },
		"nothing shows that it is a rotation":              func(r *rig) { r.rename("app.log", "app.log.1"); r.write("x/app.log.1", "other\n") },
	} {
		r := newRig(t, "app.log")
		r.write("app.log", "one\n")
		r.expect("one")
		r.kill()
		rotate(r)
		r.write("app.log", "two\n")
		r.wait(5 * time.Second)
		r.expect("two")
		assert.Regexp(t, "level=WARN .*"+warning, r.log.String())
		assert.Positive(t, r.source.Stats().Missed)
	}
}

// watch stores what the source notes while there is no room for records.
func (r *rig) watch() {
	r.start()
	for range 4 {
		r.pass(500 * time.Millisecond)
		batch, err := r.source.Watch()
		r.must(err)
		r.store(batch)
	}
}

func TestAFileThatComesAndGoesWhileTheBufferIsFullIsShipped(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"removed":      func(r *rig) { r.remove("job.log") },
		"compressed":   func(r *rig) { r.compress("job.log", "job.log.1.gz") },
		"copytruncate": func(r *rig) { r.copy("job.log", "job.log.1"); r.rewrite("job.log", "") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "*.log")
			r.poll()
			r.write("job.log", "one\n")
			r.watch()
			r.write("job.log", "two\n")
			end(r)
			r.watch()
			r.pass(time.Hour)
			r.watch()
			require.Empty(t, r.got)
			r.expect("one", "two")
			r.expectNoMore()
		})
	}
}

func TestWhatIsDestroyedWhileTheBufferIsFullIsNamed(t *testing.T) {
	for _, end := range []func(*rig){
		func(r *rig) { r.rewrite("job.log", "") },
		func(r *rig) { r.remove("job.log"); r.watch(); r.kill() },
	} {
		r := newRig(t, "*.log")
		r.write("job.log", "one\n")
		r.watch()
		end(r)
		r.wait(5 * time.Second)
		assert.Regexp(t, `level=WARN msg="lost .* path=/logs/job.log offset=0 bytes=4`, r.log.String())
		assert.EqualValues(t, 4, r.source.Stats().LostBytes)
	}
}

func TestALastLineArrivesOnceItsFileCannotGrow(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"renamed":      func(r *rig) { r.rename("app.log", "app.log.1") },
		"compressed":   func(r *rig) { r.compress("app.log", "app.log.1.gz") },
		"copytruncate": func(r *rig) { r.copy("app.log", "app.log.1"); r.rewrite("app.log", "") },
	} {
		for _, text := range []string{"one\nlast", "last"} {
			for _, glob := range []string{"app.log", "*"} {
				t.Run(name, func(t *testing.T) {
					inEachState(t, glob, func(r *rig, pause func()) {
						r.write("app.log", text)
						r.wait(time.Hour)
						require.NotContains(t, r.got, "last")
						require.Equal(t, []feed.Leftover{
							{Path: "/logs/app.log", Bytes: 4, Reason: "its last line has no line feed, and the file may still grow"},
						}, r.source.Leftovers())
						pause()
						end(r)
						r.wait(time.Minute)
						r.expect(strings.Split(text, "\n")...)
						assert.Empty(t, r.source.Leftovers())
						assert.NotContains(t, r.log.String(), "WARN")
					})
				})
			}
		}
	}
}

func TestALastLineThatIsDestroyedIsNamed(t *testing.T) {
	for _, text := range []string{"one\nlast", "last"} {
		for _, end := range []func(*rig){
			func(r *rig) { r.rewrite("app.log", "") },
			func(r *rig) { r.kill(); r.remove("app.log") },
		} {
			r := newRig(t, "app.log")
			r.write("app.log", text)
			r.poll()
			end(r)
			r.wait(5 * time.Second)
			assert.NotContains(t, r.got, "last")
			assert.EqualValues(t, 4, r.source.Stats().LostBytes, r.log.String())
		}
	}
}

func TestAContainersLastFragmentArrivesAlone(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"removed": func(r *rig) { r.remove("../pod/0.log"); r.write("../pod/0.log", "2 stdout F next\n") },
		"restarted": func(r *rig) {
			r.write("../pod/1.log", "2 stdout F next\n")
			r.remove("c.log")
			r.link("../pod/1.log", "c.log")
		},
		"never again": func(r *rig) { r.rename("../pod/0.log", "../pod/0.log.1"); r.write("d.log", "2 stdout F next\n") },
	} {
		t.Run(name, func(t *testing.T) {
			inEachState(t, "*.log", func(r *rig, pause func()) {
				r.options.Format.CRI = true
				r.write("../pod/0.log", "1 stdout P last\n")
				r.link("../pod/0.log", "c.log")
				r.expect()
				pause()
				end(r)
				r.wait(time.Minute)
				slices.Sort(r.got)
				r.expect("last", "next")
			})
		})
	}
}

func TestSkippingToTheEndKeepsTheStartOfACRIMessage(t *testing.T) {
	r := newRig(t, "0.log")
	r.options.Format.CRI, r.options.SkipToEnd = true, true
	r.write("0.log", "1 stdout F old\n2 stdout P begun \n")
	r.expect()
	r.write("0.log", "3 stdout F and ended\n")
	r.expect("begun and ended")
}

func TestManyRotationsAreNotAllComparedWithEachOther(t *testing.T) {
	const rotations = 300
	r := newRig(t, "app.log*")
	r.write("app.log", "header\n")
	for i := range rotations {
		r.write(fmt.Sprint("app.log-", 2026010100+i), fmt.Sprintf("header\n%d\n", i))
	}
	r.poll()
	require.Len(t, r.got, 2*rotations+1)
	r.got = nil
	r.kill()
	reads := r.disk.Inject(faults.Rule{Op: faults.OpRead, Short: true, Bytes: 4096, UntilHealed: true})
	for i := range rotations {
		name := fmt.Sprint("app.log-", 2026010100+i)
		r.compress(name, name+".gz")
	}
	r.wait(5 * time.Second)
	r.expect()
	assert.Less(t, reads.Fired(), 60*rotations)
}

func TestAShortCopyThatIsCompressedIsNoMissedGeneration(t *testing.T) {
	// Each bit of skipped leaves out one of the looks in a rotation.
	for choice := range 16 {
		full, skipped := choice&1 != 0, choice>>1
		r := newRig(t, "app.log")
		look := r.poll
		if r.poll(); full {
			look = r.watch
		}
		perhapsLook := func(bit int) {
			if skipped&bit == 0 {
				look()
			}
		}
		var want []string
		write := func() {
			want = append(want, fmt.Sprint("line ", len(want)))
			r.write("app.log", want[len(want)-1]+"\n")
			look()
		}
		for i := range 3 {
			write()
			r.pass(time.Second)
			if r.copy("app.log", "app.log.1"); !full {
				write()
			}
			r.rewrite("app.log", "")
			perhapsLook(1)
			r.write("app.log.1.gz", gzipped(r.content("app.log.1")))
			earlier := r.now.Add(-time.Millisecond)
			r.must(r.writer.Chtimes(abs("app.log.1.gz"), earlier, earlier))
			perhapsLook(2)
			r.remove("app.log.1")
			perhapsLook(4)
			r.pass(time.Second)
			r.rename("app.log.1.gz", fmt.Sprintf("app.log.%d.gz", 4-i))
		}
		r.wait(time.Minute)
		assert.ElementsMatch(t, want, r.got, "choice %d\n%s", choice, &r.log)
	}
}

func TestAnUnreadableRotationIsReportedUntilItCanBeRead(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	r.expect("one")
	r.kill()
	r.rename("app.log", "app.log.2")
	r.write("app.log.1", "two\n")
	r.must(r.writer.Chmod(abs("app.log.1"), 0))
	r.write("app.log", "three\n")
	r.wait(time.Minute)
	r.expect("three")
	require.ErrorContains(t, r.errs[0], "/logs/app.log.1")
	r.kill()
	r.wait(time.Minute)
	r.must(r.writer.Chmod(abs("app.log.1"), 0o644))
	r.expect("two")
}

func TestFilesThatOnlyLookLikeMissedGenerationsAreLeft(t *testing.T) {
	for _, name := range []string{"app.log.5", "app.log.8", "app.log.20260131"} {
		inEachState(t, "app.log", func(r *rig, pause func()) {
			r.write("app.log.8.gz", gzipped("long ago\n"))
			r.write("app.log.7.gz", gzipped("long ago\n"))
			r.pass(time.Hour)
			r.write("app.log", "one\n")
			r.expect("one")
			pause()
			r.write(name, "long ago\n")
			r.rename("app.log", "app.log.1")
			r.write("app.log", "two\n")
			r.expect("two")
		})
	}
}

func TestAMissedGenerationIsFoundWhereTheLastOneWent(t *testing.T) {
	for _, names := range [][2]string{
		{"app.log.2.old", "app.log.1.old"}, {"app.log1769850000", "app.log1769853600"}, {"app.log.30-Dec-2026", "app.log.31-Dec-2026"},
		{"app.log.2.gz", "app.log.1.gz"},
	} {
		r := newRig(t, "app.log")
		r.write("app.log", "one\n")
		ahead := r.now.Add(time.Hour)
		r.must(r.writer.Chtimes(abs("app.log"), ahead, ahead))
		r.expect("one")
		r.kill()
		for i, name := range names {
			r.pass(time.Second)
			if r.write("app.log", fmt.Sprintln("in", i)); strings.HasSuffix(name, ".gz") {
				r.compress("app.log", name)
			} else {
				r.rename("app.log", name)
			}
		}
		r.pass(time.Second)
		r.write("app.log", "last\n")
		r.expect("in 0", "in 1", "last")
	}
}

func TestAGenerationThatALinkPointedToUnseenIsShipped(t *testing.T) {
	r := newRig(t, "app.log")
	for day := range 3 {
		name := fmt.Sprint("app.log.", 20260101+day)
		r.write(name, fmt.Sprintln(day))
		_ = r.writer.Remove(abs("app.log"))
		if r.link(name, "app.log"); day == 0 {
			r.expect("0")
			r.kill()
		}
		r.pass(time.Hour)
	}
	r.write("app.log.20260103", "half")
	r.wait(time.Hour)
	r.expect("1", "2")
}

func TestACopyOfTheLiveLogInTheGlobIsNotShipped(t *testing.T) {
	r := newRig(t, "app.log*")
	r.write("app.log", "one\n")
	r.expect("one")
	r.copy("app.log", "app.log.1")
	r.wait(time.Hour)
	r.rename("app.log", "app.log.2")
	r.expectNoMore()
	assert.Empty(t, r.source.Leftovers())
}

func TestANewFileWithTheNameOfAnOldArchive(t *testing.T) {
	for name, c := range map[string]struct {
		archive, content string
		mode             fs.FileMode
		want             []string
	}{
		"is read if it differs":                     {"app.log.2.gz", gzipped("long ago\n"), 0o644, []string{"text", "two"}},
		"is left if it is that archive, unpacked":   {"app.log.2.gz", gzipped("text\n"), 0o644, []string{"two"}},
		"is left if the archive cannot be compared": {"app.log.2.lz4", "\x04\x22\x4d\x18 packed", 0o644, []string{"two"}},
		"holds up no other if it cannot be opened":  {"app.log.2.gz", gzipped("long ago\n"), 0, []string{"two"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "app.log")
			r.write(c.archive, c.content)
			r.pass(time.Hour)
			r.write("app.log", "one\n")
			r.expect("one")
			r.kill()
			r.pass(time.Minute)
			r.write("app.log.2", "text\n")
			r.must(r.writer.Chmod(abs("app.log.2"), c.mode))
			r.write("app.log", "two\n")
			r.copy("app.log", "app.log.1")
			r.rewrite("app.log", "")
			r.wait(time.Minute)
			assert.ElementsMatch(t, c.want, r.got)
		})
	}
}
