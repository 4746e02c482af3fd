package faults_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// A litmus test lists the outcomes that each profile adds to the one before, so
// it asserts both the exact sets and that they nest.
type litmus struct {
	name                          string
	run                           func(*rig)
	journal, ext4, posix, hostile []string
	// hostileTooMany marks a case whose byte-by-byte tears are too many to list.
	hostileTooMany bool
}

// failSync fails a sync of f, and retries until one succeeds.
func failSync(r *rig, mode faults.FailedSync) {
	r.t.Helper()
	r.disk.Inject(faults.Rule{Op: faults.OpSync, FailedSync: mode})
	f := r.open("f", os.O_RDONLY)
	first, second := f.Sync(), f.Sync()
	if mode == faults.Late {
		first, second = second, first
	}
	require.ErrorIs(r.t, first, syscall.EIO)
	r.ok(second)
	r.ok(f.Sync())
}

var dataLitmus = []litmus{
	{
		name:    "append",
		run:     func(r *rig) { r.given("f=a"); r.append("f", "bc") },
		journal: []string{"f=a", "f=abc"},
		ext4:    []string{"f=a00"},
		posix:   []string{"f=a??"},
		hostile: []string{"f=?", "f=??", "f=???", "f=ab", "f=a0", "f=a?", "f=ab0", "f=a0c"},
	},
	{
		name:    "append and sync",
		run:     func(r *rig) { r.given("f=a"); r.append("f", "bc"); r.sync("f") },
		journal: []string{"f=abc"},
	},
	{
		name:           "append across a sector",
		run:            func(r *rig) { r.given("f=" + strings.Repeat("a", 511)); r.append("f", "bc") },
		journal:        []string{"f=a*511", "f=a*511,bc"},
		ext4:           []string{"f=a*511,b", "f=a*511,0", "f=a*511,b0", "f=a*511,00", "f=a*511,0c"},
		posix:          []string{"f=a*511,?c", "f=a*511,?", "f=a*511,b?", "f=a*511,??"},
		hostileTooMany: true,
	},
	{
		name: "append over a deleted file's blocks",
		run: func(r *rig) {
			r.given("f=a", "secret=xy")
			r.ok(r.fs.Remove("secret"))
			r.sync("/")
			r.append("f", "b")
		},
		journal: []string{"f=a", "f=ab"},
		ext4:    []string{"f=a0"},
		posix:   []string{"f=a?", "f=ay"},
		hostile: []string{"f=?", "f=??"},
	},
	{
		name:    "overwrite across a sector",
		run:     func(r *rig) { r.given("f=" + strings.Repeat("a", 513)); r.overwrite("f", 511, "bc") },
		journal: []string{"f=a*513", "f=a*511,bc"},
		ext4:    []string{"f=a*511,ba", "f=a*512,c"},
		hostile: []string{"f=?*513", "f=?*512,a", "f=?*512,c", "f=a*512,?", "f=a*511,b?"},
	},
	{
		name:           "overwrite across a block",
		run:            func(r *rig) { r.given("f=" + strings.Repeat("a", 4097)); r.overwrite("f", 4095, "bc") },
		journal:        []string{"f=a*4097", "f=a*4095,ba", "f=a*4095,bc"},
		ext4:           []string{"f=a*4096,c"},
		hostileTooMany: true,
	},
	{
		name:    "overwrite twice",
		run:     func(r *rig) { r.given("f=a"); r.overwrite("f", 0, "b"); r.overwrite("f", 0, "c") },
		journal: []string{"f=a", "f=b", "f=c"},
		hostile: []string{"f=?"},
	},
	{
		name:    "truncate",
		run:     func(r *rig) { r.given("f=abc"); r.truncate("f", 1) },
		journal: []string{"f=abc", "f=a"},
		ext4:    []string{"f=a00"},
		posix:   []string{"f=a??"},
		hostile: []string{"f=?", "f=???", "f=a0c", "f=ab0"},
	},
	{
		name:    "truncate at a block boundary",
		run:     func(r *rig) { r.given("f=" + strings.Repeat("a", 4098)); r.truncate("f", 4096) },
		journal: []string{"f=a*4098", "f=a*4096"},
	},
	{
		name:           "truncate inside a block then append",
		run:            func(r *rig) { r.given("f=abc"); r.truncate("f", 1); r.append("f", "d") },
		journal:        []string{"f=abc", "f=a", "f=ad"},
		ext4:           []string{"f=a0", "f=a00", "f=ad0"},
		posix:          []string{"f=ab", "f=a?", "f=a??", "f=ad?"},
		hostileTooMany: true,
	},
	{
		name:           "write past the end",
		run:            func(r *rig) { r.given("f=a"); r.overwrite("f", 8192, "b") },
		journal:        []string{"f=a", "f=a0*8191,b"},
		ext4:           []string{"f=a0*4095", "f=a0*8191", "f=a0*8192"},
		posix:          []string{"f=a0*8191,?"},
		hostileTooMany: true,
	},
	{
		name:    "copy then truncate",
		run:     func(r *rig) { r.given("log=a", "old="); r.append("old", "a"); r.truncate("log", 0) },
		journal: []string{"log=a old=", "log=a old=a", "log= old=a"},
		ext4:    []string{"log= old=", "log= old=0", "log=a old=0"},
		posix:   []string{"log= old=?", "log=a old=?"},
	},
	{
		name:    "truncate then append",
		run:     func(r *rig) { r.given("f=ab"); r.truncate("f", 0); r.append("f", "c") },
		journal: []string{"f=ab", "f=", "f=c"},
		ext4:    []string{"f=0"},
		posix:   []string{"f=?", "f=a", "f=c0", "f=c?", "f=00", "f=??"},
		hostile: []string{"f=cb", "f=a0"},
	},
	{
		name:    "truncate then extend",
		run:     func(r *rig) { r.given("f=ab"); r.truncate("f", 0); r.truncate("f", 1) },
		journal: []string{"f=ab", "f=", "f=0"},
		posix:   []string{"f=a", "f=?", "f=00", "f=0?", "f=??"},
		hostile: []string{"f=0b", "f=a0"},
	},
	{
		name: "two files",
		run: func(r *rig) {
			r.given("f=a", "g=a")
			r.overwrite("f", 0, "b")
			r.overwrite("g", 0, "b")
		},
		journal: []string{"f=a g=a", "f=b g=a", "f=b g=b"},
		ext4:    []string{"f=a g=b"},
		hostile: []string{"f=? g=a", "f=? g=b", "f=a g=?", "f=b g=?", "f=? g=?"},
	},
	{
		name:    "kill then power loss",
		run:     func(r *rig) { r.given("f=a"); r.append("f", "b"); r.restart(); require.Equal(r.t, "ab", r.read("f")) },
		journal: []string{"f=a", "f=ab"},
		ext4:    []string{"f=a0"},
		posix:   []string{"f=a?"},
		hostile: []string{"f=?", "f=??"},
	},
	{
		name:    "kill then sync then power loss",
		run:     func(r *rig) { r.given("f=a"); r.append("f", "b"); r.restart(); r.sync("f") },
		journal: []string{"f=ab"},
	},
	{
		name:    "failed sync then retry, keep",
		run:     func(r *rig) { r.given("f=a"); r.append("f", "b"); failSync(r, faults.Keep) },
		journal: []string{"f=a0"},
	},
	{
		name:    "failed sync then retry, late",
		run:     func(r *rig) { r.given("f=a"); r.append("f", "b"); failSync(r, faults.Late) },
		journal: []string{"f=a0"},
	},
	{
		name:    "failed sync then retry, revert",
		run:     func(r *rig) { r.given("f=a"); r.append("f", "b"); failSync(r, faults.Revert) },
		journal: []string{"f=a"},
	},
	{
		name: "failed sync then append, which saves only the page it dirties",
		run: func(r *rig) {
			r.given("f=a")
			r.append("f", strings.Repeat("b", 4096))
			failSync(r, faults.Keep)
			r.append("f", "c")
			r.sync("f")
		},
		journal: []string{"f=a0*4095,bc"},
	},
	{
		name: "failed sync then rewrite",
		run: func(r *rig) {
			r.given("f=a")
			r.append("f", "b")
			failSync(r, faults.Keep)
			r.overwrite("f", 1, "b")
			r.sync("f")
		},
		journal: []string{"f=ab"},
	},
}

var nameLitmus = []litmus{
	{
		name:    "create",
		run:     func(r *rig) { r.append("f", "a") },
		journal: []string{"", "f=", "f=a"},
		ext4:    []string{"f=0"},
		posix:   []string{"f=?"},
	},
	{
		name:    "create and sync the file",
		run:     func(r *rig) { r.append("f", "a"); r.sync("f") },
		journal: []string{"f=a"},
		posix:   []string{""},
	},
	{
		name:    "create and sync the directory",
		run:     func(r *rig) { r.append("f", "a"); r.sync("/") },
		journal: []string{"f=a"},
		ext4:    []string{"f=", "f=0"},
		posix:   []string{"f=?"},
	},
	{
		name:    "create two",
		run:     func(r *rig) { r.append("f", ""); r.append("g", "") },
		journal: []string{"", "f=", "f= g="},
		posix:   []string{"g="},
	},
	{
		name:    "create in a new directory, and sync both",
		run:     func(r *rig) { r.ok(r.fs.Mkdir("d", 0o755)); r.append("d/f", "a"); r.sync("d/f"); r.sync("d") },
		journal: []string{"d/ d/f=a"},
		posix:   []string{""},
	},
	{
		name:    "replace",
		run:     func(r *rig) { r.given("f=a"); r.append("t", "b"); r.ok(r.fs.Rename("t", "f")); r.sync("/") },
		journal: []string{"f=b"},
		ext4:    []string{"f=", "f=0"},
		posix:   []string{"f=?", "f=a"},
	},
	{
		name:    "replace with a synced file",
		run:     func(r *rig) { r.given("f=a"); r.append("t", "b"); r.sync("t"); r.ok(r.fs.Rename("t", "f")) },
		journal: []string{"f=a t=b", "f=b"},
		posix:   []string{"f=a"},
		hostile: []string{"", "t=b", "f=b t=b"},
	},
	{
		name:    "rotate",
		run:     func(r *rig) { r.given("f=a"); r.ok(r.fs.Rename("f", "g")); r.append("f", "") },
		journal: []string{"f=a", "g=a", "f= g=a"},
		hostile: []string{"", "f=", "f=a g=a"},
	},
	{
		name:    "move across directories",
		run:     func(r *rig) { r.given("d/", "f=a"); r.ok(r.fs.Rename("f", "d/f")) },
		journal: []string{"d/ f=a", "d/ d/f=a"},
		posix:   []string{"d/ d/f=a f=a"},
		hostile: []string{"d/"},
	},
	{
		name:    "move and sync the target directory",
		run:     func(r *rig) { r.given("d/", "f=a"); r.ok(r.fs.Rename("f", "d/f")); r.sync("d") },
		journal: []string{"d/ d/f=a"},
		posix:   []string{"d/ d/f=a f=a"},
	},
	{
		name: "move into a new directory and sync the old one",
		run: func(r *rig) {
			r.given("d/", "d/f=a")
			r.ok(r.fs.Mkdir("e", 0o755))
			r.ok(r.fs.Rename("d/f", "e/f"))
			r.sync("d")
		},
		journal: []string{"d/ e/ e/f=a"},
		hostile: []string{"d/", "d/ e/"},
	},
	{
		name: "swap a directory and its parent",
		run: func(r *rig) {
			r.given("d/", "d/e/")
			r.ok(r.fs.Rename("d/e", "e"))
			r.ok(r.fs.Rename("d", "e/d"))
		},
		journal: []string{"d/ d/e/", "d/ e/", "e/ e/d/"},
	},
	{
		name:    "remove a tree",
		run:     func(r *rig) { r.given("d/", "d/f=a"); r.ok(r.fs.RemoveAll("d")) },
		journal: []string{"d/ d/f=a", "d/", ""},
	},
	{
		name:    "reuse an inode number",
		run:     func(r *rig) { r.given("f=a"); r.ok(r.fs.Remove("f")); r.append("g", "") },
		journal: []string{"f=a", "", "g="},
	},
	{
		name: "remove an open file, whose number is not free",
		run: func(r *rig) {
			r.given("f=a")
			r.open("f", os.O_RDONLY)
			r.ok(r.fs.Remove("f"))
			r.append("g", "")
		},
		journal: []string{"f=a", "", "g="},
		posix:   []string{"f=a g="},
	},
}

func TestLitmus(t *testing.T) {
	for _, test := range slices.Concat(dataLitmus, nameLitmus, syncLitmus) {
		var want []string
		for i, added := range [][]string{test.journal, test.ext4, test.posix, test.hostile} {
			want = append(want, added...)
			profile := faults.Profiles()[i]
			t.Run(test.name+"/"+profile.Name, func(t *testing.T) {
				r := newRig(t, faults.Options{Profile: profile})
				test.run(r)
				got := slices.Collect(maps.Keys(r.states()))
				if profile == faults.Hostile && test.hostileTooMany {
					assert.Subset(t, got, want)
				} else {
					assert.ElementsMatch(t, want, got)
				}
			})
		}
	}
}

// These states were left by power cuts on real ext4 and xfs.
func TestExt4AllowsMeasuredStates(t *testing.T) {
	appending := func(synced, unsynced int) func(*rig) {
		return func(r *rig) {
			r.given("f=" + strings.Repeat("a", synced))
			r.append("f", strings.Repeat("b", unsynced))
		}
	}
	replacing := func(r *rig) { r.given("f=old"); r.append("t", "new"); r.ok(r.fs.Rename("t", "f")) }
	for name, test := range map[string]struct {
		run  func(*rig)
		left []string
	}{
		"append inside a block":  {appending(200, 200), []string{"f=a*200", "f=a*200,0*200"}},
		"append across a block":  {appending(4000, 200), []string{"f=a*4000,0*96", "f=a*4000,0*96,b*104"}},
		"append from a boundary": {appending(4096, 6000), []string{"f=a*4096", "f=a*4096,0*4096,b*1904"}},
		"truncate": {
			func(r *rig) { r.given("f=" + strings.Repeat("a", 6000)); r.truncate("f", 100) },
			[]string{"f=a*100,0*3996,a*1904"},
		},
		"write past the end": {
			func(r *rig) { r.given("f=" + strings.Repeat("a", 3290)); r.overwrite("f", 4608, "b") },
			[]string{"f=a*3290,0*806"},
		},
		"O_SYNC into the last block, behind a gap": {
			func(r *rig) { r.given("f=a"); r.overwrite("f", 8192, "b"); r.writeSynced("f", os.O_SYNC, 1, "c") },
			[]string{"f=a"},
		},
		"write into a gap": {
			func(r *rig) { r.given("f="); r.overwrite("f", 12288, "a"); r.overwrite("f", 4096, "b") },
			[]string{"f=0*4096,b0*4095"},
		},
		"zero part of an append": {
			func(r *rig) { appending(0, 4095)(r); r.fallocate("f", zeroRange, 512, 248) },
			[]string{"f=0*760"},
		},
		"create":                 {func(r *rig) { r.append("f", "new") }, []string{"", "f="}},
		"replace":                {replacing, []string{"f=old", "f=new", "f="}},
		"replace, sync the root": {func(r *rig) { replacing(r); r.sync("/") }, []string{"f=000"}},
		"rename to a new name":   {func(r *rig) { r.append("t", "new"); r.ok(r.fs.Rename("t", "f")) }, []string{"f="}},
		"rewrite":                {func(r *rig) { r.given("f=old"); r.truncate("f", 0); r.append("f", "new") }, []string{"f=new", "f="}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, faults.Options{Profile: faults.Ext4})
			test.run(r)
			assert.Subset(t, slices.Collect(maps.Keys(r.states())), test.left)
		})
	}
}

func TestWithoutHolesAnAppendLeavesAPrefix(t *testing.T) {
	profile := faults.Ext4
	profile.Holes = false
	r := newRig(t, faults.Options{Profile: profile})
	r.given("f=" + strings.Repeat("a", 511))
	r.append("f", "bc")
	assert.ElementsMatch(t,
		[]string{"f=a*511", "f=a*511,b", "f=a*511,0", "f=a*511,bc", "f=a*511,b0", "f=a*511,00"},
		slices.Collect(maps.Keys(r.states())))
}
