package shipper_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// A labelledCounter names each record in a header, in memory that it reuses.
type labelledCounter struct {
	counter
	headers [2]feed.Header
	runs    [2]feed.Run
}

func (c *labelledCounter) Next() (feed.Batch, bool, error) {
	clear(c.headers[:])
	clear(c.runs[:])
	batch, more, err := c.counter.Next()
	if !batch.Empty() {
		records := batch.Runs[0].Records
		for i, record := range records {
			c.headers[i] = feed.Header{Name: c.name, Value: string(record.Body)}
			c.runs[i] = feed.Run{Headers: c.headers[i : i+1], Records: records[i : i+1]}
		}
		batch.Runs = c.runs[:len(records)]
	}
	return batch, more, err
}

// An auditor is a slow sink that often refuses. It looks at a delivery only at the end
// of the call, when the shipper has done all that it will do meanwhile.
type auditor struct {
	t      *testing.T
	random *rand.Rand
	// during, if set, is called once in the middle of a delivery.
	during   func()
	numbered []string
	taken    map[string][]string
	// start and end bound the last delivery that was taken. The next must begin at end,
	// or at start again if mayRepeat is set.
	start, end uint64
	mayRepeat  bool
}

func (a *auditor) Deliver(_ context.Context, d shipper.Delivery) error {
	time.Sleep(time.Millisecond)
	if a.during != nil && a.random.IntN(3) == 0 {
		a.during()
		a.during = nil
	}
	if a.random.IntN(5) == 0 {
		return errOutage
	}
	if d.Sequence != a.end && (!a.mayRepeat || d.Sequence != a.start) {
		a.t.Errorf("a delivery begins at %d, after one of %d to %d", d.Sequence, a.start, a.end-1)
		return nil
	}
	a.start, a.end, a.mayRepeat = d.Sequence, d.Sequence+uint64(d.Len()), false
	for i, run := range d.Runs {
		source, body := run.Headers[0].Name, string(run.Records[0].Body)
		assert.Equal(a.t, run.Headers[0].Value, body)
		if number := int(d.Sequence) + i; number < len(a.numbered) {
			assert.Equal(a.t, a.numbered[number], body)
		} else {
			a.numbered, a.taken[source] = append(a.numbered, body), append(a.taken[source], body)
		}
	}
	return nil
}

func TestAnyMixOfStepRunAndDrainShipsEachRecordOnce(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { shipAtRandom(t, seed) })
		})
	}
}

func shipAtRandom(t *testing.T, seed uint64) {
	t.Helper()
	random, disk := rand.New(rand.NewPCG(seed, 0)), faults.New(faults.Options{})
	sink := &auditor{t: t, random: rand.New(rand.NewPCG(seed, 1)), taken: map[string][]string{}}
	names, written := []string{"a", "b", "c"}[:1+random.IntN(3)], 0
	var counters []*labelledCounter
	start := func() *shipper.Shipper {
		options := shipper.Options{
			StateDir: stateDir, SegmentBytes: 1000, MaxBuffer: []int64{1, 700, 0}[random.IntN(3)],
			Sink: sink, Rand: rand.NewChaCha8([32]byte{byte(random.Uint32())}),
		}
		counters = nil
		for _, name := range names {
			source := &labelledCounter{counter: counter{name: name, lines: written}}
			counters, options.Sources = append(counters, source), append(options.Sources, source)
		}
		s, err := shipper.Open(disk.Process(faults.ProcessOptions{}), options)
		require.NoError(t, err)
		return s
	}
	requireAll := func() {
		for _, name := range names {
			require.Equal(t, lines(name, written), sink.taken[name])
		}
	}
	rules := []faults.Rule{
		{Op: faults.OpSync}, {Op: faults.OpSync, FailedSync: faults.Revert}, {Op: faults.OpWrite}, {Op: faults.OpWrite, Short: true},
		{Op: faults.OpSyncDir}, {Op: faults.OpOpen}, {Op: faults.OpRead}, {Op: faults.OpRemove},
	}
	s := start()
	for range 12 {
		written += 1 + random.IntN(12)
		for _, source := range counters {
			source.lines = written
		}
		rule := rules[random.IntN(len(rules))]
		rule.Skip, rule.UntilHealed = random.IntN(12), random.IntN(4) == 0
		fault, lost := disk.Inject(rule), false
		if random.IntN(5) == 0 {
			sink.during = func() { disk.PowerLoss(); lost = true }
		}
		ctx, stop := context.WithTimeout(t.Context(), time.Duration(random.IntN(6000))*time.Microsecond+time.Nanosecond)
		switch random.IntN(4) {
		case 0:
			for range 1 + random.IntN(3) {
				_, _ = s.Step(t.Context())
			}
		case 1:
			require.NoError(t, s.Run(ctx))
		case 2:
			if s.Drain(ctx) == nil {
				requireAll()
			}
		case 3:
			if s.Drain(t.Context()) == nil {
				requireAll()
			}
		}
		stop()
		fault.Heal()
		if sink.during = nil; lost || random.IntN(4) == 0 {
			if err := s.Close(); lost {
				sink.mayRepeat = true
			} else {
				require.NoError(t, err)
			}
			s = start()
		}
	}
	require.NoError(t, s.Drain(t.Context()))
	require.NoError(t, s.Close())
	requireAll()
}
