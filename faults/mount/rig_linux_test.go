package mount_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
)

func need(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		require.Empty(tb, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		tb.Skip(err)
	}
}

// A rig is an ext4 disk on a mount.
type rig struct {
	*mount.Mount
	t    testing.TB
	dir  string
	disk *faults.Disk
}

func newRig(tb testing.TB, programs faults.ProcessOptions) *rig {
	tb.Helper()
	return newRigWith(tb, mount.Options{Programs: programs})
}

func newRigWith(tb testing.TB, options mount.Options) *rig {
	tb.Helper()
	need(tb, mount.Available())
	r := &rig{t: tb, dir: tb.TempDir(), disk: faults.New(faults.Options{Profile: faults.Ext4, Now: time.Now})}
	var err error
	r.Mount, err = mount.Serve(r.disk, r.dir, options)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, r.Close()) })
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// given makes a durable file.
func (r *rig) given(name, text string) {
	r.t.Helper()
	require.NoError(r.t, r.Files().MkdirAll(filepath.Dir(r.path(name)), 0o755))
	require.NoError(r.t, afero.WriteFile(r.Files(), r.path(name), []byte(text), 0o644))
	r.disk.Sync()
}

func (r *rig) text(name string) string {
	r.t.Helper()
	text, err := afero.ReadFile(r.Files(), r.path(name))
	require.NoError(r.t, err)
	return string(text)
}

func (r *rig) stat(name string) *syscall.Stat_t {
	r.t.Helper()
	info, err := r.Files().Stat(r.path(name))
	require.NoError(r.t, err)
	return info.Sys().(*syscall.Stat_t)
}

// cut loses the power, and with it all that was not synced.
func (r *rig) cut(kill func()) {
	r.t.Helper()
	require.NoError(r.t, r.PowerLoss(kill, func(crash *faults.Crash) *faults.Disk {
		states, _ := crash.States(faults.Limit{States: 1})
		r.disk = states[0].Boot(faults.Options{Now: time.Now})
		return r.disk
	}))
}

// A child is a program that answers lines with lines.
type child struct {
	t   testing.TB
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func start(tb testing.TB, cmd *exec.Cmd) *child {
	tb.Helper()
	in, err := cmd.StdinPipe()
	require.NoError(tb, err)
	// Wait would close the end that StdoutPipe gives, with answers still in it.
	out, far, err := os.Pipe()
	require.NoError(tb, err)
	defer far.Close()
	cmd.Stdout, cmd.Stderr = far, far
	require.NoError(tb, cmd.Start())
	c := &child{tb, cmd, in, bufio.NewReader(out)}
	tb.Cleanup(func() {
		c.kill()
		out.Close()
	})
	return c
}

func (c *child) kill() {
	// Both fail only if it has ended already.
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

// killAll signals all before it waits for any, since one may be waiting for another.
func killAll(all []*child) {
	for _, c := range all {
		_ = c.cmd.Process.Kill() // It fails only if the child has ended already.
	}
	for _, c := range all {
		c.kill()
	}
}

func (c *child) send(line string) {
	c.t.Helper()
	_, err := io.WriteString(c.in, line+"\n")
	require.NoError(c.t, err)
}

func (c *child) ask(line string) string {
	c.t.Helper()
	c.send(line)
	answer, err := c.out.ReadString('\n')
	require.NoError(c.t, err, "%s: %s", line, answer)
	return strings.TrimSuffix(answer, "\n")
}

// lastOutput returns what a dead child said and nobody has read.
func (c *child) lastOutput() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.out)
	require.NoError(c.t, err)
	return string(rest)
}

// expect takes lines of "call => answer", where the answer "ok" may be left out.
func (c *child) expect(script string) {
	c.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		call, want, given := strings.Cut(strings.TrimSpace(line), " => ")
		if !given {
			want = "ok"
		}
		require.Equal(c.t, want, c.ask(call), call)
	}
}
