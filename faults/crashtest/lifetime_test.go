package crashtest_test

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

	"github.com/shipwreck/shipwreck/faults/crashtest"
)

const endingVariable = "CRASHTEST_ENDING"

// selfTest runs this binary again, with a temporary directory of its own.
func selfTest(t *testing.T, ending string, args ...string) (output, tmp string, err error) {
	t.Helper()
	requireFUSE(t)
	binary, err := os.Executable()
	require.NoError(t, err)
	cmd, tmp := exec.Command(binary, args...), t.TempDir()
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), endingVariable+"="+ending, "TMPDIR="+tmp)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.CombinedOutput()
	return string(out), tmp, err
}

// requireNothingStays waits for the helpers, which go on for a moment after a test process that died.
func requireNothingStays(t *testing.T, tmp string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		left, err := os.ReadDir(tmp)
		require.NoError(t, err)
		assert.Empty(t, left)
		environments, err := filepath.Glob("/proc/[0-9]*/environ")
		require.NoError(t, err)
		for _, name := range environments {
			environment, _ := os.ReadFile(name)
			if strings.Contains(string(environment), "TMPDIR="+tmp+"\x00") {
				t.Errorf("%s is still there", filepath.Dir(name))
			}
		}
	}, 30*time.Second, 20*time.Millisecond)
}

func TestRunLeavesNothingHoweverTheProcessEnds(t *testing.T) {
	signalGroup := func(signal syscall.Signal) func() {
		return func() { _ = syscall.Kill(-os.Getpid(), signal) }
	}
	endings := map[string]func(){
		"Ctrl-C":  signalGroup(syscall.SIGINT),
		"SIGKILL": signalGroup(syscall.SIGKILL),
		"panic":   func() { go panic("on another goroutine") },
	}
	if end := endings[os.Getenv(endingVariable)]; end != nil {
		crashtest.Run(t, onLoss(func(dir string) error {
			_, err := openJournal(dir)
			fmt.Println("ending with a file open")
			end()
			time.Sleep(time.Minute)
			return err
		}))
		return
	}
	t.Parallel()
	for ending := range endings {
		output, tmp, err := selfTest(t, ending, "-test.run=^"+t.Name()+"$")
		require.Error(t, err)
		require.Contains(t, output, "ending with a file open")
		requireNothingStays(t, tmp)
	}
}

func TestRunSavesAmongTheArtifacts(t *testing.T) {
	if os.Getenv(endingVariable) != "" {
		crashtest.Run(t, lossyJournal())
		return
	}
	t.Parallel()
	artifacts := t.TempDir()
	output, tmp, err := selfTest(t, "failure", "-test.run=^"+t.Name()+"$", "-test.artifacts", "-test.outputdir="+artifacts)
	require.Error(t, err)
	saved := (&observedT{errors: output}).savedDirs()
	require.Len(t, saved, 1)
	assert.True(t, strings.HasPrefix(saved[0], artifacts), saved[0])
	assert.FileExists(t, filepath.Join(saved[0], "files", "journal"))
	requireNothingStays(t, tmp)
}

// FuzzJournal plants its bug only for TestRunInAFuzzWorker.
func FuzzJournal(f *testing.F) {
	f.Add(uint8(0))
	f.Add(uint8(2))
	f.Fuzz(func(t *testing.T, records uint8) {
		unsynced := -1
		if os.Getenv(endingVariable) != "" {
			unsynced = 3
		}
		crashtest.Run(t, journalTest(int(records%8), 0, unsynced))
	})
}

func TestRunInAFuzzWorker(t *testing.T) {
	t.Parallel()
	output, tmp, err := selfTest(t, "failure", "-test.run=^$", "-test.fuzz=^FuzzJournal$", "-test.fuzztime=500x", "-test.parallel=1", "-test.fuzzcachedir="+t.TempDir())
	require.Error(t, err)
	assert.Contains(t, output, `is not synced before the program promises "record-3"`)
	assert.Contains(t, output, "Failing input written to")
	requireNothingStays(t, tmp)
}
