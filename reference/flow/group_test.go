package flow_test

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

// A heldJournal makes the journal's syncs wait while its gate is set.
type heldJournal struct {
	afero.Fs
	gate chan struct{}
}

type heldFile struct {
	afero.File
	fs *heldJournal
}

func (h *heldJournal) OpenFile(name string, flag int, mode os.FileMode) (afero.File, error) {
	file, err := h.Fs.OpenFile(name, flag, mode)
	if err == nil && strings.HasSuffix(name, ".wal") {
		file = heldFile{file, h}
	}
	return file, err
}

func (f heldFile) Sync() error {
	if f.fs.gate != nil {
		<-f.fs.gate
	}
	return f.File.Sync()
}

// commitAsOneGroup has each session that stage commits wait behind another commit, and returns their errors.
func commitAsOneGroup(t *testing.T, r *rig, stage func(commit func(*flow.Session))) []error {
	t.Helper()
	require.NoError(t, r.Close())
	r.options.SegmentBytes, r.options.SwapThreshold = 0, 0
	fs := &heldJournal{Fs: r.fs}
	var err error
	r.Repository, err = flow.Open(fs, r.options)
	require.NoError(t, err)

	fs.gate = make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, r.stage("b", "ahead").Commit()) })
	synctest.Wait()
	var errs [16]error
	count := 0
	stage(func(s *flow.Session) {
		result := &errs[count]
		count++
		running.Go(func() { *result = s.Commit() })
		synctest.Wait()
	})
	close(fs.gate)
	running.Wait()
	return errs[:count]
}

func TestCommitsWithContentShareBothSyncsAndKeepTheirOwnErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		var (
			names  []string
			fourth *faults.Fault
		)
		errs := commitAsOneGroup(t, r, func(commit func(*flow.Session)) {
			// The commit ahead has one sync left.
			fourth = r.disk.Inject(faults.Rule{Op: faults.OpSync, Skip: 3})
			// Each writes after the last has asked to commit, so that alone it would need a sync of its own.
			for i := range 8 {
				names = append(names, strconv.Itoa(i))
				s := r.stage("a", names[i])
				if i == 7 {
					// This flow file is neither transferred nor removed.
					s.Create()
				}
				commit(s)
			}
		})
		assert.Zero(t, fourth.Fired())
		assert.Equal(t, make([]error, 7), errs[:7])
		require.Error(t, errs[7])

		fourth.Heal()
		r.disk.PowerLoss()
		require.NoError(t, r.open())
		assert.Equal(t, names[:7], r.names("a"))
	})
}

func TestAFailedWriteOrSyncFailsEveryCommitOfItsGroup(t *testing.T) {
	for _, rule := range []faults.Rule{
		{Op: faults.OpWrite, Path: "/flow/content/*"},
		{Op: faults.OpSync, Path: "/flow/content/*"},
		{Op: faults.OpSync, Path: "/flow/journal/*", Skip: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			for _, err := range commitAsOneGroup(t, r, func(commit func(*flow.Session)) {
				r.disk.Inject(rule)
				for _, name := range []string{"1", "2", "3"} {
					commit(r.stage("a", name))
				}
			}) {
				require.Error(t, err, "%+v", rule)
			}
			assert.Empty(t, r.names("a"))
		})
	}
}

func TestShortContentWaitsInMemoryOnlyUpToAChunk(t *testing.T) {
	r := newRig(t)
	r.options.SegmentBytes = 0
	r.restart()
	s, content := r.Begin(), strings.Repeat("x", 1000)
	for range 200 {
		require.NoError(t, s.Write(s.Create(), strings.NewReader(content)))
	}
	assert.Greater(t, r.disk.Used(), int64(200*len(content)-64<<10))
}
