package process

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestFairClock(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		gap          time.Duration
		thread       func(tick time.Duration) threadStats
		fair, stalls time.Duration
	}{
		"asleep":   {100 * ms, func(time.Duration) threadStats { return threadStats{} }, 1000 * ms, 0},
		"spinning": {100 * ms, func(n time.Duration) threadStats { return threadStats{ran: n * 100 * ms, runnable: true} }, 1000 * ms, 0},
		"sharing a core": {100 * ms, func(n time.Duration) threadStats {
			return threadStats{ran: n * 60 * ms, queued: n * 40 * ms, runnable: true}
		}, 600 * ms, 0},
		"often on the mount": {100 * ms, func(n time.Duration) threadStats {
			return threadStats{ran: n * ms, onMount: n%2 == 1}
		}, 500 * ms, 100 * ms},
		"never scheduled": {100 * ms, func(time.Duration) threadStats { return threadStats{ran: ms, runnable: true} }, 0, 1000 * ms},
		"the reader late": {2150 * ms, func(time.Duration) threadStats { return threadStats{} }, 1500 * ms, 20_000 * ms},
	} {
		clock := FairClock{threads: map[string]threadStats{"1": c.thread(0)}}
		for n := range time.Duration(10) {
			clock.tick(clock.LastRead.Add(c.gap), map[string]threadStats{"1": c.thread(n + 1)})
		}
		assert.Equal(t, c.fair, clock.Now, name)
		assert.Equal(t, c.stalls, clock.LongestStall, name)
		assert.Equal(t, 10*c.gap, clock.Now+clock.Withheld, name)
	}
}

func TestFairClockAllowsForCommandsThatEndBetweenTicks(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		command threadStats
		fair    time.Duration
	}{
		"on an idle machine": {threadStats{ran: 5 * ms, runnable: true}, 1000 * ms},
		"on a busy one":      {threadStats{ran: ms, queued: 9 * ms, runnable: true}, 100 * ms},
		"that sleep":         {threadStats{ran: ms, queued: 9 * ms}, 910 * ms},
	} {
		var clock FairClock
		for n := range 10 {
			clock.tick(clock.LastRead.Add(ClockTick), map[string]threadStats{strconv.Itoa(n): c.command})
		}
		assert.InDelta(t, c.fair, clock.Now, float64(ms), name)
	}
}
