package measure

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Machine describes this machine, and the filesystem that holds dir.
func Machine(dir string) *spec.Machine {
	m := &spec.Machine{OS: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.GOMAXPROCS(0), Go: runtime.Version()}
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		m.Kernel = unix.ByteSliceToString(system.Release[:])
	}
	m.CPU, m.MemoryBytes = hardware()
	m.Filesystem = filesystem(dir)
	m.InMemory = m.Filesystem == "tmpfs" || m.Filesystem == "ramfs"
	return m
}

func describe(m spec.Machine) string {
	parts := []string{m.CPU, fmt.Sprintf("%d cores", m.Cores), "", strings.TrimSpace(m.OS + " " + m.Kernel), m.Filesystem, m.Go}
	if m.MemoryBytes > 0 {
		parts[2] = fmt.Sprintf("%.0f GiB", float64(m.MemoryBytes)/(1<<30))
	}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ") + "."
	if m.InMemory {
		text += " THE FILES WERE IN MEMORY, where a sync costs nothing: these are not a disk's figures."
	}
	return text
}

// CPUTime is what this whole process has used so far, in user code and in the kernel.
func CPUTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
