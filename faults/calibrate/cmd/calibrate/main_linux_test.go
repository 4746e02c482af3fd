package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/calibrate"
)

// asCommand makes the test binary act as the command, in both of its processes.
const asCommand = "SHIPWRECK_TEST_AS_CALIBRATE"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

// An invocation is one run of the command, with a temporary directory of its own.
type invocation struct {
	*exec.Cmd
	temp   string
	output bytes.Buffer
}

func invoke(t *testing.T, args ...string) *invocation {
	t.Helper()
	in := &invocation{Cmd: exec.Command(os.Args[0], args...), temp: t.TempDir()}
	in.Env = append(os.Environ(), asCommand+"=1", "TMPDIR="+in.temp)
	in.Stdout, in.Stderr = &in.output, &in.output
	return in
}

func (in *invocation) exitCode() int {
	_ = in.Run() // A failure to start shows as -1.
	return in.ProcessState.ExitCode()
}

// loops returns the loop devices that are backed by this run's images. Once an
// image's mount is gone the kernel forgets its path, so ask while it runs.
func (in *invocation) loops() []string {
	files, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	return slices.DeleteFunc(files, func(file string) bool {
		backing, _ := os.ReadFile(file)
		return !strings.HasPrefix(string(backing), in.temp)
	})
}

func (in *invocation) leftovers() []string {
	names, _ := filepath.Glob(filepath.Join(in.temp, "*"))
	return names
}

// child returns the pid of the isolated process.
func (in *invocation) child(t *testing.T) int {
	t.Helper()
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	require.NoError(t, err)
	for _, file := range stats {
		stat, _ := os.ReadFile(file)
		// The name may hold spaces; the state and the parent follow it.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 1 && fields[1] == strconv.Itoa(in.Process.Pid) {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			require.NoError(t, err)
			return pid
		}
	}
	require.FailNow(t, "the command has no child")
	return 0
}

func needMachine(t *testing.T, filesystem string) {
	t.Helper()
	plan, err := calibrate.NewPlan(calibrate.Options{Filesystem: filesystem})
	require.NoError(t, err)
	if err := plan.Check(); err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
}

func TestRealStatesPass(t *testing.T) {
	needMachine(t, "")
	in := invoke(t, "-workloads", "^(append|replace)$")
	assert.Equal(t, 0, in.exitCode(), &in.output)
	assert.Regexp(t, `(?ms)^ext4 +14 .*^ext4-writeback +14 .*^xfs +14 .*^NUL tail`, in.output.String())
	assert.Empty(t, in.leftovers())
}

func TestTooStrictAProfileIsCaught(t *testing.T) {
	needMachine(t, "ext4")
	in := invoke(t, "-workloads", "^append$", "-filesystem", "ext4", "-profile", "journal")
	assert.Equal(t, exitFailed, in.exitCode())
	assert.Contains(t, in.output.String(), "journal forbids what append left")
	// Shrunk, it is a later sync that survives without the earlier write.
	assert.Contains(t, in.output.String(), "came back as:\n    /f: empty\n    /unrelated: 1 c\n")
	assert.Empty(t, in.leftovers())
}

func TestMisuseIsNotAVerdict(t *testing.T) {
	for want, args := range map[string][]string{"unknown filesystem": {"-filesystem", "zfs"}, "unexpected argument": {"now"}} {
		in := invoke(t, args...)
		assert.Equal(t, exitCannotRun, in.exitCode())
		assert.Contains(t, in.output.String(), want)
	}
}

func TestSignalsLeaveNothingBehind(t *testing.T) {
	needMachine(t, "ext4")
	for name, c := range map[string]struct {
		signal   syscall.Signal
		toChild  bool
		exitCode int
	}{
		"SIGINT":               {syscall.SIGINT, false, exitCannotRun},
		"SIGKILL":              {syscall.SIGKILL, false, -1},
		"SIGKILL of the child": {syscall.SIGKILL, true, exitCannotRun},
	} {
		t.Run(name, func(t *testing.T) {
			in := invoke(t, "-filesystem", "ext4", "-generated", "20")
			require.NoError(t, in.Start())
			t.Cleanup(func() { _ = in.Process.Kill() })
			var loops []string
			require.Eventually(t, func() bool { loops = in.loops(); return len(loops) == 1 }, 8*time.Second, 5*time.Millisecond)
			// The kernel renumbers a device at each attach and detach, so another
			// program's use of it is not mistaken for a leak.
			sequence := filepath.Join(filepath.Dir(filepath.Dir(loops[0])), "diskseq")
			attached, err := os.ReadFile(sequence)
			require.NoError(t, err)
			mounts, err := os.ReadFile("/proc/self/mountinfo")
			require.NoError(t, err)
			assert.NotContains(t, string(mounts), in.temp, "the mounts are not private")

			pid := in.Process.Pid
			if c.toChild {
				pid = in.child(t)
			}
			require.NoError(t, syscall.Kill(pid, c.signal))
			// The child shares the output pipe, so this waits for it too.
			require.Error(t, in.Wait())
			assert.Equal(t, c.exitCode, in.ProcessState.ExitCode(), &in.output)
			assert.Empty(t, in.leftovers())
			assert.Eventually(t, func() bool {
				now, _ := os.ReadFile(sequence)
				return !bytes.Equal(now, attached)
			}, 8*time.Second, 5*time.Millisecond, "the loop device is still attached")
		})
	}
}
