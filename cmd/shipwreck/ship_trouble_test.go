package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
)

func TestShipRefusesASecondInstance(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.add("logs/a.log", "one\n")
	first := s.start()
	s.awaitOutput(first, "one\n")
	assert.Contains(t, s.start("--once").exits(cli.ExitFailed), "in use by another process")
	assert.Contains(t, s.launch("--state", "state", "--flume-export", "flume.json").exits(cli.ExitFailed), "in use by another process")

	s.add("logs/a.log", "two\n")
	s.awaitOutput(first, "one\ntwo\n")
	first.kill()
	s.add("logs/a.log", "three\n")
	s.once()
	assert.Equal(t, "one\ntwo\nthree\n", s.read("out"), "a kill leaves no stale lock")
}

func TestShipStopsCleanlyInMidBacklog(t *testing.T) {
	t.Parallel()
	backlog := numbered("line", 20_000)
	for _, flags := range [][]string{{"--batch=1"}, {"--batch=1", "--once"}} {
		s := newWorkDir(t)
		s.add("logs/a.log", backlog)
		p := s.start(flags...)
		p.await("the first line", func() bool { return s.read("out") != "" })
		p.stop()
		require.Less(t, len(s.read("out")), len(backlog))
		assert.Empty(t, s.start("--once").exits(cli.ExitOK), "there is nothing to recover from")
		s.expectOutput(backlog)
	}
}

// unprivileged makes permissions count. Root hands the directory to another user, with
// a copy of the binary, since the original is in a private directory.
func (s *workDir) unprivileged() {
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	original, err := exec.LookPath("shipwreck")
	require.NoError(s.t, err)
	require.NoError(s.t, exec.Command("cp", original, s.path("shipwreck")).Run())
	require.NoError(s.t, os.Chmod(filepath.Dir(s.dir), 0o755))
	require.NoError(s.t, os.Chown(s.dir, nobody, nobody))
	s.adjust = func(cmd *exec.Cmd) {
		cmd.Path = s.path("shipwreck")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}

func TestShipReportsAnUnreadableFileAndReadsItLater(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	s.unprivileged()
	s.add("logs/locked.log", "locked\n")
	s.add("logs/open.log", "open\n")
	require.NoError(t, os.Chmod(s.path("logs/locked.log"), 0))
	assert.Contains(t, s.start("--once").exits(cli.ExitFailed), "locked.log: permission denied")
	assert.Equal(t, "open\n", s.read("out"))

	p := s.start()
	p.awaitLog("locked.log: permission denied")
	require.NoError(t, os.Chmod(s.path("logs/locked.log"), 0o644))
	s.awaitOutput(p, "open\nlocked\n")
	assert.Equal(t, 1, strings.Count(p.stop(), "level=WARN"), "a lasting fault is logged once")
}

// The output starts with the same lines as the log, just as a rotated copy would.
func TestShipNeverTakesItsOutputForACopy(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	flags := []string{"--taildir", "*.log", "--state", "state", "--to", "file:out", "--once"}
	want := ""
	for _, name := range []string{"a.log", "b.log"} {
		s.add(name, numbered(name, 5))
		want += numbered(name, 5)
		s.launch(flags...).exits(cli.ExitOK)
	}
	require.NoError(t, os.Truncate(s.path("a.log"), 0))
	s.launch(flags...).exits(cli.ExitOK)
	assert.Equal(t, want, s.read("out"))
}

func TestShipPassesOverWhatIsNotAFile(t *testing.T) {
	t.Parallel()
	s := newWorkDir(t)
	for _, dir := range []string{"logs", "spool"} {
		s.add(dir+"/a.log", dir+"\n")
		require.NoError(t, os.Symlink("loop.log", s.path(dir+"/loop.log")))
		require.NoError(t, os.Symlink("nothing", s.path(dir+"/dangling.log")))
		require.NoError(t, syscall.Mkfifo(s.path(dir+"/pipe.log"), 0o644))
		require.NoError(t, os.Mkdir(s.path(dir+"/directory.log"), 0o755))
	}
	assert.Regexp(t, `^[^\n]*not a regular file" path=\S*/spool/pipe.log\n$`, s.start("--once", "--spooldir", "spool", "--taildir", "logs/**").exits(cli.ExitOK))
	s.expectOutput("logs\nspool\n")
	assert.Contains(t, s.start("--once", "--taildir", "logs").exits(cli.ExitOK), "names a directory")
}
