package mount_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

// Each script runs once. Its crash states are then read through the same mount, at the
// points where it had printed its promise.
func TestARecordingOfAProgramShowsAPromiseMadeTooEarly(t *testing.T) {
	for script, want := range map[string]map[string]bool{
		"echo new >tmp && sync tmp && mv tmp f && sync . && echo saved": {"new\n": true},
		"echo new >tmp && sync tmp && mv tmp f && echo saved && sync .": {"new\n": true, "old\n": true},
		"echo new >tmp && sync tmp && mv tmp f && echo saved":           {"new\n": true, "old\n": true},
	} {
		var recorder faults.Recorder
		r := newRig(t, faults.ProcessOptions{Before: recorder.Before})
		shell := func(script string) *exec.Cmd { return exec.Command("sh", "-c", `cd "$0" && `+script, r.dir) }
		require.NoError(t, shell("echo old >f").Run())
		r.disk.Sync()

		output, err := os.Create(filepath.Join(t.TempDir(), "output"))
		require.NoError(t, err)
		recorder.Start(r.disk, func() int {
			printed, err := output.Seek(0, io.SeekCurrent)
			assert.NoError(t, err) //nolint:testifylint // The hook is not on the test's goroutine.
			return int(printed)
		})
		workload := shell(script)
		workload.Stdout = output
		require.NoError(t, workload.Run())
		points := recorder.Stop().Points
		require.NoError(t, output.Close())
		require.Equal(t, faults.Call{Op: faults.OpCreate, Path: "/tmp"}, points[0].Next)

		afterThePromise := map[string]bool{}
		for _, point := range points {
			if point.Mark < len("saved\n") {
				continue
			}
			states, _ := point.Crash.States(faults.Limit{})
			for _, state := range states {
				require.NoError(t, r.PowerLoss(func() {}, func(*faults.Crash) *faults.Disk { return state.Boot(faults.Options{}) }))
				afterThePromise[r.text("f")] = true
			}
		}
		assert.Equal(t, want, afterThePromise, script)
	}
}
