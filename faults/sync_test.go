package faults_test

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

var (
	onePage  = strings.Repeat("a", 4096)
	twoPages = "f=" + onePage + "a"
)

func renamed(r *rig) { r.given("f=a"); r.ok(r.fs.Rename("f", "g")) }

var syncLitmus = []litmus{
	{
		name:    "fdatasync saves the bytes and the size",
		run:     func(r *rig) { r.given("f=ab"); r.truncate("f", 1); r.append("f", "cd"); r.syncData("f") },
		journal: []string{"f=acd"},
	},
	{
		name:    "fdatasync of a new file",
		run:     func(r *rig) { r.append("f", ""); r.syncData("f") },
		journal: []string{"f="},
		posix:   []string{""},
	},
	{
		name:    "fdatasync does not save a rename",
		run:     func(r *rig) { renamed(r); r.syncData("g") },
		journal: []string{"f=a", "g=a"},
		hostile: []string{"", "f=a g=a"},
	},
	{
		name:    "fdatasync does not save a link",
		run:     func(r *rig) { r.given("f=a"); r.ok(r.fs.Link("f", "g")); r.syncData("g") },
		journal: []string{"f=a", "f=a g=a"},
	},
	{
		name:    "rename, overwrite and fdatasync",
		run:     func(r *rig) { renamed(r); r.overwrite("g", 0, "b"); r.syncData("g") },
		journal: []string{"g=b"},
		ext4:    []string{"f=b"},
		hostile: []string{"", "f=b g=b"},
	},
	{
		name:    "rename, append and fdatasync",
		run:     func(r *rig) { renamed(r); r.append("g", "b"); r.syncData("g") },
		journal: []string{"g=ab"},
		posix:   []string{"f=ab"},
		hostile: []string{"", "f=ab g=ab"},
	},
	{
		name: "rename, fill reserved space and fdatasync",
		run: func(r *rig) {
			r.append("f", "")
			r.fallocate("f", 0, 0, 1)
			r.disk.Sync()
			r.ok(r.fs.Rename("f", "g"))
			r.overwrite("g", 0, "b")
			r.syncData("g")
		},
		journal: []string{"g=b"},
		posix:   []string{"f=b"},
		hostile: []string{"", "f=b g=b"},
	},
	{
		name:    "fdatasync of a directory",
		run:     func(r *rig) { renamed(r); r.syncData("/") },
		journal: []string{"g=a"},
	},
	{
		name:    "rename and O_DSYNC",
		run:     func(r *rig) { renamed(r); r.writeSynced("g", syscall.O_DSYNC, 0, "b") },
		journal: []string{"g=b"},
		ext4:    []string{"f=b"},
		hostile: []string{"", "f=b g=b"},
	},
	{
		name:    "rename and O_SYNC",
		run:     func(r *rig) { renamed(r); r.writeSynced("g", os.O_SYNC, 0, "b") },
		journal: []string{"g=b"},
		posix:   []string{"f=b"},
		hostile: []string{"", "f=b g=b"},
	},
	{
		name: "O_DSYNC in another page",
		run: func(r *rig) {
			r.given(twoPages)
			r.overwrite("f", 4096, "b")
			r.writeSynced("f", syscall.O_DSYNC, 0, "c")
		},
		journal: []string{"f=ca*4095,b"},
		ext4:    []string{"f=ca*4096"},
		hostile: []string{"f=ca*4095,?"},
	},
	{
		name:    "O_SYNC in another page",
		run:     func(r *rig) { r.given(twoPages); r.overwrite("f", 4096, "b"); r.writeSynced("f", os.O_SYNC, 0, "c") },
		journal: []string{"f=ca*4095,b"},
		ext4:    []string{"f=ca*4096"},
		hostile: []string{"f=ca*4095,?"},
	},
	{
		name: "O_DSYNC in the same page",
		run: func(r *rig) {
			r.given(twoPages)
			r.overwrite("f", 4095, "b")
			r.writeSynced("f", syscall.O_DSYNC, 0, "c")
		},
		journal: []string{"f=ca*4094,ba"},
	},
	{
		name: "O_DSYNC after a plain append",
		run: func(r *rig) {
			r.given("f=" + onePage[1:])
			r.append("f", "b")
			r.writeSynced("f", syscall.O_DSYNC, 4096, "c")
		},
		journal: []string{"f=a*4095,bc"},
		ext4:    []string{"f=a*4095,0c"},
		posix:   []string{"f=a*4095,?c"},
		hostile: []string{"f=a*3584,?*512,c"},
	},
	{
		name:    "O_DSYNC below a plain append",
		run:     func(r *rig) { r.given("f=" + onePage); r.append("f", "b"); r.writeSynced("f", syscall.O_DSYNC, 0, "c") },
		journal: []string{"f=ca*4095,b"},
		ext4:    []string{"f=ca*4095", "f=ca*4095,0"},
		posix:   []string{"f=ca*4095,?"},
	},
	{
		name: "O_DSYNC saves a truncation",
		run: func(r *rig) {
			r.given(twoPages + onePage)
			r.truncate("f", 4097)
			r.writeSynced("f", syscall.O_DSYNC, 0, "c")
		},
		journal: []string{"f=ca*4096"},
		hostile: []string{"f=ca*4095,?"},
	},
	{
		name:    "punch a hole",
		run:     func(r *rig) { r.given(twoPages); r.fallocate("f", punchHole, 4096, 9000) },
		journal: []string{"f=a*4097", "f=a*4096,0"},
		hostile: []string{"f=a*4096,?"},
	},
}

func TestOnlyAFullSyncSavesAMode(t *testing.T) {
	for _, profile := range []faults.Profile{faults.Ext4, faults.Posix} {
		for flag, want := range map[int]fs.FileMode{os.O_SYNC: 0o600, syscall.O_DSYNC: 0o644} {
			r := newRig(t, faults.Options{Profile: profile})
			r.given("f=a")
			r.ok(r.fs.Chmod("f", 0o600))
			r.syncData("f")
			r.writeSynced("f", flag, 0, "b")
			states, _ := r.disk.Crash().States(faults.Limit{States: 1})
			r.disk = states[0].Boot(faults.Options{})
			r.restart()
			assert.Equal(t, want, r.stat("f").Mode())
		}
	}
}

func TestAFailedSyncIsToldOnceToEachHandleThatWasOpen(t *testing.T) {
	for _, mode := range []faults.FailedSync{faults.Keep, faults.Revert, faults.Late} {
		r := newRig(t, faults.Options{})
		r.given("f=a")
		r.append("f", "b")
		told := []*faults.File{r.open("f", os.O_RDONLY), r.open("f", os.O_WRONLY)}
		r.disk.Inject(faults.Rule{Op: faults.OpSync, FailedSync: mode})
		if mode == faults.Late {
			r.ok(told[0].Sync())
			told = append(told, r.open("f", os.O_RDONLY)) // Nobody has heard of it yet.
		}
		for _, f := range told {
			require.ErrorIs(t, f.SyncData(), syscall.EIO, mode)
			r.ok(f.Sync())
			r.sync("f")
		}
	}
}
