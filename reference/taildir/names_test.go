package taildir_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyARotationIsReadOutsideTheGlob(t *testing.T) {
	rotations := []string{
		"app.log.1", "app.log.12", "app.log-20260131", "app.log-2026013110", "app.log.2026-01-31_10", "app.log-1769850000",
		"app.log.2026-01-31T10:00:00Z", "app.1.log", "app-20260131.log", "app.log.old", "app.log.bak", "old/app.log.1", "../archive/app.log.1",
	}
	others := []string{
		"private.csv", "app.csv", "app", "app.log.private", "app.log.csv", "app.log2", "app-2.log", "app2.log", "app_audit.log",
		"myapp.log.1", "app.log.1.private", "app.logs.1", "nginx/app.log.1", "../other/app.log.1",
	}
	for i, name := range append(rotations, others...) {
		t.Run(name, func(t *testing.T) {
			inEachState(t, "app.log", func(r *rig, pause func()) {
				r.write("nginx/app.log", "")
				r.write("app.log", "header\n")
				r.expect("header")
				pause()
				r.pass(time.Second)
				r.write(name, "header\nrow\n")
				r.rewrite("app.log", "")
				r.wait(time.Minute)
				if i < len(rotations) {
					r.expect("row")
				} else {
					r.write(name, "later row\n")
				}
			})
		})
	}
}

func TestAFileBesideTheLogIsNoRotationWhateverItsName(t *testing.T) {
	for _, name := range []string{"app.log.1", "app.2.log"} {
		r := newRig(t, "app.log")
		r.write("app.log", "header\n")
		r.wait(time.Minute)
		r.write(name, "header\nprivate\n")
		r.pass(time.Second)
		r.write("app.log", "one\n")
		r.rename(name, name+"~")
		r.wait(time.Minute)
		r.got = nil
		r.rewrite(name, "another\n")
		r.pass(time.Second)
		r.write("app.log", "two\n")
		r.expect("two")
		r.rename("app.log", "app.log.9")
		r.write("app.log", "three\n")
		r.expect("three")
		r.expectNoMore()
	}
}

func TestAnOlderLogWithARotationsNameIsNoCopy(t *testing.T) {
	inEachState(t, "app.log", func(r *rig, pause func()) {
		r.write("app.2.log", "header\n")
		r.pass(time.Minute)
		r.write("app.log", "header\n")
		r.expect("header")
		pause()
		r.write("app.2.log", "private\n")
		r.rewrite("app.log", "")
	})
}

func TestNewFilesThatStartLikeOldOnesArriveWhole(t *testing.T) {
	for _, names := range [][2]string{
		{"backup-1.log", "backup-2.log"}, {"backup-20260130.log", "backup-20260131.log"}, {"a/job.log", "b/job.log"},
		{"backup.log.1", "backup.log.2"}, {"job.log", "job.log"},
	} {
		for _, more := range []string{"", "more\n"} {
			inEachState(t, "**", func(r *rig, pause func()) {
				r.write(names[0], "start\ndone\n")
				r.expect("start", "done")
				pause()
				r.pass(24 * time.Hour)
				r.remove(names[0])
				r.pass(time.Millisecond)
				r.write(names[1], "start\ndone\n"+more)
				r.poll()
				assert.Equal(t, []string{"start", "done", "more"}[:2+len(more)/5], r.got, names)
				r.got = nil
			})
		}
	}
}

func TestAFileReplacedByItsCopyGoesOn(t *testing.T) {
	for _, backup := range []string{"", "app.log.bak"} {
		inEachState(t, "app.log", func(r *rig, pause func()) {
			r.write("app.log", "one\n")
			r.expect("one")
			pause()
			r.pass(time.Second)
			r.write("app.log", "two\n")
			r.copy("app.log", "sedX4f9")
			if r.pass(time.Millisecond); backup != "" {
				r.rename("app.log", backup)
			}
			r.rename("sedX4f9", "app.log")
			r.pass(time.Millisecond)
			r.write("app.log", "three\n")
			r.expect("two", "three")
		})
	}
}

func TestARewriteInTheMiddleIsSeen(t *testing.T) {
	lines, text := numbered("line", 100)
	for _, more := range []string{"", "more\n"} {
		inEachState(t, "app.log", func(r *rig, pause func()) {
			r.write("app.log", text+"old\n"+text)
			r.wait(5 * time.Second)
			r.got = nil
			pause()
			r.rewrite("app.log", text+"new\n"+text+more)
			r.poll()
			assert.Len(t, r.got, 2*len(lines)+1+len(more)/5)
			r.got = nil
		})
	}
}

func TestARewriteThatCannotBeToldFromATouchIsNamed(t *testing.T) {
	inEachState(t, "job.log", func(r *rig, pause func()) {
		r.write("job.log", "done\n")
		r.expect("done")
		pause()
		r.pass(time.Second)
		r.rewrite("job.log", "done\n")
		r.expect()
		assert.Contains(t, r.log.String(), `level=WARN msg="a file was touched, or written again with the same text, and is not read again" path=/logs/job.log`)
		assert.EqualValues(t, 1, r.source.Stats().Doubts)
		r.kill()
		r.poll()
		assert.Zero(t, r.source.Stats().Doubts, "it is named once")
	})
}

func TestFilesThatWereAwayAreNotShippedAgain(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"untouched":  func(*rig) {},
		"renamed":    func(r *rig) { r.rename("away/app.log", "away/app.log.1") },
		"compressed": func(r *rig) { r.compress("away/app.log", "away/app.log.1.gz") },
	} {
		for _, mountPoint := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, "in/*.log")
				r.write("in/app.log", "one\n")
				r.expect("one")
				r.kill()
				r.rename("in", "away")
				if mountPoint {
					r.must(r.writer.Mkdir(abs("in"), 0o755))
				}
				r.wait(time.Hour)
				assert.Contains(t, r.log.String(), "level=WARN")
				r.kill()
				r.wait(time.Hour)
				r.write("away/app.log", "two\n")
				meanwhile(r)
				r.must(r.writer.RemoveAll(abs("in")))
				r.rename("away", "in")
				r.expect("two")
				r.expectNoMore()
			})
		}
	}
}

func TestARestoredDirectoryIsNotShippedAgain(t *testing.T) {
	r := newRig(t, "in/*.log")
	written := r.now
	r.write("in/app.log", "one\n")
	r.expect("one")
	r.kill()
	r.rename("in", "away")
	r.wait(time.Hour)
	r.copy("away/app.log", "in/app.log")
	r.must(r.writer.Chtimes(abs("in/app.log"), written, written))
	r.expect()
	r.write("in/app.log", "two\n")
	r.expect("two")
}
