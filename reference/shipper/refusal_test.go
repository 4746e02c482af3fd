package shipper_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

var (
	errBad    = errors.New("the receiver says no")
	suspicion = []shipper.Cause{shipper.Refused, shipper.Unexplained}
)

// A backlogSource is a source of given lines, a hundred a batch.
type backlogSource struct {
	counter
	bodies []string
}

func (p *backlogSource) Next() (feed.Batch, bool, error) {
	var run feed.Run
	for ; len(run.Records) < 100 && p.position < len(p.bodies); p.position++ {
		run.Records = append(run.Records, feed.Record{Body: []byte(p.bodies[p.position])})
	}
	if run.Records == nil {
		return feed.Batch{}, false, nil
	}
	mark := feed.Mark{Key: "position", Value: fmt.Append(nil, p.position)}
	return feed.Batch{Runs: []feed.Run{run}, Marks: []feed.Mark{mark}}, p.position < len(p.bodies), nil
}

// mixed makes runs of good and bad lines in turn.
func mixed(counts ...int) (all, good, bad []string) {
	for i, count := range counts {
		for range count {
			if i%2 == 0 {
				good = append(good, fmt.Sprint("good-", len(all)))
				all = append(all, good[len(good)-1])
			} else {
				bad = append(bad, fmt.Sprint("bad-", len(all)))
				all = append(all, bad[len(bad)-1])
			}
		}
	}
	return all, good, bad
}

// A refusingSink fails any delivery with a bad line. It drops repeats first, by the
// highest number of each stream, which is the way that a wrong order harms most.
type refusingSink struct {
	cause shipper.Cause
	// fails, if set, fails deliveries for other reasons.
	fails             func(shipper.Delivery) bool
	next              map[string]uint64
	bodies            []string
	attempts, repeats int
	notify            func(string)
}

func (p *refusingSink) Deliver(_ context.Context, d shipper.Delivery) error {
	p.attempts++
	var bodies []string
	for _, run := range d.Runs {
		for _, record := range run.Records {
			bodies = append(bodies, string(record.Body))
		}
	}
	seen := min(max(p.next[d.Stream], d.Sequence)-d.Sequence, uint64(len(bodies)))
	bodies = bodies[seen:]
	if p.fails != nil && p.fails(d) || slices.ContainsFunc(bodies, func(body string) bool { return strings.HasPrefix(body, "bad") }) {
		return &shipper.DeliveryError{Err: errBad, Cause: p.cause}
	}
	p.repeats += int(seen)
	for i, body := range bodies {
		if p.take(d.Stream, d.Sequence+seen+uint64(i), body); p.notify != nil {
			p.notify(fmt.Sprint(d.Stream, " ", d.Sequence+seen+uint64(i), " ", body))
		}
	}
	return nil
}

func (p *refusingSink) take(stream string, sequence uint64, body string) {
	if p.next == nil {
		p.next = map[string]uint64{}
	}
	p.next[stream], p.bodies = sequence+1, append(p.bodies, body)
}

func setAside(fs afero.Fs) (bodies []string) {
	paths, _ := afero.Glob(fs, filepath.Join(shipper.RefusedDir(stateDir), "[^.]*"))
	for _, path := range paths {
		text, _ := afero.ReadFile(fs, path)
		body, whole := strings.CutSuffix(string(text), "\n")
		if !whole {
			body += " (cut)"
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// drain does what one run of `ship --once` does, on a clock that takes no time.
func drain(t *testing.T, fs afero.Fs, options shipper.Options, bodies []string) (stats shipper.Stats, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options.StateDir, options.Sources = stateDir, []feed.Source{&backlogSource{bodies: bodies}}
		s, openErr := shipper.Open(fs, options)
		require.NoError(t, openErr)
		err, stats = s.Drain(t.Context()), s.Stats()
		require.NoError(t, s.Close())
	})
	return stats, err
}

func TestADeliveryThatKeepsFailingIsMadeSmaller(t *testing.T) {
	all, _, _ := mixed(20_000)
	for _, cause := range append(suspicion, shipper.Unavailable) {
		fs := afero.NewMemMapFs()
		_, err := drain(t, fs, shipper.Options{Sink: &receiver{down: true}}, all)
		require.ErrorIs(t, err, errOutage, "the backlog is from before a restart")

		sink := &refusingSink{cause: cause, fails: func(d shipper.Delivery) bool { return d.Len() > 300 }}
		stats, err := drain(t, fs, shipper.Options{Sink: sink}, all)
		require.NoError(t, err)
		assert.True(t, slices.Equal(all, sink.bodies))
		assert.Zero(t, sink.repeats)
		assert.Less(t, stats.SinkErrors, stats.Deliveries/3, "the limit is remembered")
		assert.Less(t, stats.Deliveries, uint64(2*20_000/300))
	}
}

func TestDeliveriesGrowAgainWhenTheTroubleIsOver(t *testing.T) {
	all, _, _ := mixed(40_000)
	for _, failures := range []int{5, 15} {
		sink := &refusingSink{cause: shipper.Refused}
		sink.fails = func(shipper.Delivery) bool { return sink.attempts <= failures }
		stats, err := drain(t, afero.NewMemMapFs(), shipper.Options{Sink: sink}, all)
		require.NoError(t, err)
		assert.Len(t, sink.bodies, len(all))
		assert.Less(t, stats.Deliveries, uint64(40_000/100+20))
	}
}

func TestBadRecordsAreSetAsideAndTheRestGoOnInOrder(t *testing.T) {
	for name, counts := range map[string][]int{
		"in the middle": {70, 1, 80}, "first": {0, 1, 150}, "last": {150, 1}, "last but one": {90, 1, 1},
		"in a row": {20, 30, 20}, "the last few": {60, 3}, "every other": slices.Repeat([]int{1}, 61),
	} {
		for _, cause := range suspicion {
			name := fmt.Sprint(name, ", cause ", cause)
			var log bytes.Buffer
			all, good, bad := mixed(counts...)
			fs, sink := afero.NewMemMapFs(), &refusingSink{cause: cause}
			stats, err := drain(t, fs, shipper.Options{Sink: sink, Logger: slog.New(slog.NewTextHandler(&log, nil))}, all)
			require.NoError(t, err, name)
			assert.Equal(t, good, sink.bodies, name)
			assert.Equal(t, bad, setAside(fs), name)
			assert.Equal(t, []int{len(good), len(bad), 0, 0},
				[]int{int(stats.RecordsDelivered), int(stats.RecordsSetAside), int(stats.BacklogRecords), sink.repeats}, name)
			assert.Equal(t, len(bad), strings.Count(log.String(), " path=/state/refused/"), name)
		}
	}
}

func TestAGoodRecordIsFoundBehindManyBadOnes(t *testing.T) {
	all, good, bad := mixed(0, 700, 10, 5, 1)
	fs, sink := afero.NewMemMapFs(), &refusingSink{cause: shipper.Refused}
	_, err := drain(t, fs, shipper.Options{Sink: sink}, all)
	require.NoError(t, err)
	assert.ElementsMatch(t, good, sink.bodies)
	assert.Equal(t, bad, setAside(fs))

	all, good, bad = mixed(0, 200, 1, 200)
	fs, sink = afero.NewMemMapFs(), &refusingSink{cause: shipper.Refused}
	stats, err := drain(t, fs, shipper.Options{Sink: sink}, all)
	require.ErrorIs(t, err, errBad)
	assert.Equal(t, good, sink.bodies, "no leap meets this one")
	assert.Equal(t, bad[:200], setAside(fs))
	assert.EqualValues(t, 200, stats.BacklogRecords, "the rest look like a receiver that has begun to refuse everything")

	all, good, bad = mixed(0, 150, 10)
	fs, sink = afero.NewMemMapFs(), &refusingSink{cause: shipper.Unexplained}
	_, err = drain(t, fs, shipper.Options{Sink: sink}, all)
	require.ErrorIs(t, err, errBad)
	_, err = drain(t, fs, shipper.Options{Sink: sink}, all)
	require.NoError(t, err, "the next run searches on from there")
	assert.Equal(t, good, sink.bodies)
	assert.Equal(t, bad, setAside(fs))
}

func TestABadRecordOnItsOwnStaysUntilAnotherIsTaken(t *testing.T) {
	for _, cause := range suspicion {
		all, good, bad := mixed(0, 1, 3)
		fs, sink := afero.NewMemMapFs(), &refusingSink{cause: cause}
		stats, err := drain(t, fs, shipper.Options{Sink: sink}, all[:1])
		require.ErrorIs(t, err, errBad)
		assert.EqualValues(t, 1, stats.BacklogRecords)
		assert.Empty(t, setAside(fs))
		// It fills the buffer, which must not keep the others from being read.
		_, err = drain(t, fs, shipper.Options{Sink: sink, MaxBuffer: 1}, all)
		require.NoError(t, err)
		assert.Equal(t, good, sink.bodies)
		assert.Equal(t, bad, setAside(fs))
	}
}

func TestAReceiverThatRefusesEverythingDrainsNothing(t *testing.T) {
	all, _, _ := mixed(9000)
	for _, cause := range append(suspicion, shipper.Unavailable) {
		for _, takesFirst := range []int{0, 1} {
			fs, sink := afero.NewMemMapFs(), &refusingSink{cause: cause}
			sink.fails = func(shipper.Delivery) bool { return sink.attempts > takesFirst }
			stats, err := drain(t, fs, shipper.Options{Sink: sink}, all)
			require.ErrorIs(t, err, errBad)
			assert.EqualValues(t, 9000-100*takesFirst, stats.BacklogRecords)
			assert.Less(t, sink.attempts, 400)

			sink.fails = nil
			_, err = drain(t, fs, shipper.Options{Sink: sink}, all)
			require.NoError(t, err)
			assert.True(t, slices.Equal(all, sink.bodies))
			assert.Empty(t, setAside(fs))
		}
	}
}

func TestAnOutageThatEndsAtAnyRequestLosesAndRepeatsNothing(t *testing.T) {
	all, _, _ := mixed(250)
	for _, cause := range suspicion {
		for failures := range 70 {
			fs, sink := afero.NewMemMapFs(), &refusingSink{cause: cause}
			sink.fails = func(shipper.Delivery) bool { return sink.attempts <= failures }
			_, err := drain(t, fs, shipper.Options{Sink: sink}, all)
			require.NoError(t, err)
			require.Equal(t, slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(sink.bodies)), failures)
			require.Zero(t, sink.repeats)
		}
	}
}

func TestAReceiverThatFailsAtRandomGetsEverything(t *testing.T) {
	all, _, _ := mixed(3000)
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		sink := &refusingSink{cause: shipper.Unexplained, fails: func(shipper.Delivery) bool { return random.IntN(2) == 0 }}
		r := open(t, afero.NewMemMapFs(), sink, &backlogSource{bodies: all})
		for range 1000 {
			if busy, _ := r.Step(t.Context()); !busy {
				r.now = r.now.Add(time.Second)
			}
		}
		require.Equal(t, slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(sink.bodies)), seed)
	}
}

func TestRetryAfterOutlastsMaxBackoff(t *testing.T) {
	for _, cause := range append(suspicion, shipper.Unavailable) {
		attempts := 0
		r := open(t, afero.NewMemMapFs(), sinkFunc(func(context.Context, shipper.Delivery) error {
			attempts++
			return &shipper.DeliveryError{Err: errBad, Cause: cause, RetryAfter: 30 * time.Second}
		}), &counter{name: "a", lines: 20})
		for range 85 {
			_, _ = r.Step(t.Context())
			r.now = r.now.Add(time.Second)
		}
		assert.Equal(t, 3, attempts)
	}
}

func TestAStopBetweenAnyTwoStepsRepeatsNothing(t *testing.T) {
	all, good, bad := mixed(5, 2, 9)
	for _, cause := range suspicion {
		for steps := range 45 {
			fs, sink := afero.NewMemMapFs(), &refusingSink{cause: cause}
			r := open(t, fs, sink, &backlogSource{bodies: all})
			for range steps {
				_, _ = r.Step(t.Context())
				r.now = r.now.Add(5 * time.Second)
			}
			require.NoError(t, r.Close())
			_, err := drain(t, fs, shipper.Options{Sink: sink}, all)
			require.NoError(t, err)
			require.Equal(t, good, sink.bodies, steps)
			require.Equal(t, bad, setAside(fs), steps)
			require.Zero(t, sink.repeats, steps)
		}
	}
}

func TestEachRecordIsDeliveredOrSetAsideThroughAnyCrash(t *testing.T) {
	all, good, bad := mixed(1, 2, 2)
	run := func(fs afero.Fs, sink *refusingSink) error {
		r, err := tryOpen(fs, shipper.Options{Sources: []feed.Source{&backlogSource{bodies: all}}, Sink: sink}, 0)
		if err != nil {
			return err
		}
		for range 8 {
			_ = r.settle()
		}
		return errors.Join(r.settle(), r.Close())
	}
	report, err := faults.Explore(faults.Experiment{
		Limit: faults.Limit{States: 10},
		Workload: func(fs afero.Fs, delivered func(string)) error {
			return run(fs, &refusingSink{cause: shipper.Refused, notify: delivered})
		},
		Check: func(fs afero.Fs, delivered []string) error {
			sink := &refusingSink{cause: shipper.Refused}
			for _, record := range delivered {
				var stream, body string
				var sequence uint64
				if _, err := fmt.Sscan(record, &stream, &sequence, &body); err != nil {
					return err
				}
				sink.take(stream, sequence, body)
			}
			if err := run(fs, sink); err != nil {
				return err
			}
			if !slices.Equal(good, sink.bodies) || !slices.Equal(bad, setAside(fs)) {
				return fmt.Errorf("%v arrived, and %v were set aside", sink.bodies, setAside(fs))
			}
			return nil
		},
	})
	require.NoError(t, err)
	require.NoError(t, report.Err())
	t.Log(report)
}

func TestARecordThatCannotBeSetAsideStaysInTheBacklog(t *testing.T) {
	all, good, bad := mixed(1, 1, 2)
	fs, sink := faults.New(faults.Options{}).Process(faults.ProcessOptions{}), &refusingSink{cause: shipper.Refused}
	require.NoError(t, fs.MkdirAll(stateDir, 0o750))
	require.NoError(t, afero.WriteFile(fs, shipper.RefusedDir(stateDir), nil, 0o640))
	_, err := drain(t, fs, shipper.Options{Sink: sink}, all)
	require.ErrorContains(t, err, "set record 1 aside")
	require.NoError(t, fs.Remove(shipper.RefusedDir(stateDir)))
	_, err = drain(t, fs, shipper.Options{Sink: sink}, all)
	require.NoError(t, err)
	assert.Equal(t, good, sink.bodies)
	assert.Equal(t, bad, setAside(fs))
}

// The batches in testdata/v1 were stored whole, by a release that never split one.
func TestAVersion1BacklogCanBeSplitAndSetAside(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1"))))
	fs, sink := afero.NewBasePathFs(afero.NewOsFs(), dir), &refusingSink{cause: shipper.Refused}
	sink.fails = func(d shipper.Delivery) bool { return d.Len() > 1 || string(d.Runs[0].Records[0].Body) == "two" }
	_, err := drain(t, fs, shipper.Options{Sink: sink}, nil)
	require.NoError(t, err)
	assert.Len(t, sink.bodies, 2)
	assert.Equal(t, []string{"two"}, setAside(fs))
	headers, err := afero.Glob(fs, stateDir+"/refused/.*.headers")
	require.NoError(t, err)
	require.Len(t, headers, 1)
	text, err := afero.ReadFile(fs, headers[0])
	require.NoError(t, err)
	assert.JSONEq(t, `{"file": "/logs/app"}`, string(text))
}
