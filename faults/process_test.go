package faults_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func TestPassesTheStandardLibrarysChecks(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("d/", "d/e/", "d/f=abc", "g="+strings.Repeat("x", 5000))
	require.NoError(t, fstest.TestFS(afero.NewIOFS(r.fs), "d/e", "d/f", "g"))
}

func TestBeforeSeesEachMutatingCall(t *testing.T) {
	r := newRig(t, faults.Options{})
	var calls []string
	r.fs = r.disk.Process(faults.ProcessOptions{Before: func(c faults.Call) { calls = append(calls, c.String()) }})
	r.ok(r.fs.MkdirAll("d/e", 0o755))
	r.with("d/f", os.O_CREATE|os.O_WRONLY|os.O_SYNC, func(f *faults.File) error { return second(f.WriteString("a")) })
	r.read("d/f")
	r.open("d/f", os.O_WRONLY|os.O_TRUNC)
	r.ok(r.fs.Rename("d/f", "g"))
	r.sync("d")
	r.ok(r.fs.RemoveAll("d"))
	assert.Equal(t, []string{
		"mkdir /d", "mkdir /d/e", "create /d/f", "write /d/f", "sync /d/f", "truncate /d/f",
		"rename /d/f to /g", "syncdir /d", "remove /d/e", "remove /d",
	}, calls)
	assert.Len(t, calls, r.disk.Calls())
}

func TestADeadProcessIsFenced(t *testing.T) {
	for name, die := range map[string]func(*rig){
		"kill":       func(r *rig) { r.fs.Kill() },
		"power loss": func(r *rig) { r.disk.PowerLoss() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, faults.Options{})
			r.given("f=a")
			r.fs = r.disk.Process(faults.ProcessOptions{Before: func(faults.Call) { die(r) }})
			f := r.open("f", os.O_RDWR)
			r.ok(f.TryLock())
			for _, err := range []error{
				second(f.WriteString("b")), f.Sync(), second(f.Read(make([]byte, 1))), second(f.Seek(0, 0)), f.Close(),
				r.fs.Remove("f"), r.fs.RemoveAll("f"), r.fs.MkdirAll("d", 0o755), second(r.fs.Stat("f")),
			} {
				require.ErrorIs(t, err, faults.ErrKilled)
			}
			assert.True(t, r.fs.Dead())
			assert.Zero(t, r.fs.OpenHandles())
			r.restart()
			assert.Equal(t, "a", r.read("f"))
			r.ok(r.open("f", os.O_RDONLY).TryLock())
		})
	}
}

func TestInodeNumbersAreReusedOnceFree(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("old=a")
	old, f := r.stat("old"), r.open("old", os.O_RDONLY)
	r.ok(r.fs.Rename("old", "older"))
	r.ok(r.fs.Remove("older"))
	assert.Equal(t, []string{"old"}, r.fs.OpenDeleted())
	r.append("early", "")
	assert.NotEqual(t, sys(old).Ino, sys(r.stat("early")).Ino)
	assert.Equal(t, []string{"a"}, reads(t, f))

	r.restart()
	r.append("late", "")
	late := r.stat("late")
	assert.Equal(t, sys(old).Ino, sys(late).Ino)
	assert.NotEqual(t, old.Identity(), late.Identity())
	assert.NotEqual(t, old.Generation(), late.Generation())
	assert.True(t, late.BirthTime().After(old.BirthTime()))

	r.disk.PowerLoss()
	id, err := r.disk.Identity("/late")
	r.ok(err)
	assert.Equal(t, late.Identity(), id)
}

func TestALostFilesIdentityIsNotReused(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.append("f", "")
	lost := r.stat("f")
	r.disk = r.states()[""].Boot(faults.Options{})
	r.restart()
	r.append("f", "")
	assert.Equal(t, sys(lost).Ino, sys(r.stat("f")).Ino)
	assert.NotEqual(t, lost.Identity(), r.stat("f").Identity())
}

func TestTimesAndDevice(t *testing.T) {
	now := time.Unix(1000, 5e8)
	r := newRig(t, faults.Options{Now: func() time.Time { return now }})
	r.given("d/", "d/f=a")
	born, first := now, r.stat("d/f")

	now = now.Add(time.Second)
	r.append("d/f", "b")
	assert.Equal(t, []time.Time{born, now, born}, []time.Time{r.stat("d/f").BirthTime(), r.stat("d/f").ModTime(), r.stat("d").ModTime()})
	assert.EqualValues(t, 1, first.Size(), "a FileInfo is a snapshot")

	r.disk.SetTimeGranularity(2 * time.Second)
	now = time.Unix(1003, 0)
	r.append("d/g", "")
	assert.Equal(t, time.Unix(1002, 0), r.stat("d").ModTime())

	r.ok(r.fs.Chtimes("d/f", now, time.Unix(10, 0)))
	r.disk.SetDevice(7)
	r.disk.PowerLoss()
	r.restart()
	assert.Equal(t, time.Unix(10, 0), r.stat("d/f").ModTime())
	assert.EqualValues(t, 7, sys(r.stat("d/f")).Dev)
	assert.NotEqualValues(t, 7, sys(first).Dev)
	assert.EqualValues(t, 3, sys(r.stat("/")).Nlink)
}

func TestOnlyOrdinaryProcessesMeetLimits(t *testing.T) {
	for errno, attempt := range map[syscall.Errno]func(*rig) error{
		syscall.EACCES: func(r *rig) error { r.ok(r.fs.Chmod("d", 0o600)); return second(r.fs.Stat("d/f")) },
		syscall.EPERM:  func(r *rig) error { return r.fs.Chown("d/f", os.Getuid()+1, -1) },
		syscall.ENOSPC: func(r *rig) error { r.disk.SetCapacity(2); return r.open("d/f", os.O_RDWR).Fallocate(0, 0, 3) },
		syscall.EMFILE: func(r *rig) error {
			r.disk.SetDescriptorLimit(1)
			r.open("d", os.O_RDONLY)
			return second(r.fs.Open("d/f"))
		},
	} {
		r := newRig(t, faults.Options{})
		r.given("d/", "d/f=a")
		require.ErrorIs(t, attempt(r), errno)
		r.fs = r.disk.Process(faults.ProcessOptions{Exempt: true})
		require.NoError(t, attempt(r), errno)
	}
}

func TestADeletedFileTakesSpaceUntilClosed(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=abc")
	f := r.open("f", os.O_RDONLY)
	r.ok(r.fs.Remove("f"))
	assert.EqualValues(t, 3, r.disk.Used())
	r.ok(f.Close())
	assert.Zero(t, r.disk.Used())
}

func TestALockBelongsToItsHandle(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=")
	r.ok(r.fs.Link("f", "g"))
	holder, rival := r.open("f", os.O_RDONLY), r.open("g", os.O_RDONLY)
	r.ok(holder.TryLock())
	r.ok(holder.TryLock())
	r.ok(r.open("f", os.O_RDONLY).Close())
	require.ErrorIs(t, rival.TryLock(), syscall.EWOULDBLOCK)
	r.ok(holder.Close())
	r.ok(rival.TryLock())
}

func TestAHugeSparseFileIsCheap(t *testing.T) {
	r := newRig(t, faults.Options{Profile: faults.Ext4})
	r.given("f=a")
	r.overwrite("f", 1<<40, "b")
	r.truncate("f", 0)
	r.truncate("f", 1<<41)
	states, coverage := r.disk.Crash().States(faults.Limit{})
	require.True(t, coverage.Exhaustive)
	sizes := map[int64]bool{}
	for _, s := range states {
		r.disk = s.Boot(faults.Options{})
		r.restart()
		sizes[r.stat("f").Size()] = true
		assert.LessOrEqual(t, r.disk.Used(), int64(2*4096))
	}
	assert.Equal(t, map[int64]bool{0: true, 1: true, 4096: true, 1 << 40: true, 1<<40 + 1: true, 1 << 41: true}, sizes)
	require.ErrorIs(t, second(r.open("f", os.O_RDWR).WriteAt([]byte("c"), 1<<63-1)), syscall.EFBIG)
}

func TestAModeIsPendingUntilItsFileIsSynced(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=")
	r.ok(r.fs.Chmod("f", 0o400))
	modes := func() (modes []fs.FileMode) {
		states, _ := r.disk.Crash().States(faults.Limit{})
		for _, s := range states {
			booted := rig{t: t, fs: s.Boot(faults.Options{}).Process(faults.ProcessOptions{})}
			modes = append(modes, booted.stat("f").Mode())
		}
		return modes
	}
	assert.ElementsMatch(t, []fs.FileMode{0o644, 0o400}, modes())
	r.sync("f")
	assert.Equal(t, []fs.FileMode{0o400}, modes())
}

func TestConcurrentUse(t *testing.T) {
	const workers, rounds = 4, 50
	r := newRig(t, faults.Options{})
	r.given("shared=")
	base := r.states()["shared="]
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			f, err := r.fs.OpenFile("shared", os.O_WRONLY|os.O_APPEND, 0)
			for round := 0; assert.NoError(t, err) && round < rounds; round++ {
				_, err = fmt.Fprint(f, worker)
				crash := r.disk.Crash()
				states, _ := crash.States(faults.Limit{States: 3})
				for _, disk := range []*faults.Disk{states[0].Boot(faults.Options{}), base.Boot(faults.Options{}), crash.AfterKill(faults.Options{})} {
					branch, _ := disk.Process(faults.ProcessOptions{}).OpenFile("shared", os.O_WRONLY|os.O_APPEND, 0)
					err = errors.Join(err, second(branch.WriteString("x")))
				}
				if round%10 == 0 {
					err = errors.Join(err, f.Sync())
				}
			}
		})
	}
	group.Wait()
	text := r.read("shared")
	assert.Len(t, text, workers*rounds)
	for worker := range workers {
		assert.Equal(t, rounds, strings.Count(text, fmt.Sprint(worker)))
	}
}

func TestFirstInodeKeepsAProcessOffLowerNumbers(t *testing.T) {
	disk := faults.New(faults.Options{})
	low, high := disk.Process(faults.ProcessOptions{}), disk.Process(faults.ProcessOptions{FirstInode: 63})
	create := func(p *faults.FS, name string) uint64 {
		require.NoError(t, afero.WriteFile(p, name, nil, 0o644))
		info, err := p.Stat(name)
		require.NoError(t, err)
		return info.Sys().(*syscall.Stat_t).Ino
	}
	freed := create(low, "/a")
	require.NoError(t, low.Remove("/a"))
	assert.Equal(t, []uint64{63, 64, freed}, []uint64{create(high, "/b"), create(high, "/c"), create(low, "/d")})
}

func TestBeforeAnyStagesARaceBetweenTwoReads(t *testing.T) {
	disk := faults.New(faults.Options{})
	rival := disk.Process(faults.ProcessOptions{})
	require.NoError(t, afero.WriteFile(rival, "/a", nil, 0o644))
	p := disk.Process(faults.ProcessOptions{BeforeAny: func(call faults.Call) {
		if call.Op == faults.OpOpen {
			assert.NoError(t, rival.Remove("/a"))
		}
	}})
	_, err := p.Stat("/a")
	require.NoError(t, err)
	_, err = p.Open("/a")
	assert.ErrorIs(t, err, syscall.ENOENT)
}
