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
	"github.com/shipwreck/shipwreck/internal/slow"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// plainRun orders no crash, so whatever is found in it is the sweep's doing.
const plainRun = "write app.log 3\nstart\nawait app.log#3\nwrite app.log 2\n"

// replays requires that the saved failure of a run fails again, on its image, each time.
func (r *fakeRun) replays(want string) {
	r.t.Helper()
	saved, _ := filepath.Glob(filepath.Join(r.out, "failures", "checkpointer", "*.scenario"))
	require.Len(r.t, saved, 1)
	for range 2 {
		replay := exec.CommandContext(r.t.Context(), "shipwreck", "replay", saved[0])
		replay.Env = append(os.Environ(), "TMPDIR="+r.tmp)
		output, _ := replay.CombinedOutput()
		assert.Regexp(r.t, `(?s)FAIL .*`+want+".*only the recovery ran", string(output))
	}
	elsewhere, _ := exec.CommandContext(r.t.Context(), "shipwreck", "replay", saved[0]).CombinedOutput()
	assert.Contains(r.t, string(elsewhere), "set TMPDIR")
}

func TestTheSweepOfAProgram(t *testing.T) {
	needFUSE(t)
	sideBySide(t, map[string]func(*testing.T){
		"a position that is emptied before it is written is caught by a kill": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			r := startCheckpointer(t, "rewrites-in-place", claimsNoMore, plainRun, "--states", "24000")
			result := r.finish(cli.ExitFailed)[0]
			assert.Equal(t, []spec.Clause{spec.Live}, result.Broken[len(result.Broken)-1:])
			assert.Regexp(t, `killed before call \d+ \(write /state/offset\)`, strings.Join(result.Cause, "\n"))
			assert.Equal(t, result.Runs, result.BrokenRuns)
			r.replays("the subject died")
		},
		"a missing fsync is caught by a power loss": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			r := startCheckpointer(t, "no-fsync", claimsAll, plainRun, "--states", "24000")
			assert.Regexp(t, `write /state/offset.next, \d+ bytes at 0.*was never synced`, strings.Join(r.finish(cli.ExitFailed)[0].Cause, "\n"))
			r.replays("the subject died")
		},
		"but only if it claims to survive one": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			result := startCheckpointer(t, "no-fsync", claimsNoMore, plainRun, "--states", "24000").finish(cli.ExitOK)[0]
			assert.Equal(t, spec.Pass, result.Verdict)
			assert.Contains(t, result.Coverage, "kills only")
		},
		"a careful one passes every state, and its repeats are counted": func(t *testing.T) {
			t.Helper()
			slow.Test(t)
			result := startCheckpointer(t, "careful", claimsAll, plainRun, "--states", "24000").finish(cli.ExitOK)[0]
			assert.Equal(t, spec.Pass, result.Verdict)
			// How many there are depends on which calls it makes while the writer is at work.
			var states, reached, points, exhausted int
			_, err := fmt.Sscanf(result.Coverage, "%d states at %d of %d crash points, exhaustive at %d", &states, &reached, &points, &exhausted)
			require.NoError(t, err, result.Coverage)
			assert.Equal(t, []int{result.CrashStates, points, points}, []int{states, reached, exhausted})
			assert.Greater(t, states, 5, "the calls of one save alone make that many")
			assert.NotContains(t, result.Coverage, "kinds of point")
			assert.Contains(t, result.Coverage, "repeats after an added crash")
		},
		"its time ends a sweep": func(t *testing.T) {
			t.Helper()
			result := startCheckpointer(t, "careful", claimsAll, plainRun, "--duration", "1ns").finish(cli.ExitOK)[0]
			assert.Equal(t, 1, result.CrashStates)
			assert.Contains(t, result.Coverage, "its time was up")
		},
		"a position that no image holds is not swept": func(t *testing.T) {
			t.Helper()
			result := startCheckpointer(t, "stays-at-home", claimsAll, plainRun).finish(cli.ExitOK)[0]
			assert.Contains(t, result.Coverage, "no image of the disk would hold home/offset")
			assert.NotContains(t, result.Conditions, "swept")
		},
	})
}
