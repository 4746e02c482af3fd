package mount_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/faults"
)

var recordedCalls = flag.Int("calls", 100_000, "how many calls BenchmarkRecord makes in each job")

// A job is one step of a workload, with the number of mutating calls that it makes.
type job struct {
	calls int
	step  func(log *os.File, i int) error
}

// syncedLast is a job that ends with a sync of each file, oldest first.
const syncedLast = "files-then-fsync"

var (
	line, block = []byte(strings.Repeat("x", 100)), []byte(strings.Repeat("x", 10_800))

	jobs = map[string]job{
		"append":       {1, func(log *os.File, _ int) error { return second(log.Write(line)) }},
		"append-fsync": {2, func(log *os.File, _ int) error { return errors.Join(second(log.Write(line)), log.Sync()) }},
		"append-dsync": {2, func(log *os.File, _ int) error {
			return second(unix.Pwritev2(int(log.Fd()), [][]byte{line}, -1, unix.RWF_DSYNC))
		}},
		"gigabyte":  {1, func(log *os.File, _ int) error { return second(log.Write(block)) }},
		"overwrite": {1, func(log *os.File, i int) error { return second(log.WriteAt(line, int64(i%1000)*101)) }},
		"scatter":   {1, func(log *os.File, _ int) error { return second(log.WriteAt(line, rand.Int64N(1<<40))) }},
		"files":     {2, func(_ *os.File, i int) error { return os.WriteFile(strconv.Itoa(i), line, 0o644) }},
		"files-fsync": {3, func(_ *os.File, i int) error {
			return errors.Join(os.WriteFile(strconv.Itoa(i), line, 0o644), syncPath(strconv.Itoa(i)))
		}},
		"files-chmod-fsync": {4, func(_ *os.File, i int) error {
			name := strconv.Itoa(i)
			return errors.Join(os.WriteFile(name, line, 0o644), os.Chmod(name, 0o600), syncPath(name))
		}},
		syncedLast: {3, func(_ *os.File, i int) error { return os.WriteFile(strconv.Itoa(i), line, 0o644) }},
		"files-remove": {3, func(_ *os.File, i int) error {
			return errors.Join(os.WriteFile(strconv.Itoa(i), line, 0o644), os.Remove(strconv.Itoa(i)))
		}},
		"rename": {3, func(*os.File, int) error { return errors.Join(os.WriteFile("tmp", line, 0o644), os.Rename("tmp", "f")) }},
		"rename-fsync": {4, func(*os.File, int) error {
			return errors.Join(os.WriteFile("tmp", line, 0o644), syncPath("tmp"), os.Rename("tmp", "f"))
		}},
		"rename-syncdir": {5, func(*os.File, int) error {
			return errors.Join(os.WriteFile("tmp", line, 0o644), syncPath("tmp"), os.Rename("tmp", "f"), syncPath("."))
		}},
		"beside-mapping": {1, func(log *os.File, i int) error {
			if i == 0 {
				return readThroughMapping(64 << 20)
			}
			return second(log.Write(line))
		}},
	}
)

func second[T any](_ T, err error) error { return err }

// readThroughMapping leaves a file mapped as bbolt does, with all its pages in the kernel.
func readThroughMapping(size int) error {
	f, err := os.Create("mapped")
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Truncate(int64(size)); err != nil {
		return err
	}
	return second(unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE))
}

func runJob(name string, calls int) error {
	log, err := os.Create("log")
	for i := 0; err == nil && i < calls/jobs[name].calls; i++ {
		err = jobs[name].step(log, i)
	}
	for i := 0; err == nil && name == syncedLast && i < calls/jobs[name].calls; i++ {
		err = syncPath(strconv.Itoa(i))
	}
	return errors.Join(err, log.Close())
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkRecord gives the memory that a recording keeps, and the CPU time of both sides.
// With another -calls it shows how they grow.
func BenchmarkRecord(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		for _, profile := range []faults.Profile{faults.Ext4, faults.Posix} {
			b.Run(name+"/"+profile.Name, func(b *testing.B) {
				r := newRig(b, faults.ProcessOptions{})
				for b.Loop() {
					require.NoError(b, r.Swap(faults.New(faults.Options{Profile: profile, Now: time.Now})))
					heap, cpu, p := heapInUse(), cpuTime(b), r.client()
					r.Record(nil)
					p.expect(fmt.Sprint("job ", name, " ", *recordedCalls))
					p.kill()
					recording, err := r.StopRecording()
					require.NoError(b, err)
					b.ReportMetric((cpuTime(b) - cpu).Seconds(), "CPU-s")
					b.ReportMetric((heapInUse()-heap)/1e6, "MB")
					runtime.KeepAlive(recording)
				}
			})
		}
	}
}
