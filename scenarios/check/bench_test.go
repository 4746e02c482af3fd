package check

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// measure runs f, and gives its time and the most heap in use meanwhile.
func measure(f func()) (took time.Duration, peakMB float64) {
	runtime.GC()
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	done, peak := make(chan struct{}), make(chan uint64)
	go func() {
		for most := uint64(0); ; {
			metrics.Read(heap)
			most = max(most, heap[0].Value.Uint64())
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	began := time.Now()
	f()
	took = time.Since(began)
	close(done)
	return took, float64(<-peak) / 1e6
}

// BenchmarkCheck has 8 clients and a crash every 300 calls or so, which leaves about
// one append in a hundred of unknown outcome. The heap includes the history.
func BenchmarkCheck(b *testing.B) {
	const clients, crashEvery = 8, 1000
	check := func(checker Checker, source *generator, calls int) (time.Duration, float64) {
		events := source.run(calls, crashEvery)
		return measure(func() { require.True(b, isClean(checker.Check(events, spec.Claims{}))) })
	}
	for name, store := range stores {
		b.Run(name+"/million", func(b *testing.B) {
			for b.Loop() {
				tenth, _ := check(store.checker, store.generate(1, clients), 100_000)
				whole, peak := check(store.checker, store.generate(1, clients), 1_000_000)
				b.ReportMetric(whole.Seconds(), "s")
				b.ReportMetric(float64(whole)/float64(tenth), "x-the-time-of-100k")
				b.ReportMetric(peak, "peak-MB")
			}
		})
	}
	b.Run("log/memory", func(b *testing.B) {
		// Left alone, the collector lets garbage grow as large as the history.
		defer debug.SetGCPercent(debug.SetGCPercent(10))
		for b.Loop() {
			events := logGenerator(1, clients).run(1_000_000, crashEvery)
			_, before := measure(func() {})
			_, peak := measure(func() { require.True(b, isClean(Log.Check(events, spec.Claims{}))) })
			b.ReportMetric(before, "history-MB")
			b.ReportMetric(peak, "peak-MB")
		}
	})
	b.Run("log/against-unsplit-porcupine", func(b *testing.B) {
		for b.Loop() {
			ours, _ := check(Log, logGenerator(1, clients), 100_000)
			// It is given the unknown outcomes resolved, or it would never finish.
			log := readCalls(logGenerator(1, clients).run(100_000, crashEvery)).partitions()[0].problem()
			theirs, peak := measure(func() {
				result, _ := log.search(0)
				require.Equal(b, porcupine.Ok, result)
			})
			b.ReportMetric(float64(theirs)/float64(ours), "x-faster")
			b.ReportMetric(peak, "its-peak-MB")
		}
	})
}
