package shipper_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// A script is a source that hands out the batches it is told to.
type script struct {
	counter
	next    func() feed.Batch
	batches int
}

func (s *script) Next() (feed.Batch, bool, error) {
	if s.batches == 0 {
		return feed.Batch{}, false, nil
	}
	s.batches--
	return s.next(), s.batches > 0, nil
}

func TestRunsArriveAsTheyWereRead(t *testing.T) {
	runs := []feed.Run{
		{Headers: []feed.Header{{Name: "file", Value: "/a"}, {Name: "x"}}, OffsetHeader: "at",
			Records: []feed.Record{{Body: []byte("\xff\n"), Offset: 1 << 40}, {Body: []byte{}}}},
		{Records: []feed.Record{{Body: []byte("b")}}},
	}
	source := &script{batches: 1, next: func() feed.Batch { return feed.Batch{Runs: runs} }}
	r := open(t, afero.NewMemMapFs(), sinkFunc(func(_ context.Context, d shipper.Delivery) error {
		assert.Equal(t, runs, d.Runs)
		assert.Len(t, d.Stream, 32)
		return nil
	}), source)
	require.NoError(t, r.settle())
	assert.Equal(t, shipper.Stats{RecordsRead: 3, RecordsDelivered: 3, Deliveries: 1}, r.Stats())
}

func TestACleanRestartRepeatsNothing(t *testing.T) {
	fs, sink := afero.NewMemMapFs(), &receiver{}
	for range 5 {
		source := &counter{name: "a", lines: 10}
		r := open(t, fs, sink, source)
		_, err := r.Step(t.Context())
		require.NoError(t, errors.Join(err, r.Close()))
		assert.True(t, source.closed)
		_, err = r.Step(t.Context())
		require.ErrorIs(t, err, shipper.ErrClosed)
	}
	assert.Equal(t, lines("a", 10), sink.bodies)
}

func TestReadingGoesOnThroughAnOutageUntilTheBufferIsFull(t *testing.T) {
	var log bytes.Buffer
	source, sink := &counter{name: "a", lines: 100}, &receiver{down: true}
	r, err := tryOpen(afero.NewMemMapFs(), shipper.Options{
		Sources: []feed.Source{source}, Sink: sink, MaxBuffer: 1000, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	}, 0)
	require.NoError(t, err)
	require.ErrorIs(t, r.settle(), errOutage)
	stats := r.Stats()
	assert.True(t, stats.Paused)
	assert.InDelta(t, 1100, stats.BacklogBytes, 100)
	assert.EqualValues(t, source.committed, stats.BacklogRecords)
	assert.Contains(t, log.String(), "the buffer is full")

	sink.down = false
	require.NoError(t, r.settle())
	assert.Equal(t, lines("a", 100), sink.bodies)
}

func TestRetriesBackOffByTheClock(t *testing.T) {
	sink := &receiver{down: true}
	r := open(t, afero.NewMemMapFs(), sink, &counter{name: "a", lines: 1})
	var attempts []int
	for tenths := 0; tenths < 170; {
		if _, err := r.Step(t.Context()); err != nil {
			attempts = append(attempts, tenths)
		} else {
			r.now, tenths = r.now.Add(100*time.Millisecond), tenths+1
		}
	}
	assert.Equal(t, []int{0, 0, 1, 3, 7, 15, 31, 63, 113, 163}, attempts)

	r.now = r.now.Add(-time.Hour)
	_, err := r.Step(t.Context())
	require.ErrorIs(t, err, errOutage, "a clock that is set back causes no stall")
}

// A pollClock notes the milliseconds at which a source was read.
type pollClock struct {
	counter
	began time.Time
	polls []int64
}

func (p *pollClock) Next() (feed.Batch, bool, error) {
	now := time.Since(p.began).Milliseconds()
	if p.polls = append(p.polls, now); now >= 1000 {
		p.lines = 1
	}
	return p.counter.Next()
}

func TestRunKeepsToItsLongestRests(t *testing.T) {
	for _, c := range []struct {
		options shipper.Options
		polls   []int64
	}{
		{shipper.Options{MaxPoll: 400 * time.Millisecond, Sink: &receiver{}}, []int64{0, 100, 300, 700, 1100, 1200, 1400, 1800}},
		{shipper.Options{Poll: time.Second, MaxBackoff: 300 * time.Millisecond, Sink: &receiver{down: true}}, []int64{0, 1000, 1100, 1300, 1600, 1900}},
	} {
		synctest.Test(t, func(t *testing.T) {
			source := &pollClock{counter: counter{name: "a"}, began: time.Now()}
			c.options.StateDir, c.options.Sources = stateDir, []feed.Source{source}
			s, err := shipper.Open(afero.NewMemMapFs(), c.options)
			require.NoError(t, err)
			ctx, stop := context.WithTimeout(t.Context(), 1950*time.Millisecond)
			defer stop()
			require.NoError(t, s.Run(ctx))
			assert.Equal(t, c.polls, slices.Compact(source.polls))
		})
	}
}

// A slowCounter takes time to find out what it has.
type slowCounter struct {
	counter
	clock *time.Time
	takes time.Duration
	asked int
}

func (c *slowCounter) Next() (feed.Batch, bool, error) {
	c.asked++
	*c.clock = c.clock.Add(c.takes)
	return c.counter.Next()
}

func TestAQuietSourceNeitherSlowsABacklogNorIsForgotten(t *testing.T) {
	quiet, sink := &slowCounter{counter: counter{name: "quiet"}, takes: 50 * time.Millisecond}, &receiver{}
	hot := &slowCounter{counter: counter{name: "hot", lines: 200}, takes: 10 * time.Millisecond}
	r := open(t, afero.NewMemMapFs(), sink, quiet, hot)
	quiet.clock, hot.clock = &r.now, &r.now
	sink.notify = func(string) {
		if len(sink.bodies) == 200 {
			quiet.lines = 1
		}
	}
	require.NoError(t, r.Drain(t.Context()))
	assert.Equal(t, append(lines("hot", 200), line("quiet", 0)), sink.bodies)
	// Three times in the backlog's hundred steps, and twice after it.
	assert.InDelta(t, 5, quiet.asked, 1)
}

func TestAFailingSourceBlocksNoOther(t *testing.T) {
	broken, sink := &counter{name: "broken", err: errors.New("unreadable")}, &receiver{}
	r := open(t, afero.NewMemMapFs(), sink, broken, &counter{name: "a", lines: 9})
	require.EqualError(t, r.Drain(t.Context()), "source broken: unreadable")
	assert.Equal(t, lines("a", 9), sink.bodies)
}

func TestDrainOutlastsAShortOutageAndCanBeCancelled(t *testing.T) {
	sink := &receiver{}
	r := open(t, afero.NewMemMapFs(), sinkFunc(func(ctx context.Context, d shipper.Delivery) error {
		sink.down = sink.attempts < 2
		return sink.Deliver(ctx, d)
	}), &counter{name: "a", lines: 5})
	require.NoError(t, r.Drain(t.Context()))
	assert.Equal(t, lines("a", 5), sink.bodies)

	ctx, cancel := context.WithCancel(t.Context())
	r = open(t, afero.NewMemMapFs(), sinkFunc(func(context.Context, shipper.Delivery) error {
		cancel()
		return errOutage
	}), &counter{name: "a", lines: 5})
	err := r.Drain(ctx)
	require.ErrorIs(t, err, errOutage)
	require.ErrorIs(t, err, context.Canceled)
}

func TestDrainGivesUpOnADeadSinkAndKeepsTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs, sink := afero.NewMemMapFs(), &receiver{down: true}
		r := open(t, fs, sink, &counter{name: "a", lines: 5})
		require.ErrorIs(t, r.Drain(t.Context()), errOutage)
		require.NoError(t, r.Close())
		assert.Equal(t, 7+1, sink.attempts, "the last is followed by a smaller one")
		_, undelivered, err := shipper.StoredMarks(fs, stateDir, "a")
		require.NoError(t, err)
		assert.EqualValues(t, 5, undelivered)
	})
}

func TestEachDrainHasItsOwnSevenAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := &receiver{down: true}
		r := open(t, afero.NewMemMapFs(), sink, &counter{name: "a", lines: 6})
		require.ErrorIs(t, r.Drain(t.Context()), errOutage)
		require.ErrorIs(t, r.Drain(t.Context()), errOutage)
		assert.Equal(t, 14+1, sink.attempts)
		sink.down = false
		require.NoError(t, r.Drain(t.Context()))
		assert.Equal(t, lines("a", 6), sink.bodies)
	})
}

func TestRunLogsALastingFaultOnceAndLetsTheLastDeliveryFinish(t *testing.T) {
	var log bytes.Buffer
	ctx, stop := context.WithCancel(t.Context())
	attempts := 0
	s, err := shipper.Open(afero.NewMemMapFs(), shipper.Options{
		StateDir: stateDir, Poll: time.Millisecond, Logger: slog.New(slog.NewTextHandler(&log, nil)),
		Sources: []feed.Source{&counter{name: "a", lines: 1}},
		Sink: sinkFunc(func(ctx context.Context, _ shipper.Delivery) error {
			if attempts++; attempts < 3 {
				return errOutage
			}
			stop()
			return ctx.Err()
		}),
	})
	require.NoError(t, err)
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	assert.LessOrEqual(t, s.Stats().RecordsDelivered, uint64(1))
	require.NoError(t, <-done)
	assert.EqualValues(t, 1, s.Stats().RecordsDelivered)
	assert.Equal(t, 1, bytes.Count(log.Bytes(), []byte(errOutage.Error())))
	assert.Contains(t, log.String(), "resumed")
}

func TestRunStopsAtDamageInTheBacklog(t *testing.T) {
	disk := faults.New(faults.Options{})
	fs, sink := disk.Process(faults.ProcessOptions{}), &receiver{down: true}
	r := open(t, fs, sink, &counter{name: "a", lines: 30})
	require.ErrorIs(t, r.settle(), errOutage)
	segments, err := afero.Glob(fs, stateDir+"/wal/*")
	require.NoError(t, err)
	require.NoError(t, disk.Rot(segments[1], 60, 0))
	sink.down = false
	require.ErrorIs(t, r.Run(t.Context()), shipper.ErrDamaged)
	assert.Equal(t, lines("a", 6), sink.bodies, "what precedes the damage is delivered")
}

func TestOpenRefusesBadOptionsAndASecondInstance(t *testing.T) {
	fs, sink, dir := afero.NewOsFs(), &receiver{}, t.TempDir()
	twins := []feed.Source{&counter{name: "a"}, &counter{name: "a"}}
	first, err := shipper.Open(fs, shipper.Options{StateDir: dir, Sink: sink})
	require.NoError(t, err)
	for message, options := range map[string]shipper.Options{
		"no state directory":        {Sink: sink},
		"no sink":                   {StateDir: dir},
		"negative":                  {StateDir: dir, Sink: sink, MaxBuffer: -1},
		`two sources are named "a"`: {StateDir: dir, Sink: sink, Sources: twins},
		"in use by another process": {StateDir: dir, Sink: sink},
	} {
		_, err := shipper.Open(fs, options)
		require.ErrorContains(t, err, message)
	}
	_, _, err = shipper.StoredMarks(fs, dir, "a")
	require.ErrorIs(t, err, shipper.ErrLocked)
	require.NoError(t, first.Close())
	_, _, err = shipper.StoredMarks(fs, dir+"/typo", "a")
	require.ErrorContains(t, err, "not a state directory")
}

func TestMarksOutliveTrimmingAndTheirSourcesAbsence(t *testing.T) {
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests = 30
	properties := gopter.NewProperties(parameters)
	properties.Property("stored marks are the sum of their changes", prop.ForAll(func(changes []int) bool {
		disk := faults.New(faults.Options{})
		fs, model := disk.Process(faults.ProcessOptions{}), map[string][]byte{}
		source := &script{counter: counter{name: "marker"}, batches: len(changes)}
		source.next = func() feed.Batch {
			change := changes[source.batches]
			mark := feed.Mark{Key: fmt.Sprint(change % 7), Value: make([]byte, change/7)}
			if model[mark.Key] = mark.Value; change%3 == 1 {
				mark.Value = nil
				delete(model, mark.Key)
			}
			return feed.Batch{Marks: []feed.Mark{mark}}
		}
		for _, source := range []feed.Source{source, &counter{name: "other", lines: 60}} {
			r := open(t, fs, &receiver{}, source)
			require.NoError(t, errors.Join(r.settle(), r.Close()))
		}
		marks, undelivered, err := shipper.StoredMarks(fs, stateDir, "marker")
		return err == nil && undelivered == 0 && disk.Used() < 2000 && assert.Equal(t, model, marks)
	}, gen.SliceOfN(60, gen.IntRange(0, 99))))
	properties.TestingRun(t)
}

func TestStoringMarksCostsLinearSpace(t *testing.T) {
	const files, markBytes = 2000, 100
	disk := faults.New(faults.Options{})
	source := &script{batches: files / 10}
	source.next = func() feed.Batch {
		batch := feed.Batch{Runs: []feed.Run{{Records: make([]feed.Record, 1)}}}
		for i := range 10 {
			batch.Marks = append(batch.Marks, feed.Mark{Key: fmt.Sprint(source.batches, i), Value: make([]byte, markBytes)})
		}
		return batch
	}
	r := open(t, disk.Process(faults.ProcessOptions{}), &receiver{down: true}, source)
	require.ErrorIs(t, r.settle(), errOutage)
	assert.Less(t, disk.Used(), int64(4*files*markBytes), "with the sink down, all that was written is still there")
}

func TestAStepAllocatesNothingPerLine(t *testing.T) {
	batch := feed.Batch{Runs: []feed.Run{{Records: make([]feed.Record, 4000)}}}
	s, err := shipper.Open(afero.NewOsFs(), shipper.Options{
		StateDir: t.TempDir(),
		Sources:  []feed.Source{&script{batches: 99, next: func() feed.Batch { return batch }}},
		Sink:     sinkFunc(func(context.Context, shipper.Delivery) error { return nil }),
	})
	require.NoError(t, err)
	allocations := testing.AllocsPerRun(10, func() { _, err = s.Step(t.Context()) })
	require.NoError(t, errors.Join(err, s.Close()))
	assert.Less(t, allocations, 10.0)
	assert.EqualValues(t, 11*4000, s.Stats().RecordsDelivered)
}

// A watchedCounter has one mark to store while it may not be read.
type watchedCounter struct {
	counter
	watches int
}

func (c *watchedCounter) Watch() (batch feed.Batch, err error) {
	if c.watches++; c.watches == 1 {
		batch.Marks = []feed.Mark{{Key: "seen", Value: []byte("new file")}}
	}
	return batch, nil
}

func TestASourceKeepsWatchWhileTheBufferIsFull(t *testing.T) {
	fs, source := afero.NewMemMapFs(), &watchedCounter{counter: counter{name: "a", lines: 100}}
	r, err := tryOpen(fs, shipper.Options{Sources: []feed.Source{source}, Sink: &receiver{down: true}, MaxBuffer: 1}, 0)
	require.NoError(t, err)
	require.ErrorIs(t, r.settle(), errOutage)
	require.NoError(t, r.Close())
	marks, _, err := shipper.StoredMarks(fs, stateDir, "a")
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"position": []byte("2"), "seen": []byte("new file")}, marks)
}

func TestABufferThatFillsBeforeTheSinkFailsIsWarnedOfOnce(t *testing.T) {
	var log bytes.Buffer
	r, err := tryOpen(afero.NewMemMapFs(), shipper.Options{
		Sources: []feed.Source{&counter{name: "a", lines: 100}}, Sink: &receiver{down: true}, MaxBuffer: 1, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	}, 0)
	require.NoError(t, err)
	for range 5 {
		_, _ = r.Step(t.Context()) // The sink's failures are expected.
	}
	assert.Equal(t, 1, strings.Count(log.String(), "the buffer is full"))
}
