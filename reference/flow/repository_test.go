package flow_test

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

var seven = strings.Fields("1 2 3 4 5 6 7")

func TestALongQueueGoesToDiskAndComesBackInOrder(t *testing.T) {
	r := newRig(t)
	r.put("a", seven...)
	assert.Equal(t, flow.Backlog{Queue: "a", Files: 7, Swapped: 4}, r.Backlogs()[0])
	assert.Len(t, r.files("swap/*"), 2)
	r.put("b", "makes the swaps durable")
	r.restart()
	require.NoError(t, r.Checkpoint())
	r.restart()
	assert.Equal(t, flow.Backlog{Queue: "a", Files: 7, Swapped: 4}, r.Backlogs()[0])
	assert.Equal(t, seven, r.drain("a"))
	require.NoError(t, r.Maintain())
	assert.Empty(t, r.files("swap/*"))
}

func TestAFailedSwapOutCostsOnlyMemory(t *testing.T) {
	for _, rule := range []faults.Rule{
		{Op: faults.OpCreate, Path: "/flow/swap/*"},
		{Op: faults.OpWrite, Path: "/flow/swap/*"},
		{Op: faults.OpSync, Path: "/flow/swap/*"},
		{Op: faults.OpRename, Path: "/flow/swap/*"},
		{Op: faults.OpSyncDir, Path: "/flow/swap"},
	} {
		r := newRig(t)
		rule.UntilHealed = true
		fault := r.disk.Inject(rule)
		for _, name := range seven {
			r.put("a", name)
		}
		assert.Equal(t, 2, fault.Fired(), "%v: once for each swap file's worth of arrivals", rule)
		require.ErrorContains(t, r.Maintain(), "swap out", rule)
		assert.Equal(t, seven, r.names("a"), rule)

		fault.Heal()
		require.NoError(t, r.Maintain(), rule)
		assert.Len(t, r.files("swap/*"), 2, rule)
		assert.Equal(t, seven, r.drain("a"), rule)
	}
}

// interceptingFS runs a function just before its first rename.
type interceptingFS struct {
	afero.Fs
	once func()
}

func (m *interceptingFS) Rename(from, to string) error {
	if once := m.once; once != nil {
		m.once = nil
		once()
	}
	return m.Fs.Rename(from, to)
}

func TestSessionsGoOnWhileAFileIsWritten(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Close())
	fs := &interceptingFS{Fs: r.fs}
	var err error
	r.Repository, err = flow.Open(fs, r.options)
	require.NoError(t, err)

	s := r.Begin()
	fs.once = func() {
		for range 3 {
			require.NoError(t, s.Transfer(r.get(s, "a"), "b"))
		}
	}
	r.put("a", "1", "2", "3", "4")
	assert.Zero(t, r.Backlogs()[0].Swapped, "the swap file holds a flow file that was taken")
	fs.once = func() { require.NoError(t, s.Commit()) }
	require.NoError(t, r.Checkpoint())
	assert.Empty(t, r.files("swap/*"))

	r.restart()
	assert.Equal(t, []string{"4"}, r.names("a"))
	assert.Equal(t, []string{"1", "2", "3"}, r.names("b"))
}

func TestACommitInDoubtStopsSessionsUntilAReopen(t *testing.T) {
	r := newRig(t)
	r.put("a", "1")
	r.disk.Inject(faults.Rule{Op: faults.OpSync, Path: "/flow/journal/*", FailedSync: faults.Revert})
	require.ErrorContains(t, r.stage("a", "2").Commit(), "unknown outcome")
	require.Error(t, r.stage("a", "3").Commit())
	_, err := r.Begin().Get("a")
	require.Error(t, err)
	require.Error(t, r.Checkpoint())
	require.Error(t, r.Close())
	require.NoError(t, r.open())
	r.put("a", "4")
	assert.Equal(t, []string{"1", "4"}, r.drain("a"))
}

func TestOrphansWaitForTheirQueue(t *testing.T) {
	r := newRig(t)
	r.put("a", seven...)
	require.NoError(t, r.Close())
	r.options.Queues = []string{"b"}
	for range 2 {
		r.restart()
		r.put("b", "other")
		r.drain("b")
		require.NoError(t, r.Checkpoint())
	}
	assert.Equal(t, []flow.Backlog{{Queue: "a", Files: 7, Swapped: 4, Orphaned: true}, {Queue: "b"}}, r.Backlogs())
	assert.Equal(t, seven, r.names("a"))
	_, err := r.Begin().Get("a")
	require.ErrorIs(t, err, flow.ErrUnknownQueue)

	r.options.Queues = []string{"a"}
	r.restart()
	assert.Equal(t, seven, r.drain("a"))
	_, err = list(r.Repository, "b")
	require.ErrorIs(t, err, flow.ErrUnknownQueue)
}

func TestMaintainCheckpointsWhenItIsDue(t *testing.T) {
	r := newRig(t)
	checkpointed := func(after time.Duration) bool {
		before, err := r.disk.Identity("/flow/checkpoint")
		require.NoError(t, err)
		r.now = r.now.Add(after)
		require.NoError(t, r.Maintain())
		now, err := r.disk.Identity("/flow/checkpoint")
		require.NoError(t, err)
		return now != before
	}
	r.put("a", "1")
	assert.False(t, checkpointed(19*time.Second))
	assert.True(t, checkpointed(time.Second))
	assert.False(t, checkpointed(time.Hour), "nothing has changed")
	r.put("a", "2")
	assert.True(t, checkpointed(-2*time.Hour), "the clock was set back")

	r.put("a", "3")
	r.disk.Inject(faults.Rule{Op: faults.OpRename})
	require.Error(t, r.Checkpoint())
	assert.True(t, checkpointed(0), "the last attempt failed")
}

func TestCommitsAloneKeepTheDiskBounded(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.stage("b", "never waited for").Submit())
	for i := range 300 {
		r.put("a", strconv.Itoa(i))
		r.drain("a")
		require.Less(t, r.disk.Used(), int64(8<<10))
	}
	r.restart()
	assert.Equal(t, []string{"never waited for"}, r.names("b"))
}

func TestEachSeesTheQueueAsItWas(t *testing.T) {
	r := newRig(t)
	r.put("a", seven...)
	var seen []string
	require.NoError(t, r.Each("a", func(f flow.File, _ io.Reader) error {
		seen = append(seen, f.Attributes["name"])
		r.drain("a")
		return r.Checkpoint()
	}))
	assert.Equal(t, seven, seen)
	require.NoError(t, emptyAndWeigh(r.Repository, r.fs))
}

func TestOnlyOneInstanceHasTheDirectory(t *testing.T) {
	fs, options := afero.NewOsFs(), flow.Options{Dir: t.TempDir(), Queues: []string{"a"}}
	first, err := flow.Open(fs, options)
	require.NoError(t, err)
	_, err = flow.Open(fs, options)
	require.ErrorIs(t, err, flow.ErrLocked)

	s := first.Begin()
	f := s.Create()
	require.NoError(t, first.Close())
	_, getErr := s.Get("a")
	_, listErr := list(first, "a")
	for _, err := range []error{getErr, listErr, s.Write(f, strings.NewReader("x")), s.Commit(), first.Checkpoint(), first.Maintain(), first.Close()} {
		require.ErrorIs(t, err, flow.ErrClosed)
	}
	second, err := flow.Open(fs, options)
	require.NoError(t, err)
	require.NoError(t, second.Close())
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]flow.Options{
		"no directory": {},
		"no name":      {Dir: "/flow", Queues: []string{""}},
		"negative":     {Dir: "/flow", SwapSize: -1},
	} {
		_, err := flow.Open(afero.NewMemMapFs(), options)
		require.ErrorContains(t, err, want)
	}
}

func TestGoroutinesMoveEveryFlowFileOnce(t *testing.T) {
	const workers, each = 4, 60
	r := newRig(t)
	var group errgroup.Group
	var want []item
	var moved atomic.Int64
	for worker := range workers {
		for i := range each {
			name := fmt.Sprint(worker, "/", i)
			want = append(want, item{"b", name, name})
		}
		mine := want[len(want)-each:]
		group.Go(func() error {
			for _, it := range mine {
				s := r.Begin()
				f := s.Create()
				if err := errors.Join(s.Update(f, "name", it.name), s.Write(f, strings.NewReader(it.content)), s.Transfer(f, "a"), s.Commit()); err != nil {
					return err
				}
			}
			// Each worker takes as many as it has put, so none may find the queue empty.
			for range each {
				s := r.Begin()
				f, err := s.Get("a")
				if err = errors.Join(err, s.Transfer(f, "b"), s.Commit()); err != nil {
					return err
				}
				if moved.Add(1)%16 == 0 {
					_, err = list(r.Repository, "a")
					if err = errors.Join(err, r.Checkpoint(), r.Maintain()); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	r.disk.PowerLoss()
	require.NoError(t, r.open())
	got, err := list(r.Repository, "b")
	require.NoError(t, err)
	assert.ElementsMatch(t, want, got)
	assert.Empty(t, r.names("a"))
	require.NoError(t, emptyAndWeigh(r.Repository, r.fs))
}
