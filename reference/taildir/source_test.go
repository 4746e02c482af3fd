package taildir_test

import (
	"fmt"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

func (r *rig) inode(name string) uint64 {
	info, err := r.writer.Stat(abs(name))
	r.must(err)
	return info.Sys().(*syscall.Stat_t).Ino
}

func TestWhatGroupsMatch(t *testing.T) {
	names := []string{"a.log", "a.log.1", "b.txt", "d/c.log", "d/e/f.log", "x.log/g.txt"}
	for _, c := range []struct {
		group taildir.Group
		want  []string
	}{
		{taildir.Group{Glob: "/logs/*.log"}, []string{"a.log"}},
		{taildir.Group{Glob: "logs/?.{log,txt}"}, []string{"a.log", "b.txt"}},
		{taildir.Group{Glob: "/logs/*/c.log"}, []string{"d/c.log"}},
		{taildir.Group{Glob: "/logs/**/*.log"}, []string{"a.log", "d/c.log", "d/e/f.log"}},
		{taildir.Group{Glob: "/logs/x.log/**"}, []string{"x.log/g.txt"}},
		{taildir.Group{Glob: "/nowhere/*"}, nil},
		{taildir.Group{Dir: "/logs", Pattern: regexp.MustCompile(`a\.log|txt|c.*`)}, []string{"a.log"}},
	} {
		r := newRig(t, "")
		r.options.Groups = []taildir.Group{c.group}
		for _, name := range names {
			r.write(name, name+"\n")
		}
		r.link("..", "d/loop")
		r.link("missing", "dangling.log")
		r.expect(c.want...)
		assert.Empty(t, r.errs)

		// After a restart the group must know its files under other names too.
		r.kill()
		for _, name := range c.want {
			r.rename(name, name+"~")
			r.write(name+"~", name+"\n")
		}
		r.expect(c.want...)
	}
}

func TestHeaders(t *testing.T) {
	r := newRig(t, "")
	r.options.FileHeader, r.options.BasenameHeader, r.options.OffsetHeader = "file", "base", "byteoffset"
	r.options.Groups = []taildir.Group{
		{Glob: "/logs/a*", Headers: map[string]string{"team": "web", "env": "test"}},
		{Glob: "/logs/*", Headers: map[string]string{"team": "other"}},
	}
	r.write("app.log", "one\ntwo\n")
	batch, _ := r.step()
	assert.Equal(t, []feed.Run{{
		Headers:      []feed.Header{{Name: "env", Value: "test"}, {Name: "team", Value: "web"}, {Name: "file", Value: "/logs/app.log"}, {Name: "base", Value: "app.log"}},
		OffsetHeader: "byteoffset",
		Records:      []feed.Record{{Body: []byte("one")}, {Body: []byte("two"), Offset: 4}},
		File:         1,
	}}, batch.Runs)

	r.rename("app.log", "old")
	r.write("old", "three\n")
	batch, _ = r.step()
	require.Len(t, batch.Runs, 1)
	assert.Equal(t, []feed.Header{{Name: "team", Value: "other"}, {Name: "file", Value: "/logs/old"}, {Name: "base", Value: "old"}}, batch.Runs[0].Headers)
}

func TestSlowScansDoNotCrowdOutABacklog(t *testing.T) {
	scansFor := func(files int) uint64 {
		r := newRig(t, "*")
		r.options.BatchRecords = 1
		r.callTime = time.Millisecond
		for i := range files {
			r.write(fmt.Sprint(i), fmt.Sprintln("line of", i))
		}
		for len(r.got) < files {
			r.step()
			r.now = r.now.Add(20 * time.Millisecond)
		}
		return r.source.Stats().Scans
	}
	assert.LessOrEqual(t, scansFor(1000), scansFor(100)+1)
}

func TestFilesTakeTurnsOldestFirst(t *testing.T) {
	r := newRig(t, "*")
	r.options.BatchRecords = 2
	r.write("hot", "h1\nh2\nh3\nh4\nh5\n")
	r.now = r.now.Add(time.Second)
	r.write("cold", "c1\n")
	r.expect("h1", "h2", "c1", "h3", "h4", "h5")
}

func TestABacklogHidesNoNewFile(t *testing.T) {
	r := newRig(t, "*")
	r.options.BatchRecords = 1
	_, text := numbered("hot", 1000)
	r.write("hot", text)
	r.step()
	r.write("cold", "cold\n")
	for range 30 {
		r.step()
	}
	assert.Contains(t, r.got, "cold")
}

func TestThousandsOfFilesTakeFewDescriptorsAndScans(t *testing.T) {
	r := newRig(t, "*/*")
	r.options.MaxOpen, r.options.BatchRecords = 50, 10
	r.disk.SetDescriptorLimit(52)
	const files = 2000
	for i := range files {
		r.write(fmt.Sprintf("%d/%d", i%10, i), fmt.Sprintf("header\n%d\n", i))
	}
	r.poll()
	assert.Len(t, r.got, 2*files)
	assert.Empty(t, r.errs)
	assert.Equal(t, taildir.Stats{Files: files, Open: 50, Scans: 2, Records: 2 * files, Bytes: 22_890}, r.source.Stats())

	r.must(r.writer.RemoveAll("/logs"))
	r.wait(2 * time.Second)
	assert.Zero(t, r.source.Stats().Files)
	assert.Zero(t, r.reader.OpenHandles())
	r.wait(31 * 24 * time.Hour)
	assert.Zero(t, r.positions())
}

func TestAQuietFileIsClosedAndLeftAlone(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("app.log", "one\n")
	r.wait(2 * time.Minute)
	r.expect("one")
	assert.Zero(t, r.reader.OpenHandles())

	opens := r.disk.Inject(faults.Rule{Op: faults.OpOpen, UntilHealed: true})
	r.expect()
	assert.Zero(t, opens.Fired(), "neither the file nor its directory is read")
	opens.Heal()
	r.write("app.log", "two\n")
	r.expect("two")
}

func TestANewFileIsSeenThoughTimesStandStill(t *testing.T) {
	r := newRig(t, "*.log")
	r.disk.SetTimeGranularity(1000 * time.Hour)
	r.write("a.log", "")
	r.wait(time.Minute)
	r.write("b.log", "one\n")
	r.wait(500 * time.Millisecond)
	r.expect("one")
}

func TestChangingTheGroupsShipsNothingTwice(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("a.log", "one\n")
	r.expect("one")
	r.kill()
	r.write("a.log", "two\n")
	r.options.Groups[0].Glob = "/logs/b.log"
	r.wait(time.Hour)
	r.expect()
	r.kill()
	r.options.Groups[0].Glob, r.options.Format.MaxLine = "/logs/a*", 10
	r.expect("two")
}

func TestSkipToEndAppliesToTheFirstScanOnly(t *testing.T) {
	r := newRig(t, "*")
	r.options.SkipToEnd = true
	r.write("a", "old\nhal")
	r.write("b", gzipped("older\n"))
	r.write("c", "locked\n")
	r.must(r.writer.Chmod(abs("c"), 0))
	r.expect()
	r.kill()
	r.must(r.writer.Chmod(abs("c"), 0o644))
	r.write("a", "f\n")
	r.write("c", "unlocked\n")
	r.write("d", "new\n")
	r.expect("half", "unlocked", "new")
	r.expectNoMore()
}

func TestAMultilineRecordWaitsAcrossRestarts(t *testing.T) {
	r := newRig(t, "app.log")
	r.options.Format.Multiline = regexp.MustCompile(`^\S`)
	r.write("app.log", "one\ntwo\n a\n")
	r.wait(time.Second)
	r.expect("one")
	r.kill()
	r.write("app.log", " b\n")
	r.wait(2 * time.Second)
	r.expect("two\n a\n b")
	r.write("app.log", "three\n")
	r.remove("app.log")
	r.expect("three")
}

func TestACRIMessageIsJoinedAcrossRotation(t *testing.T) {
	for name, rotate := range map[string]func(*rig){
		"rename":   func(r *rig) { r.rename("0.log", "0.log.1") },
		"truncate": func(r *rig) { r.copy("0.log", "0.log.1"); r.rewrite("0.log", "") },
		"compress": func(r *rig) { r.compress("0.log", "0.log.20260131-101500.gz") },
		"twice": func(r *rig) {
			r.rename("0.log", "0.log.2")
			r.write("0.log.1", "4 stdout P \n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachState(t, "0.log", func(r *rig, pause func()) {
				r.options.Format.CRI, r.options.BatchRecords = true, 1
				r.write("0.log", "1 stdout P a\n")
				r.expect()
				pause()
				r.write("0.log", "2 stderr F x\n3 stderr F y\n4 stdout P b\n")
				rotate(r)
				r.write("0.log", "5 stdout F c\n")
				r.expect("x", "y", "abc")
			})
		})
	}
}

func TestACRIMessageIsJoinedThoughNoneOfItWasReadBeforeTheRotation(t *testing.T) {
	r := newRig(t, "0.log")
	r.options.Format.CRI = true
	r.write("0.log", "1 stdout F x\n")
	r.expect("x")
	r.kill()
	r.write("0.log", "2 stdout P a\n")
	r.rename("0.log", "0.log.1")
	r.write("0.log", "3 stdout F b\n")
	r.pass(time.Hour)
	r.expect("ab")
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	good := []taildir.Group{{Glob: "/logs/*"}}
	for cause, options := range map[string]taildir.Options{
		"no file groups":           {},
		"1 (web): give either":     {Groups: []taildir.Group{{Name: "web", Dir: "/logs"}}},
		`malformed at "[a"`:        {Groups: []taildir.Group{{Glob: "/logs/[a"}}},
		"unknown encoding":         {Groups: good, Format: taildir.Format{Encoding: "none"}},
		"batch size -1":            {Groups: good, BatchRecords: -1},
		"-1 open files":            {Groups: good, MaxOpen: -1},
		"must not be negative":     {Groups: good, IdleClose: -1},
		"want a JSON array":        {Groups: good, FlumePositions: []byte(`{}`)},
		"entry 1 needs an inode":   {Groups: good, FlumePositions: []byte(`[{"pos":1,"file":"a"}]`)},
		"positions: invalid chara": {Groups: good, FlumePositions: []byte(`[nonsense]`)},
	} {
		_, err := taildir.New(nil, options)
		assert.ErrorContains(t, err, cause)
	}
}

func TestResumeRefusesMarksThatItCannotRead(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	r.expect("one")
	mark := r.marks["1"]
	for n := range mark {
		require.ErrorContains(t, r.source.Resume(map[string][]byte{"1": mark[:n]}), "mark 1")
	}
	require.ErrorContains(t, r.source.Resume(map[string][]byte{"1": {9}}), "version 9")
	require.ErrorContains(t, r.source.Resume(map[string][]byte{"start": {9}}), "mark start")
	require.ErrorContains(t, r.source.Resume(map[string][]byte{"app.log": mark}), "not one of a taildir source")
	r.expect()
}
