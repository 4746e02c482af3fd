package flow_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

func TestClonesShareContentButNotChanges(t *testing.T) {
	r := newRig(t)
	r.put("a", "original")
	s := r.Begin()
	f := r.get(s, "a")
	require.NoError(t, s.Update(f, "colour", "red"))
	clone, err := s.Clone(f)
	require.NoError(t, err)
	require.NoError(t, s.Unset(clone, "name"))
	require.NoError(t, s.Write(f, strings.NewReader("new")))
	f.Attributes["name"] = "not through Update"
	require.NoError(t, s.Transfer(f, "a"))
	require.NoError(t, s.Transfer(clone, "b", "b"))
	require.NoError(t, s.Commit())
	require.NoError(t, r.Checkpoint())
	r.restart()

	s = r.Begin()
	assert.Equal(t, &flow.File{ID: f.ID, Attributes: map[string]string{"name": "original", "colour": "red"}, Size: 3}, r.get(s, "a"))
	first, second := r.get(s, "b"), r.get(s, "b")
	assert.Equal(t, clone, first)
	assert.Equal(t, map[string]string{"colour": "red"}, second.Attributes)
	assert.NotContains(t, []uint64{f.ID, clone.ID}, second.ID)
	text, err := read(s, second)
	require.NoError(t, err)
	assert.Equal(t, "content of original", text)
}

func TestCommittedIDsAreNotReused(t *testing.T) {
	r := newRig(t)
	r.put("a", "gone")
	s := r.Begin()
	id := r.get(s, "a").ID
	require.NoError(t, s.Rollback())
	r.drain("a")
	r.restart()
	require.NoError(t, r.Checkpoint())
	r.restart()
	assert.Greater(t, r.Begin().Create().ID, id)
}

func TestContentOfAnySizeComesBack(t *testing.T) {
	r := newRig(t)
	var want []item
	for _, size := range []int{0, 1, 1<<16 - 1, 1 << 16, 1<<16 + 1, 3 << 16} {
		text := strings.Repeat("0123456", size)[:size]
		s := r.Begin()
		f := s.Create()
		require.NoError(t, s.Write(f, iotest.HalfReader(strings.NewReader(text))))
		require.NoError(t, s.Transfer(f, "a"))
		require.NoError(t, s.Commit())
		want = append(want, item{queue: "a", content: text})
	}
	r.disk.PowerLoss()
	r.disk.Inject(faults.Rule{Op: faults.OpRead, Short: true, Bytes: 1000, UntilHealed: true})
	require.NoError(t, r.open())
	got, err := list(r.Repository, "a")
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAFailedWriteLeavesTheOldContent(t *testing.T) {
	r, broken := newRig(t), errors.New("broken")
	r.put("a", "kept")
	s := r.Begin()
	f := r.get(s, "a")
	require.ErrorIs(t, s.Write(f, io.MultiReader(strings.NewReader(strings.Repeat("x", 70_000)), iotest.ErrReader(broken))), broken)
	require.NoError(t, s.Transfer(f, "b"))
	require.NoError(t, s.Commit())
	got, err := list(r.Repository, "b")
	require.NoError(t, err)
	assert.Equal(t, []item{{"b", "kept", "content of kept"}}, got)
}

func TestAFailedContentSyncFailsEverySessionThatItCovered(t *testing.T) {
	r := newRig(t)
	first, second := r.stage("a", "first"), r.stage("a", "second")
	r.disk.Inject(faults.Rule{Op: faults.OpSync, Path: "/flow/content/*"})
	require.Error(t, first.Commit())
	require.Error(t, second.Commit())
	require.Error(t, second.Commit(), "a retry must not pass as an empty commit")
	r.put("a", "third")
	r.disk.PowerLoss()
	require.NoError(t, r.open())
	assert.Equal(t, []string{"third"}, r.names("a"))
}

func TestSessionsThatCommitTogetherShareTheirSyncs(t *testing.T) {
	r := newRig(t)
	r.options.SegmentBytes, r.options.SwapThreshold = 0, 0
	r.restart()
	r.put("a", "1")
	sessions := []*flow.Session{r.stage("a", "2"), r.stage("a", "3"), r.stage("a", "4")}
	third := r.disk.Inject(faults.Rule{Op: faults.OpSync, Skip: 2})
	for _, s := range sessions {
		require.NoError(t, s.Submit())
	}
	for _, s := range sessions {
		require.NoError(t, s.Wait())
	}
	assert.Zero(t, third.Fired(), "one sync for the content and one for the journal")
}

func TestAPenaltyHoldsAFlowFileBackForAWhile(t *testing.T) {
	r := newRig(t)
	r.put("a", "bad", "good")
	s := r.Begin()
	r.get(s, "a")
	require.NoError(t, s.RollbackPenalised())
	r.now = r.now.Add(29 * time.Second)
	assert.Equal(t, []string{"good"}, r.drain("a"))
	assert.Equal(t, flow.Backlog{Queue: "a", Files: 1, Held: 1}, r.Backlogs()[0])
	r.now = r.now.Add(time.Second)
	assert.Equal(t, []string{"bad"}, r.drain("a"))
}

func TestMisuseIsRefusedAndChangesNothing(t *testing.T) {
	r := newRig(t)
	r.put("a", "kept")
	s := r.Begin()
	f := r.get(s, "a")
	_, err := s.Get("c")
	require.ErrorIs(t, err, flow.ErrUnknownQueue)
	require.ErrorIs(t, s.Transfer(f, "b", "c"), flow.ErrUnknownQueue)
	require.ErrorContains(t, r.Begin().Remove(f), "does not belong")
	require.ErrorContains(t, s.Remove(nil), "nil")
	require.ErrorContains(t, s.Wait(), "no commit under way")
	require.ErrorContains(t, s.Commit(), "neither transferred nor removed")
	require.ErrorContains(t, s.Remove(s.Create()), "has ended")
	require.NoError(t, s.Rollback())

	s = r.stage("a", "submitted")
	require.NoError(t, s.Submit())
	require.ErrorContains(t, s.Rollback(), "has been submitted")
	require.ErrorContains(t, s.Submit(), "has been submitted")
	require.NoError(t, s.Wait())
	assert.Equal(t, []string{"kept", "submitted"}, r.drain("a"))
}

func TestAReaderOutlivesItsFlowFile(t *testing.T) {
	r := newRig(t)
	r.put("a", "one")
	s := r.Begin()
	f := r.get(s, "a")
	content, err := s.Read(f)
	require.NoError(t, err)
	require.NoError(t, s.Transfer(f))
	require.NoError(t, s.Commit())
	require.NoError(t, r.Maintain())
	assert.Empty(t, r.files("content/*"))
	require.NoError(t, iotest.TestReader(content, []byte("content of one")))
	require.NoError(t, content.Close())
}
