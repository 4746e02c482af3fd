package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
)

// patience is only ever used up by a failure, so it can allow for a busy machine.
const patience = 30 * time.Second

// A workDir is a directory in which a user runs the shipper.
type workDir struct {
	t   *testing.T
	dir string
	// adjust, if set, sees each command before it starts.
	adjust func(*exec.Cmd)
}

func newWorkDir(t *testing.T) *workDir {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "logs"), 0o755))
	return &workDir{t: t, dir: dir}
}

func (s *workDir) path(name string) string { return filepath.Join(s.dir, name) }

func (s *workDir) add(name, text string) {
	s.t.Helper()
	require.NoError(s.t, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	require.NoError(s.t, err)
	_, err = file.WriteString(text)
	require.NoError(s.t, err)
	require.NoError(s.t, file.Close())
}

// read takes a missing file for an empty one.
func (s *workDir) read(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(s.path(name))
	if !os.IsNotExist(err) {
		require.NoError(s.t, err)
	}
	return string(data)
}

func numbered(prefix string, count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, "%s %d%s\n", prefix, n, strings.Repeat(".", n%90))
	}
	return text.String()
}

// A shipProcess is one run of `shipwreck ship`.
type shipProcess struct {
	t    *testing.T
	cmd  *exec.Cmd
	gone chan struct{}

	mu     sync.Mutex
	stderr bytes.Buffer
}

// start follows logs/*.log into the file out, unless the flags say otherwise.
func (s *workDir) start(flags ...string) *shipProcess {
	s.t.Helper()
	return s.launch(append([]string{"--taildir", "logs/*.log", "--state", "state", "--to", "file:out", "--poll", "5ms", "--max-backoff", "50ms"}, flags...)...)
}

func (s *workDir) launch(flags ...string) *shipProcess {
	s.t.Helper()
	p := &shipProcess{t: s.t, gone: make(chan struct{})}
	p.cmd = exec.CommandContext(s.t.Context(), "shipwreck", append([]string{"ship"}, flags...)...)
	p.cmd.Dir, p.cmd.Stderr = s.dir, p
	if s.adjust != nil {
		s.adjust(p.cmd)
	}
	require.NoError(s.t, p.cmd.Start())
	go func() {
		defer close(p.gone)
		_ = p.cmd.Wait() // The tests look at the status.
	}()
	s.t.Cleanup(func() { <-p.gone })
	return p
}

func (s *workDir) once(flags ...string) {
	s.t.Helper()
	s.start(append(flags, "--once")...).exits(cli.ExitOK)
}

func (p *shipProcess) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stderr.Write(text)
}

func (p *shipProcess) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stderr.String()
}

func (p *shipProcess) await(what string, happened func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); {
		select {
		case <-p.gone:
			require.True(p.t, happened(), "the shipper ended (%s) before %s\n%s", p.cmd.ProcessState, what, p.log())
		case <-time.After(5 * time.Millisecond):
			if time.Now().After(deadline) {
				require.True(p.t, happened(), "waited %v for %s\n%s", patience, what, p.log())
			}
		}
	}
}

func (p *shipProcess) awaitLog(text string) {
	p.t.Helper()
	p.await("the message "+text, func() bool { return strings.Contains(p.log(), text) })
}

// awaitOutput fails as soon as there is enough output, if that is not what is wanted.
func (s *workDir) awaitOutput(p *shipProcess, want string) {
	s.t.Helper()
	p.await("the output", func() bool { return len(s.read("out")) >= len(want) })
	s.expectOutput(want)
}

// expectOutput shows only where the first difference is, as outputs can be long.
func (s *workDir) expectOutput(want string) {
	s.t.Helper()
	got, same := s.read("out"), 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	require.Equal(s.t, fmt.Sprintf("%.200q", want[same:]), fmt.Sprintf("%.200q", got[same:]), "the output from byte %d on", same)
}

func (p *shipProcess) wait() syscall.WaitStatus {
	p.t.Helper()
	select {
	case <-p.gone:
	case <-time.After(patience):
		require.FailNow(p.t, "the shipper did not end", p.log())
	}
	return p.cmd.ProcessState.Sys().(syscall.WaitStatus)
}

// exits returns the log.
func (p *shipProcess) exits(status int) string {
	p.t.Helper()
	require.Equal(p.t, status, p.wait().ExitStatus(), p.log())
	return p.log()
}

func (p *shipProcess) stop() string {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(syscall.SIGTERM), p.log())
	return p.exits(cli.ExitOK)
}

func (p *shipProcess) kill() {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Kill(), p.log())
	require.Equal(p.t, syscall.SIGKILL, p.wait().Signal(), p.log())
}
