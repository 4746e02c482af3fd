package stepped

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

// A Stopwatch adds up the time for which it is on.
type Stopwatch struct {
	// CPU is that of the whole process, in user code and in the kernel.
	Elapsed, CPU time.Duration

	since    time.Time
	cpuSince time.Duration
}

// Turn turns it on or off.
func (w *Stopwatch) Turn(on bool) {
	now, cpu := time.Now(), measure.CPUTime()
	if !on {
		w.Elapsed, w.CPU = w.Elapsed+now.Sub(w.since), w.CPU+cpu-w.cpuSince
	}
	w.since, w.cpuSince = now, cpu
}

// Time runs the workload on the real disk, in a temporary directory.
func (w Workload) Time(records int) (took Stopwatch, err error) {
	dir, err := os.MkdirTemp("", "shipwreck-stepped-")
	if err != nil {
		return took, fmt.Errorf("making a directory for %s: %w", w.Name, err)
	}
	err = w.Run(&Env{FS: afero.NewOsFs(), Dir: dir, Meter: took.Turn}, records)
	return took, errors.Join(err, os.RemoveAll(dir))
}
