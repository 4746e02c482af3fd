package program

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func eventsOf(kinds ...history.Kind) (events history.History) {
	for _, kind := range kinds {
		events = append(events, history.Event{Kind: kind})
	}
	return events
}

func TestCrashPointsLieOnBothSidesOfEachCallAndDelivery(t *testing.T) {
	events := eventsOf(history.Started, history.Delivered, history.Delivered, history.Acknowledged, history.Wrote, history.Delivered)
	write := faults.Call{Op: faults.OpWrite, Path: "/state/offset"}
	marks := func(points ...faults.Point) (all []string) {
		r := pointRecorder{intervals: []*interval{{began: 1, Recording: faults.Recording{Points: points}}}}
		names := map[verdict.Moment]string{verdict.BeforeDelivery: "delivery", verdict.BeforeAck: "ack", verdict.BeforeCall: "call", verdict.BetweenSteps: "end"}
		for _, p := range r.crashPoints(events) {
			all = append(all, fmt.Sprint(names[p.when], p.events))
		}
		return all
	}
	assert.Equal(t, []string{"delivery1", "ack3", "call4", "end4"}, marks(faults.Point{Next: write, Mark: 4}, faults.Point{Mark: 4}))
	assert.Equal(t, []string{"call1", "end4"}, marks(faults.Point{Next: write, Mark: 1, Stores: true}, faults.Point{Mark: 4}),
		"a store to a mapping may have followed the answer")
	assert.Equal(t, []string{"delivery1", "ack3"}, marks(faults.Point{Mark: 6}), "the disk may lack a write that the history has")
}

// checkpoints records a program that replaces one file again and again, and then removes it.
func checkpoints(t *testing.T, times int) (points []crashPoint) {
	t.Helper()
	disk, recorder := faults.New(faults.Options{Profile: faults.Ext4}), new(faults.Recorder)
	files := disk.Process(faults.ProcessOptions{Before: recorder.Before})
	recorder.Start(disk, nil)
	for i := range times {
		require.NoError(t, afero.WriteFile(files, fmt.Sprint("/next-", i), fmt.Append(nil, i), 0o644))
		require.NoError(t, files.Rename(fmt.Sprint("/next-", i), "/offset"))
	}
	require.NoError(t, files.Remove("/offset"))
	r := pointRecorder{intervals: []*interval{{began: 1, Recording: recorder.Stop()}}}
	for i := range r.intervals[0].Points {
		r.intervals[0].Points[i].Mark = 1
	}
	return r.crashPoints(eventsOf(history.Started))
}

func TestAFewStatesReachARareKindOfPoint(t *testing.T) {
	points := checkpoints(t, 200)
	for seed := range uint64(20) {
		order, reached := newStateOrder(points, true, rand.New(rand.NewPCG(seed, 0))), false
		for range 6 {
			state, _ := order.next()
			reached = reached || state.next.Op == faults.OpRemove
		}
		assert.True(t, reached, seed)
	}
}

func TestEachStateIsHandedOutOnce(t *testing.T) {
	points := checkpoints(t, 2)
	order, seen, kills := newStateOrder(points, false, rand.New(rand.NewPCG(1, 0))), map[uint64]bool{}, map[uint64]bool{}
	for s, more := order.next(); more; s, more = order.next() {
		digest := s.disk.Digest()
		if s.state != nil {
			digest = s.state.Digest()
		}
		require.False(t, seen[digest])
		seen[digest] = true
	}
	for _, p := range points {
		kills[p.disk.Digest()] = true
		assert.True(t, seen[p.disk.Digest()])
	}
	assert.Greater(t, len(seen), len(kills))
	var c search.Coverage
	order.cover(&c)
	assert.Equal(t, []int{len(points), len(points), c.Kinds}, []int{c.Reached, c.Exhausted, c.KindsReached})
}
