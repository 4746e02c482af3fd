package identity

import (
	"os"
	"syscall"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"
)

func changed(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }

func born(file afero.File, _ os.FileInfo) int64 {
	handle, ok := file.(interface{ Fd() uintptr })
	var stat unix.Statx_t
	if !ok || unix.Statx(int(handle.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat) != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)
}

func inodeGeneration(file afero.File) uint32 {
	// FS_IOC_GETVERSION has the direction and the size of FS_IOC_GETFLAGS, which differ between processors.
	const getVersion = unix.FS_IOC_GETFLAGS&^0xffff | 'v'<<8 | 1
	handle, ok := file.(interface{ Fd() uintptr })
	if !ok {
		return 0
	}
	number, err := unix.IoctlGetUint32(int(handle.Fd()), getVersion)
	if err != nil {
		return 0
	}
	return number
}
