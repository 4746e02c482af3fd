package program

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

func TestWithdrawnDeliveriesLeaveTheStepsInPlace(t *testing.T) {
	delivery := func(n uint64) history.Event { return history.Event{Kind: history.Delivered, Offset: n} }
	await, killed := history.Event{Kind: history.Awaiting, Offset: 2}, history.Event{Kind: history.Killed}
	run := history.Run{History: history.History{await, delivery(1), delivery(2), killed, delivery(3)}, Steps: []history.Step{{Began: 0}, {Began: 3}, {Began: 4}, {Began: 4}}}
	withdraw(&run, []uint64{2})
	assert.Equal(t, history.History{await, delivery(1), killed, delivery(3)}, run.History)
	assert.Equal(t, []history.Step{{Began: 0}, {Began: 2}, {Began: 3}, {Began: 3}}, run.Steps)
}

func TestTooManyDeliveriesAreAFloodWhateverTheyWeigh(t *testing.T) {
	w := &shipperWorld{world: world{recorder: play.NewRecorder(spec.Claims{}, func() time.Duration { return 0 })}}
	w.Subject = &subject.Subject{}
	w.deliveriesLeft.Store(1)
	assert.True(t, w.receive(history.Event{Kind: history.Delivered}))
	assert.Nil(t, w.flooding())
	assert.True(t, w.receive(history.Event{Kind: history.Delivered}))
	assert.False(t, w.receive(history.Event{Kind: history.Delivered}))
	assert.Equal(t, &verdict.Death{Cause: verdict.FloodedSink}, w.flooding())
}

func TestOnlyAStallInsideARecordIsAnOverstay(t *testing.T) {
	const cri, plain = "framing cri\nstart\ncri a.log stdout P \"a\"\nwait\ncri a.log stdout F \"b\"\nsettle\n", "start\nwrite a.log 1 first=3\nwait\nfinish a.log\nsettle\n"
	for _, c := range []struct {
		text        string
		step        int
		stall, want time.Duration
	}{
		{cri, 2, time.Second, time.Second},
		{cri, 0, time.Minute, 0},
		{cri, 4, time.Minute, 0},
		{strings.TrimSuffix(plain, "settle\n"), 3, time.Minute, 0},
		{plain, 2, time.Second, 0},
		{plain, 2, time.Minute, time.Minute},
		{"start\nwrite a.log 1\nwait\nwait\nsettle\n", 2, time.Minute, 0},
	} {
		s, err := kinds.Parse("test", []byte(c.text))
		require.NoError(t, err)
		w := &shipperWorld{world: world{Case: Case{Script: s}}}
		w.unfinished.from, w.unfinished.to = shipper.Unfinished(s)
		for step := range len(s.Steps) + 1 {
			w.timeUnfinished()
			if w.clock.Now += time.Second; step == c.step {
				w.clock.Withheld += c.stall
			}
		}
		assert.Equal(t, c.want, w.run.Process.HalfWrittenFor, "%+v", c)
	}
}
