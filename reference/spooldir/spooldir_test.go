package spooldir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/spooldir"
)

func TestFilesAreRetiredOnlyAfterCommit(t *testing.T) {
	const text = "\ufeff上海👃你好\r\n\nlast"
	before := map[string]string{"a": text, "empty": ""}
	for policy, after := range map[spooldir.Policy]map[string]string{
		spooldir.Rename: {"a.COMPLETED": text, "empty.COMPLETED": ""},
		spooldir.Delete: {},
		spooldir.Track:  {"a": text, "empty": "", ".flumespool/a.COMPLETED": "", ".flumespool/empty.COMPLETED": ""},
	} {
		r := newRig(t, spooldir.Options{Retire: policy, MaxPause: -1})
		r.write("a", text)
		r.write("empty", "")
		r.next()
		r.next()
		assert.Equal(t, before, r.files())
		r.step()
		r.drain()
		assert.Equal(t, after, r.files())
		r.restart()
		r.settle()
		assert.Equal(t, []string{"上海👃你好", "", "last"}, r.records)
		r.pass(time.Hour)
		assert.Equal(t, policy == spooldir.Track, len(r.marks) > 0)
		assert.Zero(t, r.process.OpenHandles())
		require.NoError(t, r.reports)
	}
}

func TestSelection(t *testing.T) {
	for want, options := range map[string]spooldir.Options{
		"a.log a.log.1 b.tmp target":           {},
		"a.log a.log.1 done.COMPLETED target":  {Suffix: ".tmp"},
		"a.log":                                {Include: regexp.MustCompile(`a|.*\.log`)},
		"a.log.1":                              {Include: regexp.MustCompile(`a.*`), Ignore: regexp.MustCompile(`.*\.log`)},
		"a.log sub/c.log sub/deep/d.log":       {Recursive: true, Include: regexp.MustCompile(`.*\.log`)},
		"a.log a.log.1 b.tmp target sub/c.log": {Recursive: true, Ignore: regexp.MustCompile(`deep`), Retire: spooldir.Track, TrackerDir: "seen"},
	} {
		r := newRig(t, options)
		for _, name := range strings.Fields("a.log a.log.1 b.tmp done.COMPLETED .hidden .dir/e.log sub/c.log sub/deep/d.log") {
			r.write(name, name)
		}
		require.NoError(t, afero.WriteFile(r.producer, "/elsewhere", []byte("target"), 0o644))
		for link, target := range map[string]string{"link": "/elsewhere", "dangling": "/nowhere", "loop": "/spool"} {
			require.NoError(t, r.producer.SymlinkIfPossible(target, "/spool/"+link))
		}
		r.settle()
		assert.Equal(t, want, r.text())
		require.NoError(t, r.reports)
	}
}

func TestOrder(t *testing.T) {
	read := func(order spooldir.Order) string {
		r := newRig(t, spooldir.Options{Order: order, MaxPause: -1})
		for _, names := range []string{"f", "b a", "e d c"} {
			for _, name := range strings.Fields(names) {
				r.write(name, name)
			}
			r.now = r.now.Add(time.Second)
		}
		r.drain()
		return r.text()
	}
	assert.Equal(t, "f a b c d e", read(spooldir.Oldest))
	assert.Equal(t, "c d e a b f", read(spooldir.Youngest))
	assert.NotEqual(t, read(spooldir.Oldest), read(spooldir.Random))
	assert.ElementsMatch(t, strings.Fields("a b c d e f"), strings.Fields(read(spooldir.Random)))
}

func TestHeaders(t *testing.T) {
	r := newRig(t, spooldir.Options{Recursive: true, FileHeader: "file", BasenameHeader: "base"})
	r.write("sub/a", "1\n")
	r.drain()
	assert.Equal(t, [][]feed.Header{{{Name: "file", Value: "/spool/sub/a"}, {Name: "base", Value: "a"}}}, r.headers)
}

func TestTheOffsetHeaderIsNamed(t *testing.T) {
	r := newRig(t, spooldir.Options{OffsetHeader: "at"})
	r.write("a", "1\r\n2\n")
	batch, _, err := r.source.Next()
	require.NoError(t, err)
	assert.Equal(t, []feed.Run{{OffsetHeader: "at", Records: []feed.Record{{Body: []byte("1")}, {Body: []byte("2"), Offset: 3}}}}, batch.Runs)
}

func TestCountersOutliveResume(t *testing.T) {
	for name, policy := range policies {
		r := newRig(t, spooldir.Options{Retire: policy, Format: spooldir.Format{Decode: "fail"}})
		r.write("a", "1\n2\n")
		r.write("b", "\xff\n")
		r.drain()
		require.NoError(t, r.source.Resume(r.marks))
		assert.Equal(t, spooldir.Stats{Records: 2, RetiredFiles: 1, SetAsideFiles: 1, Errors: 1}, r.source.Stats(), name)
	}
}

func TestAnInterruptedFileIsFinishedFirst(t *testing.T) {
	r := newRig(t, spooldir.Options{BatchRecords: 1})
	r.write("z", "z1\nz2\n")
	r.step()
	r.write("a", "a1\n")
	r.restart()
	r.drain()
	assert.Equal(t, "z1 z2 a1", r.text())
}

func TestABatchThatWasNotStoredIsReadAgain(t *testing.T) {
	r := newRig(t, spooldir.Options{BatchRecords: 2})
	r.write("a", "1\n2\n3\n")
	r.step()
	_, _, err := r.source.Next()
	require.NoError(t, err)
	require.NoError(t, r.source.Resume(r.marks))
	require.NoError(t, r.source.Commit())
	assert.Contains(t, r.files(), "a")
	r.drain()
	assert.Equal(t, "1 2 3", r.text())
}

func TestAnUnreadableFileBlocksNoOtherAndHeals(t *testing.T) {
	for _, op := range []faults.Op{faults.OpOpen, faults.OpRead, faults.OpSync, faults.OpRename} {
		r := newRig(t, spooldir.Options{})
		r.write("a", "a\n")
		r.write("b", "b\n")
		fault := r.disk.Inject(faults.Rule{Op: op, Path: "/spool/a", Err: syscall.EACCES, UntilHealed: true})
		r.settle()
		require.ErrorIs(t, r.reports, os.ErrPermission)
		assert.Equal(t, map[string]string{"a": "a\n", "b.COMPLETED": "b\n"}, r.files())
		fault.Heal()
		r.settle()
		assert.ElementsMatch(t, []string{"a", "b"}, r.records)
		assert.Contains(t, r.files(), "a.COMPLETED")
	}
}

func TestAnUndecodableFileIsSetAsideUntilItIsMended(t *testing.T) {
	whole := compress(t, "a1\na2\n")
	for broken, mended := range map[string]string{
		"a1\n\xff\n":                         "a1\na2\n",
		"a1\n\xe4\xb8":                       "a1\na2",
		whole[:len(whole)-4]:                 whole,
		whole[:len(whole)-8] + "\x00wrong!!": whole,
	} {
		r := newRig(t, spooldir.Options{Format: spooldir.Format{Decode: "fail"}})
		r.write("a", broken)
		r.write("b", "b\n")
		r.settle()
		require.Error(t, r.reports)
		assert.Equal(t, 1, strings.Count(r.reports.Error(), "/spool/a is set aside"))
		assert.Equal(t, map[string]string{"a": broken, "b.COMPLETED": "b\n"}, r.files())
		r.write("a", mended)
		r.settle()
		assert.Equal(t, "a2", r.records[len(r.records)-1])
		assert.Contains(t, r.files(), "a.COMPLETED")
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for message, options := range map[string]spooldir.Options{
		"no directory":   {},
		"unknown policy": {Dir: "d", Retire: 3},
		"unknown order":  {Dir: "d", Order: -1},
		"suffix":         {Dir: "d", Suffix: "/done"},
		"negative":       {Dir: "d", BatchRecords: -1},
		"two headers":    {Dir: "d", FileHeader: "h", BasenameHeader: "h"},
		"klingon":        {Dir: "d", Format: spooldir.Format{Encoding: "klingon"}},
	} {
		_, err := spooldir.New(afero.NewMemMapFs(), options)
		require.ErrorContains(t, err, message)
	}

	r := newRig(t, spooldir.Options{})
	r.write("a", "1\n")
	r.next()
	mark := r.marks["a"]
	for length := range mark {
		require.ErrorContains(t, r.source.Resume(map[string][]byte{"a": mark[:length]}), "unusable")
	}
	require.ErrorContains(t, r.source.Resume(map[string][]byte{"../a": mark}), "outside")
}

func TestAMissingDirectoryIsReportedAndNothingIsForgotten(t *testing.T) {
	r := newRig(t, spooldir.Options{BatchRecords: 1})
	r.write("a", "1\n2\n")
	r.step()
	require.NoError(t, r.producer.Rename("/spool", "/unmounted"))
	r.restart()
	r.settle()
	require.ErrorIs(t, r.reports, os.ErrNotExist)
	require.NoError(t, r.producer.Rename("/unmounted", "/spool"))
	r.settle()
	assert.Equal(t, "1 2", r.text())
}

func TestCallsGrowLinearlyWithFiles(t *testing.T) {
	stats := func(files int) int {
		r := newRig(t, spooldir.Options{})
		for i := range files {
			r.write(fmt.Sprint(i), "line\n")
		}
		r.disk.SetDescriptorLimit(3)
		counter := &statCounter{Fs: r.process}
		source, err := spooldir.New(counter, r.options)
		require.NoError(t, err)
		r.source = source
		r.drain()
		require.NoError(t, r.reports)
		assert.Len(t, r.records, files)
		return counter.calls
	}
	assert.LessOrEqual(t, stats(1000), 11*stats(100))
}

type statCounter struct {
	afero.Fs
	calls int
}

func (c *statCounter) Stat(name string) (os.FileInfo, error) {
	c.calls++
	return c.Fs.Stat(name)
}

func TestARealDirectory(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	source, err := spooldir.New(afero.NewOsFs(), spooldir.Options{Dir: dir, Retire: spooldir.Delete})
	require.NoError(t, err)
	r := &rig{t: t, source: source, marks: map[string][]byte{}}
	for range 3 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte("same\n"), 0o600))
		r.drain()
	}
	require.NoError(t, r.reports)
	assert.Equal(t, "same same same", r.text())
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestRestartsAndCompressionDoNotChangeTheRecords(t *testing.T) {
	pieces := []string{"a", "👃", "\n", "\r\n", "\x00\x00", "\ufeff", strings.Repeat("long", 1500)}
	format := spooldir.Format{MaxLine: 2048}
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests = 40
	properties := gopter.NewProperties(parameters)
	properties.Property("whatever the batch size", prop.ForAll(func(picks []int, batch int, compressed bool) bool {
		var text string
		for _, pick := range picks {
			text += pieces[pick]
		}
		whole, cut := newRig(t, spooldir.Options{Format: format}), newRig(t, spooldir.Options{Format: format, BatchRecords: batch})
		whole.write("a", text)
		whole.settle()
		if compressed {
			text = compress(t, text)
		}
		cut.write("a", text)
		cut.next()
		// A touch makes the source verify its checksum of all that it has read.
		require.NoError(t, cut.producer.Chtimes("/spool/a", cut.now, cut.now.Add(-time.Hour)))
		for range 5 {
			cut.restart()
			cut.next()
			cut.next()
		}
		cut.restart()
		cut.settle()
		cut.pass(2 * time.Hour)
		return slices.Equal(whole.records, cut.records) && len(cut.marks) == 0
	}, gen.SliceOfN(25, gen.IntRange(0, len(pieces)-1)), gen.IntRange(1, 4), gen.Bool()))
	properties.TestingRun(t)
}
