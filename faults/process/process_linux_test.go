package process

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTerminateReachesOrphansAndSparesHelpers(t *testing.T) {
	const idle = "echo ready; while :; do sleep 0.05 & wait; done"
	for name, test := range map[string]struct{ script, said string }{
		"a process started as the program ends": {
			script: `trap 'sleep 600 & exit' TERM; ` + idle,
		},
		"a helper that the program waits for": {
			script: `trap 'sleep 2 && echo flushed; exit' TERM; ` + idle, said: "flushed\n",
		},
		"the helper of a worker that outlives the first process": {
			script: `(trap 'sleep 2 && echo flushed; exit' TERM; ` + idle + `) & wait`, said: "flushed\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ready := make(chan struct{})
			var said []byte
			c, err := Start(Command{
				Path: "/bin/sh", Args: []string{"sh", "-c", test.script}, Env: os.Environ(), Dir: t.TempDir(),
			}, Options{Stderr: io.Discard, ReadStdout: func(output io.Reader) {
				lines := bufio.NewReader(output)
				_, _ = lines.ReadString('\n')
				close(ready)
				said, _ = io.ReadAll(lines)
			}})
			require.NoError(t, err)
			<-ready
			c.Terminate()
			select {
			case <-c.done:
			case <-time.After(time.Minute):
				t.Error("a process was never signalled to stop")
			}
			c.Close()
			assert.Equal(t, test.said, string(said))
		})
	}
}

func startShell(t *testing.T, dir, script string) *Process {
	t.Helper()
	ready := make(chan struct{})
	p, err := Start(Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: os.Environ(), Dir: dir}, Options{ReadStdout: func(output io.Reader) {
		_, _ = bufio.NewReader(output).ReadString('\n')
		close(ready)
	}})
	require.NoError(t, err)
	t.Cleanup(p.Close)
	<-ready
	return p
}

func TestAFileThatHasAnotherNameIsNotDeleted(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	p := startShell(t, dir, "exec 3>opened; ln opened other; rm opened; echo ready; exec sleep 600")
	assert.Empty(t, p.OpenDeleted(dir))
	require.NoError(t, os.Remove(filepath.Join(dir, "other")))
	assert.Equal(t, []string{"opened"}, p.OpenDeleted(dir))
}

func TestTheClockFollowsProcessesThatComeLaterOrSleep(t *testing.T) {
	p := startShell(t, t.TempDir(), "trap '(sleep 600 &); sleep 600 & wait' USR1; sleep 600 & echo ready; wait")
	var clock FairClock
	follows := func(threads int) func() bool {
		return func() bool {
			clock.Read(p)
			return len(clock.threads) == threads && len(p.tree.members()) == threads
		}
	}
	require.Eventually(t, follows(2), time.Minute, 10*time.Millisecond)
	require.NoError(t, syscall.Kill(p.tree.leader, syscall.SIGUSR1))
	require.Eventually(t, follows(4), time.Minute, 10*time.Millisecond, "an orphan and a child")
	require.Eventually(t, follows(4), time.Minute, 10*time.Millisecond, "none of them runs now")
}
