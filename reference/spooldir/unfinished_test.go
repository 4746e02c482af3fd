package spooldir_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/spooldir"
)

func numbered(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "line-%d\n", i)
	}
	return text.String()
}

// everyWay runs a test under each policy, with and without the kernel's word.
func everyWay(t *testing.T, options spooldir.Options, test func(*rig)) {
	t.Helper()
	for name, policy := range policies {
		for _, silent := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, silent %t", name, silent), func(t *testing.T) {
				options.Retire = policy
				r := newRig(t, options)
				r.silent = silent
				r.restart()
				test(r)
				require.NoError(t, r.reports)
			})
		}
	}
}

// requireAllRetired lets enough time pass for the last hidden file to go.
func (r *rig) requireAllRetired() {
	r.settle()
	r.pass(2 * time.Hour)
	files := r.files()
	for name := range files {
		_, tracked := files[".flumespool/"+name+".COMPLETED"]
		require.True(r.t, tracked || strings.HasSuffix(name, ".COMPLETED"), name)
	}
	require.Empty(r.t, r.source.Leftovers())
}

func TestEveryLineOfAFileThatIsWrittenInPlaceArrivesOnceAndWhole(t *testing.T) {
	text := numbered(1500) + "last"
	for name, producer := range map[string]struct {
		holds bool
		chunk int
		pause time.Duration
	}{
		"all at once after a pause":        {true, len(text), time.Minute},
		"4 KiB every 250 ms":               {true, 4096, 250 * time.Millisecond},
		"odd pieces a minute apart":        {true, 3333, time.Minute},
		"reopened for odd pieces":          {false, 1111, 3 * time.Second},
		"reopened for 4 KiB once a minute": {false, 4096, time.Minute},
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, restarts %t", name, restarts), func(t *testing.T) {
				everyWay(t, spooldir.Options{}, func(r *rig) {
					file := r.open("a")
					for chunk := range slices.Chunk([]byte(text), producer.chunk) {
						if !producer.holds {
							require.NoError(r.t, file.Close())
						}
						if r.pass(producer.pause); restarts {
							r.restart()
						}
						if !producer.holds {
							file = r.open("a")
						}
						_, err := file.Write(chunk)
						require.NoError(r.t, err)
					}
					require.NoError(r.t, file.Close())
					r.requireAllRetired()
					assert.Equal(r.t, strings.Fields(text), r.records)
				})
			})
		}
	}
}

func TestRandomProducersLoseAndRepeatNothing(t *testing.T) {
	for seed := range uint64(10) {
		everyWay(t, spooldir.Options{BatchRecords: 3}, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			held, want := r.open("held"), []string{}
			for i := range 40 {
				line := fmt.Sprintf("line-%d", i)
				if want = append(want, line); random.IntN(2) == 0 {
					r.extend("reopened", line+"\n")
				} else {
					_, err := held.WriteString(line + "\n")
					require.NoError(r.t, err)
				}
				r.now = r.now.Add([]time.Duration{0, time.Second, 10 * time.Minute}[random.IntN(3)])
				for range random.IntN(4) {
					[]func(){func() { r.next() }, func() { r.step() }, r.drain, r.restart}[random.IntN(4)]()
				}
			}
			require.NoError(r.t, held.Close())
			r.requireAllRetired()
			assert.ElementsMatch(r.t, want, r.records, "seed %d", seed)
		})
	}
}

func TestAFileThatIsOpenForWritingIsNamedAndNotRetired(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Delete})
	file := r.open("a")
	_, err := file.WriteString("1\nhal")
	require.NoError(t, err)
	r.pass(48 * time.Hour)
	assert.Equal(t, "1", r.text())
	assert.Equal(t, []feed.Leftover{{Path: "/spool/a", Bytes: 3, Reason: "a program has it open for writing"}}, r.source.Leftovers())
	assert.EqualValues(t, 1, r.source.Stats().UnfinishedFiles)
	assert.Equal(t, 1, strings.Count(r.log.String(), "is not retired"))
	assert.Zero(t, r.source.Settling())

	require.NoError(t, file.Close())
	r.pass(time.Second)
	assert.Equal(t, "1 hal", r.text())
	assert.Empty(t, r.files())
}

func TestTheKernelShowsARealWriter(t *testing.T) {
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "a"))
	require.NoError(t, err)
	now := time.Now()
	source, err := spooldir.New(afero.NewOsFs(), spooldir.Options{Dir: dir, Now: func() time.Time { return now }})
	require.NoError(t, err)
	r := &rig{t: t, source: source, marks: map[string][]byte{}}
	r.drain()
	assert.FileExists(t, file.Name())

	_, err = file.WriteString("1\n")
	require.NoError(t, errors.Join(err, file.Close()))
	r.drain()
	now = now.Add(time.Minute)
	r.drain()
	assert.Equal(t, "1", r.text())
	assert.FileExists(t, file.Name()+".COMPLETED")
}

func TestARetiredFileThatGrowsIsReadOn(t *testing.T) {
	for _, silent := range []bool{false, true} {
		r := newRig(t, spooldir.Options{BasenameHeader: "name"})
		r.silent = silent
		r.write("a", "1\n")
		r.restart()
		r.pass(30 * time.Minute)
		r.extend("a.COMPLETED", "2\n")
		r.restart()
		r.pass(24 * time.Hour)
		assert.Equal(t, "1 2", r.text())
		assert.Equal(t, []feed.Header{{Name: "name", Value: "a"}}, r.headers[1])
		assert.EqualValues(t, 1, r.source.Stats().LateWrites)
		assert.Equal(t, silent, len(r.marks) > 0, "it is followed for as long as a writer cannot be ruled out")
		assert.Equal(t, map[string]string{"a.COMPLETED": "1\n2\n"}, r.files())
	}
}

func TestAStrangerUnderARetiredNameIsNotRead(t *testing.T) {
	r := newRig(t, spooldir.Options{})
	r.write("a", "1\n")
	r.pass(time.Second)
	r.write(".private", "1\nsecret\n")
	r.rename(".private", "a.COMPLETED")
	r.settle()
	assert.Equal(t, "1", r.text())
	assert.Empty(t, r.marks)
}

func TestALineThatOutlastsEveryWaitArrivesWholeAfterItsStart(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Track})
	for _, piece := range []string{"1", "\nhal", "f\n"} {
		r.extend("a", piece)
		r.settle()
	}
	assert.Equal(t, "1 hal half", r.text())
	assert.EqualValues(t, 1, r.source.Stats().SplitLines)
	assert.Contains(t, r.log.String(), "shipped too early")
}

func TestATombstoneIsNotDeletedUnreadWhenTheMarksAreLost(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Delete})
	r.silent = true
	r.restart()
	r.write("a", "1\n")
	file := r.open("a")
	r.drain()
	_, err := file.WriteString("2\n")
	require.NoError(t, errors.Join(err, file.Close()))
	clear(r.marks)
	r.restart()
	r.requireAllRetired()
	assert.Equal(t, "1 1 2", r.text())
}

func TestAFileThatIsSizedFirstAndFilledInAnyOrderArrivesOnce(t *testing.T) {
	text := numbered(1500)
	for _, order := range [][]int{{0, 1, 2, 3}, {0, 2, 1, 3}, {1, 0, 3, 2}} {
		everyWay(t, spooldir.Options{}, func(r *rig) {
			file := r.open("a")
			require.NoError(r.t, errors.Join(file.Truncate(int64(len(text))), file.Close()))
			file, err := r.producer.OpenFile("/spool/a", os.O_WRONLY, 0)
			require.NoError(r.t, err)
			chunks := slices.Collect(slices.Chunk([]byte(text), 4096))
			for _, i := range order {
				r.pass(time.Second)
				_, err = file.WriteAt(chunks[i], int64(i)*4096)
				require.NoError(r.t, err)
			}
			require.NoError(r.t, file.Close())
			r.requireAllRetired()
			assert.Equal(r.t, strings.Fields(text), r.records, "order %v", order)
		})
	}
}

var joined = map[string]struct {
	format      spooldir.Format
	start, rest string
	half, whole string
}{
	"a line":    {spooldir.Format{}, "hal", "f\n", "hal", "half"},
	"multiline": {spooldir.Format{Multiline: regexp.MustCompile(`^\S`)}, "a\n b\n", " c\n", "a\n b", "a\n b\n c"},
	"CRI":       {spooldir.Format{CRI: true}, "1 stdout P a\n", "2 stdout P b\n", "a", "ab"},
}

func TestAHalfJoinedRecordWaitsForItsEndAndArrivesOnce(t *testing.T) {
	for name, c := range joined {
		t.Run(name, func(t *testing.T) {
			everyWay(t, spooldir.Options{Format: c.format}, func(r *rig) {
				r.write("a", c.start)
				r.pass(3 * time.Second)
				r.restart()
				r.extend("a", c.rest)
				r.requireAllRetired()
				r.restart()
				r.settle()
				assert.Equal(r.t, []string{c.whole}, r.records)
			})
		})
	}
}

func TestAHalfJoinedRecordOutlivesItsFile(t *testing.T) {
	for name, c := range joined {
		for _, end := range []func(*rig){func(r *rig) { r.remove("a") }, func(r *rig) { r.write("a", "") }} {
			r := newRig(t, spooldir.Options{Format: c.format})
			r.write("a", c.start)
			r.drain()
			end(r)
			r.restart()
			r.settle()
			assert.Equal(t, []string{c.half}, r.records, name)
			assert.Contains(t, r.log.String(), "before it was finished")
			assert.Zero(t, r.source.Stats().LostFiles)
		}
	}
}

func TestARenamedFileIsNotReadAgain(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		everyWay(t, spooldir.Options{}, func(r *rig) {
			file := r.open("a.part")
			_, err := file.WriteString("1\nhal")
			require.NoError(r.t, err)
			r.pass(time.Second)
			_, err = file.WriteString("f\n")
			require.NoError(r.t, errors.Join(err, file.Close()))
			if r.rename("a.part", "a"); restarts {
				r.restart()
			}
			r.requireAllRetired()
			assert.Equal(r.t, "1 half", r.text())
		})
	}
}

func TestTrackedFilesMayBeRotated(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Track})
	r.write("a.1", "1\n")
	r.write("a", "2\n")
	r.settle()
	r.rename("a.1", "a.2")
	r.rename("a", "a.1")
	r.write("a", "3\n")
	r.requireAllRetired()
	assert.Equal(t, "2 1 3", r.text())
	assert.Equal(t, []string{"a", "a.1", "a.2"}, slices.Sorted(maps.Keys(r.marks)))
}

func TestTakingTheSuffixOffShipsAFileAgain(t *testing.T) {
	r := newRig(t, spooldir.Options{})
	r.write("a", "1\n")
	r.settle()
	r.rename("a.COMPLETED", "a")
	r.requireAllRetired()
	assert.Equal(t, "1 1", r.text())
}

func TestAnEmptyMountPointMakesTrackForgetNothing(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Track})
	r.write("a", "1\n")
	r.settle()
	require.NoError(t, errors.Join(r.producer.Rename("/spool", "/away"), r.producer.Mkdir("/spool", 0o755)))
	r.restart()
	r.settle()
	require.NoError(t, errors.Join(r.producer.Remove("/spool"), r.producer.Rename("/away", "/spool")))
	require.NoError(t, r.producer.RemoveAll("/spool/.flumespool"))
	r.restart()
	r.settle()
	assert.Equal(t, "1", r.text())
}

func TestARewriteThatLooksLikeATouchIsNamed(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Track})
	for range 2 {
		r.write("a", "1\n")
		r.settle()
	}
	assert.Equal(t, "1", r.text())
	assert.EqualValues(t, 1, r.source.Stats().Doubts)
	assert.Contains(t, r.log.String(), "touched or written again")
}

func TestAFileThatFlumeMarkedIsReadOnWhenItGrows(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Track})
	r.write("a", "1\n")
	r.write(".flumespool/a.COMPLETED", "")
	r.settle()
	r.extend("a", "2\n")
	r.requireAllRetired()
	assert.Equal(t, "2", r.text())
}
