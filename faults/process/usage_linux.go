package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

func (t tree) usage() (u Usage, known bool) {
	// The supervisor's own time is no part of it, but that of the orphans that it reaped is.
	u.CPU = reapedTime(t.supervisor)
	for _, pid := range t.members() {
		// This is clock_getcpuclockid. Unlike /proc, the clock counts finer than in ticks.
		const scheduled = 2
		var spent unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|scheduled), &spent) != nil {
			continue
		}
		known = true
		u.CPU += time.Duration(spent.Nano()) + reapedTime(pid)
		u.PeakBytes += peakResident(pid)
	}
	return u, known
}

// reapedTime is the processor time of the children for which a process has waited.
func reapedTime(pid int) (spent time.Duration) {
	// The fields are counted from after the name, and a tick is the same on every Linux.
	const cutime, cstime, tick = 13, 14, 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > cstime {
		for _, field := range fields[cutime : cstime+1] {
			ticks, _ := strconv.Atoi(string(field))
			spent += time.Duration(ticks) * tick
		}
	}
	return spent
}

// peakResident does not use rusage, in which a child inherits its parent's peak.
func peakResident(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	amount, _, _ := bytes.Cut(rest, []byte("kB"))
	kibibytes, _ := strconv.ParseInt(string(bytes.TrimSpace(amount)), 10, 64)
	return kibibytes << 10
}
