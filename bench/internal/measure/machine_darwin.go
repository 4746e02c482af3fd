package measure

import "golang.org/x/sys/unix"

func hardware() (cpu string, memoryBytes int64) {
	// What is not known stays empty.
	cpu, _ = unix.Sysctl("machdep.cpu.brand_string")
	memory, _ := unix.SysctlUint64("hw.memsize")
	return cpu, int64(memory)
}

func filesystem(dir string) string {
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) != nil {
		return ""
	}
	return unix.ByteSliceToString(volume.Fstypename[:])
}
