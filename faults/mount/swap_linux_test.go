package mount_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// diskWith takes pairs of a path and a text, and has the directory /dir.
func diskWith(t *testing.T, files ...string) *faults.Disk {
	t.Helper()
	disk := faults.New(faults.Options{Profile: faults.Ext4})
	p := disk.Process(faults.ProcessOptions{})
	require.NoError(t, p.Mkdir("/dir", 0o755))
	for ; len(files) > 0; files = files[2:] {
		require.NoError(t, afero.WriteFile(p, files[0], []byte(files[1]), 0o644))
	}
	disk.Sync()
	return disk
}

func textOn(t *testing.T, disk *faults.Disk, path string) string {
	t.Helper()
	text, err := afero.ReadFile(disk.Process(faults.ProcessOptions{}), path)
	require.NoError(t, err)
	return string(text)
}

func TestNothingCarriesOverASwap(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	first, second := diskWith(t, "/dir/f", "first", "/gone", ""), diskWith(t, "/dir/f", "the second", "/dir/new", "", "/new", "")
	require.NoError(t, r.Swap(first))
	leaky, p := r.client(), r.client()
	number := p.ask("inode dir/f")
	leaky.expect(`
		stat gone => 100644 links=1 size=0
		stat new => ENOENT
		stat dir/new => ENOENT
		open d dir dir
		list d => . .. f
		open f dir/f rw
		flock f
		flock d
		mmap f 5
		poke f 0 x`)
	require.NoError(t, r.Swap(second))
	leaky.expect("poke f 1 y\nmsync f => EIO\nwrite f z => EIO")
	p.expect(`
		stat gone => ENOENT
		stat new => 100644 links=1 size=0
		stat dir/new => 100644 links=1 size=0
		stat dir/f => 100644 links=1 size=10
		inode dir/f => ` + number + `
		open d dir dir
		list d => . .. f new
		open f dir/f rw
		flock f
		flock d
		mmap f 5
		peek f 0 3 => "the"`)
	leaky.kill()
	assert.Equal(t, "first", textOn(t, first, "/dir/f"))
	assert.Equal(t, "the second", textOn(t, second, "/dir/f"))
}

func TestRulesAndHooksMissNoCallAfterASwap(t *testing.T) {
	r, disk := newRig(t, faults.ProcessOptions{}), diskWith(t, "/dir/f", "")
	require.NoError(t, r.Swap(diskWith(t, "/dir/f", "")))
	p := r.client()
	p.expect("stat dir/f => 100644 links=1 size=0")
	disk.Inject(faults.Rule{Op: faults.OpStat, Path: "/dir/f", Err: syscall.EIO, Skip: 1})
	disk.Inject(faults.Rule{Op: faults.OpClose, Path: "/dir/f", Err: syscall.EIO})
	require.NoError(t, r.Swap(disk))
	p.expect("stat dir/f => 100644 links=1 size=0\nstat dir/f => EIO\nopen f dir/f\nclose f => EIO")

	seen := make(chan faults.Op, 100)
	r = newRig(t, faults.ProcessOptions{BeforeAny: func(call faults.Call) {
		if call.Path == "/dir/f" {
			seen <- call.Op
		}
	}})
	require.NoError(t, r.Swap(diskWith(t, "/dir/f", "")))
	r.client().expect("open f dir/f\nfstat f => 100644 links=1 size=0\nclose f")
	require.Len(t, seen, 3)
	assert.Equal(t, []faults.Op{faults.OpOpen, faults.OpStat, faults.OpClose}, []faults.Op{<-seen, <-seen, <-seen})
}

func TestACachedMountShowsEachChangeOfTheWorkload(t *testing.T) {
	var written []string
	r := newRigWith(t, mount.Options{Cache: true, Programs: faults.ProcessOptions{Before: func(call faults.Call) {
		if call.Op == faults.OpWrite {
			written = append(written, call.Path)
		}
	}}})
	p := r.client()
	p.expect("stat a => ENOENT\nstat b => ENOENT")
	r.given("a", "one")
	p.expect("stat a => 100644 links=1 size=3\nopen f a")
	r.given("a", "three")
	require.NoError(t, r.Files().Rename(r.path("a"), r.path("b")))
	p.expect("stat a => ENOENT\nstat b => 100644 links=1 size=5")
	require.NoError(t, r.Files().Link(r.path("b"), r.path("c")))
	p.expect("stat c => 100644 links=2 size=5\nopen g b rw\nwrite g x => 1\nopen h c rw\nwrite h x => 1")
	require.NoError(t, errors.Join(r.Files().Remove(r.path("b")), r.Files().Remove(r.path("c"))))
	p.expect("stat b => ENOENT\nfstat f => 100644 links=0 size=5")
	require.NoError(t, r.Close())
	assert.Equal(t, []string{"/b", "/c"}, written)
}

func TestTheRootsAttributesDoNotCarryOverASwap(t *testing.T) {
	r, second := newRig(t, faults.ProcessOptions{}), diskWith(t)
	require.NoError(t, second.Process(faults.ProcessOptions{}).Chmod("/", 0o700))
	require.NoError(t, r.Swap(diskWith(t)))
	p := r.client()
	assert.Contains(t, p.ask("stat ."), "755")
	require.NoError(t, r.Swap(second))
	assert.Contains(t, p.ask("stat ."), "700")
}

// An evictable mark of fanotify lasts exactly as long as the kernel has its inode.
func TestTheKernelDropsTheInodesOfOldDisks(t *testing.T) {
	r := newRig(t, faults.ProcessOptions{})
	group, err := unix.FanotifyInit(unix.FAN_CLASS_NOTIF|unix.FAN_CLOEXEC, unix.O_RDONLY)
	need(t, err)
	marks := os.NewFile(uintptr(group), "marks")
	defer marks.Close()
	p := start(t, &exec.Cmd{Path: "/proc/self/exe", Args: []string{clientName}, ExtraFiles: []*os.File{marks}})
	const swaps = 200
	for i := range swaps {
		top, below := fmt.Sprint("/", i), fmt.Sprint("/dir/", i)
		require.NoError(t, r.Swap(diskWith(t, top, "", below, "")))
		p.expect("mark " + r.path(top) + "\nmark " + r.path(below))
	}
	info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", group))
	require.NoError(t, err)
	left := strings.Count(string(info), "fanotify ino:")
	assert.GreaterOrEqual(t, left, 2)
	assert.Less(t, left, swaps/2)
}

// serveAndBeRefused runs in a process that is not root, and may mount.
func serveAndBeRefused(dir string) error {
	m, err := mount.Serve(faults.New(faults.Options{}), dir, mount.Options{})
	if err != nil {
		return err
	}
	err = m.Swap(faults.New(faults.Options{}))
	const script = `mkdir d && echo a >d/f && cat d/f && chmod 400 d/f && ! (echo b >d/f) && chmod 600 d && ! cat d/f && chmod 700 d && cat d/f`
	if out, runErr := shell(dir, script).CombinedOutput(); runErr != nil {
		err = errors.Join(err, fmt.Errorf("%v: %q", runErr.Error(), out))
	}
	return errors.Join(err, m.Close())
}

func TestAUserNamespaceNeedsNoFusermountAndIsBoundByPermissions(t *testing.T) {
	need(t, mount.Available())
	tools := t.TempDir()
	for _, name := range strings.Fields("sh mkdir cat chmod") {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, tools+"/"+name))
	}
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{clientName}, Env: []string{"PATH=" + tools}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}}
	var out strings.Builder
	cmd.Stdin, cmd.Stdout = strings.NewReader("bound "+t.TempDir()), &out
	need(t, cmd.Start())
	require.NoError(t, cmd.Wait())
	assert.Equal(t, "ok\n", out.String())
}
