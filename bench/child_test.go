package bench_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	descriptorLimit = 1024
	// stall is how long a child may deliver nothing before the rest counts as lost.
	stall = time.Minute
)

// A program is the path of a shipwreck binary.
type program string

func build(b *testing.B) program {
	b.Helper()
	path := filepath.Join(b.TempDir(), "shipwreck")
	output, err := exec.CommandContext(b.Context(), "go", "build", "-o", path, "../cmd/shipwreck").CombinedOutput()
	require.NoError(b, err, "%s", output)
	return program(path)
}

// A cost is what one child took to deliver everything.
type cost struct {
	elapsed, cpu time.Duration
	residentMiB  float64
	// descriptors is the most that were seen open, or zero where that cannot be seen.
	descriptors int
}

// A receiver audits POSTs of lines.
type receiver struct {
	mu        sync.Mutex
	audit     audit
	buffer    []byte
	violation error
	latest    time.Time
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body := bytes.NewBuffer(r.buffer[:0])
	if _, err := io.Copy(body, request.Body); r.violation == nil {
		r.violation = err
	}
	r.buffer = body.Bytes()
	for line := range bytes.Lines(r.buffer) {
		if r.violation == nil {
			r.violation = r.audit.take(line[:len(line)-1])
		}
	}
	r.latest = time.Now()
}

func (r *receiver) progress() (owed int, latest time.Time, violation error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.audit.Owed(), r.latest, r.violation
}

// ship runs the program with its defaults until the audit is satisfied. It tells
// watch, if there is one, what is still owed.
func (p program) ship(b *testing.B, glob string, wanted audit, watch func(owed int, proc string)) (c cost) {
	b.Helper()
	began := time.Now()
	r := &receiver{audit: wanted, latest: began}
	server := httptest.NewServer(r)
	defer server.Close()
	// Without -S or -H, ulimit lowers the hard limit too, to which Go raises the soft one.
	child := exec.CommandContext(b.Context(), "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, descriptorLimit), "sh",
		string(p), "ship", "--taildir", glob, "--state", diskDir(b), "--to", server.URL, "--log-level", "warn")
	var stderr bytes.Buffer
	child.Stderr = &stderr
	require.NoError(b, child.Start())
	proc := fmt.Sprintf("/proc/%d/", child.Process.Pid)
	for {
		time.Sleep(50 * time.Millisecond)
		open, _ := os.ReadDir(proc + "fd")
		c.descriptors = max(c.descriptors, len(open))
		owed, latest, violation := r.progress()
		if watch != nil {
			watch(owed, proc)
		}
		if owed == 0 || violation != nil || time.Since(latest) > stall {
			c.elapsed = latest.Sub(began)
			break
		}
	}
	status, _ := os.ReadFile(proc + "status")
	err := errors.Join(child.Process.Signal(syscall.SIGTERM), child.Wait())
	owed, _, violation := r.progress()
	require.NoError(b, errors.Join(violation, err), "%s", &stderr)
	require.Zero(b, owed, "not everything arrived\n%s", &stderr)
	require.Empty(b, stderr.String())
	c.cpu = child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	c.residentMiB = peakResident(status, child.ProcessState) / (1 << 20)
	return c
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakResident is in bytes. Linux's rusage would include this process's own peak,
// which a child inherits until it executes; macOS has no /proc, and counts bytes.
func peakResident(status []byte, state *os.ProcessState) float64 {
	if found := highWaterMark.FindSubmatch(status); found != nil {
		kibibytes, _ := strconv.ParseFloat(string(found[1]), 64) // They are digits.
		return kibibytes * (1 << 10)
	}
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss)
}
