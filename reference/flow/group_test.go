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

// commitAsOneGroup has the sessions that stage returns wait behind another commit, and returns their errors.
func commitAsOneGroup(t *testing.T, r *rig, stage func() []*flow.Session) []error {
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
	sessions := stage()
	errs := make([]error, len(sessions))
	for i, s := range sessions {
		running.Go(func() { errs[i] = s.Commit() })
		synctest.Wait()
	}
	close(fs.gate)
	running.Wait()
	return errs
}

func TestCommitsWithContentShareBothSyncsAndKeepTheirOwnErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		var (
			names  []string
			fourth *faults.Fault
		)
		errs := commitAsOneGroup(t, r, func() (sessions []*flow.Session) {
			for i := range 8 {
				names = append(names, strconv.Itoa(i))
				sessions = append(sessions, r.stage("a", names[i]))
			}
			// This flow file is neither transferred nor removed.
			sessions[7].Create()
			// The commit ahead has one sync left.
			fourth = r.disk.Inject(faults.Rule{Op: faults.OpSync, Skip: 3})
			return sessions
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
			for _, err := range commitAsOneGroup(t, r, func() []*flow.Session {
				r.disk.Inject(rule)
				return []*flow.Session{r.stage("a", "1"), r.stage("a", "2"), r.stage("a", "3")}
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
