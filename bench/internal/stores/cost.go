package stores

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

// A cost is what this whole process spent on a piece of work.
type cost struct {
	elapsed, cpu time.Duration
	allocations  uint64
	// peakBytes is zero where the system cannot tell.
	peakBytes int64
}

// costOf runs work, once what ran before it has given its memory back.
func costOf(work func() error) (cost, error) {
	// It takes two collections to empty a sync.Pool.
	runtime.GC()
	debug.FreeOSMemory()
	peak := watchMemory()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpu, start := measure.CPUTime(), time.Now()
	err := work()
	spent := cost{elapsed: time.Since(start), cpu: measure.CPUTime() - cpu}
	runtime.ReadMemStats(&after)
	spent.allocations, spent.peakBytes = after.Mallocs-before.Mallocs, peak()
	return spent, err
}

func (c cost) values(records int) []measure.Value {
	perSecond := float64(records) / c.elapsed.Seconds()
	values := []measure.Value{
		measure.Rate(rate, perSecond),
		measure.Rate("MB/s", perSecond*RecordBytes/1e6),
		measure.Cost("CPU time", "s", c.cpu.Seconds()),
		measure.Cost("allocs/record", "allocs/record", float64(c.allocations*100/uint64(records))/100),
	}
	if c.peakBytes > 0 {
		values = append(values, measure.Cost("peak memory", "MiB", float64(c.peakBytes)/(1<<20)))
	}
	return values
}
