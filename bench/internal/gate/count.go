package gate

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/faults"
)

// A Quantity is something that a workload uses.
type Quantity string

// The quantities.
const (
	records      Quantity = "records"
	syncs        Quantity = "syncs"
	calls        Quantity = "calls"
	bytesWritten Quantity = "bytes-written"
	bytesRead    Quantity = "bytes-read"
	allocations  Quantity = "allocations"
)

// A Count is how much of a quantity one run of a workload uses.
type Count struct {
	Workload string
	Quantity Quantity
	Amount   int64
}

// CountAll runs each workload on the simulated disk. Nothing else may be running in
// the process, since allocations are counted for the whole of it.
func CountAll(workloads []stepped.Workload) ([]Count, error) {
	// A sync.Pool is kept for each processor, and a collection empties it.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var counts []Count
	for _, w := range workloads {
		// A small run first pays for what a process sets up only once.
		_, err := count(w, 1)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.Name, err)
		}
		runtime.GC()
		runtime.GC() // Only the second empties the pools.
		m, err := count(w, w.Records)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.Name, err)
		}
		counts = append(counts,
			Count{w.Name, records, int64(w.Records)}, Count{w.Name, syncs, m.syncs}, Count{w.Name, calls, m.calls},
			Count{w.Name, bytesWritten, m.written}, Count{w.Name, bytesRead, m.read}, Count{w.Name, allocations, m.allocations})
	}
	return counts, nil
}

func count(w stepped.Workload, size int) (*meter, error) {
	m := &meter{}
	env := &stepped.Env{Dir: "/", Meter: m.turn}
	env.FS = meteredFS{faults.New(faults.Options{Now: env.Now}).Process(faults.ProcessOptions{BeforeAny: m.call}), m}
	return m, w.Run(env, size)
}

// A meter counts while it is on.
type meter struct {
	syncs, calls, written, read, allocations int64

	on    bool
	stats runtime.MemStats
}

func (m *meter) turn(on bool) {
	before := m.stats.Mallocs
	if runtime.ReadMemStats(&m.stats); m.on {
		m.allocations += int64(m.stats.Mallocs - before)
	}
	m.on = on
}

// inDisk leaves out what the simulated disk allocates, until [meter.outOfDisk].
func (m *meter) inDisk() *meter {
	if m.on {
		m.turn(true)
	}
	return m
}

func (m *meter) outOfDisk() {
	if m.on {
		runtime.ReadMemStats(&m.stats)
	}
}

func (m *meter) call(c faults.Call) {
	m.add(&m.calls, 1)
	if c.Op == faults.OpSync || c.Op == faults.OpSyncDir {
		m.add(&m.syncs, 1)
	}
}

func (m *meter) add(to *int64, n int) {
	if m.on {
		*to += int64(n)
	}
}
