package flow_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/flow"
)

// commitSize is the number of flow files in each of the benchmarks' commits.
const commitSize = 1000

func openReal(b *testing.B, options flow.Options) *flow.Repository {
	b.Helper()
	options.Queues = []string{"a"}
	r, err := flow.Open(afero.NewOsFs(), options)
	require.NoError(b, err)
	return r
}

func payload(n int) string { return fmt.Sprintf("%032d", n) }

// fill commits the flow files numbered from up to end.
func fill(b *testing.B, r *flow.Repository, from, end int) {
	b.Helper()
	for ; from < end; from += commitSize {
		s := r.Begin()
		var err error
		for n := from; n < from+commitSize && err == nil; n++ {
			f := s.Create()
			err = errors.Join(s.Update(f, "name", strconv.Itoa(n)), s.Write(f, strings.NewReader(payload(n))), s.Transfer(f, "a"))
		}
		require.NoError(b, errors.Join(err, s.Commit()))
	}
}

// circulate moves count flow files from the head of the queue to its back.
func circulate(b *testing.B, r *flow.Repository, count int) {
	b.Helper()
	for range count / commitSize {
		s := r.Begin()
		var err error
		for n := 0; n < commitSize && err == nil; n++ {
			var f *flow.File
			if f, err = s.Get("a"); err == nil {
				err = s.Transfer(f, "a")
			}
		}
		require.NoError(b, errors.Join(err, s.Commit()))
	}
}

// verify requires the queue to hold the first count flow files, in order.
func verify(b *testing.B, r *flow.Repository, count int) {
	b.Helper()
	n := 0
	require.NoError(b, r.Each("a", func(f flow.File, content io.Reader) error {
		text, err := io.ReadAll(content)
		if err == nil && (f.Attributes["name"] != strconv.Itoa(n) || string(text) != payload(n)) {
			err = fmt.Errorf("found %v with %q in place %d", f, text, n)
		}
		n++
		return err
	}))
	require.Equal(b, count, n)
}

// BenchmarkRecovery opens the same 1,000 flow files after different histories.
func BenchmarkRecovery(b *testing.B) {
	for b.Loop() {
		short, long, old := recovery(b, 0, 100_000), recovery(b, 0, 1_000_000), recovery(b, 900_000, 100_000)
		b.ReportMetric(short, "ms/100k")
		b.ReportMetric(long, "ms/1M")
		b.ReportMetric(old, "ms/900k+100k")
		b.ReportMetric(long/short, "journal-x10")
		b.ReportMetric(old/short, "history-x10")
	}
}

// recovery returns the median milliseconds of Open, given the number of
// transfers before and after the only checkpoint.
func recovery(b *testing.B, before, after int) float64 {
	b.Helper()
	options := flow.Options{Dir: b.TempDir(), CheckpointBytes: 1 << 40}
	r := openReal(b, options)
	fill(b, r, 0, commitSize)
	circulate(b, r, before)
	require.NoError(b, r.Checkpoint())
	circulate(b, r, after)
	require.NoError(b, r.Close())

	times := make([]time.Duration, 7)
	for i := range times {
		start := time.Now()
		r = openReal(b, options)
		times[i] = time.Since(start)
		verify(b, r, commitSize)
		require.NoError(b, r.Close())
	}
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkLongQueue weighs the live heap as one queue grows, after it has been
// recovered, and while it is taken from.
func BenchmarkLongQueue(b *testing.B) {
	for b.Loop() {
		options, empty := flow.Options{Dir: b.TempDir()}, liveMegabytes()
		r := openReal(b, options)
		fill(b, r, 0, 100_000)
		b.ReportMetric(liveMegabytes()-empty, "MB/100k")
		fill(b, r, 100_000, 1_000_000)
		b.ReportMetric(liveMegabytes()-empty, "MB/1M")
		require.NoError(b, r.Close())

		r = openReal(b, options)
		b.ReportMetric(liveMegabytes()-empty, "MB/1M-reopened")
		peak := 0.0
		for range 40 {
			circulate(b, r, 25_000)
			peak = max(peak, liveMegabytes()-empty)
		}
		b.ReportMetric(peak, "MB/1M-circulating")
		verify(b, r, 1_000_000)
		require.NoError(b, r.Close())
	}
}

func liveMegabytes() float64 {
	var stats runtime.MemStats
	// It takes two collections to empty a sync.Pool.
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}
