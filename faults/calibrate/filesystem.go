package calibrate

import (
	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/calibrate/loop"
)

// A filesystem is a real one, with the profiles that claim to cover it.
type filesystem struct {
	name      string
	format    loop.Format
	mustAllow []faults.Profile
	// countsKinds lets its states count as seen on ext4.
	countsKinds bool
}

// Left alone, mkfs.ext4 would give so small an image 1 KiB blocks, and the kernel
// would zero its inode tables in the background of the cases.
var ext4Mkfs = []string{"-q", "-T", "default", "-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0"}

var filesystems = []filesystem{
	{
		name: "ext4", format: loop.Format{Type: "ext4", Mkfs: ext4Mkfs},
		mustAllow: []faults.Profile{faults.Ext4, faults.Posix}, countsKinds: true,
	},
	{
		name: "ext4-writeback", format: loop.Format{Type: "ext4", Mkfs: ext4Mkfs, Options: "noauto_da_alloc,data=writeback"},
		mustAllow: []faults.Profile{faults.Posix},
	},
	{name: "xfs", format: loop.Format{Type: "xfs", Mkfs: []string{"-q"}}, mustAllow: []faults.Profile{faults.Posix}},
}
