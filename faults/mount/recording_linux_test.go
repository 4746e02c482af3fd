package mount_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// recordCommand marks each point with the length of the output, which it returns too.
func (r *rig) recordCommand(cmd *exec.Cmd) (faults.Recording, string) {
	r.t.Helper()
	output, err := os.Create(filepath.Join(r.t.TempDir(), "output"))
	require.NoError(r.t, err)
	defer output.Close()
	r.Record(func() int {
		info, err := output.Stat()
		assert.NoError(r.t, err) //nolint:testifylint // This is not the test's goroutine.
		return int(info.Size())
	})
	cmd.Stdout = output
	require.NoError(r.t, cmd.Run())
	text, err := os.ReadFile(output.Name())
	require.NoError(r.t, err)
	return r.stop(), string(text)
}

func (r *rig) stop() faults.Recording {
	r.t.Helper()
	recording, err := r.StopRecording()
	require.NoError(r.t, err)
	for i, point := range recording.Points {
		require.Equal(r.t, killedAt(recording.Points[0]).Calls()+i, killedAt(point).Calls(), "each call has one point")
	}
	return recording
}

func killedAt(point faults.Point) *faults.Disk { return point.Crash.AfterKill(faults.Options{}) }

// afterPowerLoss returns all that a file could hold, less its NULs.
func afterPowerLoss(t *testing.T, point faults.Point, path string) (texts []string) {
	t.Helper()
	states, _ := point.Crash.States(faults.Limit{})
	for _, state := range states {
		texts = append(texts, strings.ReplaceAll(textOn(t, state.Boot(faults.Options{}), path), "\x00", ""))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func last(recording faults.Recording) faults.Point { return recording.Points[len(recording.Points)-1] }

// Each script runs once. Its crash states are then read through the same mount, at the
// points where it had printed its promise.
func TestARecordingOfAProgramShowsAPromiseMadeTooEarly(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	for script, want := range map[string]map[string]bool{
		"echo new >tmp && sync tmp && mv tmp f && sync . && echo saved": {"new\n": true},
		"echo new >tmp && sync tmp && mv tmp f && echo saved && sync .": {"new\n": true, "old\n": true},
		"echo new >tmp && sync tmp && mv tmp f && echo saved":           {"new\n": true, "old\n": true},
	} {
		require.NoError(t, r.Swap(diskWith(t, "/f", "old\n")))
		recording, _ := r.recordCommand(shell(r.dir, script))
		require.Equal(t, faults.Call{Op: faults.OpCreate, Path: "/tmp"}, recording.Points[0].Next)

		afterThePromise := map[string]bool{}
		for _, point := range recording.Points {
			if point.Mark < len("saved\n") {
				continue
			}
			states, _ := point.Crash.States(faults.Limit{})
			for _, state := range states {
				require.NoError(t, r.Swap(state.Boot(faults.Options{})))
				afterThePromise[r.text("f")] = true
			}
		}
		assert.Equal(t, want, afterThePromise, script)
	}
}

func TestARecordingListsWhatWasRead(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	require.NoError(t, r.Swap(diskWith(t, "/read", "a", "/mapped", "b", "/opened", "c", "/early", "d", "/linked", "e")))
	p := r.client()
	p.expect("open f early\nread f 1 => \"d\"\nlink linked other")
	r.Record(nil)
	r.text("opened")
	p.expect(`
		open f read
		read f 1 => "a"
		open f mapped rw
		mmap f 1
		peek f 0 1 => "b"
		open f opened
		open f linked
		read f 1 => "e"`)
	assert.Equal(t, map[string]bool{"/read": true, "/mapped": true, "/linked": true}, r.stop().Read)
}

// twoPages records a client that has mapped a file of two blank pages as m.
func twoPages(t *testing.T, programs faults.ProcessOptions) (r *rig, p *child, mark *atomic.Int64) {
	t.Helper()
	r, mark = newRig(t, programs), new(atomic.Int64)
	r.disk = diskWith(t, "/f", strings.Repeat("\x00", 2*os.Getpagesize()))
	require.NoError(t, r.Swap(r.disk))
	r.Record(func() int { return int(mark.Load()) })
	p = r.client()
	p.expect(fmt.Sprint("open m f rw\nmmap m ", 2*os.Getpagesize()))
	return r, p, mark
}

func TestAStoreIsPendingAtEachPointAfterItsPromise(t *testing.T) {
	// In each of these calls the kernel holds a lock of the file or its directory.
	calls := []string{"", "munmap m", "mkdir d", "ftruncate m 9000", "pwrite m x 5000 => 1", "fallocate m 10000", "link f g", "fchmod m 0600", "open t f w,trunc"}
	for i, call := range calls {
		var programs faults.ProcessOptions
		if i%2 == 1 {
			programs.Before = func(faults.Call) {}
		}
		r, p, mark := twoPages(t, programs)
		p.expect("poke m 0 a\npoke m 1 b")
		mark.Store(1)
		if call != "" {
			p.expect(call)
		}
		points := r.stop().Points
		assert.Equal(t, faults.Point{Crash: points[0].Crash, Next: faults.Call{Op: faults.OpWrite, Path: "/f"}, Stores: true}, points[0], call)
		assert.Equal(t, 1, points[1].Mark, call)
		assert.Equal(t, "ab", textOn(t, killedAt(points[1]), "/f")[:2], call)
		assert.Equal(t, []string{"", "ab"}, afterPowerLoss(t, points[1], "/f"), call)
		for _, later := range points[1:] {
			assert.False(t, later.Stores, call)
		}
	}
}

func TestAKillKeepsAllTheStoresOfAProgramThatExitsWithNoMsync(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("f", strings.Repeat("\x00", 1<<20))
	script := "chdir " + r.dir + "\nopen m f rw\nmmap m 0x100000\npoke m 0 a\npoke m 0x80000 b\npoke m 0xfffff c\n"
	recording, output := r.recordCommand(&exec.Cmd{Path: "/proc/self/exe", Args: []string{clientName}, Stdin: strings.NewReader(script)})
	require.Equal(t, strings.Repeat("ok\n", 6), output)
	require.Greater(t, len(recording.Points), 3, "the kernel writes each page back by itself")
	for _, point := range recording.Points[1:] {
		assert.Equal(t, "abc", strings.ReplaceAll(textOn(t, killedAt(point), "/f"), "\x00", ""))
	}
	assert.Equal(t, []string{"", "a", "ab", "abc", "ac", "b", "bc", "c"}, afterPowerLoss(t, last(recording), "/f"))
}

func TestEachKindOfSyncSavesItsOwnStores(t *testing.T) {
	second := fmt.Sprint(os.Getpagesize())
	for call, want := range map[string][]string{
		"msync m": {"ab"}, "msync m " + second: {"ab", "b"}, "fdatasync m": {"ab"}, "fsync m": {"ab"}, "": {"ab"},
	} {
		r, p, _ := twoPages(t, faults.ProcessOptions{})
		if p.expect("poke m 0 a\npoke m " + second + " b"); call == "" {
			require.True(t, r.Sync())
		} else {
			p.expect(call)
		}
		assert.Equal(t, want, afterPowerLoss(t, last(r.stop()), "/f"), call)
	}
}

func TestSyncSavesStoresOutsideARecordingUnlessTheMountIsFrozen(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	r.given("f", "old")
	p := r.client()
	p.expect("open m f rw\nmmap m 3\npoke m 0 new")
	require.True(t, r.Sync())
	p.expect("pwrite m N 0 => 1")
	r.Freeze()
	require.False(t, r.Sync())
	r.cut(p.kill)
	assert.Equal(t, "new", r.text("f"))
}

func TestACleanPageNeverOverwritesTheDisk(t *testing.T) {
	r, p, _ := twoPages(t, faults.ProcessOptions{})
	p.expect("poke m 0 aa\nmkdir d\npwrite m b 0 => 1\nmkdir e\npeek m 0 2 => \"ba\"")
	require.NoError(t, r.disk.Rot("/f", 1, 1))
	assert.Equal(t, "bc", textOn(t, killedAt(last(r.stop())), "/f")[:2])
}

func TestAProbeKeepsNoDeletedFile(t *testing.T) {
	r, p, _ := twoPages(t, faults.ProcessOptions{})
	p.expect("unlink f\npoke m 0 a\nmkdir d\nmunmap m\nclose m\nrmdir d")
	assert.Zero(t, r.disk.Used())
	assert.True(t, r.stop().Points[1].Stores)
}

func TestAPointShowsAnotherThreadsStoresAsTheyWereAtOneMoment(t *testing.T) {
	r, p, _ := twoPages(t, faults.ProcessOptions{})
	p.expect("open log log w,create\ncount m" + strings.Repeat("\nwrite log x => 1", 300))
	p.kill()
	var first uint64
	for _, point := range r.stop().Points {
		pages := []byte(textOn(t, killedAt(point), "/f"))
		first = binary.NativeEndian.Uint64(pages)
		require.LessOrEqual(t, first-binary.NativeEndian.Uint64(pages[len(pages)-8:]), uint64(1))
	}
	assert.NotZero(t, first)
}

// The mount would hang here if it waited for a page or an inode while it took a point.
func TestProgramsThatMapAndChangeOneFileAtOnceAreRecordedToTheEnd(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	for seed := range *seeds {
		require.NoError(t, r.Swap(diskWith(t, "/f", strings.Repeat("x", 20000))))
		r.Record(nil)
		pick := picker(rand.New(rand.NewPCG(uint64(seed), 0)))
		all := []*child{r.client(), r.client(), r.client()}
		for _, p := range all {
			script := "open m f rw,create\nmmap m 20000"
			for range 40 {
				at := pick("0 4095 9000 19000")
				script += "\npoke m " + at + " " + pick("a b c") + "\n" + strings.NewReplacer("_", " ", "N", at, ";", "\n").Replace(pick(
					"ftruncate_m_N;ftruncate_m_20000 pwrite_m_w_N fallocate_m_5000_3_N msync_m fsync_m pread_m_9000_N mkdir_d;rmdir_d unlink_f "+
						"open_t_f_w,trunc munmap_m;open_m_f_rw,create;ftruncate_m_20000;mmap_m_20000"))
			}
			p.send(script)
			require.NoError(t, p.in.Close())
		}
		require.True(t, r.Sync())
		for _, p := range all {
			require.NoError(t, p.cmd.Wait())
		}
		assert.True(t, slices.ContainsFunc(r.stop().Points, func(point faults.Point) bool { return point.Stores }))
	}
}

// The index of the log is a shared mapping that SQLite never syncs.
func TestAKilledSQLiteInWALModeHasItsIndexAndItsRows(t *testing.T) {
	_, err := exec.LookPath("sqlite3")
	need(t, err)
	r := newRig(t, faults.ProcessOptions{})
	require.NoError(t, shell(r.dir, `sqlite3 db 'pragma journal_mode=wal; create table t(x)' >/dev/null`).Run())
	workload := shell(r.dir, "exec sqlite3 db")
	workload.Stdin = strings.NewReader(strings.Repeat("insert into t values (1); select 1;\n", 3))
	recording, _ := r.recordCommand(workload)
	indexes := map[string]bool{}
	for _, point := range recording.Points {
		if point.Next.Op != faults.OpSync || point.Next.Path != "/db-wal" {
			continue
		}
		indexes[textOn(t, killedAt(point), "/db-shm")] = true
		require.NoError(t, r.Swap(killedAt(point)))
		rows, err := shell(r.dir, `exec sqlite3 db 'select count(*) from t'`).Output()
		require.NoError(t, err)
		assert.GreaterOrEqual(t, int(number(strings.TrimSpace(string(rows)))), point.Mark/len("1\n"))
	}
	assert.GreaterOrEqual(t, len(indexes), 4, "each commit changes it")
}

func TestAFloodIsRefused(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	for _, flood := range []struct {
		calls, bytes int
		want         string
	}{{3, 100, "more than 3 calls"}, {100, 9, "wrote more than"}} {
		tooLong := r.Record(nil)
		r.LimitRecording(flood.calls, flood.bytes)
		p := r.client()
		p.expect("open f f rw,create,trunc\nwrite f abcd => 4\nwrite f efghi => 5")
		select {
		case <-tooLong:
			require.Fail(t, "refused within the limits")
		default:
		}
		p.expect("write f j => EIO\nmkdir d => EIO\nfstat f => 100664 links=1 size=9")
		<-tooLong
		recording, err := r.StopRecording()
		require.ErrorIs(t, err, mount.ErrTooLong)
		require.ErrorContains(t, err, flood.want)
		assert.Empty(t, recording.Points)
		p.expect("write f j => 1")
	}
}

func TestTheFirstStoresHaveTheMarkAtWhichTheRecordingBegan(t *testing.T) {
	r, p, mark := twoPages(t, faults.ProcessOptions{})
	r.stop()
	mark.Store(7)
	r.Record(func() int { return int(mark.Load()) })
	p.expect("poke m 0 a")
	mark.Store(8)
	first := r.stop().Points[0]
	assert.True(t, first.Stores)
	assert.Equal(t, 7, first.Mark)
}
