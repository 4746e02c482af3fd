package stepped

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/afero"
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
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	now, cpu := time.Now(), time.Duration(usage.Utime.Nano()+usage.Stime.Nano())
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
	err = w.Run(&Site{FS: afero.NewOsFs(), Dir: dir, Meter: took.Turn}, records)
	return took, errors.Join(err, os.RemoveAll(dir))
}
