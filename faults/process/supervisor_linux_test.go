package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func need(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		require.Empty(t, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		t.Skip(err)
	}
}

func shell(script string) Command {
	return Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: os.Environ()}
}

// say runs a command until its leader ends, and returns all that it printed.
func say(s *Supervisor, c Command, o Options) (string, error) {
	var said strings.Builder
	o.Stderr = &said
	p, err := s.Start(c, o)
	if err != nil {
		return "", err
	}
	<-p.LeaderDone()
	p.Close()
	return said.String(), nil
}

func newSupervisor(t *testing.T) *Supervisor {
	t.Helper()
	s, err := NewSupervisor(SupervisorOptions{})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestCommandsInTurnShareNothing(t *testing.T) {
	t.Parallel()
	s := newSupervisor(t)
	descriptors, err := say(s, shell(`ls /proc/self/fd`), Options{})
	require.NoError(t, err)
	input, feed, err := os.Pipe()
	require.NoError(t, err)
	defer closeAll(input, feed)
	_, err = feed.WriteString("first\nsecond\n")
	require.NoError(t, err)
	said, err := say(s, shell(`read -r word; setsid sleep 600 & echo $word $! $PPID`), Options{Stdin: input})
	require.NoError(t, err)
	var daemon, parent int
	_, err = fmt.Sscanf(said, "first %d %d", &daemon, &parent)
	require.NoError(t, err)
	assert.NoDirExists(t, fmt.Sprint("/proc/", daemon))

	_, err = s.Start(Command{Path: "/no/such/file"}, Options{})
	assert.Equal(t, &StartError{"/no/such/file", syscall.ENOENT}, err)

	// Its request is longer than a socket's buffer.
	long := shell(`cat; echo $PPID $#; ls /proc/self/fd`)
	for range 10 {
		long.Args = append(long.Args, strings.Repeat("x", 100_000))
	}
	said, err = say(s, long, Options{})
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(parent, " 9\n", descriptors), said)
}

func TestAStoppedSupervisorStillReportsAStart(t *testing.T) {
	t.Parallel()
	s := newSupervisor(t)
	require.NoError(t, s.process.Process.Signal(syscall.SIGSTOP))
	said, err := say(s, shell(`echo started`), Options{})
	require.NoError(t, err)
	assert.Equal(t, "started\n", said)
}

func TestACommandThatKillsItsSupervisor(t *testing.T) {
	t.Parallel()
	s := newSupervisor(t)
	input, feed, err := os.Pipe()
	require.NoError(t, err)
	defer input.Close()
	// The output ends only when the child is gone too.
	ended := make(chan struct{})
	p, err := s.Start(shell(`sleep 600 & read -r _; kill -KILL $PPID; wait`), Options{Stdin: input, ReadStdout: func(r io.Reader) {
		_, _ = io.Copy(io.Discard, r)
		close(ended)
	}})
	require.NoError(t, err)
	feed.Close()
	<-ended
	p.Close()
	exit, _ := p.LeaderExit()
	assert.True(t, exit.Killed)
	_, err = s.Start(shell(":"), Options{})
	assert.ErrorContains(t, err, "the supervisor is gone")
}

type countingDisk struct {
	frozen  bool
	syncs   atomic.Int64
	reached chan struct{}
	unseen  error
}

func (d *countingDisk) NoteUnseenSyncs() { d.unseen = errors.New("syncs cannot be seen here") }

func (d *countingDisk) Sync() bool {
	if d.syncs.Add(1) == 1 {
		close(d.reached)
	}
	return !d.frozen
}

func TestEachCommandSyncsItsOwnDisk(t *testing.T) {
	t.Parallel()
	s, c := newSupervisor(t), shell(`sync; sync -f .; sync -f /proc; echo returned`)
	c.Dir = t.TempDir()
	c.Mount = c.Dir
	frozen, said := &countingDisk{frozen: true, reached: make(chan struct{})}, new(strings.Builder)
	p, err := s.Start(c, Options{Disk: frozen, Stderr: said})
	require.NoError(t, err)
	need(t, frozen.unseen)
	<-frozen.reached
	p.Close()
	assert.NotContains(t, said.String(), "returned")

	disk := &countingDisk{reached: make(chan struct{})}
	text, err := say(s, c, Options{Disk: disk})
	require.NoError(t, err)
	assert.Equal(t, "returned\n", text)
	assert.Equal(t, [2]int64{1, 2}, [2]int64{frozen.syncs.Load(), disk.syncs.Load()})
}

// TestMain also plays an ordinary user's program, which shows what its command sees through a bind.
func TestMain(m *testing.M) {
	role := os.Getenv("CALLER_ROLE")
	if role == "" {
		os.Exit(m.Run())
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT)
	if role == "restarts" {
		// The second time, it returns.
		_ = RestartInNamespace()
		if err := syscall.Mount("", os.TempDir(), "tmpfs", 0, ""); err != nil {
			fmt.Println("skip:", err)
			return
		}
	}
	s, err := NewSupervisor(SupervisorOptions{Binds: []Bind{{From: "/dev", To: os.TempDir()}}})
	if err != nil {
		fmt.Println("skip:", err)
		return
	}
	said, err := say(s, shell(`echo $(id -u) $(ls "$TMPDIR" | grep -x null) $(grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status | cut -f2 | uniq)`), Options{})
	s.Close()
	fmt.Println(strings.TrimSpace(said), err)
	<-signals
	syscall.Exit(7)
}

func TestAnOrdinaryUsersNamespaces(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		role   string
		signal syscall.Signal
		ends   string
	}{
		{"binds", syscall.SIGINT, "exit status 7"},
		{"restarts", syscall.SIGINT, "exit status 7"},
		{"restarts", syscall.SIGTERM, "signal: terminated"},
		{"restarts", syscall.SIGKILL, "signal: killed"},
	} {
		t.Run(c.role+" and is sent "+c.signal.String(), func(t *testing.T) {
			t.Parallel()
			caller, user := exec.CommandContext(t.Context(), "/proc/self/exe"), os.Geteuid()
			caller.Dir, caller.Env = "/", append(os.Environ(), "CALLER_ROLE="+c.role, "TMPDIR=/tmp")
			if user == 0 {
				user = 12345
				caller.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 12345, Gid: 12345}}
			}
			output, err := caller.StdoutPipe()
			require.NoError(t, err)
			need(t, caller.Start())
			lines := bufio.NewReader(output)
			line, _ := lines.ReadString('\n')
			if reason, skip := strings.CutPrefix(line, "skip: "); skip {
				require.NoError(t, caller.Wait())
				need(t, errors.New(reason))
			}
			assert.Equal(t, fmt.Sprintln(user, "null 0000000000000000 <nil>"), line)
			assert.NoFileExists(t, "/tmp/null")
			require.NoError(t, caller.Process.Signal(c.signal))
			// This ends only once the restarted program has.
			_, _ = io.Copy(io.Discard, lines)
			assert.EqualError(t, caller.Wait(), c.ends)
		})
	}
}
