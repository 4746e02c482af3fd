package shipper_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// A heldRun is a shipper under Run whose sink answers only when it is told to.
type heldRun struct {
	*rig
	disk    *faults.Disk
	source  *counter
	sink    *receiver
	answers chan error
	stop    context.CancelFunc
	done    chan error
}

func holdRun(t *testing.T) *heldRun {
	t.Helper()
	h := &heldRun{
		disk: faults.New(faults.Options{}), source: &counter{name: "a", lines: 20}, sink: &receiver{},
		answers: make(chan error), done: make(chan error),
	}
	h.rig = open(t, h.disk.Process(faults.ProcessOptions{}), sinkFunc(func(ctx context.Context, d shipper.Delivery) error {
		select {
		case err := <-h.answers:
			if err != nil {
				return err
			}
			return h.sink.Deliver(ctx, d)
		case <-ctx.Done():
			return ctx.Err()
		}
	}), h.source)
	var ctx context.Context
	ctx, h.stop = context.WithCancel(t.Context())
	go func() { h.done <- h.Run(ctx) }()
	synctest.Wait()
	return h
}

// finish ships the rest from what a power loss would now leave.
func (h *heldRun) finish(t *testing.T) {
	t.Helper()
	h.disk.PowerLoss()
	require.NoError(t, open(t, h.disk.Process(faults.ProcessOptions{}), h.sink, &counter{name: "a", lines: 20}).settle())
	assert.Equal(t, lines("a", 20), h.sink.bodies)
}

func TestOneBatchIsStoredWhileTheLastIsDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := holdRun(t)
		for delivered := 0; delivered < 10; delivered += 2 {
			require.Equal(t, lines("a", delivered), h.sink.bodies)
			require.Equal(t, delivered+4, h.source.committed)
			h.answers <- nil
			synctest.Wait()
		}
		h.stop()
		require.NoError(t, <-h.done)
		h.finish(t)
	})
}

func TestAStopWaitsForTheDeliveryUnderWay(t *testing.T) {
	for name, answer := range map[string]error{"taken": nil, "refused": errOutage} {
		synctest.Test(t, func(t *testing.T) {
			h := holdRun(t)
			h.stop()
			stopped := time.Now()
			time.Sleep(time.Second)
			h.answers <- answer
			require.NoError(t, <-h.done, name)
			assert.Less(t, time.Since(stopped), 2*time.Second, "no further delivery is begun and waited out")
			assert.EqualValues(t, len(h.sink.bodies), h.Stats().RecordsDelivered, name)
			require.NoError(t, h.Close(), name)
			h.finish(t)
		})
	}
}

func TestCloseStoresTheAnswerThatAStepLeft(t *testing.T) {
	fs, sink := faults.New(faults.Options{}).Process(faults.ProcessOptions{}), &receiver{}
	r := open(t, fs, sink, &counter{name: "a", lines: 6})
	busy, err := r.Step(t.Context())
	require.NoError(t, err)
	require.True(t, busy)
	require.Equal(t, lines("a", 2), sink.bodies)
	require.NoError(t, r.Close())
	require.NoError(t, open(t, fs, sink, &counter{name: "a", lines: 6}).settle())
	assert.Equal(t, lines("a", 6), sink.bodies)
}

func TestAStoppedDrainReportsTheRefusalThatItWaitedFor(t *testing.T) {
	r := open(t, faults.New(faults.Options{}).Process(faults.ProcessOptions{}), &receiver{down: true}, &counter{name: "a", lines: 6})
	// This leaves a delivery under way, as a step of Drain's own does just before a stop.
	_, err := r.Step(t.Context())
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	err = r.Drain(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, err, errOutage)
}
