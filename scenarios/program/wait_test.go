package program

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func TestAWaitLastsForAStartThatItWasNotMeasuredFor(t *testing.T) {
	w := &shipperWorld{world: world{ctx: t.Context(), Case: Case{Subject: &subject.Subject{}}}}
	w.recorder = play.NewRecorder(w.Subject.Claims, nil)
	looks := 0
	startsSlowly := func() (bool, error) {
		if looks++; looks == 1 {
			w.startupLeft = time.Minute
		}
		return looks == 3, nil
	}
	done, err := w.await(0, true, startsSlowly)
	require.NoError(t, err)
	assert.True(t, done)

	w.startupLeft = time.Minute
	w.Pace()
	done, err = w.await(0, true, func() (bool, error) { return false, nil })
	require.NoError(t, err)
	assert.False(t, done)
	assert.Less(t, w.clock.Now, time.Minute, "a pace has that startup in it already")
}

func TestNoTimePassesInTheHistoryOnceTheDiskHasFrozen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &shipperWorld{}
		w.watch.run()
		time.Sleep(time.Second)
		w.noteCrashBegun()
		time.Sleep(time.Minute)
		assert.Equal(t, time.Second, w.watch.read())
		w.watch.stop()
		w.watch.run()
		time.Sleep(time.Second)
		assert.Equal(t, 2*time.Second, w.watch.read())
	})
}

func TestPatienceGrowsWithWhatWasWritten(t *testing.T) {
	w := &shipperWorld{world: world{Case: Case{Subject: &subject.Subject{}}}}
	w.recorder = play.NewRecorder(w.Subject.Claims, w.watch.read)
	before := w.Pace().Patience
	w.recorder.Record(history.Event{Kind: history.Wrote, File: 1, Name: "app.log", Data: make([]byte, 6<<20)})
	assert.Equal(t, before+3*time.Second, w.Pace().Patience)
}

func TestEachSinkFaultIsGivenItsRetry(t *testing.T) {
	claims := spec.Claims{RetryInterval: 10 * time.Second}
	w := &shipperWorld{world: world{Case: Case{Subject: &subject.Subject{Claims: claims}}}}
	w.recorder = play.NewRecorder(claims, w.watch.read)
	before := w.Pace().Patience
	w.armed = []*sinkfault.Injection{{}, {}}
	assert.Equal(t, before+20*time.Second, w.Pace().Patience)
}
