package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

const (
	shipped      = "write app.log 3\nsync app.log\nstart\nawait app.log#3\nwait\n"
	cutThePower  = shipped + "powerloss\nstart\nwrite app.log 1\nsync app.log\n"
	fillTheDisk  = shipped + "fault ENOSPC write @state\nwrite app.log 2\nwait\nheal\n"
	claimsAll    = "delivery: at-least-once, power_loss: true"
	claimsNoMore = "delivery: at-least-once"
)

func needFUSE(t *testing.T) {
	t.Helper()
	if err := mount.Available(); err != nil && os.Getenv("SHIPWRECK_NO_SKIP") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// startCheckpointer runs a checkpointer through one scenario.
func startCheckpointer(t *testing.T, habit, claims, scenario string, args ...string) *fakeRun {
	t.Helper()
	r := prepareCheckpointer(t, habit, claims, scenario, args...)
	require.NoError(t, r.cmd.Start())
	return r
}

func prepareCheckpointer(t *testing.T, habit, claims, scenario string, args ...string) *fakeRun {
	t.Helper()
	r := &fakeRun{t: t, out: t.TempDir(), notes: t.TempDir(), tmp: t.TempDir()}
	dir := t.TempDir()
	manifest := fmt.Sprintf(`name: checkpointer
command: ["{{.Shipwreck}}", checkpointer, %s, "{{.Logs}}/app.log", "{{.State}}", "http://{{.SinkHost}}:{{.SinkPort}}/", %q]
sink: http-lines
claims: {scan_interval: 200ms, %s}
`, habit, r.notes, claims)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "fake.yaml"), []byte(manifest), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "case.scenario"), []byte(scenario), 0o644))
	args = append([]string{"run", "--subject", filepath.Join(dir, "fake.yaml"), "--scenario", filepath.Join(dir, "case.scenario"), "--out", r.out}, args...)
	r.cmd = exec.CommandContext(t.Context(), "shipwreck", args...)
	r.cmd.Env = append(os.Environ(), "TMPDIR="+r.tmp)
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	return r
}

func (r *fakeRun) mounts() int {
	table, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(r.t, err)
	return strings.Count(string(table), r.tmp+"/")
}

func TestVerdictsOnTheMount(t *testing.T) {
	needFUSE(t)
	passesWith := func(habit string) func(*testing.T) {
		return func(t *testing.T) {
			t.Helper()
			assert.Equal(t, spec.Pass, startCheckpointer(t, habit, claimsAll, cutThePower, "--states", "0").finish(cli.ExitOK)[0].Verdict)
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"a checkpoint that is replaced without fsync is caught, with the write to blame": func(t *testing.T) {
			t.Helper()
			// The log has an unsynced line too, whose loss does no harm.
			r := startCheckpointer(t, "no-fsync", claimsAll, shipped+"write other.txt 1\npowerloss\nstart\n")
			result := r.finish(cli.ExitFailed)[0]
			assert.Equal(t, []spec.Clause{spec.Live}, result.Broken)
			assert.Equal(t, "ext4", result.Profile)
			cause := strings.Join(result.Cause, "\n")
			assert.Regexp(t, `write /state/offset.next, \d+ bytes at 0.*was never synced`, cause)
			assert.NotContains(t, cause, "other.txt")

			saved, _ := filepath.Glob(filepath.Join(r.out, "failures", "checkpointer", "*.scenario"))
			require.Len(t, saved, 1)
			replayed, _ := exec.CommandContext(t.Context(), "shipwreck", "replay", saved[0]).CombinedOutput()
			assert.Regexp(t, `(?s)FAIL .*offset.next`, string(replayed))
		},
		"with the fsync it passes": func(t *testing.T) {
			t.Helper()
			result := startCheckpointer(t, "careful", claimsAll, cutThePower, "--states", "1200").finish(cli.ExitOK)[0]
			assert.Equal(t, spec.Pass, result.Verdict)
			assert.Regexp(t, `5 states at \d+ of \d+ crash points`, result.Coverage)
			assert.Greater(t, result.CrashStates, 1)
		},
		"sync will do for an msync":    passesWith("sync"),
		"syncfs will do for the fsync": passesWith("syncfs"),
		"without the claim it is a limit": func(t *testing.T) {
			t.Helper()
			result := startCheckpointer(t, "no-fsync", claimsNoMore, cutThePower, "--states", "0").finish(cli.ExitOK)[0]
			assert.Equal(t, spec.Limit, result.Verdict)
			assert.Contains(t, result.Broken, spec.Live)
		},
		"an exit at a full disk is a crash and no death": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			result := startCheckpointer(t, "careful", claimsAll, fillTheDisk, "--states", "0").finish(cli.ExitOK)[0]
			assert.Equal(t, []spec.Clause{spec.ExactlyOnce}, result.Broken)
			assert.Contains(t, strings.Join(result.Cause, "\n"), "it ended after an error of the disk (exit status 1)")
		},
		"lines that are dropped at a full disk are lost": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			result := startCheckpointer(t, "skips-what-it-cannot-store", claimsAll, fillTheDisk, "--states", "0").finish(cli.ExitFailed)[0]
			assert.Equal(t, 2, result.Lost)
		},
		"a position that no power loss can reach is not a pass": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			result := startCheckpointer(t, "stays-at-home", claimsAll, cutThePower).finish(cli.ExitInconclusive)[0]
			assert.Contains(t, result.Reason, "no power loss reaches its file home/offset")
		},
		"a fault that meets no call is not a pass": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			result := startCheckpointer(t, "careful", claimsAll, "fault EIO remove @state\n"+shipped).finish(cli.ExitInconclusive)[0]
			assert.Equal(t, spec.Unsupported, result.Verdict)
			assert.Contains(t, result.Reason, "fault EIO remove @state")
		},
		"a program that cannot work on the mount is not judged there": func(t *testing.T) {
			t.Helper()
			result := startCheckpointer(t, "needs-a-real-disk", claimsAll, cutThePower).finish(cli.ExitInconclusive)[0]
			assert.True(t, result.ControlFailed)
			assert.Contains(t, result.Reason, "on the mount with no faults")
		},
	})
}

func TestNoMountOutlivesTheHarness(t *testing.T) {
	needFUSE(t)
	tests := map[string]func(*testing.T){}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		tests[signal.String()] = func(t *testing.T) {
			t.Helper()
			r := startCheckpointer(t, "careful", claimsAll, shipped+"wait 30s\npowerloss\n")
			// The controls start it seven times, so this is the case itself.
			require.Eventually(t, func() bool {
				started, alive := r.processes()
				return started > 7 && alive == 1 && r.mounts() == 1
			}, time.Minute, 20*time.Millisecond)
			require.NoError(t, r.cmd.Process.Signal(signal))
			require.Error(t, r.cmd.Wait())
			assert.Eventually(t, func() bool {
				_, alive := r.processes()
				return alive == 0 && r.mounts() == 0 && len(r.leftovers()) == 0
			}, 30*time.Second, 20*time.Millisecond)
		}
	}
	sideBySide(t, tests)
}
