package spooldir_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/spooldir"
)

func TestAReusedNameOverwritesNothing(t *testing.T) {
	r := newRig(t, spooldir.Options{})
	want := map[string]string{}
	for _, number := range []string{"", ".1", ".2", ".3", ".4", ".5"} {
		want["a"+number+".COMPLETED"] = "v" + number
		r.write("a", "v"+number)
		r.settle()
	}
	assert.Equal(t, want, r.files())
}

func TestTwoFilesNeverShareATarget(t *testing.T) {
	r := newRig(t, spooldir.Options{})
	r.write("a.COMPLETED", "old")
	r.write("a", "x")
	r.write("a.1", "y")
	r.settle()
	assert.Equal(t, "x y", r.text())
	assert.Equal(t, map[string]string{"a.COMPLETED": "old", "a.1.COMPLETED": "x", "a.1.1.COMPLETED": "y"}, r.files())
}

func TestATwinOfAJustRetiredFileIsNew(t *testing.T) {
	for _, policy := range []spooldir.Policy{spooldir.Rename, spooldir.Delete} {
		for steps := 1; steps <= 2; steps++ {
			r := newRig(t, spooldir.Options{Retire: policy})
			r.write("a", "same\n")
			for range steps {
				r.step()
			}
			r.restart()
			r.write("a", "same\n")
			r.drain()
			assert.Equal(t, "same same", r.text())
			require.NoError(t, r.reports)
		}
	}
}

func TestAFileThatTakesANameAndInodeIsNew(t *testing.T) {
	for name, policy := range policies {
		for _, successor := range []struct {
			text  string
			later time.Duration
		}{{"3\n4\n", 0}, {"1\n2\n", time.Second}, {"1\n2\n", 0}} {
			r := newRig(t, spooldir.Options{Retire: policy})
			r.write("a", "1\n2\n")
			r.next()
			if policy == spooldir.Track {
				r.drain()
			} else {
				r.restart()
			}
			r.remove("a")
			r.now = r.now.Add(successor.later)
			r.write("a", successor.text)
			r.settle()
			assert.Equal(t, strings.Fields("1 2 "+successor.text), r.records, name)
		}
	}
}

func TestAGrowingFileLosesNothingAndBlocksNoOther(t *testing.T) {
	r := newRig(t, spooldir.Options{BatchRecords: 1})
	r.write("a", "a1\na2\nhal")
	r.write("b", "b1\n")
	r.step()
	r.extend("a", "f")
	r.drain()
	assert.ElementsMatch(t, []string{"a1", "a2", "b1"}, r.records)

	r.extend("a", "-line\nend")
	r.settle()
	assert.Equal(t, []string{"half-line", "end"}, r.records[3:])
	require.NoError(t, r.reports)
	assert.Contains(t, r.files(), "a.COMPLETED")
}

func TestAFileThatGrowsJustBeforeItIsRetiredIsKept(t *testing.T) {
	for name, policy := range policies {
		r := newRig(t, spooldir.Options{Retire: policy})
		r.write("a", "1\n")
		r.next()
		r.extend("a", "2\n")
		r.step()
		r.settle()
		assert.Equal(t, "1 2", r.text(), name)
		require.NoError(t, r.reports)
	}
}

func TestAFileThatSlipsInBeforeTheRenameIsGivenBack(t *testing.T) {
	for _, policy := range []spooldir.Policy{spooldir.Rename, spooldir.Delete} {
		r, slipped := newRig(t, spooldir.Options{Retire: policy}), false
		source, err := spooldir.New(r.disk.Process(faults.ProcessOptions{Before: func(call faults.Call) {
			if call.Op == faults.OpRename && !slipped {
				slipped = true
				r.write(".draft", "new\n")
				require.NoError(t, r.producer.Rename("/spool/.draft", "/spool/a"))
			}
		}}), r.options)
		require.NoError(t, err)
		r.source = source
		r.write("a", "old\n")
		r.drain()
		assert.Equal(t, "old new", r.text())
	}
}

func TestARewrittenFileIsReadAgain(t *testing.T) {
	padding := strings.Repeat(".", 3000)
	for name, version := range map[string]func(string) string{
		"at its ends":        func(word string) string { return "head\n" + word + "\ntail\n" },
		"only in its middle": func(word string) string { return padding + "\n" + word + "\n" + padding + "\n" },
	} {
		r := newRig(t, spooldir.Options{BatchRecords: 2})
		r.write("a", version("old"))
		r.step()
		r.now = r.now.Add(time.Second)
		r.write("a", version("new"))
		r.settle()
		assert.Equal(t, strings.Fields(version("new")), r.records[len(r.records)-3:], name)
		require.ErrorIs(t, r.reports, spooldir.ErrChanged)
	}
}

func TestARemovedFileIsDrainedIfOpenAndReportedIfNot(t *testing.T) {
	for stopped, want := range map[bool]string{false: "1 2", true: "1"} {
		r := newRig(t, spooldir.Options{BatchRecords: 1})
		r.write("a", "1\n2\n")
		r.step()
		if stopped {
			r.restart()
		}
		r.remove("a")
		r.settle()
		assert.Equal(t, want, r.text())
		assert.Equal(t, stopped, r.reports != nil)
		assert.Equal(t, stopped, strings.Contains(r.log.String(), "was removed"))
		assert.Empty(t, r.marks)
		assert.Zero(t, r.process.OpenHandles())
	}
}

func TestMinAgeHoldsBackEveryFile(t *testing.T) {
	r := newRig(t, spooldir.Options{MinAge: 10 * time.Second})
	r.write("a", "1\n")
	r.pass(8 * time.Second)
	assert.Equal(t, "1", r.text())
	assert.Contains(t, r.files(), "a")
	assert.Equal(t, 2*time.Second, r.source.Settling())
	r.pass(2 * time.Second)
	assert.Contains(t, r.files(), "a.COMPLETED")
}

func TestTrackHonoursFlumesMarkersAndTidiesItsOwn(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Track})
	for _, name := range []string{"old", ".flumespool/old.COMPLETED", ".flumespool/reused.COMPLETED", "reused"} {
		r.write(name, name)
		r.now = r.now.Add(time.Second)
	}
	r.settle()
	r.restart()
	r.settle()
	assert.Equal(t, "reused", r.text())

	r.remove("old")
	r.settle()
	assert.Equal(t, []string{".flumespool/reused.COMPLETED", "reused"}, slices.Sorted(maps.Keys(r.files())))
	assert.Len(t, r.marks, 1)
}

func TestANewPolicyAppliesToAFileThatWasNotYetRetired(t *testing.T) {
	r := newRig(t, spooldir.Options{Retire: spooldir.Delete})
	r.write("a", "1\n")
	r.next()
	r.options.Retire = spooldir.Rename
	r.restart()
	r.drain()
	assert.Equal(t, "1", r.text())
	assert.Equal(t, map[string]string{"a.COMPLETED": "1\n"}, r.files())
}
