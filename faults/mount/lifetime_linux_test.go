package mount_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// helperOf returns the process that made the mount on dir, or zero if there is
// no mount. Its id ends the mount's name.
func helperOf(t *testing.T, dir string) int {
	t.Helper()
	table, err := os.ReadFile("/proc/self/mounts")
	require.NoError(t, err)
	for line := range strings.Lines(string(table)) {
		if source, _, found := strings.Cut(line, " "+strings.ReplaceAll(dir, " ", `\040`)+" "); found {
			return int(number(source[strings.LastIndexByte(source, '-')+1:]))
		}
	}
	return 0
}

func ended(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err != nil || strings.Contains(string(status), "(zombie)")
}

func TestNothingOutlivesTheServingProcess(t *testing.T) {
	need(t, mount.Available())
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		dir := t.TempDir()
		server, caller := clientIn(t, "/"), clientIn(t, "/")
		server.expect("serve " + dir + " frozen")
		helper := helperOf(t, dir)
		require.NotZero(t, helper)
		caller.send("mkdir " + dir + "/d")
		time.Sleep(20 * time.Millisecond) // The call is usually held by then, and must fail in either case.
		require.NoError(t, syscall.Kill(-server.cmd.Process.Pid, signal))
		require.Eventually(t, func() bool { return ended(helper) }, time.Minute, time.Millisecond)
		assert.Zero(t, helperOf(t, dir))
		answer, err := caller.out.ReadString('\n')
		require.NoError(t, err)
		assert.NotEmpty(t, answer)
	}
}

func TestCloseEndsHeldCallsAndLeavesTheDiskFree(t *testing.T) {
	r, await := freezingAt(t, "write /f")
	r.given("f", "old")
	p, helper := r.client(), helperOf(t, r.dir)
	p.expect("open f f w\nunlink f")
	p.send("write f new")
	await()
	require.NoError(t, r.Close())
	assert.True(t, ended(helper))
	assert.Zero(t, helperOf(t, r.dir))
	assert.Zero(t, r.disk.Used())
	answer, _ := p.out.ReadString('\n')
	assert.Equal(t, "EIO\n", answer)

	_, err := r.Files().Stat(r.dir)
	require.ErrorContains(t, err, "closed")
	require.ErrorContains(t, r.Kill(p.kill), "closed")
	require.ErrorContains(t, r.NewDevice(), "closed")
}

func TestCloseUnmountsForAKilledHelper(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	require.NoError(t, syscall.Kill(helperOf(t, r.dir), syscall.SIGKILL))
	_, err := r.Files().Stat(r.dir)
	require.ErrorContains(t, err, "helper process is gone")
	require.NoError(t, r.Close())
	assert.Zero(t, helperOf(t, r.dir))
}

func TestAnUnmountFromOutsideIsNoticed(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	if os.Geteuid() == 0 {
		require.NoError(t, syscall.Unmount(r.dir, syscall.MNT_FORCE|syscall.MNT_DETACH))
	} else {
		require.NoError(t, exec.Command("fusermount3", "-u", r.dir).Run())
	}
	select {
	case <-r.Done():
	case <-time.After(time.Minute):
		assert.Fail(t, "the mount still counts as served")
	}
}

func TestManyMountsAtOnceLeakNoDescriptor(t *testing.T) {
	need(t, mount.Available())
	parent := t.TempDir()
	var all errgroup.Group
	for i := range 32 {
		dir := filepath.Join(parent, "with space "+strconv.Itoa(i))
		require.NoError(t, os.Mkdir(dir, 0o755))
		all.Go(func() error {
			m, err := mount.Serve(faults.New(faults.Options{}), dir, mount.Options{})
			if err != nil {
				return err
			}
			t.Cleanup(func() { assert.NoError(t, m.Close()) })
			open, err := exec.Command("ls", "-l", "/proc/self/fd/", fmt.Sprintf("/proc/%d/fd/", helperOf(t, dir))).Output()
			assert.NotContains(t, string(open), "/dev/fuse")
			return err
		})
	}
	require.NoError(t, all.Wait())
}

func TestTheServingProcessIsKeptOut(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	_, err := os.Stat(r.path("f"))
	require.ErrorIs(t, err, syscall.EDEADLK)
	_, err = mount.Serve(r.disk, r.dir, mount.Options{})
	require.ErrorContains(t, err, "already serves")
}

func TestServeNamesWhatIsWrongWithItsDirectory(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o644))
	for name, want := range map[string]string{"missing": "no such file", "file": "not a directory", ".": `not empty: it holds "file"`} {
		_, err := mount.Serve(faults.New(faults.Options{}), filepath.Join(dir, name), mount.Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestTheWorkloadsErrorsAreThoseOfPackageOS(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	_, err := r.Files().Open(r.path("missing"))
	assert.Equal(t, &fs.PathError{Op: "open", Path: r.path("missing"), Err: syscall.ENOENT}, err)
	assert.Equal(t, &os.LinkError{Op: "link", Old: r.path("a"), New: r.path("b"), Err: syscall.ENOENT}, r.Files().Link(r.path("a"), r.path("b")))
	require.ErrorContains(t, r.Files().Mkdir("relative", 0o755), "absolute")
	f, err := r.Files().Create(r.path("f"))
	require.NoError(t, err)
	require.NoError(t, f.Close())
	require.ErrorIs(t, f.Close(), fs.ErrClosed)
}
