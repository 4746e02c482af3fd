package bench

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const gigabyte = 1_000_000_000

func BenchmarkScaleTenThousandFiles(b *testing.B) {
	measure(b, workload{files: 10_000, linesEach: 100})
}

func BenchmarkScaleBacklogOf5GB(b *testing.B) {
	measure(b, workload{files: 5, linesEach: gigabyte / lineBytes})
}

func measure(b *testing.B, w workload) {
	b.Helper()
	p := build(b)
	glob, size := w.write(b)
	b.SetBytes(size)
	var costs []cost
	for b.Loop() {
		costs = append(costs, p.ship(b, glob, w.audit(), nil))
	}
	reportPeaks(b, costs)
}

func reportPeaks(b *testing.B, costs []cost) {
	b.Helper()
	var peak cost
	for _, c := range costs {
		peak.residentMiB, peak.descriptors = max(peak.residentMiB, c.residentMiB), max(peak.descriptors, c.descriptors)
	}
	b.ReportMetric(peak.residentMiB, "peak-MiB")
	if peak.descriptors > 0 {
		b.ReportMetric(float64(peak.descriptors), "descriptors")
	}
}

// The line gets its LF only once all but its last pieces have arrived, since the
// end of an unterminated line rightly waits.
func BenchmarkScaleLineOf1GB(b *testing.B) {
	const lastPieces = 4 << 20
	p := build(b)
	path := writeLongLine(b, gigabyte)
	b.SetBytes(gigabyte)
	var costs []cost
	for b.Loop() {
		require.NoError(b, os.Truncate(path, gigabyte))
		terminate := sync.OnceFunc(func() {
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
			require.NoError(b, err)
			_, err = file.WriteString("\n")
			require.NoError(b, err)
			require.NoError(b, file.Close())
		})
		costs = append(costs, p.ship(b, path, &pieceAudit{size: gigabyte}, func(owed int) {
			if owed <= lastPieces {
				terminate()
			}
		}))
	}
	reportPeaks(b, costs)
}

func BenchmarkScaleTenTimesTheFiles(b *testing.B) {
	compare(b, workload{files: 1_000, linesEach: 100}, workload{files: 10_000, linesEach: 100})
}

func BenchmarkScaleTenTimesTheBytes(b *testing.B) {
	compare(b, workload{files: 1, linesEach: gigabyte / 10 / lineBytes}, workload{files: 1, linesEach: gigabyte / lineBytes})
}

// compare runs the two in turn, so that both meet the same machine, and reports
// the median ratios. Linear is 10.
func compare(b *testing.B, small, large workload) {
	b.Helper()
	const rounds = 3
	p := build(b)
	smallGlob, _ := small.write(b)
	largeGlob, _ := large.write(b)
	var elapsed, cpu []float64
	for b.Loop() {
		for range rounds {
			one, ten := p.ship(b, smallGlob, small.audit(), nil), p.ship(b, largeGlob, large.audit(), nil)
			elapsed, cpu = append(elapsed, ten.elapsed.Seconds()/one.elapsed.Seconds()), append(cpu, ten.cpu.Seconds()/one.cpu.Seconds())
		}
	}
	for unit, ratios := range map[string][]float64{"x-time": elapsed, "x-cpu": cpu} {
		slices.Sort(ratios)
		b.ReportMetric(ratios[len(ratios)/2], unit)
	}
}
