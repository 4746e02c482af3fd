package command_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/faults/process"
)

// forks leaves a daemon, an orphan, a stopped process and a burst of others.
const forks = `setsid sleep 600 & (sleep 600 &); sh -c 'kill -STOP $$' & for n in 1 2 3 4 5 6 7 8; do (sleep 600 & sleep 600) & done; `

func TestProcessesThatAreLeftRunningAreEnded(t *testing.T) {
	t.Parallel()
	r := run(t, command.Test{
		// The part of a program that goes on for a moment is recorded too.
		Args:    sh(forks + `(sleep 0.05; ` + unsynced + `) &`),
		Check:   `setsid sleep 600 & ` + promised,
		Options: search.Options{Depth: 1},
	})
	assert.Equal(t, []command.Step{command.Program, command.Check}, r.LeftRunning)
	assert.True(t, r.Report.Failed())
}

func TestTheDeadlineEndsEveryStep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		test command.Test
		step command.Step
	}{
		"a set-up that hangs":         {command.Test{Setup: forks + "wait", Args: sh(":")}, command.Setup},
		"a program that stops itself": {command.Test{Args: sh(forks + "kill -STOP $PPID $$")}, command.Program},
		"a check that floods":         {command.Test{Args: sh(unsynced), Check: forks + "yes"}, command.Check},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// On a busy machine the time may run out at an earlier step.
			for allowed := 200 * time.Millisecond; ; allowed *= 2 {
				c.test.Options.Deadline = time.Now().Add(allowed)
				r := run(t, c.test)
				require.True(t, r.Inconclusive())
				if r.Stop == nil {
					assert.True(t, r.Report.Control.TimedOut)
					return
				}
				if require.Equal(t, command.OutOfTime, r.Stop.Reason); r.Stop.Step == c.step {
					return
				}
				require.Less(t, r.Stop.Step, c.step)
			}
		})
	}
}

// TestMain plays a caller that is interrupted, in a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("CALLER_MARK") == "" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	_, err := command.Run(ctx, command.Test{Setup: os.Args[1], Args: sh(os.Args[2]), Check: os.Args[3], Options: search.Options{Workers: 2}})
	if stop(); !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "not cancelled:", err)
		os.Exit(1)
	}
}

func TestAnInterruptedCallerLeavesNothing(t *testing.T) {
	t.Parallel()
	need(t, mount.Available())
	const (
		hang = forks + `echo >>"$HANGING"; wait`
		// It passes both controls, so that each worker hangs in a state of its own.
		check = `[ -e done ] || [ ! -e 1 ] || { ` + hang + `; }`
	)
	for name, c := range map[string]struct {
		signal  syscall.Signal
		scripts []string
		hanging int
	}{
		"SIGINT in the set-up":   {syscall.SIGINT, []string{hang, ":", ""}, 1},
		"SIGTERM in the checks":  {syscall.SIGTERM, []string{"", "touch 1 2 3 done", check}, 2},
		"SIGKILL in the checks":  {syscall.SIGKILL, []string{"", "touch 1 2 3 done", check}, 2},
		"SIGKILL in the program": {syscall.SIGKILL, []string{"", `while :; do echo x >f; done & ` + hang, ""}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			temp, hanging, mark := t.TempDir(), t.TempDir()+"/hanging", "CALLER_MARK="+rand.Text()
			caller := exec.CommandContext(t.Context(), os.Args[0], c.scripts...)
			caller.Env, caller.Stderr = append(os.Environ(), mark, "TMPDIR="+temp, "HANGING="+hanging), os.Stderr
			// The signal goes to its whole group, as a terminal's would.
			caller.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			require.NoError(t, caller.Start())
			await(t, func() bool {
				lines, _ := os.ReadFile(hanging)
				return len(lines) >= c.hanging
			})
			require.Greater(t, len(leftovers(temp, mark)), 16)
			require.NoError(t, syscall.Kill(-caller.Process.Pid, c.signal))
			if err := caller.Wait(); c.signal == syscall.SIGKILL {
				await(t, func() bool { return len(leftovers(temp, mark)) == 0 })
			} else {
				require.NoError(t, err)
			}
			assert.Empty(t, leftovers(temp, mark))
			files, err := os.ReadDir(temp)
			require.NoError(t, err)
			assert.Empty(t, files)
		})
	}
}

func TestWithNoNamespacesOneWorkerSearches(t *testing.T) {
	t.Parallel()
	const inside = "WITH_NO_NAMESPACES"
	need(t, mount.Available())
	if os.Getenv(inside) == "" {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), inside+"=1")
		again.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		var said strings.Builder
		again.Stdout = &said
		need(t, again.Start())
		require.NoError(t, again.Wait(), &said)
		return
	}
	// The limit belongs to the user namespace that was just made, which maps a single id.
	ids, err := os.ReadFile("/proc/self/uid_map")
	require.NoError(t, err)
	require.Equal(t, "1", strings.Fields(string(ids))[2])
	need(t, os.WriteFile("/proc/sys/user/max_mnt_namespaces", []byte("0"), 0))
	r := run(t, command.Test{Setup: "echo old >f", Args: sh(synced), Check: promised, Options: search.Options{Workers: 2}})
	requirePass(t, r)
	assert.Equal(t, 1, r.Workers)
	assert.ErrorIs(t, r.NoNamespace, process.ErrNoNamespace)
}
