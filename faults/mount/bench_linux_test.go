package mount_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

func BenchmarkServeAndClose(b *testing.B) {
	need(b, mount.Available())
	dir := b.TempDir()
	for b.Loop() {
		m, err := mount.Serve(faults.New(faults.Options{}), dir, mount.Options{})
		require.NoError(b, err)
		require.NoError(b, m.Close())
	}
}

// recoverStore does what a small store does when it opens: it reads all its files, cuts
// the tail of its log, and saves a manifest.
func recoverStore(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		_, readErr := os.ReadFile(filepath.Join(dir, e.Name()))
		err = errors.Join(err, readErr)
	}
	temporary := filepath.Join(dir, "manifest.tmp")
	return errors.Join(err, os.Truncate(filepath.Join(dir, "0"), 5000), os.WriteFile(temporary, []byte("0"), 0o644),
		syncPath(temporary), os.Rename(temporary, filepath.Join(dir, "manifest")), syncPath(dir))
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// cpuTime is that of this process and of the children that it has waited for.
func cpuTime(b *testing.B) (total time.Duration) {
	b.Helper()
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func shell(dir, script string) *exec.Cmd { return exec.Command("sh", "-c", `cd "$0" && `+script, dir) }

// BenchmarkSwap checks one state after another, and counts the CPU time of both sides. A
// bare check is the same command on a real directory.
func BenchmarkSwap(b *testing.B) {
	const tenFiles = `for i in 0 1 2 3 4 5 6 7 8 9; do head -c 10000 /dev/urandom >$i; done; cp 0 copy`
	run := func(name, setUp string, bare bool, begin func(b *testing.B, dir string) (check, end func())) {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, faults.ProcessOptions{})
			root := r.dir
			if bare {
				root = b.TempDir()
			}
			require.NoError(b, shell(root, "mkdir dir && cd dir && "+setUp).Run())
			r.disk.Sync()
			crash, before := r.disk.Crash(), cpuTime(b)
			check, end := begin(b, filepath.Join(root, "dir"))
			for b.Loop() {
				if !bare {
					require.NoError(b, r.Swap(crash.AfterKill(faults.Options{Now: time.Now})))
				}
				check()
			}
			end()
			b.ReportMetric(float64(b.N)/(cpuTime(b)-before).Seconds(), "states/CPU-s")
		})
	}
	run("store", tenFiles, false, func(b *testing.B, dir string) (check, end func()) {
		b.Helper()
		c := clientIn(b, "/")
		return func() { c.expect("recover " + dir) }, c.kill
	})
	for _, command := range []struct{ program, setUp, check string }{
		{"cmp", tenFiles, "cat 0 | cmp - copy"},
		{"sqlite3", `sqlite3 db 'create table t(x); insert into t values (randomblob(20000))'`, `exec sqlite3 db 'pragma integrity_check'`},
	} {
		_, err := exec.LookPath(command.program)
		need(b, err)
		begin := func(b *testing.B, dir string) (check, end func()) {
			b.Helper()
			return func() { require.NoError(b, shell(dir, command.check).Run()) }, func() {}
		}
		run(command.program, command.setUp, false, begin)
		run(command.program+"-bare", command.setUp, true, begin)
	}
}
