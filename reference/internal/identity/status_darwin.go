package identity

import (
	"os"
	"syscall"

	"github.com/spf13/afero"
)

func changed(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }

func born(_ afero.File, info os.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Birthtimespec.Sec > 0 {
		return stat.Birthtimespec.Nano()
	}
	return 0
}

func inodeGeneration(afero.File) uint32 { return 0 }
