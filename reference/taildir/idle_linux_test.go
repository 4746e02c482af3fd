package taildir_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/reference/taildir"
)

// An idleRig follows enough quiet files on the real disk that their scans are put off. Names are relative to root.
type idleRig struct {
	*rig
	root string
}

const quietFiles = 1000

func newIdleRig(t *testing.T, prepare func(idleRig)) idleRig {
	t.Helper()
	r := idleRig{newRig(t, ""), t.TempDir()}
	var filesystem unix.Statfs_t
	r.must(unix.Statfs(r.root, &filesystem))
	if !slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC}, uint32(filesystem.Type)) {
		t.Skip("the temporary directory is on a filesystem that is always polled")
	}
	for i := range quietFiles {
		r.add("quiet/"+strconv.Itoa(i)+".log", "")
	}
	r.add("v1/logs/app.log", "one\n")
	r.add("pods/a/0.log", "")
	r.add("literal/app.log", "")
	r.symlink("v1", "current")
	r.symlink("a", "pods/latest")
	r.symlink("../../pods/latest/0.log", "v1/logs/pod.log")
	r.now, r.options.Groups = time.Now(), nil
	for _, glob := range []string{"quiet/*.log", "current/logs/**/*.log", "later/on/*.log", "literal/app.log", "literal/absent.log", "tenants/*/app.log"} {
		r.options.Groups = append(r.options.Groups, taildir.Group{Glob: r.path(glob)})
	}
	r.add("tenants/a/other", "")
	if prepare != nil {
		prepare(r)
	}
	var err error
	r.source, err = taildir.New(afero.NewOsFs(), r.options)
	r.must(err)
	r.must(r.source.Resume(nil))
	t.Cleanup(func() { assert.NoError(t, r.source.Close()) })
	r.wait(4 * time.Second)
	r.scansIn(300 * time.Millisecond)
	return r
}

func (r idleRig) path(name string) string { return filepath.Join(r.root, name) }

func (r idleRig) add(name, text string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	file, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	r.must(err)
	_, err = file.WriteString(text)
	r.must(err)
	r.must(file.Close())
}

func (r idleRig) symlink(target, name string) {
	r.must(os.Symlink(target, r.path(name+".new")))
	r.must(os.Rename(r.path(name+".new"), r.path(name)))
}

// scansIn polls every 100 ms.
func (r idleRig) scansIn(d time.Duration) uint64 {
	before := r.source.Stats().Scans
	for range d / (100 * time.Millisecond) {
		r.pass(100 * time.Millisecond)
		r.poll()
	}
	return r.source.Stats().Scans - before
}

// awaitIdle returns just after the scan that put off the next.
func (r idleRig) awaitIdle() {
	r.t.Helper()
	require.Zero(r.t, r.withoutMounts(func() uint64 {
		r.wait(4 * time.Second)
		r.pass(2 * time.Second)
		r.scansIn(300 * time.Millisecond)
		return r.scansIn(200 * time.Millisecond)
	}), "the source is not idle")
}

// withoutMounts counts again if anything was mounted meanwhile, as other packages' tests do, since that calls for a scan.
func (r idleRig) withoutMounts(count func() uint64) uint64 {
	mounts, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	r.must(err)
	defer unix.Close(mounts)
	for {
		r.poll()
		scans := count()
		if changed, err := unix.Poll([]unix.PollFd{{Fd: int32(mounts), Events: unix.POLLPRI}}, 0); changed == 0 && err == nil {
			return scans
		}
	}
}

func TestQuietFilesAreSeldomScannedAndEveryChangeIsSeenAtOnce(t *testing.T) {
	r := newIdleRig(t, nil)
	r.expect("one")
	r.awaitIdle()
	assert.InDelta(t, 4, r.withoutMounts(func() uint64 {
		r.add("unrelated", "noise\n")
		r.add("pods/unrelated", "noise\n")
		return r.scansIn(5 * time.Second)
	}), 1, "there is still one scan a second")

	for _, c := range []struct {
		name   string
		change func(line string)
	}{
		{"a write", func(line string) { r.add("quiet/7.log", line) }},
		{"a new file", func(line string) { r.add("quiet/new.log", line) }},
		{"a write behind a linked directory", func(line string) { r.add("v1/logs/app.log", line) }},
		{"a write to a link's target", func(line string) { r.add("pods/a/0.log", line) }},
		{"a new directory under **", func(line string) { r.add("v1/logs/deep/er/app.log", line) }},
		{"a directory that was missing", func(line string) { r.add("later/on/app.log", line) }},
		{"a literal name that was missing", func(line string) { r.add("literal/absent.log", line) }},
		{"a literal name below a wildcard", func(line string) { r.add("tenants/a/app.log", line) }},
		{"a link halfway to a target", func(line string) { r.add("pods/b/0.log", line); r.symlink("b", "pods/latest") }},
		{"a link above the glob", func(line string) { r.add("v2/logs/app.log", line); r.symlink("v2", "current") }},
		{"a write after that", func(line string) { r.add("v2/logs/app.log", line) }},
		{"a truncation", func(line string) { r.must(os.WriteFile(r.path("quiet/7.log"), []byte(line), 0o644)) }},
		{"an overflow of the kernel's queue", func(line string) {
			limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
			r.must(err)
			count, err := strconv.Atoi(strings.TrimSpace(string(limit)))
			r.must(err)
			for i := range min(count, 1<<16) + 1 {
				r.must(os.Chmod(r.path([]string{"unrelated", "pods/unrelated"}[i%2]), 0o644))
			}
			r.add("quiet/8.log", line)
		}},
	} {
		r.awaitIdle()
		c.change(c.name + "\n")
		r.expect(c.name)
	}
	assert.Empty(t, r.errs)
	assert.NotContains(t, r.log.String(), "WARN")
}

func TestAWriterThatUsedAnotherNameIsSeenAtOnce(t *testing.T) {
	r := newIdleRig(t, nil)
	r.expect("one")
	writer, err := os.Create(filepath.Join(t.TempDir(), "draft"))
	r.must(err)
	defer writer.Close()
	r.must(os.Link(writer.Name(), r.path("quiet/linked.log")))
	r.must(os.Remove(writer.Name()))
	for _, line := range []string{"first", "second"} {
		r.awaitIdle()
		_, err = writer.WriteString(line + "\n")
		r.must(err)
		r.expect(line)
	}
}

func TestTheFilesOfANewMountAreSeenAtOnce(t *testing.T) {
	r := newIdleRig(t, func(r idleRig) {
		r.add("volume/new.log", "mounted\n")
		r.add("later/on/other", "")
	})
	r.expect("one")
	r.awaitIdle()
	err := unix.Mount(r.path("volume"), r.path("later/on"), "", unix.MS_BIND, "")
	if err != nil && os.Getenv("SHIPWRECK_NO_SKIP") == "" {
		t.Skip("it needs the right to mount:", err)
	}
	r.must(err)
	defer func() { assert.NoError(t, unix.Unmount(r.path("later/on"), unix.MNT_DETACH)) }()
	r.expect("mounted")
}

func TestAWaitingRecordKeepsTheScansGoing(t *testing.T) {
	r := newIdleRig(t, func(r idleRig) {
		r.options.Format = taildir.Format{Multiline: regexp.MustCompile(`^\S`), MultilineWait: 7 * time.Second}
	})
	require.Empty(t, r.got)
	assert.EqualValues(t, 20, r.scansIn(2*time.Second))
	r.scansIn(time.Second)
	r.expect("one")
	r.awaitIdle()
}
