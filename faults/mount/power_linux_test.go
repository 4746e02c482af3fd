package mount_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// freezingAt returns a rig that freezes at the first such call, and a function
// that waits for that.
func freezingAt(t *testing.T, call string) (r *rig, await func()) {
	t.Helper()
	frozen, done := make(chan struct{}), false
	r = newRig(t, faults.ProcessOptions{BeforeAny: func(c faults.Call) {
		if c.String() == call && !done {
			done = true
			r.Freeze()
			close(frozen)
		}
	}})
	return r, func() {
		t.Helper()
		select {
		case <-frozen:
		case <-time.After(time.Minute):
			require.FailNow(t, "the call never came", call)
		}
	}
}

func TestAKillKeepsWhatWasPendingAndDropsTheHeldCall(t *testing.T) {
	r, await := freezingAt(t, "rename /tmp to /f")
	r.given("f", "old")
	p := r.client()
	p.expect("open a tmp w,create\nwrite a new => 3")
	p.send("rename tmp f")
	await()
	// A signal that is not fatal must not end the wait.
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGURG))
	time.Sleep(20 * time.Millisecond)
	require.NoError(t, r.Kill(p.kill))
	assert.Empty(t, p.lastOutput())
	assert.Equal(t, "old", r.text("f"))
	assert.Equal(t, "new", r.text("tmp"))

	r.client().expect("stat tmp => 100664 links=1 size=3")
	r.cut(func() {})
	_, err := r.Files().Stat(r.path("tmp"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAPowerLossKeepsWhatEachKindOfSyncCovered(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	for _, name := range []string{"fsync", "fdatasync", "sync", "dsync", "msync", "plain", "mapped", "d/old"} {
		r.given(name, "old")
	}
	before := r.stat("plain")
	p := r.client()
	p.expect(`
		open a fsync w
		write a new => 3
		fsync a
		open a fdatasync w
		write a new => 3
		fdatasync a
		open a sync w,sync
		write a new => 3
		open a dsync w,dsync
		write a new => 3
		open m msync rw
		mmap m 3
		poke m 0 new
		msync m
		rename d/old d/new
		open d d dir
		fsync d
		open a plain w,append
		write a new => 3
		flock a
		open n mapped rw
		mmap n 3
		syncfs a
		poke n 0 new
		mkdir lost`)
	r.cut(p.kill)
	for _, name := range []string{"fsync", "fdatasync", "sync", "dsync", "msync"} {
		assert.Equal(t, "new", r.text(name), name)
	}
	assert.Equal(t, before.Dev, r.stat("plain").Dev)
	assert.Equal(t, before.Ino, r.stat("plain").Ino)
	r.client().expect(`
		stat lost => ENOENT
		stat d/old => ENOENT
		stat d/new => 100644 links=1 size=3
		open a plain rw
		read a 9 => "old"
		flock a
		open n mapped rw
		mmap n 3
		peek n 0 3 => "old"`)
}

func TestEachKindOfSyncSavesOnlyWhatItDoesOnExt4(t *testing.T) {
	for name, test := range map[string]struct {
		calls                  string
		savesName, savesOthers bool
	}{
		"fsync":     {"fsync a", true, true},
		"fdatasync": {"fdatasync a", false, true},
		"msync":     {"mmap a 8192\nmsync a", false, true},
		"O_SYNC":    {"open s g w,sync\npwrite s v 4096 => 1", true, false},
		"O_DSYNC":   {"open s g w,dsync\npwrite s v 4096 => 1", false, false},
		"RWF_SYNC":  {"pwritev2 a 1 4096 sync => 1", true, false},
		"RWF_DSYNC": {"pwritev2 a 1 4096 dsync => 1", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, faults.ProcessOptions{})
			r.given("f", strings.Repeat("a", 4097))
			p := r.client()
			p.expect("rename f g\nopen a g rw\npwrite a b 0 => 1\npwrite a v 4096 => 1\n" + test.calls)
			r.cut(p.kill)
			text := r.text(map[bool]string{false: "f", true: "g"}[test.savesName])
			assert.Equal(t, test.savesOthers, text[0] == 'b')
			assert.Equal(t, "v", text[4096:])
		})
	}
}

func TestStoresToAMappingOutliveAKill(t *testing.T) {
	for _, held := range []bool{false, true} {
		r, await := freezingAt(t, "write /f")
		r.given("f", "old")
		p := r.client()
		p.expect("open m f rw\nmmap m 3\npoke m 0 new")
		if held {
			p.send("msync m")
			await()
		}
		require.NoError(t, r.Kill(p.kill))
		assert.Empty(t, p.lastOutput())
		assert.Equal(t, "new", r.text("f"))
		r.cut(func() {})
		assert.Equal(t, "old", r.text("f"), "the store was never synced")
	}
}

func TestAProgramMayDieDuringTheFreeze(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("f", "old")
	dieFrozen := func(text string) {
		p := r.client()
		p.expect("open m f rw\nmmap m 3\npoke m 0 " + text)
		r.Freeze()
		p.kill()
	}
	// This disk has benign choices, so whatever reaches it survives.
	sameDisk := func(*faults.Crash) *faults.Disk {
		r.disk.PowerLoss()
		return r.disk
	}
	fault := r.disk.Inject(faults.Rule{Op: faults.OpWrite})
	dieFrozen("one")
	require.NoError(t, r.PowerLoss(func() {}, sameDisk))
	assert.Equal(t, "old", r.text("f"))
	dieFrozen("two")
	require.NoError(t, r.Kill(func() {}))
	assert.Equal(t, "two", r.text("f"))
	assert.Zero(t, fault.Fired())
	r.client().expect("open a f w\nwrite a x => EIO")
}

func TestStoppedAndBlockedCallersCanBeKilled(t *testing.T) {
	r, await := freezingAt(t, "mkdir /d")
	r.given("f", "old")
	held, behind, stopped := r.client(), r.client(), r.client()
	stopped.expect("open m f rw\nmmap m 3\npoke m 0 new")
	require.NoError(t, stopped.cmd.Process.Signal(syscall.SIGSTOP))
	held.send("mkdir d")
	await()
	behind.send("mkdir e")
	require.NoError(t, held.cmd.Process.Signal(syscall.SIGSTOP))
	all := []*child{behind, held, stopped}
	r.cut(func() { killAll(all) })
	for _, p := range all {
		assert.Empty(t, p.lastOutput())
	}
	r.client().expect("open d . dir\nlist d => . .. f")
	assert.Equal(t, "old", r.text("f"))
}

func TestTheWorkloadGetsPastAHeldCall(t *testing.T) {
	r, await := freezingAt(t, "remove /spool/a")
	r.given("spool/a", "a")
	p := r.client()
	p.send("unlink spool/a")
	await()
	r.given("spool/b", "b")
	r.cut(p.kill)
	assert.Empty(t, p.lastOutput())
	assert.Equal(t, "ab", r.text("spool/a")+r.text("spool/b"))
}

func TestAHookMayCutThePowerItself(t *testing.T) {
	var r *rig
	victim, done := make(chan *child, 1), make(chan struct{})
	r = newRig(t, faults.ProcessOptions{Before: func(c faults.Call) {
		if c.Op == faults.OpSync {
			defer close(done)
			r.cut((<-victim).kill)
		}
	}})
	r.given("f", "old")
	p := r.client()
	victim <- p
	p.expect("open a f w,append\nwrite a new => 3")
	p.send("fsync a")
	<-done
	r.client().expect("stat f => 100644 links=1 size=3")
}

func TestWhatASurvivorHadOpenIsDead(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("d/f", "old")
	own, err := r.Files().OpenFile(r.path("d/f"), os.O_WRONLY, 0)
	require.NoError(t, err)
	p := r.client()
	p.expect("chdir d\nopen a f rw\nflock a\nopen m f rw\nmmap m 3\npoke m 0 new")
	r.cut(func() {})
	r.client().expect("open a d/f rw\nflock a\nmmap a 3\npeek a 0 3 => \"old\"")
	p.expect(`
		msync m => EIO
		munmap m
		write a new => EIO
		read a 3 => EIO
		ftruncate a 0 => ESTALE
		fchmod a 0 => ESTALE
		mkdir e => ESTALE
		chdir ` + r.path("d") + `
		open b f
		read b 9 => "old"`)
	_, err = own.WriteString("new")
	require.ErrorIs(t, err, syscall.EIO)
	assert.Equal(t, "old", r.text("d/f"))
}

func TestANewDeviceKeepsAllButItsNumber(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("d/log", "")
	log, err := r.Files().OpenFile(r.path("d/log"), os.O_WRONLY, 0)
	require.NoError(t, err)
	require.NoError(t, r.Files().Rename(r.path("d/log"), r.path("d/log.1")))
	first := r.stat("d/log.1")
	devices := []uint64{first.Dev}
	for range 3 {
		require.NoError(t, r.NewDevice())
		now := r.stat("d/log.1")
		assert.Equal(t, first.Ino, now.Ino)
		assert.NotContains(t, devices, now.Dev)
		devices = append(devices, now.Dev)

		p := r.client()
		p.expect("watch w d")
		_, err = log.WriteString("x")
		require.NoError(t, err)
		p.expect("events w => modify:log.1")
		p.kill()
	}
	select {
	case <-r.Done():
		assert.Fail(t, "the mount has not ended")
	default:
	}
	require.NoError(t, log.Close())
	assert.Equal(t, "xxx", r.text("d/log.1"))
}

// With an output comment, the example could not be skipped where there is no FUSE.
func TestTheExample(t *testing.T) {
	need(t, mount.Available())
	p := clientIn(t, "/")
	p.expect("example => lost: write /tmp, 3 bytes at 0")
	require.NoError(t, p.in.Close())
	assert.Equal(t, "position holds \"\"\nok\n", p.lastOutput())
}

// Busy programs and a busy workload share one directory, so that freezes fall on
// every kind of call, and on callers that wait for each other.
func TestKillsAndCutsUnderLoad(t *testing.T) {
	var callsLeft atomic.Int64
	var r *rig
	frozen := make(chan struct{}, 1)
	r = newRig(t, faults.ProcessOptions{BeforeAny: func(faults.Call) {
		if callsLeft.Add(-1) == 0 {
			r.Freeze()
			frozen <- struct{}{}
		}
	}})
	var stop atomic.Bool
	var workload sync.WaitGroup
	defer workload.Wait()
	defer stop.Store(true)
	workload.Go(func() {
		for !stop.Load() {
			// A cut may fall between its calls, so errors are expected.
			_ = afero.WriteFile(r.Files(), r.path("w"), []byte("w"), 0o644)
			_ = r.Files().Rename(r.path("w"), r.path("a"))
		}
	})
	random := rand.New(rand.NewPCG(1, 0))
	for round := range *cuts {
		callsLeft.Store(0)
		all := []*child{r.client(), r.client(), r.client()}
		callsLeft.Store(1 + random.Int64N(60))
		for _, p := range all {
			calls := []string{"open m mapped rw,create", "ftruncate m 9", "mmap m 9", "poke m 0 x"}
			for range 300 {
				calls = append(calls, randomCall(random), "stat .")
			}
			p.send(strings.Join(calls, "\n"))
		}
		<-frozen
		if kill := func() { killAll(all) }; round%2 == 0 {
			require.NoError(t, r.Kill(kill))
		} else {
			r.cut(kill)
		}
	}
	r.given("last", "still works")
	assert.Equal(t, "still works", r.text("last"))
}
