package taildir_test

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

// rotateAllWays leaves one unread line behind each kind of rotation.
func rotateAllWays(r *rig) (want []string) {
	for _, name := range []string{"a", "b", "c"} {
		r.write(name+".log", name+"1\n")
	}
	r.expect("a1", "b1", "c1")
	r.kill()
	for _, name := range []string{"a", "b", "c"} {
		r.write(name+".log", name+"2\n")
	}
	r.rename("a.log", "a.old")
	r.copy("b.log", "b.1.log")
	r.rewrite("b.log", "b3\n")
	r.compress("c.log", "c.log.gz")
	return []string{"a2", "b2", "b3", "c2"}
}

func TestNoSingleFailedCallLosesOrRepeats(t *testing.T) {
	for _, op := range []faults.Op{faults.OpOpen, faults.OpRead, faults.OpStat, faults.OpReadDir, faults.OpSyncDir, faults.OpClose} {
		t.Run(op.String(), func(t *testing.T) {
			for skip := 0; ; skip++ {
				r := newRig(t, "*.log")
				want := rotateAllWays(r)
				fault := r.disk.Inject(faults.Rule{Op: op, Skip: skip})
				r.poll()
				if fault.Fired() == 0 {
					require.Positive(t, skip)
					return
				}
				r.wait(5 * time.Second)
				require.ElementsMatch(t, want, r.got, "call %d failed", skip+1)
			}
		})
	}
}

func TestLastingErrorsAreNotAbsence(t *testing.T) {
	for _, op := range []faults.Op{faults.OpOpen, faults.OpRead, faults.OpStat, faults.OpReadDir, faults.OpSyncDir} {
		r := newRig(t, "*.log")
		want := rotateAllWays(r)
		fault := r.disk.Inject(faults.Rule{Op: op, UntilHealed: true})
		r.wait(30 * time.Minute)
		require.NotEmpty(t, r.errs, op)
		fault.Heal()
		r.wait(5 * time.Second)
		assert.ElementsMatch(t, want, r.got, op)
	}
}

func TestAnUnreadableFileBlocksNoOther(t *testing.T) {
	r := newRig(t, "*.log")
	r.write("a.log", "one\n")
	r.write("b.log", "two\n")
	r.must(r.writer.Chmod(abs("a.log"), 0))
	r.expect("two")
	require.ErrorIs(t, r.errs[0], os.ErrPermission)
	require.ErrorContains(t, r.errs[0], "/logs/a.log")
	r.must(r.writer.Chmod(abs("a.log"), 0o644))
	r.expect("one")
}

func TestNothingMovesUntilTheFileIsSynced(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	fault := r.disk.Inject(faults.Rule{Op: faults.OpSync, UntilHealed: true})
	r.expect()
	r.kill()
	fault.Heal()
	r.disk.Inject(faults.Rule{Op: faults.OpSync, Err: syscall.EINVAL, UntilHealed: true})
	r.expect("one")
}

func TestAStaleHandleIsReplaced(t *testing.T) {
	for _, op := range []faults.Op{faults.OpStat, faults.OpRead} {
		r := newRig(t, "app.log")
		r.write("app.log", "one\n")
		r.expect("one")
		r.write("app.log", "two\n")
		fault := r.disk.Inject(faults.Rule{Op: op, Err: syscall.ESTALE})
		r.expect("two")
		assert.Equal(t, 1, fault.Fired())
	}
}

func TestARewriteDuringTheReadShipsNoMixture(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	r.expect("one")
	r.write("app.log", "two\n")
	r.before = func(faults.Call) {
		r.before = nil
		r.copy("app.log", "app.log.old")
		r.rewrite("app.log", "another text\n")
	}
	r.poll()
	assert.ElementsMatch(t, []string{"two", "another text"}, r.got)
}

func TestNULsThatTurnIntoDataAreReadAgain(t *testing.T) {
	r := newRig(t, "app.log")
	written := r.now
	r.write("app.log", "one\n\x00\x00\x00\x00")
	r.wait(time.Minute)
	r.put("app.log", 0, "one\ntwo\n")
	r.must(r.writer.Chtimes(abs("app.log"), written, written))
	r.expect("one", "two")
}

func TestAnUndecodableFileStopsAloneAndResumes(t *testing.T) {
	r := newRig(t, "*.log")
	r.options.Format.Decode = "fail"
	r.write("a.log", "one\n\xff\ntwo\n")
	r.write("b.log", "three\n")
	r.wait(time.Minute)
	r.expect("one", "three")
	var bad *taildir.DecodeError
	require.ErrorAs(t, r.errs[len(r.errs)-1], &bad)
	r.kill()
	r.options.Format.Decode = "replace"
	r.expect("\uFFFD", "two")
}

func TestRunningOutOfDescriptorsLowersTheLimit(t *testing.T) {
	r := newRig(t, "*")
	r.disk.SetDescriptorLimit(6)
	names, _ := numbered("file", 40)
	for _, name := range names {
		r.write(name, name+"\n")
	}
	r.wait(time.Second)
	assert.ElementsMatch(t, names, r.got)
	assert.ErrorIs(t, r.errs[0], syscall.EMFILE)
}

// A forgetfulFS leaves one name out of the next listing, as a rename can.
type forgetfulFS struct {
	afero.Fs
	name string
}

type forgetfulDir struct {
	afero.File
	fs *forgetfulFS
}

func (f *forgetfulFS) Open(name string) (afero.File, error) {
	file, err := f.Fs.Open(name)
	return forgetfulDir{file, f}, err
}

func (d forgetfulDir) Readdirnames(n int) ([]string, error) {
	names, err := d.File.Readdirnames(n)
	names = slices.DeleteFunc(names, func(name string) bool { return name == d.fs.name })
	d.fs.name = ""
	return names, err
}

func TestAListingThatMissesARenamedFileIsNotBelieved(t *testing.T) {
	r := newRig(t, "app.log")
	r.write("app.log", "one\n")
	r.expect("one")
	r.copy("app.log", "backup")
	r.rename("app.log", "old")
	r.write("old", "two\n")

	fs := &forgetfulFS{Fs: r.reader, name: "old"}
	var err error
	r.source, err = taildir.New(fs, r.options)
	require.NoError(t, err)
	require.NoError(t, r.source.Resume(r.marks))
	r.expect("two")
	assert.Empty(t, fs.name)
}
