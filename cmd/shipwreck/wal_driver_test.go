package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// judgeFakeLog takes a fake log through one scenario, which is a name or its text.
// It is played as it is written, unless args say otherwise.
func judgeFakeLog(t *testing.T, status int, habit, manifest, scenario string, args ...string) (*fakeRun, spec.Result) {
	t.Helper()
	r := &fakeRun{t: t, out: t.TempDir(), notes: t.TempDir(), tmp: t.TempDir()}
	path := filepath.Join(t.TempDir(), "fake.yaml")
	manifest += fmt.Sprintf("\nname: fake\nkind: log\ncommand: ['{{.Shipwreck}}', fake-log, %s, '{{.State}}', %q]", habit, r.notes)
	require.NoError(t, os.WriteFile(path, []byte(manifest), 0o644))
	if text := scenario; strings.Contains(text, "\n") {
		scenario = filepath.Join(t.TempDir(), "case.scenario")
		require.NoError(t, os.WriteFile(scenario, []byte(text), 0o644))
	}
	r.cmd = exec.CommandContext(t.Context(), "shipwreck", append([]string{"run", "--subject", path, "--scenario", scenario, "--out", r.out, "--states=0"}, args...)...)
	r.cmd.Env = append(os.Environ(), "TMPDIR="+r.tmp)
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	require.NoError(t, r.cmd.Start())
	result := r.finish(status)[0]
	assert.Zero(t, r.mounts())
	return r, result
}

const (
	survivesPowerLoss = "claims: {power_loss: true}"
	// Recovery shows the second record, though no later sync can put it on the disk.
	cutAfterFailedSync = "start\nappend 1\nfault EIO sync @state once\nappend 1\nkill\nheal\nstart\npowerloss at=sync\nappend 1\n"
)

func TestVerdictsOnALogsDriver(t *testing.T) {
	needFUSE(t)
	const fewStates = "--states=40"
	tests := map[string]func(*testing.T){}
	for name, c := range map[string]struct {
		habit, manifest, scenario, states string
		verdict                           spec.Verdict
		// says is somewhere in the result.
		says string
	}{
		"a sound log passes added crashes":                {"sound", survivesPowerLoss, "wal/torn-tail", fewStates, spec.Pass, "40 states at"},
		"with a new process for each start":               {"opens-once", survivesPowerLoss, "wal/kill", "--states=3", spec.Pass, "3 states at"},
		"a process that remembers is no fault of the log": {"remembers", survivesPowerLoss, "wal/kill", "--states=4", spec.Pass, "4 states at"},
		"nor is a lost file beside the mount":             {"needs-a-local-file", survivesPowerLoss, "wal/append-and-reopen", "--states=2", spec.Inconclusive, "it may need local"},
		"which it may do without":                         {"leaves-a-local-file", survivesPowerLoss, "wal/append-and-reopen", "--states=2", spec.Pass, "does not hold local"},
		"clients overlap":                                 {"sound", survivesPowerLoss, "wal/concurrent-clients", "", spec.Pass, "calls at once"},
		"porcupine sees their offsets":                    {"reuses-an-offset", survivesPowerLoss, "wal/concurrent-clients", "", spec.Fail, "linearizable"},
		"an exit at a disk error is no death":             {"sound", survivesPowerLoss, "wal/full-disk", "", spec.Pass, ""},
		"a missing sync is blamed":                        {"never-syncs", survivesPowerLoss, "wal/segment-roll", "", spec.Fail, "write /state/log"},
		"unless power loss is not claimed":                {"never-syncs", "", "wal/segment-roll", "", spec.Limit, "no-loss"},
		"a panic in recovery breaks live":                 {"panics-at-a-torn-tail", survivesPowerLoss, "wal/torn-tail", fewStates, spec.Fail, "panic: the tail is torn"},
		"but not on a staged state":                       {"panics-at-a-torn-tail", survivesPowerLoss, "wal/cut-then-reopen", "", spec.Limit, "tamper 4 garbage"},
		"nor on what a failed sync left":                  {"sound", survivesPowerLoss, cutAfterFailedSync, "", spec.Limit, "real ext4 (fault EIO sync"},
		"a breach of the protocol accuses nobody":         {"prints-at-a-torn-tail", survivesPowerLoss, "wal/torn-tail", fewStates, spec.Inconclusive, "belongs on standard error"},
		"a bad driver fails its control":                  {"never-greets", "", "wal/kill", "", spec.Inconclusive, `the control run, with no faults, failed: the driver began with "1 ok"`},
		"a fault at a call that it never makes":           {"sound", "", "start\nfault EIO rename @state\nappend 1\n", "", spec.Unsupported, "fault EIO rename"},
		"a crash at such a call comes all the same":       {"never-syncs", survivesPowerLoss, "start\npowerloss at=syncdir\nappend 1\n", "", spec.Fail, "no-loss"},
		"a reopen that loses the log is no set-up":        {"overwrites-its-start", "", "wal/control", "", spec.Fail, "no-loss"},
		"a preallocated file may end in NULs":             {"preallocates", survivesPowerLoss, "wal/nuls-after-the-tail", fewStates, spec.Pass, ""},
		"also inside a torn record":                       {"preallocates+takes-nuls-for-damage", survivesPowerLoss, "wal/nuls-after-the-tail", fewStates, spec.Fail, "checksum mismatch"},
		"a cut tail stays away":                           {"cuts", survivesPowerLoss, "wal/cut-then-reopen", fewStates, spec.Pass, ""},
		"and must not come back":                          {"cuts+cuts-only-in-memory", "", "wal/cut-then-reopen", "", spec.Fail, "cut off, and read back"},
		"nor keep the log from opening":                   {"cuts+seals-with-no-index", "", "wal/cut-then-reopen", "", spec.Fail, "has no index"},
		"a file that it never has":                        {"sound", "", "wal/first-segment-missing", "", spec.Unsupported, "tamper 1 erase"},
	} {
		tests[name] = func(t *testing.T) {
			t.Helper()
			status := map[spec.Verdict]int{spec.Fail: cli.ExitFailed, spec.Inconclusive: cli.ExitInconclusive, spec.Unsupported: cli.ExitInconclusive}[c.verdict]
			_, result := judgeFakeLog(t, status, c.habit, c.manifest, c.scenario, strings.Fields(c.states)...)
			assert.Equal(t, c.verdict.String(), result.Verdict.String())
			assert.Contains(t, fmt.Sprint(result.Coverage, result.Reason, result.Breaks, result.Cause), c.says)
			if c.verdict == spec.Inconclusive {
				assert.Empty(t, result.Broken)
			}
		}
	}
	replay := func(t *testing.T, r *fakeRun, result spec.Result) string {
		t.Helper()
		output, _ := exec.CommandContext(t.Context(), "shipwreck", "replay", filepath.Join(r.out, result.Replay)).CombinedOutput()
		return string(output)
	}
	tests["each cause is told, and the saved disk fails again"] = func(t *testing.T) {
		t.Helper()
		r, result := judgeFakeLog(t, cli.ExitFailed, "answers-before-its-sync+panics-at-a-torn-tail", survivesPowerLoss, "start\nappend 2\n", fewStates)
		assert.Contains(t, string(r.read(result.EvidenceDir, spec.TranscriptFile)), "line 2: append 2")
		assert.NotEmpty(t, r.read(result.EvidenceDir, "image.zip"))
		for _, want := range []string{
			`a write to /state/log is not synced before the program promises "append is durable at offset \d"`, "; confirmed: ",
			"a crash in the middle of a write to /state/log is not recovered from",
		} {
			assert.Regexp(t, want, strings.Join(result.Cause, "\n"))
		}
		assert.NotContains(t, string(r.read(result.Replay)), "choose ")
		assert.Contains(t, replay(t, r, result), result.Breaks[0].Detail)
	}
	tests["a chosen profile judges it, also in a replay"] = func(t *testing.T) {
		t.Helper()
		// It never syncs its directory, which ext4 does not ask for.
		r, result := judgeFakeLog(t, cli.ExitFailed, "sound", survivesPowerLoss, "start\nappend 1\n", fewStates, "--profile=posix")
		assert.Equal(t, []string{"posix", "posix"}, []string{result.Profile, result.Conditions["profile"]})
		assert.Regexp(t, `(?s)fsync the directory /state after .* only under POSIX`, strings.Join(result.Cause, "\n"))
		assert.Regexp(t, `FAIL .* posix`, replay(t, r, result))
	}
	sideBySide(t, tests)
}
