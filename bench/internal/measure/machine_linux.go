package measure

import (
	"fmt"
	"os"
	"regexp"

	"golang.org/x/sys/unix"
)

func hardware() (cpu string, memoryBytes int64) {
	info, _ := os.ReadFile("/proc/cpuinfo") // What is not known stays empty.
	if found := regexp.MustCompile(`(?m)^model name\s*: (.*)`).FindSubmatch(info); found != nil {
		cpu = string(found[1])
	}
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil {
		memoryBytes = int64(system.Totalram) * int64(system.Unit)
	}
	return cpu, memoryBytes
}

func filesystem(dir string) string {
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) != nil {
		return ""
	}
	names := map[uint32]string{
		unix.EXT4_SUPER_MAGIC: "ext4", unix.XFS_SUPER_MAGIC: "xfs", unix.BTRFS_SUPER_MAGIC: "btrfs", unix.F2FS_SUPER_MAGIC: "f2fs",
		unix.TMPFS_MAGIC: "tmpfs", unix.RAMFS_MAGIC: "ramfs", unix.OVERLAYFS_SUPER_MAGIC: "overlayfs",
		unix.NFS_SUPER_MAGIC: "nfs", unix.FUSE_SUPER_MAGIC: "fuse",
	}
	if name, known := names[uint32(volume.Type)]; known {
		return name
	}
	return fmt.Sprintf("filesystem %#x", volume.Type)
}
