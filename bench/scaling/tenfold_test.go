package scaling

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/stepped"
)

// A job does work of some size, and says how long the part that matters took.
type job func(size int) stepped.Stopwatch

// tenfold takes the two sizes in turn, so that both meet the same machine, and reports
// the median round. The small size is done ten times on end, or it could finish before
// the collector had to clear up after it.
func tenfold(b *testing.B, size int, do job) {
	b.Helper()
	const rounds = 3
	var cpu, elapsed []float64
	var large stepped.Stopwatch
	for b.Loop() {
		for range rounds {
			var small stepped.Stopwatch
			runtime.GC()
			for range 10 {
				took := do(size)
				small.CPU, small.Elapsed = small.CPU+took.CPU/10, small.Elapsed+took.Elapsed/10
			}
			runtime.GC()
			large = do(10 * size)
			cpu = append(cpu, large.CPU.Seconds()/small.CPU.Seconds())
			elapsed = append(elapsed, large.Elapsed.Seconds()/small.Elapsed.Seconds())
		}
	}
	for unit, ratios := range map[string][]float64{"x-cpu": cpu, "x-time": elapsed} {
		median, _, _ := measure.Spread(ratios)
		b.ReportMetric(median, unit)
	}
	b.ReportMetric(float64(large.CPU.Nanoseconds()), "ns/op")
}

func timed(work func()) (took stepped.Stopwatch) {
	took.Turn(true)
	work()
	took.Turn(false)
	return took
}

// BenchmarkControl fills a map, which is linear. What it takes above 10 is the cost of
// outgrowing the processor's caches, which the others pay too.
func BenchmarkControl(b *testing.B) {
	tenfold(b, 20_000, func(size int) stepped.Stopwatch {
		return timed(func() {
			records := map[string][]byte{}
			for i := range size {
				records[strconv.Itoa(i)] = make([]byte, 200)
			}
		})
	})
}

// BenchmarkReference runs on the real disk. ship/files and ship/spool have ten times
// the files.
func BenchmarkReference(b *testing.B) {
	for _, w := range stepped.All() {
		b.Run(w.Name, func(b *testing.B) {
			tenfold(b, w.Records, func(size int) stepped.Stopwatch {
				took, err := w.Time(size)
				require.NoError(b, err)
				return took
			})
		})
	}
}
