package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/bench/internal/traffic"
)

const gigabyte = 1_000_000_000

func files(count int) traffic.Backlog {
	return traffic.Backlog{Text: traffic.Plain(200), Files: count, LinesEach: 100}
}

func backlogOf(size int64) traffic.Backlog { return traffic.NewBacklog(traffic.Plain(200), 1, size) }

func (p program) shipBacklog(b *testing.B, logs string, backlog traffic.Backlog) cost {
	b.Helper()
	return p.ship(b, filepath.Join(logs, "*.log"), lineAudit{backlog.Audit(true)}, nil)
}

func BenchmarkScaleTenThousandFiles(b *testing.B) {
	alone(b, files(10_000))
}

// The files have been shipped, and nothing writes to them.
func BenchmarkScaleIdle(b *testing.B) {
	const settling, watched = 5 * time.Second, 30 * time.Second
	if runtime.GOOS != "linux" {
		b.Skip("a running process's CPU time is read from /proc")
	}
	p, backlog := build(b), files(10_000)
	logs := write(b, backlog)
	for b.Loop() {
		p.ship(b, filepath.Join(logs, "*.log"), lineAudit{backlog.Audit(true)}, func(owed int, proc string) {
			if owed == 0 {
				time.Sleep(settling)
				before := cpuTime(b, proc)
				time.Sleep(watched)
				b.ReportMetric(100*(cpuTime(b, proc)-before).Seconds()/watched.Seconds(), "%-of-a-core")
			}
		})
	}
}

// cpuTime adds up the threads of a process, in nanoseconds and not in the clock's ticks.
func cpuTime(b *testing.B, proc string) (total time.Duration) {
	b.Helper()
	threads, err := filepath.Glob(proc + "task/*/schedstat")
	require.NoError(b, err)
	require.NotEmpty(b, threads)
	for _, thread := range threads {
		var spent time.Duration
		text, err := os.ReadFile(thread)
		require.NoError(b, err)
		_, err = fmt.Sscan(string(text), &spent)
		require.NoError(b, err)
		total += spent
	}
	return total
}

func BenchmarkScaleBacklogOf5GB(b *testing.B) {
	alone(b, backlogOf(5*gigabyte))
}

func alone(b *testing.B, backlog traffic.Backlog) {
	b.Helper()
	p := build(b)
	logs := write(b, backlog)
	b.SetBytes(backlog.Bytes())
	var costs []cost
	for b.Loop() {
		costs = append(costs, p.shipBacklog(b, logs, backlog))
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
		costs = append(costs, p.ship(b, path, &pieceAudit{size: gigabyte}, func(owed int, _ string) {
			if owed <= lastPieces {
				terminate()
			}
		}))
	}
	reportPeaks(b, costs)
}

func BenchmarkScaleTenTimesTheFiles(b *testing.B) {
	compare(b, files(1_000), files(10_000))
}

func BenchmarkScaleTenTimesTheBytes(b *testing.B) {
	compare(b, backlogOf(gigabyte/10), backlogOf(gigabyte))
}

// compare runs the two in turn, so that both meet the same machine, and reports
// the median ratios. Linear is 10.
func compare(b *testing.B, small, large traffic.Backlog) {
	b.Helper()
	const rounds = 3
	p := build(b)
	smallLogs, largeLogs := write(b, small), write(b, large)
	var elapsed, cpu []float64
	for b.Loop() {
		for range rounds {
			one, ten := p.shipBacklog(b, smallLogs, small), p.shipBacklog(b, largeLogs, large)
			elapsed, cpu = append(elapsed, ten.elapsed.Seconds()/one.elapsed.Seconds()), append(cpu, ten.cpu.Seconds()/one.cpu.Seconds())
		}
	}
	for unit, ratios := range map[string][]float64{"x-time": elapsed, "x-cpu": cpu} {
		median, _, _ := measure.Spread(ratios)
		b.ReportMetric(median, unit)
	}
}
