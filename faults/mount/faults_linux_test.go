package mount_test

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
)

// Each of these is one call to the disk, and may be repeated unless it succeeds.
var oneOfEach = []struct{ call, seenAs string }{
	{"stat d/f", "stat /d/f"},
	{"stat .", "stat /"},
	{"inode d/f", "stat /d/f"},
	{"access d/f 4", "stat /d/f"},
	{"open f d/f rw", "open /d/f"},
	{"fstat f", "stat /d/f"},
	{"read f 9", "read /d/f"},
	{"write f x", "write /d/f"},
	{"fsync f", "sync /d/f"},
	{"fdatasync f", "sync /d/f"},
	{"ftruncate f 1", "truncate /d/f"},
	{"fallocate f 9", "truncate /d/f"},
	{"fchmod f 0600", "chmod /d/f"},
	{"truncate d/f 2", "truncate /d/f"},
	{"open t d/f w,trunc", "truncate /d/f"},
	{"open n d/new w,create", "create /d/new"},
	{"chmod d/f 0644", "chmod /d/f"},
	{"touch d/f 5", "chtimes /d/f"},
	{"open d d dir", "open /d"},
	{"fsync d", "syncdir /d"},
	{"mkdir d/e", "mkdir /d/e"},
	{"rmdir d/e", "remove /d/e"},
	{"symlink f d/s", "symlink /d/s"},
	{"readlink d/s", "readlink /d/s"},
	{"link d/f d/g", "link /d/f to /d/g"},
	{"unlink d/g", "remove /d/g"},
	{"rename d e", "rename /d to /e"},
	{"write f x", "write /e/f"},
	{"fstat f", "stat /e/f"},
}

func TestHooksSeeEachCallOnceAndNothingElse(t *testing.T) {
	var mu sync.Mutex
	var seen, want []string
	r := newRig(t, faults.ProcessOptions{BeforeAny: func(c faults.Call) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, c.String())
	}})
	r.given("d/f", "old")
	p := r.client()
	want = append(want, "stat /") // Its chdir.
	for _, each := range oneOfEach {
		p.ask(each.call)
		want = append(want, each.seenAs)
	}
	p.expect("seek f 0 2 => 5\nflock f\nstat missing => ENOENT\nclose f")
	require.NoError(t, r.Kill(p.kill))
	r.text("e/f")
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, append(want, "close /e/f"), seen)
}

func TestAnErrorThatFiresOnceReachesTheProgramOnce(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.EIO, syscall.ENOSPC, syscall.EMFILE, syscall.EACCES, syscall.ESTALE} {
		r := newRig(t, faults.ProcessOptions{})
		r.given("d/f", "old")
		p, name := r.client(), unix.ErrnoName(errno)
		for _, each := range oneOfEach {
			fault := r.disk.Inject(faults.Rule{Err: errno})
			assert.Equal(t, name, p.ask(each.call), each.call)
			assert.False(t, strings.HasPrefix(p.ask(each.call), "E"), "%s, after %s", each.call, name)
			assert.Equal(t, 1, fault.Fired())
		}
		r.disk.Inject(faults.Rule{Op: faults.OpReadDir, Err: errno})
		r.disk.Inject(faults.Rule{Op: faults.OpClose, Err: errno})
		p.expect("list d => " + name + "\nlist d => . .. f new s\nclose f => " + name)

		lasting := r.disk.Inject(faults.Rule{Op: faults.OpOpen, Err: errno, UntilHealed: true})
		p.expect("open f e/f => " + name + "\nopen f e/f => " + name)
		assert.Equal(t, 2, lasting.Fired())
		r.text("e/f")
	}
}

func TestRulesOnReadsWritesAndSyncs(t *testing.T) {
	for name, test := range map[string]struct {
		rule   faults.Rule
		script string
		fired  int
	}{
		"a short read": {faults.Rule{Op: faults.OpRead, Short: true, Bytes: 2}, `
			read f 9 => "ab"
			read f 9 => "cdef"`, 1},
		"a cut read": {faults.Rule{Op: faults.OpRead, CutAt: 3}, `
			read f 9 => "abc"
			fstat f => 100644 links=1 size=6`, 1},
		"a mapped page is never short": {faults.Rule{Op: faults.OpRead, Short: true, Bytes: 2, UntilHealed: true}, `
			mmap f 6
			peek f 0 6 => "abcdef"`, 0},
		"a mapped page that cannot be read": {faults.Rule{Op: faults.OpRead}, `
			mmap f 6
			peek f 0 6 => SIGBUS
			peek f 0 6 => "abcdef"`, 1},
		"a mapped page that cannot be written": {faults.Rule{Op: faults.OpWrite}, `
			mmap f 6
			poke f 0 x
			msync f => EIO`, 1},
		"the rest of a short write fails": {faults.Rule{Op: faults.OpWrite, Short: true, Bytes: 2}, `
			write f wxyz => 2
			write f yz => ENOSPC
			write f yz => 2`, 1},
		"a failed sync keeps its pages": {faults.Rule{Op: faults.OpSync}, `
			pwrite f x 0 => 1
			fsync f => EIO
			fsync f
			read f 9 => "xbcdef"`, 1},
		"a failed sync is told to each open descriptor": {faults.Rule{Op: faults.OpSync}, `
			open g f
			pwrite f x 0 => 1
			fsync f => EIO
			open h f
			fsync h
			fdatasync g => EIO
			fsync g`, 1},
		"direct I/O is short by whole sectors": {faults.Rule{Op: faults.OpWrite, Short: true, Bytes: 700}, `
			open d f w,direct
			pwritev2 d 100 0 => EINVAL
			pwritev2 d 1024 0 => 512
			pwritev2 d 512 512 => ENOSPC
			pwritev2 d 512 512 => 512`, 1},
		"a failed sync reverts": {faults.Rule{Op: faults.OpSync, FailedSync: faults.Revert}, `
			open a f w,append
			write a x => 1
			fsync a => EIO
			write a y => 1
			read f 9 => "abcdefy"`, 1},
		"a failed sync is late": {faults.Rule{Op: faults.OpSync, FailedSync: faults.Late}, `
			pwrite f x 0 => 1
			fsync f
			fsync f => EIO`, 1},
		"a synchronous write fails with its sync": {faults.Rule{Op: faults.OpSync}, `
			open s f w,dsync
			write s x => EIO`, 1},
		"no error turns syncs off": {faults.Rule{Op: faults.OpSync, Err: syscall.ENOSYS, UntilHealed: true}, `
			fsync f => ENOTSUP
			fsync f => ENOTSUP`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, faults.ProcessOptions{})
			r.given("f", "abcdef")
			fault := r.disk.Inject(test.rule)
			r.client().expect("open f f rw" + test.script)
			assert.Equal(t, test.fired, fault.Fired())
		})
	}
}

func TestTheCapacityBindsProgramsOnly(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.disk.SetCapacity(8192)
	p := r.client()
	p.expect(`
		open f f w,create
		fallocate f 9000 => ENOSPC
		fallocate f 9000 1 => ENOSPC
		write f x 4096 => 4096
		free => 4096
		write f x 5000 => 4096
		write f x => ENOSPC
		close f
		unlink f
		free => 8192`)
	r.given("big", strings.Repeat("x", 3<<20))
	assert.Len(t, r.text("big"), 3<<20)
	p.expect("free => 0")
}
