package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A fakeRun is `shipwreck run` on a fake shipper.
type fakeRun struct {
	t               *testing.T
	cmd             *exec.Cmd
	output          bytes.Buffer
	out, notes, tmp string
}

func startFake(t *testing.T, vice, manifest string, args ...string) *fakeRun {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a program's processes be looked into")
	}
	r := &fakeRun{t: t, out: t.TempDir(), notes: t.TempDir(), tmp: t.TempDir()}
	command := func(vice string) string {
		return fmt.Sprintf(`["{{.Shipwreck}}", fake-shipper, %s, "{{.Glob}}", "{{.State}}", %q]`, vice, r.notes)
	}
	path := filepath.Join(t.TempDir(), "fake.yaml")
	if !strings.Contains(manifest, "sink: ") {
		manifest = "sink: stdout\n" + manifest
	}
	manifest = fmt.Sprintf("name: fake\nclaims: {scan_interval: 200ms}\ncommand: %s\nversion: %s\n%s", command(vice), command("version"), manifest)
	require.NoError(t, os.WriteFile(path, []byte(manifest), 0o644))
	r.cmd = exec.CommandContext(t.Context(), "shipwreck", append([]string{"run", "--subject", path, "--out", r.out}, args...)...)
	r.cmd.Env = append(os.Environ(), "TMPDIR="+r.tmp, "HTTP_PROXY=http://127.0.0.1:1")
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	require.NoError(t, r.cmd.Start())
	return r
}

func (r *fakeRun) processes() (started, alive int) {
	notes, _ := filepath.Glob(filepath.Join(r.notes, "pid-*"))
	for _, note := range notes {
		pid, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(note), "pid-"))
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.Contains(line, []byte(r.notes)) {
			alive++
		}
	}
	return len(notes), alive
}

func (r *fakeRun) leftovers() []string {
	left, _ := filepath.Glob(filepath.Join(r.tmp, "*"))
	return left
}

// finish waits for the status, checks that nothing outlives the run, and returns its results.
func (r *fakeRun) finish(status int) []spec.Result {
	_ = r.cmd.Wait()
	require.Equal(r.t, status, r.cmd.ProcessState.ExitCode(), r.output.String())
	started, alive := r.processes()
	assert.Positive(r.t, started)
	assert.Zero(r.t, alive)
	assert.Empty(r.t, r.leftovers())
	var saved spec.Results
	require.NoError(r.t, json.Unmarshal(r.read("results.json"), &saved))
	return saved.Results
}

func (r *fakeRun) read(path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(r.out, filepath.Join(path...)))
	require.NoError(r.t, err)
	return data
}

// sideBySide runs subtests all at once, since they mostly sleep.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	t.Helper()
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func TestAFailedControlIsOneMessageAndNoVerdict(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for vice, message := range map[string]string{
		"exits":             "with no faults, failed: it ended by itself (exit status 78)",
		"hangs":             "with no faults, failed: nothing reached the sink within",
		"daemonises":        "with no faults, failed: it went into the background",
		"ignores-sigterm":   "with no faults, failed: it was still running 10s after SIGTERM",
		"floods-sink":       "with no faults, failed: it flooded the sink",
		"never-ends-a-line": "with no faults, failed: it flooded the sink",
		"floods-stderr":     "with no faults, failed: it flooded standard error",
	} {
		tests[vice] = func(t *testing.T) {
			t.Helper()
			if testing.Short() && (vice == "hangs" || vice == "ignores-sigterm") {
				t.Skip("it waits out the harness's patience")
			}
			r := startFake(t, vice, "", "--scenario", "basic/*-lines")
			results := r.finish(cli.ExitInconclusive)
			assert.Equal(t, 1, strings.Count(r.output.String(), message), r.output.String())
			assert.NotRegexp(t, "no-loss|never arrived|\x1b", r.output.String())
			require.Greater(t, len(results), 1)
			for _, result := range results {
				assert.Equal(t, spec.Inconclusive, result.Verdict)
				assert.True(t, result.ControlFailed)
				assert.Zero(t, result.Counts)
				assert.Equal(t, results[0].EvidenceDir, result.EvidenceDir)
			}
			assert.Less(t, len(r.read(results[0].EvidenceDir, spec.StderrFile)), 100_000)
			assert.Less(t, len(r.read(results[0].EvidenceDir, spec.HistoryFile)), 5<<20)
		}
	}
	sideBySide(t, tests)
}

func TestVerdictsOnAProgram(t *testing.T) {
	sideBySide(t, map[string]func(*testing.T){
		"a pass with a version, from a clean environment": func(t *testing.T) {
			t.Helper()
			r := startFake(t, "spawns", "env: {OWN: '{{.SinkHost}}'}", "--scenario", "basic/clock-steps-back")
			result := r.finish(cli.ExitOK)[0]
			assert.Equal(t, spec.Pass, result.Verdict)
			assert.Equal(t, "fake 1.2.3 proxy= own=127.0.0.1 home=home", result.Version)
			assert.Equal(t, 1, result.Runs)
			assert.NoDirExists(t, filepath.Join(r.out, "failures"))
		},
		"a death after a good control breaks live": func(t *testing.T) {
			t.Helper()
			r := startFake(t, "dies-at-rotation", "config: 'state = {{quote .State}}'\nversion_pattern: 'fake ([\\d.]+)'", "--scenario", "rotation/rename")
			result := r.finish(cli.ExitFailed)[0]
			assert.Contains(t, result.Breaks, spec.Violation{
				Clause: spec.Live, Claimed: true, Detail: "the subject died: exit status 9", Count: 1, Runs: 3, Suspects: []spec.Suspect{{Triggers: []spec.Trigger{spec.Renamed}}},
			})
			assert.Contains(t, r.output.String(), "3 of 3 runs")
			var evidence spec.Evidence
			require.NoError(t, json.Unmarshal(r.read(result.EvidenceDir, spec.EvidenceFile), &evidence))
			assert.Equal(t, "1.2.3", evidence.Version)
			assert.Equal(t, fmt.Sprintf("state = %q", evidence.Command[4]), string(r.read(result.EvidenceDir, spec.ConfigFile)))
			assert.Contains(t, string(r.read(result.EvidenceDir, spec.ScriptFile)), "mv -f './app.log' './app.log.1'")
			assert.Contains(t, string(r.read(result.EvidenceDir, spec.HistoryFile)), `"kind":"died"`)
		},
		"so does one at a clean restart, on its own state": func(t *testing.T) {
			t.Helper()
			r := startFake(t, "starts-once", "", "--scenario", "basic/clean-restart", "--states=0")
			assert.Contains(t, r.finish(cli.ExitFailed)[0].Broken, spec.Live)
		},
		"a break that does not recur, and is disclaimed": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			const limits = "limits: [{scenarios: ['rotation/*'], clauses: [no-repeat], why: It may repeat., source: 'https://example.com/'}]"
			r := startFake(t, "repeats-once", limits, "--scenario", "rotation/rename")
			result := r.finish(cli.ExitOK)[0]
			assert.Equal(t, spec.Limit, result.Verdict)
			assert.Equal(t, []int{1, 3}, []int{result.BrokenRuns, result.Runs})
			assert.Contains(t, r.output.String(), "It may repeat. <https://example.com/>")
		},
		"a feature that the manifest does not set up": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			r := startFake(t, "none", "features: [cri]", "--scenario", "framing/cri-streams-interleave")
			result := r.finish(cli.ExitInconclusive)[0]
			assert.Contains(t, result.Reason, "set up for cri, failed: the sink got something other than the bare lines")
			assert.Empty(t, result.Broken)
		},
		"an output file that a restart empties": func(t *testing.T) {
			t.Helper()
			r := startFake(t, "empties-its-output", "sink: file\nenv: {OUTPUT: '{{.SinkFile}}'}", "--scenario", "basic/clean-restart")
			assert.Regexp(t, "^records are missing.*output file", r.finish(cli.ExitInconclusive)[0].Reason)
		},
		"a program that removes its input": func(t *testing.T) {
			t.Helper()
			r := startFake(t, "removes-logs", "", "--scenario", "basic/existing-lines")
			assert.Contains(t, r.finish(cli.ExitInconclusive)[0].Reason, "a log file is gone")
		},
		"a deleted file that a grandchild holds": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			if testing.Short() {
				t.Skip("it waits out the harness's patience")
			}
			scenario := filepath.Join(t.TempDir(), "held.scenario")
			require.NoError(t, os.WriteFile(scenario, []byte("write a.log 1\nstart\nwait 1s\nremove a.log\n"), 0o644))
			r := startFake(t, "spawns-a-holder", "", "--scenario", scenario)
			assert.Equal(t, []spec.Clause{spec.Releases}, r.finish(cli.ExitFailed)[0].Broken)
			assert.NotContains(t, string(r.read("failures/fake/held", spec.HistoryFile)), "canary")
		},
	})
}

func TestNothingOutlivesAnInterruptedRun(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		tests[signal.String()] = func(t *testing.T) {
			t.Helper()
			slow := filepath.Join(t.TempDir(), "slow.scenario")
			require.NoError(t, os.WriteFile(slow, []byte("write slow.log 1\nstart\nawait slow.log#1\nwrite up.txt 1\nwait 30s\n"), 0o644))
			r := startFake(t, "spawns", "", "--jobs", "1", "--scenario", "basic/existing-lines", "--scenario", slow)
			if !assert.Eventually(t, func() bool {
				found, _ := filepath.Glob(filepath.Join(r.tmp, "*/logs/up.txt"))
				return len(found) > 0
			}, 2*time.Minute, 50*time.Millisecond) {
				_ = r.cmd.Process.Signal(syscall.SIGQUIT)
				_ = r.cmd.Wait()
				t.Fatalf("the second case never got going:\n%s", &r.output)
			}
			require.NoError(t, r.cmd.Process.Signal(signal))
			if signal == syscall.SIGKILL {
				_ = r.cmd.Wait()
				assert.Eventually(t, func() bool {
					_, alive := r.processes()
					return alive == 0 && len(r.leftovers()) == 0
				}, time.Minute, 50*time.Millisecond)
				assert.Contains(t, string(r.read("results.json")), `"cut_short": "it was killed`)
				return
			}
			results := r.finish(cli.ExitInconclusive)
			require.Len(t, results, 1)
			assert.Equal(t, spec.Pass, results[0].Verdict)
			assert.Contains(t, r.output.String(), "interrupted after 1 of 2 cases")
			assert.Contains(t, string(r.read("results.json")), `"cut_short": "interrupted after 1 of 2 cases"`)
			assert.Contains(t, string(r.read("report.html")), "The results are incomplete")
		}
	}
	sideBySide(t, tests)
}
