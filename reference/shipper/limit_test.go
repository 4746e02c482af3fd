package shipper_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// bucket fails what exceeds one request a period, with depth of them saved up. Each takes 5 ms.
func bucket(period time.Duration, depth int) func(shipper.Delivery) bool {
	var empty time.Time
	return func(shipper.Delivery) bool {
		time.Sleep(5 * time.Millisecond)
		if full := time.Now().Add(-time.Duration(depth) * period); empty.Before(full) {
			empty = full
		}
		if time.Since(empty) < period {
			return true
		}
		empty = empty.Add(period)
		return false
	}
}

// shipAll steps until every line is delivered or set aside, on a clock that takes no time.
func shipAll(t *testing.T, sink *refusingSink, bodies []string) (aside []string, stats shipper.Stats) {
	t.Helper()
	fs := afero.NewMemMapFs()
	synctest.Test(t, func(t *testing.T) {
		s, err := shipper.Open(fs, shipper.Options{StateDir: stateDir, Sink: sink, Sources: []feed.Source{&backlogSource{bodies: bodies}}})
		require.NoError(t, err)
		for start := time.Now(); int(stats.RecordsDelivered+stats.RecordsSetAside) < len(bodies); stats = s.Stats() {
			require.Less(t, time.Since(start), 3*time.Hour, "%d were delivered and %d set aside", stats.RecordsDelivered, stats.RecordsSetAside)
			if busy, _ := s.Step(t.Context()); !busy {
				time.Sleep(100 * time.Millisecond)
			}
		}
		require.NoError(t, s.Close())
	})
	return setAside(fs), stats
}

func TestARateLimitSetsNothingAsideAndKeepsDeliveriesLarge(t *testing.T) {
	all, _, _ := mixed(30_000)
	for _, cause := range append(suspicion, shipper.Unavailable) {
		for _, period := range []time.Duration{300 * time.Millisecond, 2 * time.Second, 45 * time.Second} {
			aside, stats := shipAll(t, &refusingSink{cause: cause, fails: bucket(period, 1)}, all)
			assert.Empty(t, aside, "cause %d, period %v", cause, period)
			assert.LessOrEqual(t, stats.Deliveries, uint64(13), "cause %d, period %v: nine would do", cause, period)
		}
	}
}

func TestOnlyBadRecordsAreSetAsideByAReceiverThatAlsoFailsGoodOnes(t *testing.T) {
	all, good, bad := mixed(230, 1, 60, 1, 40, 3, 90, 1, 1, 1, 1500)
	for _, cause := range suspicion {
		receivers := map[string]func(shipper.Delivery) bool{
			"one in 50 ms": bucket(50*time.Millisecond, 1), "one in 2 s": bucket(2*time.Second, 1),
			"bursts of 5": bucket(2*time.Second, 5), "one in 20 s": bucket(20*time.Second, 1),
		}
		for seed := range uint64(4) {
			random := rand.New(rand.NewPCG(seed, 0))
			receivers[fmt.Sprint("seed ", seed)] = func(shipper.Delivery) bool { return random.Uint64N(3) <= seed%2 }
		}
		for name, fails := range receivers {
			sink := &refusingSink{cause: cause, fails: fails}
			aside, _ := shipAll(t, sink, all)
			assert.Equal(t, bad, aside, "cause %d, %s", cause, name)
			assert.True(t, slices.Equal(slices.Sorted(slices.Values(good)), slices.Sorted(slices.Values(sink.bodies))), name)
		}
	}
}

func TestARunOfBadRecordsNeedsNoRestForEach(t *testing.T) {
	all, _, bad := mixed(0, 1000, 10)
	var first, last time.Time
	sink := &refusingSink{cause: shipper.Refused, fails: func(shipper.Delivery) bool {
		if last = time.Now(); first.IsZero() {
			first = last
		}
		return false
	}}
	aside, _ := shipAll(t, sink, all)
	assert.Equal(t, bad, aside)
	assert.Less(t, last.Sub(first), time.Minute)
	assert.Less(t, sink.attempts, 9*len(bad))
}
