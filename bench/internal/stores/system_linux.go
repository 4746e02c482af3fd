package stores

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", syscall.Fdatasync(int(file.Fd())))
}

// watchMemory returns a function that gives the process's largest resident size since
// now, or zero if the kernel would not forget the earlier peak.
func watchMemory() (peak func() int64) {
	const resetPeak = "5"
	if os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0) != nil {
		return func() int64 { return 0 }
	}
	return func() (kibibytes int64) {
		status, _ := os.ReadFile("/proc/self/status")
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		_, _ = fmt.Sscan(line, &kibibytes)
		return kibibytes << 10
	}
}
